package guarding

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"feature-factory/prime/guard"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/util/broadcast"
	"feature-factory/prime/util/clock"
)

// Stops applies stop records to the runs, and leaves new ones.
type Stops struct {
	Guard guard.Dir
	Runs  *runs.Table
	Clock clock.Clock

	kept         broadcast.Signal
	cancelledAll time.Time // when the operator last cancelled every run; it is guarded by a [runs.Tx]
}

// ApplyTo applies the stop records that are meant for a run.
func (s *Stops) ApplyTo(e *runs.Entry) { s.apply(e, s.Guard.StopRecords()...) }

func (s *Stops) apply(e *runs.Entry, stops ...run.StopRecord) {
	for _, stop := range stops {
		before := e.Run()
		if !covers(stop, before) {
			continue
		}
		_, _ = s.Runs.Apply(e, stop) // The rules never refuse this, and it need not be stored.
		if e.Run().State != before.State {
			e.Wake()
		}
	}
}

func covers(stop run.StopRecord, r *run.Run) bool { return stop.Covers(r.ID, r.Spend.AttemptStart) }

// stopFor returns a stop record that covers a run as it is now.
func stopFor(r *run.Run, now time.Time) run.StopRecord {
	if r.Site.MayBeElsewhere() { // Another machine has another clock, so this covers only the attempt that is known here.
		return run.StopRecord{Run: r.ID, At: r.Spend.AttemptStart.Round(0)}
	}
	return run.StopRecord{Run: r.ID, At: run.StopTime(now, r.Spend.AttemptStart, r.Session().Opened)}
}

// OutOfBudget ends a run that has reached a cap, without the journal.
func (s *Stops) OutOfBudget(e *runs.Entry, used run.Usage) {
	stop := stopFor(e.Run(), s.Clock.Now())
	stop.Outcome = run.OutOfBudget
	stop.Used = used
	s.leave(e, stop)
}

// Suspend notes, without the journal, that a run's session is about to be ended through no fault of the run's.
// With no such record, the session would seem to have been stopped by hand.
func (s *Stops) Suspend(e *runs.Entry) { s.leave(e, s.suspension(e)) }

// SuspendInMemory is [Stops.Suspend] for a service that has lost its state directory, and must not make another.
func (s *Stops) SuspendInMemory(e *runs.Entry) { s.apply(e, s.suspension(e)) }

func (s *Stops) suspension(e *runs.Entry) run.StopRecord {
	stop := stopFor(e.Run(), s.Clock.Now())
	stop.Suspended = true
	return stop
}

func (s *Stops) leave(e *runs.Entry, stop run.StopRecord) {
	_ = s.Guard.Leave(stop) // If this fails, the stop still holds in memory.
	s.apply(e, stop)
}

// Cancel cancels runs without the journal.
func (s *Stops) Cancel(c Cancellation) error {
	stops, err := c.Record(s.Guard, s.Clock.Now())
	for _, r := range c.Runs {
		if e := s.Runs.Entry(r.ID); e != nil {
			s.apply(e, stops...)
		}
	}
	return err
}

// Keep leaves a cancel for runs that other machines have, or may have. It stays until they have ended.
func (s *Stops) Keep(cancel run.Cancel, elsewhere ...*run.Run) error {
	if len(elsewhere) == 0 {
		return nil
	}
	defer s.kept.Fire()
	_, err := Cancellation{Cancel: cancel, Runs: elsewhere}.Record(s.Guard, s.Clock.Now())
	return err
}

// Kept returns a channel that is closed by the next [Stops.Keep].
func (s *Stops) Kept() <-chan struct{} { return s.kept.Next() }

// Sweep applies every stop record, and deletes those that the journal has caught up with.
// It fails while a record for all runs has to be kept, since that would also cover any new run.
// The caller must hold a Tx, which the parameter proves.
func (s *Stops) Sweep(runs.Tx) (err error) {
	stops := s.Guard.StopRecords()
	if len(stops) == 0 {
		return nil
	}
	for _, e := range s.Runs.Entries() {
		s.apply(e, stops...)
	}
	for _, stop := range stops {
		switch {
		case stop.Run == "": // This is the record of a `cancel all`.
			s.cancelledAll = stop.At
			err = cmp.Or(err, s.forgetCancelAll(stop))
		case !slices.ContainsFunc(s.Runs.Live(), func(r *run.Run) bool { return covers(stop, r) }):
			_ = s.Guard.Forget(stop) // If this fails, the next sweep tries again.
		}
	}
	return err
}

// forgetCancelAll deletes a stop record for all runs, once the journal has what it did to each.
func (s *Stops) forgetCancelAll(stop run.StopRecord) error {
	unheard := slices.DeleteFunc(s.Runs.Live(), func(r *run.Run) bool { return !r.Site.MayBeElsewhere() })
	if err := s.Keep(run.Cancel{By: stop.By, Reason: stop.Reason}, unheard...); err != nil {
		return fmt.Errorf("keep an earlier `cancel all` for other machines: %w", err)
	}
	for _, e := range s.Runs.Entries() {
		if err := s.Runs.Flush(e); err != nil {
			return fmt.Errorf("store an earlier `cancel all`: %w", err)
		}
	}
	return s.Guard.Forget(stop)
}

// NoteCancelAll notes that the operator has just cancelled every run.
func (s *Stops) NoteCancelAll(runs.Tx) { s.cancelledAll = s.Clock.Now() }

// CheckNotCancelled refuses to set a run going for a command that was given before the operator cancelled all work.
func (s *Stops) CheckNotCancelled(tx runs.Tx, given time.Time) error {
	if err := s.Sweep(tx); err != nil {
		return err
	}
	// A cancel that lies in the future shows that the clock has been set back, and then times say nothing.
	cancelled := s.cancelledAll.Round(0) // Rounding drops the monotonic reading, so wall times are compared.
	sentBeforeCancel := !given.IsZero() && given.Before(cancelled)
	if sentBeforeCancel && cancelled.Before(s.Clock.Now()) {
		return refusal.New("the operator has cancelled all work since this was sent").Then("Ask again if it is still wanted.")
	}
	return nil
}
