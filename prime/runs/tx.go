package runs

import (
	"github.com/google/uuid"

	"feature-factory/prime/run"
)

// A Tx is the exclusive right to decide which runs are live. While it is held, no other goroutine adds,
// revives, starts or retires a run, or changes an ended one. So looking for a run and adding it is one step.
// A function that relies on that takes a Tx. Nothing is rolled back: each change is stored as it is made.
type Tx struct{ table *Table }

// Begin waits for the right to decide which runs are live. The caller must call [Tx.End].
func (t *Table) Begin() Tx {
	t.mu.Lock()
	return Tx{t}
}

// End releases the Tx, which must not be used again.
func (tx Tx) End() { tx.table.mu.Unlock() }

// Close notes that the service is stopping. The state directory may soon be another service's.
func (tx Tx) Close() { tx.table.closed = true }

// Closed reports whether the service is stopping.
func (tx Tx) Closed() bool { return tx.table.closed }

// NewID returns an id that no run has. Eight digits are few enough to collide.
func (tx Tx) NewID() string {
	for {
		id := "ff-" + uuid.NewString()[:8]
		if _, err := tx.table.journal.Run(id); err != nil {
			return id
		}
	}
}

// Add stores a new run together with the asker's key, and makes it live.
func (tx Tx) Add(r run.Run, a Asker) (*Entry, error) {
	if err := tx.table.journal.Add(r, a.Key); err != nil {
		return nil, err
	}
	return tx.addStored(r, a), nil
}

// AddRetry is [Tx.Add] for a retry. It stores the old run's link to the new one in the same transaction.
func (tx Tx) AddRetry(old, fresh run.Run, a Asker) (*Entry, error) {
	if err := tx.table.journal.Replace(old, fresh, a.Key); err != nil {
		return nil, err
	}
	tx.showStored(old)
	return tx.addStored(fresh, a), nil
}

// Note adds to the timeline of a run, live or ended. A failure is only logged, since what the event tells of has been done.
func (tx Tx) Note(id string, e run.Event) {
	if err := tx.table.journal.AddEvent(id, e); err != nil {
		tx.table.cfg.Log.Warn("cannot add to the timeline", "run", id, "error", err)
	}
	tx.table.stored.Fire()
}

func (tx Tx) addStored(r run.Run, a Asker) *Entry {
	t := tx.table
	t.cfg.Log.Info(r.FullTitle(), "run", r.ID, "kind", "asked", "by", a.String(), "repo", r.RepoName)
	e := newEntry(r, t.cfg.Clock.Now())
	tx.noteAdmission(e, a)
	tx.makeLive(e)
	return e
}

func (tx Tx) noteAdmission(e *Entry, a Asker) {
	e.SetCallerEnv(a.Env)
	e.admitted.Store(new(tx.table.cfg.Clock.Now()))
}

func (tx Tx) makeLive(e *Entry) {
	tx.table.put(e)
	tx.table.changed.Fire()
	tx.table.cfg.Hooks.Live(e)
}

// Revive applies the asker's input to a run that may have ended, and makes that run live if it was not.
func (tx Tx) Revive(r run.Run, in run.Input, a Asker) (*Entry, error) {
	t := tx.table
	e := t.Entry(r.ID)
	hasLoop := e != nil
	if !hasLoop {
		e = newEntry(r, t.cfg.Clock.Now())
	}
	if _, err := t.ApplyCommand(e, in, a.Key); err != nil {
		return nil, err
	}
	if r.State == run.Ended {
		tx.noteAdmission(e, a)
	}
	e.Wake()
	if !hasLoop {
		tx.makeLive(e)
	}
	return e, nil
}

// AmendEnded applies an input that leaves an ended run ended, and returns the run.
// It calls no hook, since a hook would mistake it for a run that is ending now.
func (tx Tx) AmendEnded(id string, in run.Input, key string) (run.Run, error) {
	t := tx.table
	r, err := t.Get(id)
	if err != nil {
		return r, err
	}
	change, err := t.cfg.Rules.Step(r, in, t.cfg.Clock.Now())
	if err != nil {
		return r, err
	}
	// A copy takes only what makes no event, which is what any machine can read of a pull request for itself.
	if r.Site.Away && len(change.Events) > 0 {
		return r, errAway(&r)
	}
	if err := tx.overwrite(change, key); err != nil {
		return r, err
	}
	return change.Run, nil
}

// Overwrite stores a run that was changed outside the rules. It is for repairing the journal before any loop runs.
func (tx Tx) Overwrite(r run.Run) error { return tx.overwrite(run.Change{Run: r}, "") }

func (tx Tx) overwrite(change run.Change, key string) error {
	if err := tx.table.journal.Save(change.Run, change.Events, key); err != nil {
		return err
	}
	tx.showStored(change.Run)
	tx.table.logEvents(change)
	tx.table.stored.Fire()
	return nil
}

// showStored brings the entry of a run up to date, if it still has one.
func (tx Tx) showStored(r run.Run) {
	if e := tx.table.Entry(r.ID); e != nil {
		e.current.Store(&r)
	}
}

// Retire removes an ended run's entry. It reports false if the run has not ended, or has been resumed meanwhile.
func (t *Table) Retire(e *Entry) bool {
	tx := t.Begin()
	defer tx.End()
	r := e.Run()
	if r.State != run.Ended {
		return false
	}
	if t.Entry(r.ID) == e {
		t.remove(r.ID)
	}
	return true
}

// ApplyAboutOthers applies an input that reports on other runs. It waits for any command that is
// about several runs, so that a run is not ended by the first half of a cancel that is meant for it too.
func (t *Table) ApplyAboutOthers(e *Entry, in run.Input) (run.Change, error) {
	tx := t.Begin()
	defer tx.End()
	return t.Apply(e, in)
}
