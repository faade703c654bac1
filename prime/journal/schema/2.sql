-- Each thing that is stored gets a table of its own, and a run is stored in parts.

-- A request's text is written once, and the run's row at each change.
ALTER TABLE requests RENAME TO commands;
CREATE TABLE requests (run TEXT PRIMARY KEY, text TEXT NOT NULL, argument TEXT NOT NULL);
INSERT INTO requests SELECT id, run ->> 'text', run ->> 'request' FROM runs;

-- The runs that a command for all of them was about, when it was first given.
CREATE TABLE sweeps (key TEXT PRIMARY KEY, runs TEXT NOT NULL);

CREATE TABLE askers (
	run    TEXT NOT NULL,
	name   TEXT NOT NULL, -- '' is the operator
	circle TEXT NOT NULL,
	id     TEXT NOT NULL,
	PRIMARY KEY (run, name, circle, id)
) WITHOUT ROWID;
INSERT OR IGNORE INTO askers
	SELECT runs.id, coalesce(value ->> 'name', ''), coalesce(value ->> 'circle', ''), coalesce(value ->> 'id', '')
	FROM runs, json_each(run, '$.askers');

ALTER TABLE runs ADD COLUMN kind    TEXT    NOT NULL DEFAULT 'feature';
ALTER TABLE runs ADD COLUMN parent  TEXT    NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN state   TEXT    NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN outcome TEXT    NOT NULL DEFAULT ''; -- '' until the run has ended
ALTER TABLE runs ADD COLUMN asked   INTEGER NOT NULL DEFAULT 0;  -- Unix seconds
CREATE INDEX runs_by_repo ON runs (repo, ended);

-- json_patch leaves out whatever is NULL. A negative rank stood for a run that
-- had given up its slot at a gate, and was its time in the queue less 2^62.
UPDATE runs SET
	state   = run ->> 'state',
	outcome = iif(ended IS NULL, '', run ->> '$.end.outcome'),
	asked   = unixepoch(run ->> 'asked'),
	run     = json_patch('{}', json_object(
		'id', id, 'kind', 'feature', 'state', run -> 'state',
		'request', json_object(
			'title', run -> 'title', 'work', run -> 'work', 'repo', run -> 'repo', 'repo_name', run -> 'repo_name',
			'base', run -> 'base', 'asked', run -> 'asked', 'askers', run -> 'askers', 'host', run -> 'host'),
		'terms', json_object('profile', run -> 'profile'),
		'spend', json_object(
			'granted', coalesce(run -> '$.grant.at', run -> 'asked'), 'granted_by', run -> '$.grant.by', 'used', run -> 'used',
			'before', run -> '$.grant.before', 'carried', run -> '$.session.carried'),
		'queueing', json_object(
			'since', iif(run ->> 'rank' < 0,
				strftime('%Y-%m-%dT%H:%M:%fZ', (run ->> 'rank' + (1 << 62)) / 1e9, 'unixepoch'),
				coalesce(run ->> '$.grant.at', run ->> 'asked')),
			'returning', iif(run ->> 'rank' < 0, json('true'), NULL),
			'retried', run -> '$.grant.retry'),
		'session', json_patch(coalesce(json_remove(run -> 'session', '$.carried'), '{}'), json_object(
			'crashes', run -> '$.grant.crashes', 'observed', run -> 'observed',
			'transcript', json_patch(run -> 'transcript', json_object('modified', NULL, 'active', run -> '$.transcript.modified')),
			'opened', iif(run ->> '$.session.link' IS NULL, NULL, run -> '$.grant.at'))),
		'outbox', json_object(
			'messages', json((
				SELECT json_group_array(json_set(value, '$.kind',
					CASE value ->> 'kind' WHEN 'request' THEN 'launch' WHEN 'verdict' THEN 'decided' ELSE value ->> 'kind' END))
				FROM json_each(run, '$.outbox') HAVING count(*) > 0)),
			'refusals', run -> '$.vitals.refusals', 'launch_turn', run -> '$.grant.asked_at'),
		'vitals', json_remove(run -> 'vitals', '$.refusals'),
		'factory', run -> 'factory',
		'binding', json_object(
			'factory_id', run -> 'factory_id', 'bound', run -> 'bound', 'launched', run -> 'launched',
			'prior', run -> '$.grant.prior', 'locked', run -> '$.grant.held', 'was_parked', run -> '$.grant.parked'),
		'gates', json_object('approved', run -> 'approved', 'cleared', run -> 'cleared'),
		'wait', run -> 'wait',
		'end', run -> 'end'));

-- An event had a kind and finished English. Alerts and notes keep their words.
UPDATE events SET event = json_patch('{}', json_object(
	'at', event -> 'at',
	'type', iif(event ->> 'kind' = 'note' AND event ->> 'text' = 'finishing', 'finishing', event ->> 'kind'),
	'gate', iif(event ->> 'kind' = 'waiting', nullif(event ->> 'text', 'question'), NULL),
	'outcome', iif(event ->> 'kind' = 'ended', event ->> 'text', NULL),
	'text', iif(event ->> 'kind' IN ('phase', 'progress', 'alert', 'note'), event ->> 'text', NULL)));

-- Our own asks about a gate or a driver's question.
CREATE TABLE questions (
	ask       TEXT PRIMARY KEY,
	run       TEXT NOT NULL,
	seq       INTEGER NOT NULL,
	gate      TEXT NOT NULL,
	addressee TEXT NOT NULL, -- '' is unknown
	asked     INTEGER NOT NULL -- Unix seconds
);
CREATE INDEX questions_by_run ON questions (run);
-- Each was stored under its ask, and a run's latest also under the run. That one goes in last.
INSERT OR REPLACE INTO questions
	SELECT state ->> 'ask', state ->> 'run', state ->> 'seq', coalesce(state ->> 'gate', ''), '', closed
	FROM subscribers WHERE id GLOB 'question/*' ORDER BY id GLOB 'question/ff-*', rowid;

-- Who needs no copy of a result, because they have had it or will get it by ack.
CREATE TABLE told (key TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO told SELECT id, closed FROM subscribers WHERE id GLOB 'report/*' AND closed IS NOT NULL;

-- Messages from the mesh, and what is still owed for each.
DELETE FROM subscribers WHERE id GLOB 'question/*' OR id IN (SELECT key FROM told);
DROP INDEX subscribers_by_close;
ALTER TABLE subscribers RENAME TO threads;
CREATE INDEX threads_by_close ON threads (closed);
UPDATE threads SET state = json_patch(state, json_object(
	'heard', NULL, 'carried_out', state -> 'heard',
	'job', coalesce(state -> 'job', iif(state ->> '$.prepared.Job.ID' != '', state -> '$.prepared.Job', NULL)),
	'prepared', iif(state -> 'prepared' IS NULL, NULL, json_object('Job', NULL, 'Addressed', NULL))))
	WHERE closed IS NULL;

-- Messages that started nothing, and that their senders may yet start with a word.
CREATE TABLE kept (
	ask     TEXT PRIMARY KEY,
	name    TEXT NOT NULL, -- with circle and id, its sender
	circle  TEXT NOT NULL,
	id      TEXT NOT NULL,
	sent    INTEGER NOT NULL, -- Unix nanoseconds
	word    TEXT NOT NULL DEFAULT '', -- the last ask that tried to start it
	message TEXT NOT NULL
);
CREATE INDEX kept_by_time ON kept (sent);
CREATE INDEX kept_by_word ON kept (word);
