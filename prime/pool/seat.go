package pool

import (
	"context"
	"errors"
	"slices"

	"feature-factory/prime/journal"
)

// lossReason is shown as the reason for the pause when the database has lost data.
const lossReason = "by the factory: the pool's database knows less than its machines, so it may have been emptied or " +
	"restored from a backup. Wait until `machines` shows each of them, or their runs may be built twice"

// takeSeat joins the pool. If the database or the journal has lost what it once knew, the other is to fill it in again.
func (m *machine) takeSeat(ctx context.Context, c *connection) error {
	ctx, cancel := context.WithTimeout(ctx, m.cfg.Pace.Patience)
	defer cancel()
	if err := c.Join(ctx); err != nil {
		return err
	}
	known := m.memory.get()
	mark, err := c.Mark(ctx)
	if err != nil {
		return err
	}
	if mark.Lacks(known.Mark) {
		m.Log.Error("the queue is paused " + lossReason + ". Then: feature-factory resume all")
		if err := c.NoteLoss(ctx, known.Mark.Epoch, lossReason); err != nil {
			return err
		}
		if mark, err = c.Mark(ctx); err != nil {
			return err
		}
		known.Cursor = 0
	}
	if m.cfg.Front && (!known.WasFront || m.Queue.Limits().Frozen) {
		if err := c.MarkAllUnread(ctx); err != nil {
			return err
		}
	}
	if err := m.recoverRuns(ctx, c); err != nil {
		return err
	}
	m.memory.change(func(r *remembered) {
		r.Mark = mark
		r.Cursor = known.Cursor
		if r.Joined == 0 || m.cfg.Front && !r.WasFront {
			r.Joined = m.Clock.Now().UnixNano()
		}
		r.WasFront = m.cfg.Front
	})
	return nil
}

// recoverRuns takes back the live runs that are this machine's, and that its journal does not have as such.
// Otherwise nothing would ever end them, and their work could not be asked for again.
func (m *machine) recoverRuns(ctx context.Context, c *connection) error {
	ids, err := c.Live(ctx)
	lost := slices.DeleteFunc(ids, func(id string) bool {
		r, err := m.Runs.Get(id)
		return !r.Site.Away && !errors.Is(err, journal.ErrNotFound)
	})
	if len(lost) == 0 {
		return err
	}
	return c.InheritOwn(ctx, lost)
}
