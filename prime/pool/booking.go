package pool

import (
	"context"
	"errors"
	"time"

	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// bookShare brings the machine's share up to date. What is given up is first taken from the runs, and what is
// gained is first booked. So the machine never allows more than the database has booked for it, whatever fails in between.
func (h *heartbeat) bookShare(ctx context.Context, caps queue.Spend) error {
	peers, err := h.roster.read(ctx, h.db)
	if err != nil {
		return err
	}
	if h.cfg.Front {
		h.memory.notePrivate(peers)
	}
	limits := h.Queue.Limits()
	b := balanceOf(h.seat.ID, limits.Day.Spent(), isStopped(limits), caps, peers)
	has := *limits.Share
	want, err := h.giveUpShare(b, has)
	if err != nil {
		h.booked = false
		return err
	}
	if want.Capped != (run.Capped{}) {
		h.noteRelief(b)
	}
	if want == has && h.booked {
		return nil
	}

	// The wait for the journal does not count against the database.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), h.cfg.Pace.Patience)
	defer cancel()
	amount, err := h.db.Book(ctx, b.booking(has, want))
	if err != nil {
		return err
	}
	h.booked = true
	granted := b.granted(has, want, amount)
	if granted == lowered(has, want) {
		return nil
	}
	defer h.Table.NoteLimits()
	return h.hold(granted)
}

// giveUpShare decides which share the machine wants, and holds its runs to no more than that.
func (h *heartbeat) giveUpShare(b balance, has queue.Share) (want queue.Share, err error) {
	busy := len(h.Runs.Own()) > 0
	if !busy { // No run may come to life while the machine is taken for idle. A busy one does not wait for the lock.
		tx := h.Table.Begin()
		defer tx.End()
		busy = len(h.Runs.Own()) > 0
	}
	want = b.want(busy)
	if less := lowered(has, want); less != has || !h.booked {
		err = h.hold(less)
	}
	return want, err
}

// hold holds the machine's runs to a share, also without the service and after a restart.
func (h *heartbeat) hold(share queue.Share) error {
	ledger := h.Queue.Ledger
	ledger.SetShare(share)
	h.Queue.Limits() // This applies the share to the day.
	h.memory.change(func(r *remembered) { r.Share = share })
	return errors.Join(ledger.CopyToGuard(), h.memory.store())
}

// noteRelief works out what would let the pool's runs go on.
func (h *heartbeat) noteRelief(b balance) {
	now := time.Now()
	day := h.Queue.Limits().Day
	day.Cap = b.caps.Cost
	day.TokenCap = b.caps.Unpriced
	away, _ := h.Journal.SpendAway(now.Add(-queue.Window)) // Without that, all of it is taken to be spent just now.
	for _, minute := range away {
		day = day.Add(time.Unix(60*minute.At, 0), minute.Spend)
	}
	day = day.Add(now, b.own.Plus(b.others).Beyond(day.Spent()))
	day.Reached = true
	h.roster.relief.Store(new(day.Relief()))
}
