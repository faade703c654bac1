package dependencies

import (
	"context"
	"time"

	"feature-factory/prime/run"
	"feature-factory/prime/runs"
)

// A Waiter looks after runs while they are queued.
type Waiter struct {
	Checker *Checker
	Runs    *runs.Table
}

// Wait blocks until something may have changed for a queued run. If the run comes after
// merges, Wait first polls their pull requests, and returns when the next poll is due.
func (w *Waiter) Wait(ctx context.Context, e *runs.Entry) {
	var pollDue <-chan time.Time
	var firstChanged <-chan struct{}
	if unmerged := e.Run().Prerequisites.Unmerged(); len(unmerged) > 0 {
		if first, err := w.Runs.Successor(unmerged[0]); err == nil && first.State != run.Ended {
			firstChanged = w.Runs.Changed(first.ID)
		}
		w.poll(ctx, e)
		if e.Run().State != run.Queued {
			return
		}
		pollDue = w.Checker.Clock.After(2 * w.Checker.Pulls.Pace.Active)
	}
	select {
	case <-pollDue:
	case <-firstChanged:
	case <-e.Woken():
	case <-ctx.Done():
	}
}

func (w *Waiter) poll(ctx context.Context, e *runs.Entry) {
	ctx, done := e.WhileIn(ctx, run.Queued)
	defer done()
	snapshot := w.Checker.poll(ctx, *e.Run())
	if ctx.Err() == nil {
		_, err := w.Runs.ApplyAboutOthers(e, snapshot)
		w.Runs.LogFailure(e, err)
	}
}
