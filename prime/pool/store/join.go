package store

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"

	"feature-factory/prime/refusal"
)

// ErrForgotten is the refusal for a machine of which the operator has said that it is gone.
var ErrForgotten error = refusal.New("this machine has been forgotten by the pool, and so cancels its runs").
	Then("To join again, stop its service, move its state directory away, and start it.")

// Join takes the machine's seat, or says why it may not have it. It must come before any other call that acts for the machine.
func (s *Store) Join(ctx context.Context) error {
	if err := s.prepareSchema(ctx); err != nil {
		return err
	}
	seat := s.seat
	// A service's first join begins a session that is later than any before. It keeps that one, so it
	// finds out if another service has started from a copy of its state directory.
	const join = `INSERT INTO machines AS m (id, name, front, version, session)
		VALUES ($1, $3, $4, $5, coalesce(nullif($2::bigint, 0), (extract(epoch FROM now()) * 1e6)::bigint))
		ON CONFLICT (id) DO UPDATE SET name = $3, front = $4, version = $5,
			session = greatest(excluded.session, m.session + ($2 = 0)::integer)
		WHERE NOT m.forgotten AND ($2 = 0 OR m.session <= $2)
		RETURNING session`
	session, err := queryOne[int64](ctx, s, join, s.asMe(seat.Name, seat.Front, seat.Version)...)
	switch {
	case hasCode(err, uniqueViolation):
		return s.refuseTaken(ctx)
	case errors.Is(err, pgx.ErrNoRows):
		return s.refuseSeat(ctx)
	case err != nil:
		return err
	}
	seat.session.Store(session)

	if seat.Front {
		return s.exec(ctx, `UPDATE pool SET version = $1`, seat.Version)
	}
	version, err := queryOne[string](ctx, s, `SELECT version FROM pool`)
	if err == nil && version != seat.Version {
		return refusal.New("this machine has feature-factory %s, and the front has %s", seat.Version, version).
			Then("Install one version on both, and restart the service that has changed. Runs work on meanwhile.")
	}
	return err
}

// refuseTaken says which other machine has this one's name, or is the front already.
func (s *Store) refuseTaken(ctx context.Context) error {
	const find = `SELECT name FROM machines WHERE NOT forgotten AND id <> $1 AND (lower(name) = lower($2) OR front AND $3)
		ORDER BY lower(name) = lower($2) DESC LIMIT 1`
	other, err := queryOne[string](ctx, s, find, s.seat.ID, s.seat.Name, s.seat.Front)
	switch {
	case err != nil:
		return err
	case strings.EqualFold(other, s.seat.Name):
		return refusal.New("another machine of the pool is called %s", other).
			Then("Give this one a name of its own as pool.machine. If the other is gone: feature-factory machine forget %s", other)
	default:
		return refusal.New("%s is the pool's front already", other).
			Then("Remove `front: true` from one of them. If that one is gone: feature-factory machine forget %s", other)
	}
}

// refuseSeat says why the machine's own seat is closed to this service.
func (s *Store) refuseSeat(ctx context.Context) error {
	forgotten, err := queryOne[bool](ctx, s, `SELECT forgotten FROM machines WHERE id = $1`, s.seat.ID)
	switch {
	case err != nil:
		return err
	case forgotten:
		return ErrForgotten
	default:
		return refusal.New("another service has joined the pool from a copy of this machine's state directory").
			Then("Give the copy an empty state directory, and then restart this service.")
	}
}

// A Mark says how far the database has come. The zero Mark is that of a machine which has never joined.
type Mark struct {
	Epoch   string `json:"epoch"`
	Version int64  `json:"version"`
}

// Mark returns how far the database has come.
func (s *Store) Mark(ctx context.Context) (m Mark, err error) {
	err = s.db.QueryRow(ctx, `SELECT epoch::text, (SELECT coalesce(max(version), 0) FROM runs) FROM pool`).Scan(&m.Epoch, &m.Version)
	return m, failed(err)
}

// Lacks reports whether a database with this mark has lost what it once knew, at the earlier one.
func (m Mark) Lacks(earlier Mark) bool {
	return earlier != Mark{} && (m.Epoch != earlier.Epoch || m.Version < earlier.Version)
}

// NoteLoss pauses the queue for that reason. If the database still has the epoch in which it knew more, it
// begins another, so that every machine finds out.
func (s *Store) NoteLoss(ctx context.Context, epoch, reason string) error {
	const note = `UPDATE pool SET paused = $2, epoch = CASE WHEN epoch::text = $1 THEN gen_random_uuid() ELSE epoch END`
	return s.exec(ctx, note, epoch, []byte(reason))
}
