-- Tokens for which Prime reports no price count against a daily cap of their own.
ALTER TABLE spend ADD COLUMN unpriced INTEGER NOT NULL DEFAULT 0;
-- How many of a run's unpriced tokens are in that table.
ALTER TABLE runs ADD COLUMN unpriced INTEGER NOT NULL DEFAULT 0;

-- Of an older run only the sums are known, so its tokens count as unpriced if it has cost nothing at all.
UPDATE runs SET unpriced = run ->> '$.spend.used.all_tokens' WHERE cost = 0 AND run ->> '$.spend.used.all_tokens' > 0;
UPDATE runs SET run = json_set(run,
		'$.spend.used.unpriced', unpriced,
		'$.spend.before.unpriced', coalesce(run ->> '$.spend.before.all_tokens', 0),
		'$.spend.carried.unpriced', coalesce(run ->> '$.spend.carried.all_tokens', 0),
		'$.session.transcript.unpriced',
			coalesce(run ->> '$.session.transcript.tokens', 0) + coalesce(run ->> '$.session.transcript.child_tokens', 0))
	WHERE unpriced > 0;
INSERT INTO spend (minute, cost, unpriced)
	SELECT coalesce(unixepoch(run ->> '$.session.transcript.active'), ended / 1000000000, asked) / 60 AS minute, 0, sum(unpriced)
	FROM runs WHERE unpriced > 0 GROUP BY minute
	ON CONFLICT DO UPDATE SET unpriced = excluded.unpriced;

-- One hold stood for the whole queue. The runs that its cause had ended now hold only their own scopes.
INSERT INTO settings (name, value)
	SELECT 'failures', json_group_array(json_object(
		'run', runs.id,
		'scope', json_object(
			'repo', runs.repo, 'model', run ->> '$.terms.profile.model',
			'revision', json(iif(runs.kind = 'revision', 'true', 'false'))),
		'reason', run ->> '$.end.reason',
		'at', run ->> '$.end.at',
		'holds', json('true')))
	FROM settings, json_each(settings.value, '$.runs') AS held JOIN runs ON runs.id = held.value
	WHERE settings.name = 'hold' AND runs.ended IS NOT NULL;
DELETE FROM settings WHERE name = 'hold';
UPDATE runs SET run = json_remove(run, '$.end.shared') WHERE run ->> '$.end.shared';
