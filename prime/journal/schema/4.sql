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

-- A revision could be told to follow its parent's pull request, which only a feature may. It had completed by then.
UPDATE runs SET state = 'finishing', run = json_set(run, '$.state', 'finishing', '$.end.outcome', 'completed')
	WHERE kind = 'revision' AND state = 'following';

-- The push gate names the commit that it shows.
UPDATE runs SET run = json_set(run, '$.wait.commit', run -> '$.revision.head', '$.wait.showings.commit', run -> '$.revision.head')
	WHERE kind = 'revision' AND state = 'waiting';

-- A run had the fields of every kind. It now has those that all kinds share, and one of a feature, a revision and
-- a follower. A follower has no driver, and keeps only the record of its last session. json_patch leaves out
-- whatever is NULL.
WITH parts AS (
	SELECT
		id,
		json_object(
			'link', run -> '$.session.link',
			'session', json_remove(run -> 'session', '$.link'),
			'outbox', run -> 'outbox',
			'vitals', json_remove(run -> 'vitals', '$.in_state'),
			'background', run -> 'background') AS driver,
		json_object(
			'factory_id', run -> '$.binding.factory_id',
			'skill', run -> 'factory',
			'retry_of', run -> 'retries',
			'advice', run -> 'advice') AS build
	FROM runs)
UPDATE runs SET run = json_patch(
	json_remove(run,
		'$.kind', '$.parent', '$.retries', '$.advice', '$.session', '$.outbox', '$.vitals', '$.background',
		'$.factory', '$.binding', '$.gates', '$.follow', '$.revision', '$.remains'),
	json_set(
		json_object(
			'in_state', run -> '$.vitals.in_state',
			'launched', run -> '$.binding.launched',
			'cancel_reason', run -> '$.follow.declined',
			'cleaned', run -> '$.remains.cleaned'),
		CASE
			WHEN kind = 'revision' THEN '$.revision'
			WHEN run -> '$.follow.since' IS NOT NULL THEN '$.follower'
			ELSE '$.feature'
		END,
		json(CASE
			WHEN kind = 'revision' THEN json_patch(coalesce(run -> 'revision', '{}'), json_object(
				'parent', run -> 'parent',
				'pull', json_object(
					'url', run -> '$.factory.pr_url', 'branch', run -> '$.factory.branch', 'draft', run -> '$.factory.draft'),
				'pull_repo', run -> '$.follow.pull.repo',
				'driver', json(driver),
				'claim', CASE WHEN run ->> '$.revision.stuck' THEN 'stuck' WHEN run ->> '$.revision.done' THEN 'done' END,
				'done', NULL,
				'stuck', NULL))
			WHEN run -> '$.follow.since' IS NOT NULL THEN json_patch(
				json_set(build, '$.session', driver -> 'session'),
				json_remove(run -> 'follow', '$.declined'))
			ELSE json_patch(build, json_object(
				'driver', json(driver),
				'binding', json_remove(run -> 'binding', '$.factory_id', '$.launched'),
				'gates', run -> 'gates',
				'successor', run -> '$.remains.successor',
				'set_aside', CASE WHEN run -> '$.remains.successor' IS NOT NULL THEN json('true') END))
		END)))
	FROM parts WHERE parts.id = runs.id;
