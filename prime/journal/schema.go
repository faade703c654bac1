package journal

import (
	"database/sql"
	"database/sql/driver"
	_ "embed" // the migrations
	"encoding/json"
	"fmt"
)

// migrations[n] takes a journal from schema version n to n+1. A released entry
// is never edited: a change to a table, or to the meaning of stored JSON, is a
// new entry.
var migrations = []string{version1, version2, version3}

var (
	//go:embed schema/1.sql
	version1 string
	//go:embed schema/2.sql
	version2 string
	//go:embed schema/3.sql
	version3 string
)

func (j *Journal) migrate(schema []string, allowed bool) error {
	// A reader must not need the write lock, which a suspended service may be holding.
	var current int
	if err := j.db.QueryRow(`PRAGMA user_version`).Scan(&current); err != nil || current == len(schema) {
		return err
	}
	if !allowed && current > 0 && current < len(schema) {
		return ErrOutdated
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
			if _, err := tx.Exec(fmt.Sprintf("%s\nPRAGMA user_version = %d", schema[version], version+1)); err != nil {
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
