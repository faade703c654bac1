package stacks

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"feature-factory/prime/clone"
	"feature-factory/prime/dependencies"
	"feature-factory/prime/pull"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/settings"
	"feature-factory/prime/util/clock"
)

const (
	// pullsPerInterval is how many stacked pull requests are read as often as an active one. More take longer in proportion.
	pullsPerInterval = 10

	// closedFor is how long a closed pull request is still looked after, in case it is reopened.
	closedFor = 7 * 24 * time.Hour
)

// A Keeper does the upkeep of all stacks.
type Keeper struct {
	List         *List
	Runs         *runs.Table
	Settings     *settings.Source
	Pulls        *pullrequests.Reader
	Dependencies *dependencies.Checker
	Clock        clock.Clock
	Log          *slog.Logger
	// AskOwner calls [Keeper.TakeIn] on the machine that has a run.
	AskOwner func(ctx context.Context, id, commit string) error

	stopped      atomic.Bool
	failingSince map[string]time.Time // by the run's id; only [Keeper.Watch] uses it
}

// Watch does the upkeep until ctx is done. While nothing is stacked it only waits.
func (k *Keeper) Watch(ctx context.Context) {
	k.failingSince = map[string]time.Time{}
	for ctx.Err() == nil && !k.stopped.Load() {
		changed := k.Runs.Changed("")
		ids := k.List.IDs()
		if len(ids) == 0 {
			select {
			case <-changed:
			case <-ctx.Done():
			}
			continue
		}
		interval := k.Pulls.Pace.Active * time.Duration(max(1, len(ids)/pullsPerInterval))
		since := k.Clock.Now().Add(-interval / 2) // A follower's own reading will do.
		for _, id := range ids {
			if pushed := k.keep(ctx, id, since); pushed { // The one above can then take that in at once.
				since = k.Clock.Now()
			}
		}
		_ = clock.Sleep(ctx, k.Clock, interval) // The loop's condition sees to the end of ctx.
	}
}

// Stop ends the upkeep, because another machine has taken it over.
func (k *Keeper) Stop() { k.stopped.Store(true) }

// keep does the upkeep of one run's pull request, by readings from after since. It reports whether its branch has moved.
func (k *Keeper) keep(ctx context.Context, id string, since time.Time) (pushed bool) {
	r, err := k.Runs.Get(id)
	if err != nil || k.retire(r) || r.PullRef().URL == "" || !isPublished(&r) {
		return false
	}
	u := upkeep{Keeper: k, run: r, stack: r.Stack, stored: r.Stack}
	err = u.do(ctx, since)
	if ctx.Err() != nil {
		return false
	}
	trouble := k.troubleOf(r, err)
	if err != nil {
		u.stack.Trouble = cmp.Or(trouble, r.Stack.Trouble)
	}
	if err := u.save(); err != nil { // The next pass comes to the same result.
		k.Log.Warn("cannot store the upkeep of its stack", "run", id, "error", err)
	}
	return u.pushed
}

// isPublished reports whether a run's driver has done with its branch.
func isPublished(r *run.Run) bool { return r.State == run.Ended || !r.HasDriver() }

// retire takes a run off the list if it needs no more upkeep, and reports whether that is so. A resume lists it again.
func (k *Keeper) retire(r run.Run) bool {
	isOver := func(r run.Run) bool {
		hasNoPull := r.State == run.Ended && r.PullRef().URL == ""
		return r.Site.Away || r.Stack.On == "" || hasNoPull || r.Stack.Kept.Own.Status == pull.Merged
	}
	if !isOver(r) {
		return false
	}
	tx := k.Runs.Begin() // This keeps a resume from coming between the look and the removal.
	defer tx.End()
	if now, err := k.Runs.Get(r.ID); err == nil && isOver(now) {
		_ = k.List.remove(r.ID) // The next pass tries again.
		delete(k.failingSince, r.ID)
	}
	return true
}

// troubleOf returns what a person is to be told of an upkeep that ended with err. It is "" unless the failure lasts.
func (k *Keeper) troubleOf(r run.Run, err error) string {
	if err == nil || errors.Is(err, clone.ErrMoved) { // GitHub has yet to show a push.
		delete(k.failingSince, r.ID)
		return ""
	}
	since, failedBefore := k.failingSince[r.ID]
	if !failedBefore { // A merge or a deletion in the middle of the upkeep has a step refused, and the next pass knows of it.
		k.failingSince[r.ID] = k.Clock.Now()
		return ""
	}
	if !refusal.Is(err) && !pullrequests.IsDenied(err) && clock.Since(k.Clock, since) < k.Pulls.Pace.Appear {
		return ""
	}
	trouble := "its stack cannot be kept up to date, which is tried again: " + k.Pulls.Secrets.Quote(r, err)
	if run.Alike(trouble, r.Stack.Trouble) {
		return r.Stack.Trouble
	}
	return trouble
}

// store gives a run, live or ended, the result of its upkeep.
func (k *Keeper) store(id string, in run.Restack) error {
	tx := k.Runs.Begin()
	defer tx.End()
	e := k.Runs.Entry(id)
	if e == nil || e.Run().State == run.Ended {
		_, err := tx.AmendEnded(id, in, "")
		return err
	}
	defer e.Wake()
	_, err := k.Runs.Apply(e, in)
	return err
}
