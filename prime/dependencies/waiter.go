package dependencies

import (
	"context"
	"slices"
	"time"

	"feature-factory/prime/run"
	"feature-factory/prime/runs"
)

// A Waiter looks after runs while they are queued.
type Waiter struct {
	Checker *Checker
	Runs    *runs.Table

	// Supply has a run's branch take in a commit of its trunk. It reports whether that is done, or else why it cannot be.
	Supply func(ctx context.Context, r run.Run, commit string) (done bool, trouble string)
}

// Wait blocks until something may have changed for a queued run. If the run comes after
// merges, Wait first polls their pull requests, and returns when the next poll is due.
func (w *Waiter) Wait(ctx context.Context, e *runs.Entry) {
	var pollDue <-chan time.Time
	var firstChanged <-chan struct{}
	if unmerged := e.Run().Prerequisites.Unmerged(); len(unmerged) > 0 && !e.Run().HasBuilt() {
		firstChanged = w.changeOf(unmerged[0])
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

// changeOf returns a channel that is closed when a run or its retry changes, and nil if that has ended.
// It is apart from Wait so that no copy of a run, which is large, stays on the stack of each queued one.
func (w *Waiter) changeOf(id string) <-chan struct{} {
	r, err := w.Runs.Successor(id)
	if err != nil || r.State == run.Ended {
		return nil
	}
	return w.Runs.Changed(r.ID)
}

func (w *Waiter) poll(ctx context.Context, e *runs.Entry) {
	ctx, done := e.WhileIn(ctx, run.Queued)
	defer done()
	snapshot, stopped := w.Checker.poll(ctx, *e.Run())
	if snapshot.Below.Run != "" && snapshot.Below != e.Run().Prerequisites.Below() {
		w.supplyMerges(ctx, e.Run(), &snapshot)
	}
	// A command about several runs is waited for, so that the first half of a cancel ends no run that the second is meant for.
	tx := w.Runs.Begin()
	defer tx.End()
	if ctx.Err() != nil {
		return
	}
	if stopped != "" && !w.Checker.hasStopped(stopped) { // It has just been resumed or retried.
		e.Wake()
		return
	}
	_, err := w.Runs.Apply(e, snapshot)
	w.Runs.LogFailure(e, err)
}

// supplyMerges keeps a run from starting on a branch until that has the merges which the run also comes after.
func (w *Waiter) supplyMerges(ctx context.Context, r *run.Run, snapshot *run.DependencySnapshot) {
	below, err := w.Runs.Get(snapshot.Below.Run)
	ready := err == nil
	for _, d := range slices.Concat(r.Prerequisites.After, snapshot.Merged) {
		if ready && d.Commit != "" {
			ready, snapshot.Trouble = w.Supply(ctx, below, d.Commit)
		}
	}
	if !ready {
		snapshot.Below = run.Dependency{}
	}
}
