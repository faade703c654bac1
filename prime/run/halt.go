package run

import (
	"cmp"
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

// Covers reports whether the halt is meant for the run with that id, whose
// present budget was granted at that time. A resume outlives earlier halts.
func (h Halt) Covers(id string, granted time.Time) bool {
	return cmp.Or(h.Run, id) == id && !granted.After(h.At)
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
	case s.Session.Link != Linked || !s.Session.Opened.Before(h.At):
	case h.Paused:
		s.Session.Link = Closing
	default:
		s.crashed("the guard ended a session whose spend it could not see")
	}
	return nil
}
