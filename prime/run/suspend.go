package run

// Capped tells those who watch a run that the daily cap is reached.
type Capped struct {
	Cost   float64 // the cap in dollars; 0 if it is the other that is reached
	Tokens int     // the cap on tokens that have no price; 0 if it is the other that is reached
}

// Frozen tells those who watch a run that no session is opened until a person has looked at the queue.
type Frozen struct{ Reason string }

// suspend stops a run at the daily cap. The run gives up its session, which alone is sure to stop its
// specialists, and goes to the head of the queue. It comes back as after a crash, but none is counted.
//
// That takes two polls, so that what the session has spent to its last moment is known.
func (s *driverStep) suspend() {
	if s.Link == Linked {
		s.close()
		return
	}
	s.emit(Event{Type: EventSuspended})
	s.Vitals.Idle = 0
	s.Queueing.Returning = s.Queueing.Returning || s.State != Starting
	s.enter(Queued)
}
