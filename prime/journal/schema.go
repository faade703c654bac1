package journal

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
)

// migrations[n] takes a journal from schema version n to n+1. A released entry
// is never edited: a change to a table, or to the meaning of stored JSON, is a
// new entry.
var migrations = []string{`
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
`}

func (j *Journal) migrate(schema []string) error {
	// A reader must not need the write lock, which a suspended service may be holding.
	var current int
	if err := j.db.QueryRow(`PRAGMA user_version`).Scan(&current); err != nil || current == len(schema) {
		return err
	}
	// One transaction, so that a crash or a second process finds all of it done or none.
	return j.transact(func(tx *sql.Tx) error {
		var version int
		if err := tx.QueryRow(`PRAGMA user_version`).Scan(&version); err != nil {
			return err
		}
		if version > len(schema) {
			return fmt.Errorf("it has schema version %d, and this feature-factory knows only up to %d; upgrade feature-factory", version, len(schema))
		}
		for ; version < len(schema); version++ {
			if _, err := tx.Exec(fmt.Sprintf("%s; PRAGMA user_version = %d", schema[version], version+1)); err != nil {
				return fmt.Errorf("migrate to schema version %d: %w", version+1, err)
			}
		}
		return nil
	})
}

// asJSON stores a value as JSON text.
type asJSON struct{ v any }

func (a asJSON) Value() (driver.Value, error) {
	data, err := json.Marshal(a.v)
	return string(data), err
}
