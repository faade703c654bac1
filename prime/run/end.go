package run

import "time"

// End says how and why a run ended.
//
// Invariant: it is zero until the run is Finishing, can still change while it is,
// and has a time only once no process of the run is left.
type End struct {
	Outcome Outcome   `json:"outcome,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	At      time.Time `json:"at,omitzero"`
	Linger  bool      `json:"linger,omitempty"`  // the driver may finish its turn first
	Refused bool      `json:"refused,omitempty"` // Prime never took the request
	Ungated bool      `json:"ungated,omitempty"` // the driver got round a gate, which a resume would accept
	Early   bool      `json:"early,omitempty"`   // it failed before its last session had done any work
	Paid    bool      `json:"paid,omitempty"`    // that session had cost some model calls all the same
	Stale   bool      `json:"stale,omitempty"`   // an earlier release made its sandbox without a merge that it came after
	// Closed is the run that this one was to come after, if the closing of that run's pull request has ended it.
	Closed string `json:"closed,omitempty"`

	NoTicket bool `json:"no_ticket,omitempty"` // it was refused because its issue is missing or closed
	Broken   bool `json:"broken,omitempty"`    // its sandbox is beyond use, so it cannot be tried again
	Rejected bool `json:"rejected,omitempty"`  // the model provider refused its requests
}

// Outcome is how a run ended.
type Outcome string

// These are the outcomes. The first four are the feature skill's own, and the rest are ours.
const (
	Completed   Outcome = "completed"
	Partial     Outcome = "partial"
	Blocked     Outcome = "blocked"
	NeedsHuman  Outcome = "needs-human"
	OutOfBudget Outcome = "out-of-budget"
	Cancelled   Outcome = "cancelled"
	Failed      Outcome = "failed"
)

func outOfBudget(reached string) End {
	return End{Outcome: OutOfBudget, Reason: "it has used its " + reached}
}

func requestRejected(why string) End {
	return End{Outcome: Failed, Reason: "the model provider rejects this session's requests: " + why, Rejected: true}
}

// conclude decides that the run is to end. A failure goes through [driverStep.giveUp] instead.
func (s *step) conclude(end End) {
	s.End = end
	s.enter(Finishing)
	s.emit(Event{Type: EventFinishing})
}

// end ends a run that has no process left.
func (s *step) end() {
	s.End.At = s.now
	s.enter(Ended)
	s.emit(Event{Type: EventEnded, Outcome: s.End.Outcome, Why: AsReason(s.End.Reason)})
}

// giveUp is conclude for an end that may be a failure. If the failure may be no
// fault of the run's, the run goes back to the queue instead.
func (s *driverStep) giveUp(end End) {
	if end.Outcome == Failed && !end.Ungated && !end.Stale {
		end.Paid = s.Session.hasHadTurn()
		end.Early = !end.Paid || !s.owner.hasBegun()
	}
	if !s.holdInDoubt(end) {
		s.conclude(end)
	}
}

// endWithDriver is end for a run that has a driver. People's words stay in the outbox, for a resume or a retry.
func (s *driverStep) endWithDriver() {
	s.Outbox.drop(func(m Message) bool { return m.Kind != Words })
	s.end()
}

// stoppedByHand returns the end of a run whose session a person has stopped, if that is the case.
func (s *driverStep) stoppedByHand(o Snapshot) (End, bool) {
	if o.Presence != Stopped || s.Link != Linked {
		return End{}, false
	}
	return End{Outcome: Cancelled, Reason: "its Prime session was stopped by hand"}, true
}

func (s *driverStep) withLastWords(reason string) string {
	if s.Session.Transcript.LastText == "" {
		return reason
	}
	return reason + ". Its last words: " + s.Session.Transcript.LastText
}
