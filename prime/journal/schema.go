package journal

import (
	"database/sql"
	"database/sql/driver"
	_ "embed" // the migrations
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

// migrations[n] takes a journal from schema version n to n+1. A released entry
// is never edited: a change to a table, or to the meaning of stored JSON, is a
// new entry.
var migrations = []migration{
	{sql: version1},
	{sql: version2},
	{sql: version3},
	{sql: version4, then: recordCheckouts},
	{sql: version5, then: addRecords},
}

// A migration takes a journal from one schema version to the next.
type migration struct {
	sql  string
	then func(*sql.Tx) error // does what SQL cannot; nil if there is nothing
}

// apply carries the migration out, and gives the journal that version.
func (m migration) apply(tx *sql.Tx, version int) error {
	if _, err := tx.Exec(fmt.Sprintf("%s\nPRAGMA user_version = %d", m.sql, version)); err != nil {
		return err
	}
	if m.then == nil {
		return nil
	}
	return m.then(tx)
}

// An upgradePolicy says what is done with a journal of an older schema.
type upgradePolicy int

const (
	migrateIfOlder upgradePolicy = iota
	refuseIfOlder
)

var (
	//go:embed schema/1.sql
	version1 string
	//go:embed schema/2.sql
	version2 string
	//go:embed schema/3.sql
	version3 string
	//go:embed schema/4.sql
	version4 string
	//go:embed schema/5.sql
	version5 string
)

func (j *Journal) migrate(schema []migration, policy upgradePolicy) error {
	// A reader must not need the write lock, which a suspended service may be holding.
	var current int
	if err := j.db.QueryRow(`PRAGMA user_version`).Scan(&current); err != nil || current == len(schema) {
		return err
	}
	if current > 0 && current < len(schema) {
		if policy == refuseIfOlder {
			return ErrOutdated
		}
		if err := j.copyTo(CopyPath(j.path, current)); err != nil {
			return fmt.Errorf("copy it before it is migrated: %w", err)
		}
	}
	// It is one transaction, so that a crash or a second process finds all of it done or none.
	return j.transact(func(tx *sql.Tx) error {
		var version int
		if err := tx.QueryRow(`PRAGMA user_version`).Scan(&version); err != nil {
			return err
		}
		if version > len(schema) {
			return fmt.Errorf("it has schema version %d, and this feature-factory knows only up to %d; upgrade feature-factory",
				version, len(schema))
		}
		for ; version < len(schema); version++ {
			if err := schema[version].apply(tx, version+1); err != nil {
				return fmt.Errorf("migrate to schema version %d: %w", version+1, err)
			}
		}
		return nil
	})
}

// CopyPath returns where the journal at path is copied to before it is migrated from that schema version.
func CopyPath(path string, version int) string {
	return fmt.Sprintf("%s.v%d.db", strings.TrimSuffix(path, ".db"), version)
}

// copyTo writes the whole journal to path, which holds either all of it or what it held before.
func (j *Journal) copyTo(path string) error {
	draft := path + ".new"
	defer os.Remove(draft)
	// SQLite takes an empty file, and keeps its mode.
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return err
	}
	if _, err := j.db.Exec(`VACUUM INTO ?`, draft); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// asJSON stores a value as JSON text.
type asJSON struct{ v any }

func (a asJSON) Value() (driver.Value, error) {
	data, err := json.Marshal(a.v)
	return string(data), err
}
