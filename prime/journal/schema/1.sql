CREATE TABLE runs (
	id         TEXT PRIMARY KEY,
	repo       TEXT NOT NULL,
	work       TEXT NOT NULL,
	factory_id TEXT NOT NULL,
	ended      INTEGER, -- Unix nanoseconds; NULL while the run is live
	run        TEXT NOT NULL
);
CREATE INDEX runs_by_work ON runs (work);
CREATE INDEX runs_by_factory_id ON runs (factory_id);
CREATE INDEX runs_by_end ON runs (ended);

CREATE TABLE repos (path TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE events (
	seq   INTEGER PRIMARY KEY,
	run   TEXT NOT NULL,
	event TEXT NOT NULL
);
CREATE INDEX events_by_run ON events (run);

CREATE TABLE requests (key TEXT PRIMARY KEY, run TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE subscribers (
	id     TEXT PRIMARY KEY,
	closed INTEGER, -- Unix seconds; NULL while something is owed
	state  TEXT NOT NULL
);
CREATE INDEX subscribers_by_close ON subscribers (closed);

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
