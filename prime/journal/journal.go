// Package journal stores runs, their events, and the messages from the mesh, in SQLite.
//
// A write is on disk when it returns, and a run commits together with its
// events and the key of the command that caused them. The file is readable by
// its owner alone. A journal of an older schema is copied, and then migrated, when it is opened;
// one of a newer schema is refused and left untouched. No query
// slows down as ended runs pile up, but a listing in which few runs pass
// [Filter.Scope], or pass both [Filter.Checkouts] and another filter. No run is ever deleted.
package journal

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync"

	_ "modernc.org/sqlite" // the driver
)

// ErrNotFound is returned when nothing is stored under a key.
var ErrNotFound = errors.New("not in the journal")

// A Journal is safe for concurrent use. Its methods take no context, because
// what has been decided must be stored even while the service stops.
type Journal struct {
	db       *sql.DB
	path     string     // "" for one in memory
	prepared sync.Map   // of each query's text to its *sql.Stmt
	noting   sync.Mutex // keeps an older note of its progress from replacing a newer
}

// ErrOutdated is returned by [OpenAsItIs] for a journal of an older schema.
var ErrOutdated = errors.New("it has yet to be migrated")

// Open opens the journal at path, creating or migrating it if need be. A program
// of an older version must not have it open.
func Open(path string) (*Journal, error) { return open(path, migrations, migrateIfOlder) }

// OpenAsItIs is Open without the migration.
func OpenAsItIs(path string) (*Journal, error) { return open(path, migrations, refuseIfOlder) }

func open(path string, schema []migration, policy upgradePolicy) (*Journal, error) {
	// SQLite gives its side files the mode of this one. Closing a descriptor
	// would drop SQLite's locks on it, so an existing file is left alone.
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = f.Close()
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		return nil, fmt.Errorf("create the journal: %w", err)
	}
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: "_txlock=immediate&_pragma=busy_timeout(5000)" +
		"&_pragma=journal_mode(wal)&_pragma=synchronous(full)&_pragma=cache_size(-512)"}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	db.SetMaxOpenConns(1)
	j := &Journal{db: db, path: path}
	if err := j.migrate(schema, policy); err != nil {
		db.Close()
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return j, nil
}

// InMemory returns an empty journal that is never written to disk.
func InMemory() (*Journal, error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // Each connection would have a database of its own.
	j := &Journal{db: db}
	return j, j.migrate(migrations, migrateIfOlder)
}

// Close closes the journal.
func (j *Journal) Close() error { return j.db.Close() }

// Setting reads the value stored under name into v, and leaves v alone if there is none.
func (j *Journal) Setting(name string, v any) error {
	err := j.queryJSON(v, `SELECT value FROM settings WHERE name = ?`, name)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// SetSetting stores v under name.
func (j *Journal) SetSetting(name string, v any) error {
	return j.write(`REPLACE INTO settings (name, value) VALUES (?, ?)`, name, asJSON{v})
}

// prepare compiles each query once, since that takes longer than running it. It
// needs the only connection, so it must not be called in a transaction.
func (j *Journal) prepare(query string) (*sql.Stmt, error) {
	if stmt, ok := j.prepared.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := j.db.Prepare(query)
	if err == nil {
		j.prepared.Store(query, stmt)
	}
	return stmt, err
}

func (j *Journal) write(query string, args ...any) error {
	return j.batch(func(exec execFunc) { exec(query, args...) })
}

// An execFunc adds one statement to a batch.
type execFunc func(query string, args ...any)

// batch runs statements, and stores either all of them or none.
func (j *Journal) batch(statements func(execFunc)) error {
	type step struct {
		stmt *sql.Stmt
		args []any
	}
	var steps []step
	var unprepared error
	statements(func(query string, args ...any) {
		stmt, err := j.prepare(query)
		steps = append(steps, step{stmt, args})
		unprepared = cmp.Or(unprepared, err)
	})
	if unprepared != nil {
		return written(unprepared)
	}
	return written(j.transact(func(tx *sql.Tx) error {
		for _, s := range steps {
			if _, err := tx.Stmt(s.stmt).Exec(s.args...); err != nil { //nolint:sqlclosecheck // the transaction closes it
				return err
			}
		}
		return nil
	}))
}

func (j *Journal) transact(do func(*sql.Tx) error) error {
	tx, err := j.db.BeginTx(context.Background(), nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // a no-op after Commit, and the first error is the one that matters
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func written(err error) error {
	if err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	return nil
}

func (j *Journal) queryJSON(v any, query string, args ...any) error {
	data, err := first(scanAll(j, func(rows *sql.Rows) (data []byte, err error) {
		err = rows.Scan(&data)
		return data, err
	}, query, args...))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

// first returns the first of a query's rows, or [ErrNotFound].
func first[T any](rows []T, err error) (row T, _ error) {
	if len(rows) == 0 {
		return row, cmp.Or(err, ErrNotFound)
	}
	return rows[0], err
}

// queryAll returns the rows of a query whose one column is JSON.
func queryAll[T any](j *Journal, query string, args ...any) ([]T, error) {
	return scanAll(j, func(rows *sql.Rows) (v T, err error) {
		var data sql.RawBytes
		if err = rows.Scan(&data); err == nil {
			err = json.Unmarshal(data, &v)
		}
		return v, err
	}, query, args...)
}

func scanAll[T any](j *Journal, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	stmt, err := j.prepare(query) //nolint:sqlclosecheck // it is closed with the database
	if err != nil {
		return nil, fmt.Errorf("read the journal: %w", err)
	}
	rows, err := stmt.Query(args...)
	if err != nil {
		return nil, fmt.Errorf("read the journal: %w", err)
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		v, err := scan(rows)
		if err != nil {
			return nil, fmt.Errorf("read the journal: %w", err)
		}
		all = append(all, v)
	}
	if err := rows.Err(); err != nil {
		return all, fmt.Errorf("read the journal: %w", err)
	}
	return all, nil
}
