package run

// At the daily cap a run gives up its session, which alone is sure to stop its specialists,
// and goes to the head of the queue. It comes back as after a crash, but none is counted.

// Capped tells a run's followers that the daily cap is reached.
type Capped struct {
	Cost   float64 // the cap in dollars; 0 if it is the other that is reached
	Tokens int     // the cap on tokens that have no price; likewise
}

func (in Capped) apply(s *step) error {
	s.emit(Event{Type: EventCapped, Cost: in.Cost, Tokens: in.Tokens})
	return nil
}

// Frozen tells a run's followers that no session is opened until a person has looked at the queue.
type Frozen struct{ Reason string }

func (in Frozen) apply(s *step) error {
	s.emit(Event{Type: EventFrozen, Text: in.Reason})
	return nil
}

// spends reports whether a live run that is not queued is calling a model, or is about to.
func (s *step) spends(o Seen) bool {
	if s.State == Waiting {
		return o.busy()
	}
	return !s.InJob()
}

// pause takes two looks, so that what the session has spent to its last moment is known.
func (s *step) pause(o Seen) {
	// A sandbox whose bootstrap is cut short can never be used, so that goes on while it costs nothing.
	if bootstrapping := o.Factory.Problem != "" && o.Factory.Dir == ""; bootstrapping && s.AtWork(o) && s.Vitals.Quiet > 0 {
		return
	}
	if s.Session.Link == Linked {
		s.close()
		return
	}
	s.emit(Event{Type: EventPaused})
	s.Vitals.Idle = 0
	s.Queueing.Returning = s.Queueing.Returning || s.State != Starting
	s.enter(Queued)
}
