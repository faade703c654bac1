package pool

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"feature-factory/prime/machines"
	"feature-factory/prime/pool/store"
)

// Send implements [machines.Post].
func (b *mailbox) Send(ctx context.Context, letter machines.Letter) (json.RawMessage, error) {
	id, replied := uuid.NewString(), make(chan struct{})
	b.awaited.Store(id, replied)
	defer b.awaited.Delete(id)

	var to peer
	err := b.m.use(ctx, func(ctx context.Context, c *connection) (err error) {
		if to, err = b.recipient(ctx, c, letter.To); err != nil {
			return err
		}
		data, err := json.Marshal(envelope{Letter: letter, Sent: time.Now()})
		if err != nil {
			return err
		}
		return c.Post(ctx, id, to.ID, data)
	})
	var a answer
	if err == nil {
		a, err = b.awaitAnswer(ctx, id, to, replied)
	}
	if err != nil {
		return nil, err
	}
	if isForMember := letter.To != (machines.Address{}); isForMember && letter.Changes {
		b.m.catchUp(ctx)
	}
	return a.Body, a.err()
}

// recipient returns the machine that a letter is for. It refuses one that is known to be silent.
func (b *mailbox) recipient(ctx context.Context, c *connection, to machines.Address) (peer, error) {
	match, whom := isFront, "the pool has no front"
	switch {
	case to.Run != "":
		holder, err := c.Holder(ctx, to.Run)
		if err != nil {
			return peer{}, err
		}
		match = withID(cmp.Or(holder, b.m.seat.ID)) // A run that has not been published is where it was made.
		whom = "the machine of " + to.Run + " has been forgotten, and the front has yet to take its runs"
	case to.Machine != "":
		match = named(to.Machine)
		whom = "the pool has no machine " + to.Machine
	}

	found, ok := b.m.roster.find(match)
	if !ok || found.silent { // It may have joined since the last beat.
		if _, err := b.m.roster.read(ctx, c); err != nil {
			return found, err
		}
		found, ok = b.m.roster.find(match)
	}
	switch {
	case !ok:
		return found, silence(machines.ErrUnheard, whom, "See: machines")
	case found.Version != b.m.cfg.Version:
		return found, silence(machines.ErrUnheard, found.title()+" has another version of feature-factory", "See: machines")
	case found.silent && time.Since(c.opened) > b.m.cfg.Pace.Silent: // After an outage, it may be about to be back.
		return found, found.refuseSilent(machines.ErrUnheard)
	}
	return found, nil
}

// awaitAnswer waits for as long as a letter's recipient may yet answer it.
func (b *mailbox) awaitAnswer(ctx context.Context, id string, to peer, replied <-chan struct{}) (a answer, err error) {
	pace, posted := b.m.cfg.Pace, time.Now()
	for {
		select {
		case <-replied:
			replied = nil
		case <-time.After(pace.Patience / 6):
		case <-ctx.Done():
			return a, to.refuseSilent(machines.ErrUnconfirmed)
		}
		var outcome *store.Outcome
		err := b.m.use(ctx, func(ctx context.Context, c *connection) (err error) {
			outcome, err = c.Collect(ctx, id, time.Since(posted) >= pace.Patience)
			return err
		})
		now, known := b.m.roster.find(withID(to.ID))
		hasRestarted := now.Session != to.Session && time.Since(posted) > pace.Silent
		switch {
		case err != nil:
			return a, silence(machines.ErrUnconfirmed, "the pool's database has stopped answering", "Try again when it is back.")
		case outcome != nil && outcome.Taken:
			err = json.Unmarshal(outcome.Reply, &a)
			return a, err
		case outcome != nil:
			return a, to.refuseSilent(machines.ErrUnheard)
		case time.Since(posted) < pace.Patience:
		case !known || now.isSilentBy(pace) || hasRestarted || time.Since(posted) > longestCall:
			return a, to.refuseSilent(machines.ErrUnconfirmed)
		}
	}
}

// isSilentBy reports whether the machine has been silent for too long, unless it has been heard since the roster was read.
func (p peer) isSilentBy(pace Pace) bool { return time.Since(p.seen) > pace.Silent }

func (p peer) title() string {
	if p.Front {
		return "the front, " + p.Name + ","
	}
	return "the machine " + p.Name
}

func (p peer) refuseSilent(fate error) error {
	return silence(fate, p.title()+" does not answer", "Try again when `machines` shows that it is back.")
}
