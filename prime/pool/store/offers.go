package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// A Status says whether a run is passing from one machine to another.
type Status string

// These are the statuses. A holder writes the first two, and thereby confirms a claim.
const (
	Held      Status = "held"
	Offered   Status = "offered"
	Claimed   Status = "claimed"
	Inherited Status = "inherited"
)

// An Offer says who may claim a run, and in which turn.
type Offer struct {
	Pinned bool     // Only its holder may.
	Needs  []string // A machine must have all of these.
	Risks  []string // It must have found none of these at fault.
	Rank   int      // The lowest rank goes first,
	Since  int64    // and within a rank the earliest time.
}

// A Publication is a run as its holder has it.
type Publication struct {
	Serial int64 // see [Seat.NextSerial]
	ID     string
	Offer  *Offer // nil unless the run waits to be claimed

	Live    bool
	Begun   bool  // It has been claimed, or needs no claim.
	Attempt int64 // It tells one attempt of the run from another.
	Work    string
	Drives  bool // No other run of that work may be claimed.
	Repo    string

	Run     []byte
	Request []byte   // nil leaves it as it is
	Skipped int      // The database has this many of the run's events already.
	Events  [][]byte // These are the rest.
}

// Publish writes runs, and reports for each whether it was written. One is not if it has passed to another machine.
func (s *Store) Publish(ctx context.Context, all []Publication) ([]bool, error) {
	const publish = `SELECT publish($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20)`
	written := make([]bool, len(all))
	var batch pgx.Batch
	for i, p := range all {
		status, offer := Held, Offer{}
		if p.Offer != nil {
			status = Offered
			offer = *p.Offer
		}
		args := s.asMe(p.Serial, p.ID, status, p.Live, p.Begun, p.Attempt, p.Work, p.Drives, p.Repo,
			offer.Pinned, offer.Needs, offer.Risks, offer.Rank, offer.Since, p.Run, p.Request, p.Skipped, p.Events)
		batch.Queue(publish, args...).QueryRow(func(row pgx.Row) error { return row.Scan(&written[i]) })
	}
	err := s.db.SendBatch(ctx, &batch).Close()
	return written, failed(err)
}

// Withdraw takes an offer back, and reports whether the machine still holds the run.
func (s *Store) Withdraw(ctx context.Context, id string) (bool, error) {
	return queryOne[bool](ctx, s, `SELECT withdraw($1, $2, $3, $4)`, s.asMe(s.seat.NextSerial(), id)...)
}

// A Fitness says which offers a machine can take. See [Offer].
type Fitness struct {
	Has    []string `json:"has"`
	Faults []string `json:"faults"`
}

// args returns the lists as the database needs them, which is never as NULL.
func (f Fitness) args() []any {
	return []any{append([]string{}, f.Has...), append([]string{}, f.Faults...)}
}

// Claim claims the first offer that the machine can take, and reports whether there was one. [Store.Due] then returns it.
func (s *Store) Claim(ctx context.Context, f Fitness) (bool, error) {
	args := append(s.asMe(s.seat.NextSerial()), f.args()...)
	return queryOne[bool](ctx, s, `SELECT claim($1, $2, $3, $4, $5)`, args...)
}

// CountOffers returns how many offers the machine could claim, up to limit.
func (s *Store) CountOffers(ctx context.Context, f Fitness, limit int) (int, error) {
	const count = `SELECT count(*) FROM (SELECT FROM runs r, machines m
		WHERE m.id = $1 AND r.status = 'offered' AND may_claim(r, m, $3, $4) LIMIT $2) AS claimable`
	return queryOne[int](ctx, s, count, append([]any{s.seat.ID, limit}, f.args()...)...)
}

// Inherit gives the front the runs of every forgotten machine. [Store.Due] then returns them.
func (s *Store) Inherit(ctx context.Context) error {
	return s.exec(ctx, `UPDATE runs r SET status = 'inherited', holder = $1, inherited_from = m.name, serial = 0, begun = true,
			unread = false, version = nextval('versions')
		FROM machines m WHERE m.forgotten AND r.holder = m.id`, s.seat.ID)
}

// Live returns the ids of the live runs that the machine holds, and has confirmed.
func (s *Store) Live(ctx context.Context) ([]string, error) {
	const live = `SELECT ARRAY(SELECT id FROM runs WHERE holder = $1 AND live AND status IN ('held', 'offered'))`
	return queryOne[[]string](ctx, s, live, s.seat.ID)
}

// InheritOwn has a machine inherit those of its runs from itself, since its journal has lost them.
func (s *Store) InheritOwn(ctx context.Context, ids []string) error {
	return s.exec(ctx, `UPDATE runs SET status = 'inherited', inherited_from = $3 WHERE id = ANY($2) AND holder = $1`,
		s.seat.ID, ids, s.seat.Name)
}

// ConfirmInherited records that the machine has stored those runs as its own.
func (s *Store) ConfirmInherited(ctx context.Context, ids []string) error {
	return s.exec(ctx, `UPDATE runs SET status = 'held' WHERE id = ANY($1) AND status = 'inherited'`, ids)
}

// A Duty is a run on which its holder has to act.
type Duty struct {
	ID      string
	Status  Status
	From    string // the forgotten machine, if it is Inherited
	Attempt int64
	Cancel  []byte // for that attempt; nil if there is none
}

// Due returns up to limit of the runs that the machine has been given and has not confirmed, or that are to be cancelled.
func (s *Store) Due(ctx context.Context, limit int) ([]Duty, error) {
	return queryAll[Duty](ctx, s, `SELECT id, status, inherited_from, attempt, cancel FROM runs
		WHERE holder = $1 AND (status IN ('claimed', 'inherited') OR cancel IS NOT NULL)
		ORDER BY status = 'claimed' DESC, live DESC LIMIT $2`, s.seat.ID, limit)
}

// Cancel keeps a cancel for the attempt of a run that began at that time or before, until that has ended.
// With no id it is for every live run. It needs no seat.
func (s *Store) Cancel(ctx context.Context, id string, attempt int64, cancel []byte) error {
	const keep = `WITH kept AS (
			UPDATE runs SET cancel = $3 WHERE live AND cancel IS NULL AND ($1 = '' OR id = $1 AND attempt <= $2) RETURNING holder)
		SELECT pg_notify(holder::text, '') FROM kept`
	return s.exec(ctx, keep, id, attempt, cancel)
}
