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
