package store

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/jackc/pgx/v5"

	"feature-factory/prime/refusal"
)

//go:embed schema/1.sql
var version1 string

// migrations[n] takes a database from schema version n to n+1. A released entry is never edited.
var migrations = []string{version1}

const (
	undefinedTable  = "42P01"
	uniqueViolation = "23505"
)

// prepareSchema refuses a schema that is not this program's. The front first creates or migrates an older one.
func (s *Store) prepareSchema(ctx context.Context) error {
	version, err := queryOne[int](ctx, s, `SELECT coalesce(max(version), 0) FROM migrations`)
	switch {
	case err != nil && !hasCode(err, undefinedTable):
		return err
	case version == len(migrations):
		return nil
	case version > len(migrations):
		return refusal.New("the pool's database belongs to a later feature-factory than %s", s.seat.Version).
			Then("Install the front's version on this machine, and restart its service.")
	case s.seat.Front:
		return failed(pgx.BeginFunc(ctx, s.db, func(tx pgx.Tx) error { return migrate(ctx, tx) }))
	case version == 0:
		return refusal.New("no front has joined the pool yet").
			Then("Start the service on the machine that has `front: true`, and this one joins by itself.")
	default:
		return refusal.New("the front has an earlier feature-factory than %s", s.seat.Version).
			Then("Install this version on the front, and restart its service.")
	}
}

// migrate applies the migrations that are due. The lock makes a second front wait, and then find none.
func migrate(ctx context.Context, tx pgx.Tx) error {
	const begin = `SELECT pg_advisory_xact_lock(hashtext('` + schemaName + `'));
		CREATE SCHEMA IF NOT EXISTS ` + schemaName + `;
		CREATE TABLE IF NOT EXISTS migrations (version integer PRIMARY KEY)`
	if _, err := tx.Exec(ctx, begin); err != nil {
		return err
	}
	var version int
	if err := tx.QueryRow(ctx, `SELECT coalesce(max(version), 0) FROM migrations`).Scan(&version); err != nil {
		return err
	}
	for ; version < len(migrations); version++ {
		if _, err := tx.Exec(ctx, fmt.Sprintf("%s\nINSERT INTO migrations VALUES (%d)", migrations[version], version+1)); err != nil {
			return fmt.Errorf("migrate to schema version %d: %w", version+1, err)
		}
	}
	return nil
}
