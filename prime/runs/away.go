package runs

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

// ErrAway is returned for a change of a run that another machine has, or may have. Nothing has been changed.
var ErrAway = errors.New("it is not this machine's to change")

func errAway(r *run.Run) error {
	return fmt.Errorf("%s is on %s, so %w", r.ID, cmp.Or(r.Site.Machine, "offer to the pool"), ErrAway)
}

// Offers are where runs are offered to other machines.
type Offers interface {
	// Withdraw reports whether no other machine has claimed the run, and none can any more.
	// It is called with the run's lock held, so it must be quick, and must not call into the table.
	Withdraw(id string) bool
}

// UseOffers must be called before any run that is offered can be changed.
func (t *Table) UseOffers(offers Offers) { t.offers = offers }

// Stored returns a channel that is closed when the next change of a run has been stored. A new run closes [Index.Changed].
func (t *Table) Stored() <-chan struct{} { return t.stored.Next() }

// NoteLimits wakes whoever waits on [Index.Changed] with no id, because more runs may be able to start.
func (t *Table) NoteLimits() { t.changed.Fire() }

// secure makes sure that only this machine can change a run, if the change would matter to another.
func (t *Table) secure(before *run.Run, change *run.Change) error {
	if before.Site.Away {
		return errAway(before)
	}
	staysOffered := before.Site.Offered && change.Run.Site.Offered
	if !staysOffered || !altersOffer(*before, *change) {
		return nil
	}
	if t.offers == nil || !t.offers.Withdraw(before.ID) {
		return errAway(before)
	}
	change.Run.Site.Offered = false
	return nil
}

// altersOffer reports whether a change does more than to note why a run has not started.
func altersOffer(before run.Run, change run.Change) bool {
	after := change.Run
	before.Prerequisites.PreflightFailure = after.Prerequisites.PreflightFailure
	before.Prerequisites.Setup = after.Prerequisites.Setup
	before.Queueing.Told = after.Queueing.Told
	return len(change.Events) > 0 || !reflect.DeepEqual(before, after)
}

// SaveCopies stores runs as other machines have them. The loop of a run that was this machine's then ends.
func (tx Tx) SaveCopies(copies []journal.Copy) error {
	t := tx.table
	if len(copies) == 0 {
		return nil
	}
	// The locks keep a reader from finding a run's events without the state that they have led to.
	for _, c := range copies {
		if e := t.Entry(c.Run.ID); e != nil {
			e.mu.Lock()
			defer e.mu.Unlock()
		}
	}
	if err := t.journal.SaveCopies(copies); err != nil {
		return err
	}
	for _, c := range copies {
		tx.showCopy(c)
	}
	return nil
}

// showCopy makes the index show a copy that has been stored.
func (tx Tx) showCopy(c journal.Copy) {
	t := tx.table
	fresh := newEntry(c.Run, t.cfg.Clock.Now())
	before, after := new(run.Run), fresh.Run()
	e := t.Entry(after.ID)
	if e != nil {
		before = e.Run()
		e.current.Store(after)
		e.Wake()
	}
	switch {
	case e != nil && after.State == run.Ended:
		t.remove(after.ID)
	case e == nil && after.State != run.Ended:
		t.put(fresh)
	}
	t.logEvents(run.Change{Run: *after, Events: c.Events})
	if e != nil && (len(c.Events) > 0 || mattersToAsker(before, after)) {
		e.changed.Fire()
	}
	if mattersToQueue(before, after) {
		t.changed.Fire()
	}
}

// TakeOver makes a copy this machine's own run, by an input that says why. The run gets a loop if it is live.
func (tx Tx) TakeOver(id string, in run.Input) error {
	t := tx.table
	r, err := t.Get(id)
	if err != nil {
		return err
	}
	old := t.Entry(id)
	if old != nil { // Until it is replaced, [Index.History] must not pair the copy with the new events.
		old.mu.Lock()
		defer old.mu.Unlock()
	}
	// The run gets a new entry, since the loop that it had before it went away may not have ended yet.
	e := newEntry(r, t.cfg.Clock.Now())
	e.Run().Site.Away = false
	if _, err := t.Apply(e, in); err != nil {
		return err
	}
	if e.Run().State == run.Ended {
		t.remove(id)
		t.changed.Fire()
	} else {
		tx.makeLive(e)
	}
	if old != nil {
		old.changed.Fire()
	}
	return nil
}
