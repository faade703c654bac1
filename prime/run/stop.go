package run

import (
	"cmp"
	"slices"
	"time"
)

// A StopRecord is a decision to stop a run that was made when the journal could not
// take it: by the guard, or by a cancel without a working service. Whoever made
// it keeps it, so it may be applied any number of times and need not be stored.
//
// It is kept as JSON in the guard's directory, where a later version must be able to read it.
type StopRecord struct {
	Run string    `json:"Run"` // "" is every run
	At  time.Time `json:"At"`
	// Outcome is Cancelled or OutOfBudget. It is "" if only the session was ended.
	Outcome Outcome `json:"Outcome"`
	// Suspended says that the session was ended at the daily cap, or on a full disk, which is no fault of the run's.
	// A session that was ended without it is one whose spend the guard could not see.
	Suspended bool      `json:"Paused"`
	By        Principal `json:"By"`     // of a cancel
	Reason    string    `json:"Reason"` // of a cancel
	Used      Usage     `json:"Used"`   // at that moment, since a stopped session no longer tells
}

// StopTime returns the time for a stop record of a run whose attempt began, and whose session was opened,
// at those times. That is now, unless the clock has since been set back.
func StopTime(now, attemptStart, opened time.Time) time.Time {
	now = now.Round(0) // The record is compared by the wall clock once it has been stored.
	return slices.MaxFunc([]time.Time{now, attemptStart, opened.Add(time.Nanosecond)}, time.Time.Compare)
}

// Covers reports whether the record is meant for the run with that id, whose present attempt
// began at that time. A resume outlives the earlier stop records of its run. A record for
// every run depends on no clock: no run is admitted or resumed while one is kept.
func (rec StopRecord) Covers(id string, attemptStart time.Time) bool {
	return rec.Run == "" || rec.Run == id && !attemptStart.After(rec.At)
}

func (s *step) isCoveredBy(rec StopRecord) bool {
	return s.State != Ended && rec.Covers(s.ID, s.Spend.AttemptStart)
}

// stop takes in what a stop record says of the run's spend and of its end.
func (s *step) stop(rec StopRecord) error {
	if !s.isCoveredBy(rec) {
		return nil
	}
	then := s.Meter()
	then.Used = then.Used.AtLeast(rec.Used)
	// The time is left to the next poll, which would otherwise count it twice.
	rec.Used.Time = 0
	s.Spend.Used = s.Spend.Used.AtLeast(rec.Used)
	switch {
	case rec.Outcome == Cancelled:
		return s.cancel(Cancel{By: rec.By, Reason: rec.Reason})
	case rec.Outcome == OutOfBudget && s.State != Finishing && s.State != Following:
		s.conclude(outOfBudget(cmp.Or(then.Reached(), "budget")))
	}
	return nil
}

// noteStoppedSession takes in a stop record that has ended only the session, so that this is not taken for a person's act.
func (s *driverStep) noteStoppedSession(rec StopRecord) {
	if rec.Outcome != "" || !s.isCoveredBy(rec) || s.State == Finishing {
		return
	}
	endsThisSession := s.Link == Linked && s.Session.Opened.Before(rec.At) && !rec.At.Equal(s.Session.Stopped)
	if !endsThisSession {
		return
	}
	s.Session.Stopped = rec.At
	if rec.Suspended {
		s.Link = Closing
		return
	}
	s.crashed("the guard ended a session whose spend it could not see")
}
