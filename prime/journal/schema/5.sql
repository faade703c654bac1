-- The stats read these columns alone. stats.go says what they hold, and fills them in for the older runs.
ALTER TABLE runs ADD COLUMN previous TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN record   TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN lacks    TEXT NOT NULL DEFAULT '';
CREATE INDEX runs_records   ON runs (asked, id, repo, previous, record) WHERE record != '';
CREATE INDEX runs_unsettled ON runs (ended, id, lacks)                  WHERE lacks != '';

-- A pool of machines is told of the runs that have changed, and keeps the spend of the others apart from its own.
ALTER TABLE runs ADD COLUMN changed INTEGER NOT NULL DEFAULT 0; -- rises with each change of any run
UPDATE runs SET changed = rowid;
CREATE INDEX runs_by_change ON runs (changed);
CREATE TABLE spend_away (minute INTEGER PRIMARY KEY, cost REAL NOT NULL, unpriced INTEGER NOT NULL);
