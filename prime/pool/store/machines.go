package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"feature-factory/prime/queue"
)

// A Machine is a machine's row.
type Machine struct {
	ID, Name, Version string
	Session           int64 // It changes when its service starts again.
	Front             bool
	Draining          bool
	Forgotten         bool
	Silence           time.Duration // since its last sign of life, by the database's clock
	Report            []byte        // as it has last given it

	Spent   queue.Spend
	Booked  queue.Spend // It is never less than Spent, unless it has been silent for a day.
	Open    bool        // It has asked for a share to spend.
	Stopped bool        // It has used up its share, or knows that the pool is at a cap.
}

// Machines returns the front, and then the rest by name. A forgotten one is among them while its share is booked.
func (s *Store) Machines(ctx context.Context) ([]Machine, error) {
	rows, _ := s.db.Query(ctx, `SELECT id::text, name, version, session, front, draining, forgotten, now() - seen, report,
			spent_cost, spent_tokens, cost, tokens, NOT closed, stopped
		FROM machines JOIN bookings USING (id) WHERE NOT forgotten OR seen > now() - interval '24h'
		ORDER BY front DESC, lower(name)`) // The rows have the error too.
	all, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (m Machine, err error) {
		err = row.Scan(&m.ID, &m.Name, &m.Version, &m.Session, &m.Front, &m.Draining, &m.Forgotten, &m.Silence, &m.Report,
			&m.Spent.Cost, &m.Spent.Unpriced, &m.Booked.Cost, &m.Booked.Unpriced, &m.Open, &m.Stopped)
		return m, err
	})
	return all, failed(err)
}

// Beat gives a sign of life.
func (s *Store) Beat(ctx context.Context, report []byte, spent queue.Spend, stopped bool) error {
	const beat = `UPDATE machines SET seen = now(), report = $3, spent_cost = $4, spent_tokens = $5, stopped = $6
		WHERE id = (SELECT id FROM caller($1, $2))`
	return s.exec(ctx, beat, s.asMe(report, spent.Cost, spent.Unpriced, stopped)...)
}

// SetDraining stops a machine's claims, or lets it claim again.
func (s *Store) SetDraining(ctx context.Context, id string, draining bool) error {
	const set = `WITH changed AS (UPDATE machines SET draining = $2 WHERE id = $1) SELECT pg_notify('offers', '')`
	return s.exec(ctx, set, id, draining)
}

// Forget records that a machine is gone, unless it has given a sign of life within that time. It reports whether it has done so.
// All of the machine's share counts as spent.
func (s *Store) Forget(ctx context.Context, id string, silence time.Duration) (bool, error) {
	tag, err := s.db.Exec(ctx, `UPDATE machines m
		SET forgotten = true, seen = now(), closed = true, spent_cost = b.cost, spent_tokens = b.tokens
		FROM bookings b WHERE b.id = m.id AND m.id = $1 AND NOT forgotten AND seen < now() - $2::interval`, id, silence)
	return tag.RowsAffected() > 0, failed(err)
}

// Common is what holds for every machine.
type Common struct {
	Paused string      // who has paused the queue, and why; "" if nobody has
	Caps   queue.Spend // A part that is zero is no cap.
	Terms  []byte      // the front's other settings
}

// Common returns what holds for every machine.
func (s *Store) Common(ctx context.Context) (c Common, err error) {
	var paused []byte
	row := s.db.QueryRow(ctx, `SELECT paused, cap_cost, cap_tokens, terms FROM pool`)
	err = row.Scan(&paused, &c.Caps.Cost, &c.Caps.Unpriced, &c.Terms)
	c.Paused = string(paused)
	return c, failed(err)
}

// SetTerms stores the front's settings.
func (s *Store) SetTerms(ctx context.Context, caps queue.Spend, terms []byte) error {
	const set = `UPDATE pool SET cap_cost = $1, cap_tokens = $2, terms = $3`
	return s.exec(ctx, set, inOneMessage([]any{caps.Cost, caps.Unpriced, terms})...)
}

// SetPause pauses the queue, or with no reason ends the pause. It needs no seat.
func (s *Store) SetPause(ctx context.Context, reason string) error {
	const set = `UPDATE pool SET paused = $1; NOTIFY offers`
	return s.exec(ctx, set, inOneMessage([]any{append([]byte{}, reason...)})...)
}

// A Booking asks for a share of the caps.
type Booking struct {
	Closed bool        // The machine spends nothing, so only Spent is to be booked.
	Spent  queue.Spend // in the last 24 hours
	Want   queue.Spend
	Has    queue.Spend // It holds its runs to this already, so it is given no less.
}

// Book returns the share that the machine may now hold its runs to.
func (s *Store) Book(ctx context.Context, b Booking) (granted queue.Spend, err error) {
	args := s.asMe(s.seat.NextSerial(), b.Closed, b.Spent.Cost, b.Spent.Unpriced,
		b.Want.Cost, b.Want.Unpriced, b.Has.Cost, b.Has.Unpriced)
	row := s.db.QueryRow(ctx, `SELECT * FROM book($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`, inOneMessage(args)...)
	err = row.Scan(&granted.Cost, &granted.Unpriced)
	return granted, failed(err)
}
