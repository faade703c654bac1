package run

import (
	"cmp"
	"slices"
	"time"
)

// A Halt is a decision to stop a run that was made when the journal could not
// take it: by the guard, or by a cancel without a working service. Whoever made
// it keeps it, so it may be applied any number of times and need not be stored.
type Halt struct {
	Run string // "" is every run
	At  time.Time
	// Outcome is Cancelled or OutOfBudget. It is "" if only the session was ended,
	// because its spend could not be seen.
	Outcome Outcome
	Paused  bool   // the session was ended at the daily cap, or on a full disk, which is no fault of the run's
	By      Party  // of a cancel
	Reason  string // likewise
	Used    Usage  // at that moment, since a stopped session no longer tells
}

// HaltTime returns the time for a halt of a run that got its budget and its session at those
// times. That is now, unless the clock has since been set back.
func HaltTime(now, granted, opened time.Time) time.Time {
	now = now.Round(0) // the halt is compared by the wall clock once it has been stored
	return slices.MaxFunc([]time.Time{now, granted, opened.Add(time.Nanosecond)}, time.Time.Compare)
}

// Covers reports whether the halt is meant for the run with that id, whose present budget
// was granted at that time. A resume outlives the earlier halts of its run. A halt of
// every run depends on no clock: no run is admitted or resumed while one is kept.
func (h Halt) Covers(id string, granted time.Time) bool {
	return h.Run == "" || h.Run == id && !granted.After(h.At)
}

func (h Halt) apply(s *step) error {
	if s.State == Ended || !h.Covers(s.ID, s.Spend.Granted) {
		return nil
	}
	then := s.Meter()
	then.Used = then.Used.AtLeast(h.Used)
	// The time is left to the next look, which would otherwise count it twice.
	h.Used.Time = 0
	s.Spend.Used = s.Spend.Used.AtLeast(h.Used)
	switch {
	case h.Outcome == Cancelled:
		return Cancel{By: h.By, Reason: h.Reason}.apply(s)
	case s.State == Finishing, s.State == Following:
	case h.Outcome == OutOfBudget:
		s.conclude(outOfBudget(cmp.Or(then.Reached(), "budget")))
	case s.Session.Link != Linked || !s.Session.Opened.Before(h.At) || h.At.Equal(s.Session.Halted):
	case h.Paused:
		s.Session.Link, s.Session.Halted = Closing, h.At
	default:
		s.Session.Halted = h.At
		s.crashed("the guard ended a session whose spend it could not see")
	}
	return nil
}
