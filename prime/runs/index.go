package runs

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/broadcast"
)

// An Index finds runs, and changes none. It is safe for concurrent use.
type Index struct {
	journal *journal.Journal
	live    atomic.Pointer[roster]
	changed *broadcast.Signal
}

func loadIndex(j *journal.Journal, changed *broadcast.Signal, now time.Time) (*Index, error) {
	stored, err := j.Live()
	if err != nil {
		return nil, err
	}
	entries := make([]*Entry, len(stored))
	for i, r := range stored {
		entries[i] = newEntry(r, now)
	}
	x := &Index{journal: j, changed: changed}
	x.live.Store(newRoster(entries))
	return x, nil
}

// put adds an entry, and drops any earlier entry of the same run.
func (x *Index) put(e *Entry) {
	others := x.live.Load().without(e.Run().ID)
	x.live.Store(newRoster(append(others, e)))
}

func (x *Index) remove(id string) { x.live.Store(newRoster(x.live.Load().without(id))) }

// Entry returns a live run's entry, or nil. A run that has just ended keeps its entry for a moment.
func (x *Index) Entry(id string) *Entry { return x.live.Load().byID[id] }

// Entries returns the entry of each run that is this machine's, in the order in which they came.
func (x *Index) Entries() []*Entry {
	return slices.DeleteFunc(slices.Clone(x.live.Load().inOrder), func(e *Entry) bool { return e.Run().Site.Away })
}

// Own is [Index.Live] without the copies of other machines' runs.
func (x *Index) Own() []*run.Run {
	return slices.DeleteFunc(x.Live(), func(r *run.Run) bool { return r.Site.Away })
}

// Live returns the runs that have not ended, in the order in which they came. They must not be changed.
func (x *Index) Live() []*run.Run {
	entries := x.live.Load().inOrder
	live := make([]*run.Run, 0, len(entries))
	for _, e := range entries {
		if r := e.Run(); r.State != run.Ended {
			live = append(live, r)
		}
	}
	return live
}

// Get returns the run with that id, or [journal.ErrNotFound].
func (x *Index) Get(id string) (run.Run, error) {
	if e := x.Entry(id); e != nil {
		return *e.Run(), nil
	}
	return x.journal.Run(id)
}

// GetAll returns those of the runs that can be read.
func (x *Index) GetAll(ids ...string) []run.Run {
	var found []run.Run
	for _, id := range ids {
		if r, err := x.Get(id); err == nil {
			found = append(found, r)
		}
	}
	return found
}

// Latest returns the present state of r if that run is live, and otherwise r itself.
func (x *Index) Latest(r run.Run) run.Run {
	if e := x.Entry(r.ID); e != nil {
		return *e.Run()
	}
	return r
}

// allLatest brings the result of a query up to date, since not every change is stored at once.
func (x *Index) allLatest(stored []run.Run, err error) ([]run.Run, error) {
	for i, r := range stored {
		stored[i] = x.Latest(r)
	}
	return stored, err
}

// WithText returns r with the texts of its request, which are stored apart from it.
func (x *Index) WithText(r run.Run) (run.Run, error) { return x.journal.WithText(r) }

// CallerEnv returns the environment of the shell that set a live run going, or nil.
func (x *Index) CallerEnv(id string) []string {
	if e := x.Entry(id); e != nil {
		return e.CallerEnv()
	}
	return nil
}

// Ended returns at most limit of the ended runs that the filter keeps, newest first.
func (x *Index) Ended(filter journal.Filter, limit int) ([]run.Run, error) {
	return x.journal.Ended(&filter, limit)
}

// CountEnded counts the ended runs that the filter keeps, up to limit.
func (x *Index) CountEnded(filter journal.Filter, limit int) (int, error) {
	return x.journal.CountEnded(filter, limit)
}

// Checkouts returns every checkout that has had a run.
func (x *Index) Checkouts() ([]string, error) { return x.journal.Repos() }

// Events returns a run's events after the one numbered after.
func (x *Index) Events(id string, after int64) ([]run.Event, error) {
	return x.journal.Events(id, after)
}

// History returns a run and its events after the one numbered after, as they stood at one moment.
func (x *Index) History(id string, after int64) (run.Run, []run.Event, error) {
	for e := x.Entry(id); e != nil; e = x.Entry(id) {
		e.mu.Lock()
		r, isCurrent := *e.Run(), x.Entry(id) == e // [Tx.TakeOver] may have replaced it meanwhile.
		events, err := x.Events(id, after)
		e.mu.Unlock()
		if isCurrent {
			return r, events, err
		}
	}
	r, err := x.journal.Run(id)
	if err != nil {
		return r, nil, err
	}
	events, err := x.Events(id, after)
	return r, events, err
}

// Changed returns a channel that is closed at the run's next event or change of state, or perhaps sooner.
// With no id, it is closed when any run changes state, and at whatever may let one start.
// To miss no change, call it before reading the run.
func (x *Index) Changed(id string) <-chan struct{} {
	anyRun := x.changed.Next()
	e := x.Entry(id)
	if e == nil {
		return anyRun
	}
	own := e.changed.Next()
	if e.Run().State == run.Ended { // An ended run may be resumed under a new entry.
		return anyRun
	}
	return own
}

// Await waits until done accepts a live run, the run has ended, or ctx is done.
func (x *Index) Await(ctx context.Context, id string, done func(*run.Run) bool) {
	for ctx.Err() == nil {
		changed := x.Changed(id)
		e := x.Entry(id)
		if e == nil || e.Run().State == run.Ended || done(e.Run()) {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// AwaitStop waits a few seconds for a run that is being stopped, so that a command sent right after a cancel finds it ended.
func (x *Index) AwaitStop(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(ctx, 2*agent.Farewell)
	defer cancel()
	x.Await(ctx, id, func(r *run.Run) bool { return r.State != run.Finishing || r.End.Linger })
}
