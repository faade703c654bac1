-- A run's revisions are read at each look at its pull request.
CREATE INDEX runs_by_parent ON runs (parent) WHERE parent != '';

-- What all runs together have cost, by the minute in which it was spent.
CREATE TABLE spend (
	minute INTEGER PRIMARY KEY, -- since the Unix epoch
	cost   REAL NOT NULL        -- US dollars
);
-- How much of a run's cost is in that table. When an older run spent its money is not
-- known, so all of it is put at the run's last message.
ALTER TABLE runs ADD COLUMN cost REAL NOT NULL DEFAULT 0;
UPDATE runs SET cost = run ->> '$.spend.used.cost' WHERE run ->> '$.spend.used.cost' > 0;
INSERT INTO spend
	SELECT coalesce(unixepoch(run ->> '$.session.transcript.active'), ended / 1000000000, asked) / 60 AS minute, sum(cost)
	FROM runs WHERE cost > 0 GROUP BY minute;

-- Each combination of these filters has an index that is in the listing's order. With only
-- one for each, a common value beside a rare one would have a listing read every run.
ALTER TABLE runs ADD COLUMN repo_name TEXT NOT NULL DEFAULT '' COLLATE NOCASE;
ALTER TABLE runs ADD COLUMN asker     TEXT NOT NULL DEFAULT '' COLLATE NOCASE; -- the latest, as a run shows it
UPDATE runs SET
	repo_name = coalesce(run ->> '$.request.repo_name', ''),
	asker     = coalesce(run ->> '$.request.askers[#-1].name', 'the operator');
CREATE INDEX runs_by_name               ON runs (repo_name, ended)                 WHERE ended IS NOT NULL;
CREATE INDEX runs_by_asker              ON runs (asker, ended)                     WHERE ended IS NOT NULL;
CREATE INDEX runs_by_outcome            ON runs (outcome, ended)                   WHERE ended IS NOT NULL;
CREATE INDEX runs_by_name_asker         ON runs (repo_name, asker, ended)          WHERE ended IS NOT NULL;
CREATE INDEX runs_by_name_outcome       ON runs (repo_name, outcome, ended)        WHERE ended IS NOT NULL;
CREATE INDEX runs_by_asker_outcome      ON runs (asker, outcome, ended)            WHERE ended IS NOT NULL;
CREATE INDEX runs_by_name_asker_outcome ON runs (repo_name, asker, outcome, ended) WHERE ended IS NOT NULL;

-- A pull request's URL names the run that opened it.
ALTER TABLE runs ADD COLUMN pull TEXT NOT NULL DEFAULT '' COLLATE NOCASE;
UPDATE runs SET pull = rtrim(run ->> '$.factory.pr_url', '/') WHERE run ->> '$.factory.pr_url' != '';
CREATE INDEX runs_by_pull ON runs (pull) WHERE pull != '';
