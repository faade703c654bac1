package holds

import (
	"slices"
	"sync"

	"feature-factory/prime/journal"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
)

const failuresSetting = "failures"

// Failures lists the runs that ended before doing any work, until a later run shows that their cause is gone.
// It is safe for concurrent use.
type Failures struct {
	journal *journal.Journal
	runs    *runs.Index

	mu       sync.Mutex
	list     queue.Failures
	resuming int // how many calls of [Failures.WhileResuming] are under way
}

// LoadFailures reads the failures from the journal.
func LoadFailures(j *journal.Journal, index *runs.Index) (*Failures, error) {
	f := &Failures{journal: j, runs: index}
	err := j.Setting(failuresSetting, &f.list)
	return f, err
}

// List returns the failures as they are now.
func (f *Failures) List() queue.Failures {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.list
}

// Note stores the failure if a change ends a run before it did any work.
// That must come before the change is stored, or the next run could get the slot before the hold stands.
func (f *Failures) Note(change run.Change) error {
	ends := slices.ContainsFunc(change.Events, func(e run.Event) bool { return e.Type == run.EventEnded })
	if !ends || !change.Run.End.Early {
		return nil
	}
	return f.update(func(all queue.Failures) queue.Failures { return all.With(change.Run) })
}

func (f *Failures) update(change func(queue.Failures) queue.Failures) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	list := change(f.list)
	if slices.Equal(list, f.list) {
		return nil
	}
	if err := f.journal.SetSetting(failuresSetting, list); err != nil {
		return err
	}
	f.list = list
	return nil
}

// EndedRuns returns the runs whose failures hold others, and that `resume all` would resume.
// In place of an automatic revision it returns the parent, which has ended with it and will request another.
func (f *Failures) EndedRuns() (ended []run.Run) {
	for _, failure := range f.List().Holding() {
		r, err := f.runs.Get(failure.Run)
		if err == nil && r.Revision().Automatic() {
			r, err = f.runs.Get(r.Parent())
			if r.End.Outcome != run.NeedsHuman { // The parent has been cancelled.
				continue
			}
		}
		// A run that bypassed a gate is left out, since a person must accept that by naming the run.
		if err == nil && r.Resumable() && !r.End.Ungated {
			ended = append(ended, r)
		}
	}
	return ended
}

// ExpectsBack reports whether an ended run is likely to be resumed by `resume all`.
func (f *Failures) ExpectsBack(r run.Run) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	failure, _ := f.list.Of(r.ID)
	return r.Resumable() && (failure.Holds || r.Site.ExpectedBack || f.resuming > 0)
}

// WhileResuming makes [Failures.ExpectsBack] expect every resumable run until done is called.
// It covers the moment in which `resume all` has forgotten the failures, and has yet to resume their runs.
func (f *Failures) WhileResuming() (done func()) {
	add := func(n int) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.resuming += n
	}
	add(1)
	return func() { add(-1) }
}
