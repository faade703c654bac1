// Package store is the client of a pool's PostgreSQL database, which decides every claim and every share.
//
// It guarantees that:
//
//   - a run has one holder, and an offer is either claimed by one machine or withdrawn, never both;
//   - no two runs of one piece of work are claimed at once;
//   - a share is granted only from what no other machine has booked;
//   - a write that arrives late, or from a service that has been replaced, changes nothing;
//   - a lock that all machines need is held only within one statement, so a suspended machine holds up no other.
//
// Any call may have taken effect although it has failed. A claim therefore counts only once [Store.Due] has returned it.
package store

import (
	"context"
	"errors"
	"maps"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"feature-factory/prime/pool/address"
)

// schemaName keeps the pool's tables apart from whatever else the database has.
const schemaName = "feature_factory"

// A Seat is a machine's place in the pool, for as long as one service runs. It is safe for concurrent use.
type Seat struct {
	ID      string // It outlasts the service, and any change of the machine's name.
	Name    string
	Front   bool
	Version string

	session atomic.Int64 // 0 until the first join
	writes  atomic.Int64
}

// NextSerial returns a number that is higher than any that the machine has used. A write takes one
// before it reads what it is to write, and the database ignores a write that has been overtaken.
func (s *Seat) NextSerial() int64 { return s.session.Load() + s.writes.Add(1) }

// A Store is one machine's connection to the database. It is safe for concurrent use.
type Store struct {
	db   *pgxpool.Pool
	seat *Seat
}

// An Error is a failure of the database, or of the way there. Its caller should open another store.
type Error struct{ error }

func (e Error) Unwrap() error { return e.error }

// failed marks an error as the database's. It returns nil for nil.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return Error{err}
}

// Open prepares a store. It makes no connection yet.
func Open(ctx context.Context, url string, seat *Seat) (*Store, error) {
	cfg, err := pgxpool.ParseConfig(address.ConnString(url))
	if err != nil {
		return nil, failed(err)
	}
	cfg.MaxConns = 2 // A server takes 100 connections by default, and each machine has one more on which it listens.
	cfg.MaxConnIdleTime = 10 * time.Second
	cfg.HealthCheckPeriod = 10 * time.Second
	cfg.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false } // The heartbeat tests them.
	maps.Copy(cfg.ConnConfig.RuntimeParams, map[string]string{
		"application_name": "feature-factory " + seat.Name,
		"search_path":      schemaName,
		// A claim must survive a crash of the server, whatever that is set to.
		"synchronous_commit":            "on",
		"default_transaction_isolation": "read committed",
		// The server must not keep the connections, or the locks, of a machine that has gone.
		"idle_in_transaction_session_timeout": "10s",
		"tcp_keepalives_idle":                 "20",
		"tcp_keepalives_interval":             "5",
		"tcp_keepalives_count":                "4",
	})
	db, err := pgxpool.NewWithConfig(ctx, cfg)
	return &Store{db: db, seat: seat}, failed(err)
}

// Close closes the connections. It does not wait, since that takes many seconds if the server is out of reach.
func (s *Store) Close() { go s.db.Close() }

// asMe returns the arguments of a function that begins with the caller and its session.
func (s *Store) asMe(args ...any) []any {
	return append([]any{s.seat.ID, s.seat.session.Load()}, args...)
}

// inOneMessage has a statement sent so that the server either runs and commits it, or never sees it.
func inOneMessage(args []any) []any { return append([]any{pgx.QueryExecModeSimpleProtocol}, args...) }

func (s *Store) exec(ctx context.Context, sql string, args ...any) error {
	_, err := s.db.Exec(ctx, sql, args...)
	return failed(err)
}

// queryAll returns the rows of a query whose columns are the fields of a T, in order.
func queryAll[T any](ctx context.Context, s *Store, sql string, args ...any) ([]T, error) {
	rows, _ := s.db.Query(ctx, sql, args...) // The rows have the error too.
	all, err := pgx.CollectRows(rows, pgx.RowToStructByPos[T])
	return all, failed(err)
}

// queryOne returns the only column of a query's only row.
func queryOne[T any](ctx context.Context, s *Store, sql string, args ...any) (value T, err error) {
	err = s.db.QueryRow(ctx, sql, args...).Scan(&value)
	return value, failed(err)
}

// hasCode reports whether the server has refused a statement with that SQLSTATE.
func hasCode(err error, code string) bool {
	refused, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refused.Code == code
}
