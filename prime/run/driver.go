package run

import (
	"fmt"
	"slices"

	"feature-factory/prime/agent"
)

// A Driver is the model that does a run's work, as far as the rules know it: its session, the
// messages on their way to it, and how it is faring. A feature and a revision each have one.
//
// Invariant: Link is Unlinked only while the run has no session's process, and a session is opened only then.
type Driver struct {
	Link       Link       `json:"link,omitempty"`
	Session    Session    `json:"session,omitzero"`
	Outbox     Outbox     `json:"outbox,omitzero"`
	Vitals     Vitals     `json:"vitals,omitzero"`
	Background Background `json:"background,omitzero"`
}

// settled reports whether the driver has stopped, so that what it has left is its last word.
func (d *Driver) settled() bool { return d.Link == Unlinked || d.Vitals.idle() }

// A driverStep holds the rules that a feature and a revision share.
type driverStep struct {
	*step
	*Driver
	owner driverOwner
}

// A driverOwner tells the shared rules the few things that depend on the driver's kind of run.
type driverOwner interface {
	// textOf returns the words that the driver gets for a message.
	textOf(m Message) string
	// hasBegun reports whether a driver that has had turns has come as far as the work itself.
	hasBegun() bool
	holdsSlot(state State) bool
}

func newDriverStep(s *step, d *Driver, owner driverOwner) driverStep {
	d.Outbox.Messages = slices.Clone(d.Outbox.Messages) // the rules edit them in place
	return driverStep{step: s, Driver: d, owner: owner}
}

// apply takes the inputs that mean the same to a feature and a revision.
func (s *driverStep) apply(in Input) error {
	switch in := in.(type) {
	case Admitted:
		return s.admit(in)
	case StopRecord:
		s.noteStoppedSession(in)
		return s.stop(in)
	case PreflightFailed:
		s.preflightFailed(in)
	case Opened:
		s.opened(in)
	case Sent:
		s.sent(in)
	case Closed:
		s.closed()
	case Inherit:
		s.inherit(in)
	default:
		return s.step.apply(in)
	}
	return nil
}

// Admitted gives a queued run a slot.
type Admitted struct {
	Immediate bool // see [Queueing]
}

func (s *driverStep) admit(in Admitted) error {
	switch {
	case s.State != Queued || s.Link != Unlinked:
		return fmt.Errorf("%s cannot be admitted while it is %s", s.ID, s.State)
	case s.Outbox.launching():
		s.Queueing.Immediate = in.Immediate
		s.Prerequisites.Ticket = TicketWait{} // A launch that joins the run does not wait for its ticket to be read.
		s.enter(Starting)
	default:
		s.enter(Working)
	}
	return nil
}

// progress is what a kind of run makes of a snapshot, for the shared rules that judge its driver.
type progress struct {
	advanced  bool // run.json has been written since the last poll
	newPhase  bool // the work has entered another phase
	pending   bool // a gate or an end waits for the driver to stop
	concluded bool // the driver has said that its work is over
}

// absorbSession records what a snapshot shows of the session, and decides nothing.
func (s *driverStep) absorbSession(o Snapshot) {
	s.Session.Observed = s.now
	s.Session.Uptime = o.Uptime
	s.Session.Transcript = o.Transcript
	s.Confinement.Refusals = o.Refusals
	if o.Presence == Live {
		s.Session.Daemon = o.Daemon
	}
	s.confirm(o)
}

// absorbActivity records what the driver has run and spent since the last poll, and decides nothing.
func (s *driverStep) absorbActivity(o Snapshot, p progress) {
	s.absorbBackground(o, p)

	// A try that costs nothing is not work, or a long hold would use up the run's time.
	freeTry := s.LaunchFailure.Reason != "" && !s.LaunchFailure.Paid
	waitsForPerson := s.State == Waiting && !o.busy()
	worked := o.Elapsed + o.Unwatched
	if freeTry || waitsForPerson || !s.owner.holdsSlot(s.State) {
		worked = 0
	}
	s.Spend.Used = s.Meter().Read(o.Transcript, o.Usage, worked).Used

	s.absorbVitals(o, p)
}

// recoverTurn deals with an idle driver whose last turn has not begun or has failed, and reports whether
// that was the case. After a failure that may pass, it sends the driver the text retry.
func (s *driverStep) recoverTurn(retry string) bool {
	if s.Vitals.Unanswered {
		s.recoverUnanswered()
		return true
	}
	s.Outbox.drop(func(m Message) bool {
		return m.Status == Taken && (s.Session.Transcript.Turns > m.Turn || s.Vitals.Idle >= s.rules.Delivery)
	})
	failure, cause := s.Session.Transcript.LastError, s.Session.Transcript.Cause
	isTrial := s.LaunchFailure.Unforeseen && !s.LaunchFailure.Alone // which is not worth retries
	outageLasts := s.Vitals.Outage >= s.rules.ProviderOutage || s.LaunchFailure.Reason != ""
	switch {
	case s.Outbox.find(Taken) >= 0: // The driver is about to start on that message.
	case cause == agent.BadKey:
		s.failLaunchOnKey(failure)
	case cause == agent.BadRequest && (s.Vitals.OutagePrompts >= maxRefusals || isTrial):
		s.giveUp(requestRejected(failure))
	case failure != "" && cause == agent.Outage && outageLasts:
		s.failLaunch("the model provider keeps failing: "+failure, freeTries)
	case failure != "":
		s.retryProvider(retry)
	default:
		return false
	}
	return true
}

// recoverUnanswered deals with an idle session that has taken a message and not called the
// model. Without a key Prime 0.10 does that, and leaves no error in the session file. A new
// session reads the keys afresh, and gets any message that was lost.
func (s *driverStep) recoverUnanswered() {
	switch {
	case s.Vitals.Idle < s.rules.Delivery: // It may be about to call the model.
	case s.Vitals.Ignored:
		s.failLaunch("Prime takes messages but never calls the model, as it does when it has no usable key for the provider. "+
			"Put a key in the env file, or log in with prime-agent.", freeTries)
	default:
		s.Vitals.Ignored = true
		s.emit(Event{Type: EventReopening, Text: "Prime took a message but did not call the model"})
		s.close()
	}
}

func (s *driverStep) retryProvider(text string) {
	if s.Vitals.Idle < s.rules.ProviderRetry<<min(s.Vitals.OutagePrompts, 5) {
		return
	}
	s.Vitals.OutagePrompts++
	if s.Vitals.OutagePrompts == 1 {
		s.emit(Event{Type: EventProviderFailing, Limit: s.rules.ProviderOutage})
	}
	s.Outbox.putFirst(Message{Kind: Nudge, Text: text})
	s.send(0)
}

// nudgeIsDue reports whether a driver has been idle for long enough to be nudged. The pause grows
// while nudges change nothing, since a command that Prime does not report may be running.
func (s *driverStep) nudgeIsDue() bool {
	return s.Vitals.Idle >= s.rules.NudgeAfter<<min(s.Vitals.Stale, 8)
}

// outOfContinuations reports whether the budget allows no further prompt of ours.
func (s *driverStep) outOfContinuations() bool {
	return s.Spent().Continuations >= s.Profile.Budget.Continuations
}

// queueNudge puts a nudge at the head of the outbox and reports true, or ends a run whose budget has none left.
func (s *driverStep) queueNudge(text string) bool {
	if s.outOfContinuations() {
		s.conclude(outOfBudget(fmt.Sprint(s.Profile.Budget.Continuations, " continuations")))
		return false
	}
	s.Vitals.Fruitless++
	s.Vitals.Stale++
	s.Spend.Used.Continuations++
	s.Outbox.putFirst(Message{Kind: Nudge, Text: text})
	s.emit(Event{Type: EventNudged})
	return true
}

// noProgress returns the reason for which a driver that nudges do not move is given up.
func (s *driverStep) noProgress() string {
	return fmt.Sprintf("the driver got no further after %d nudges", s.Vitals.Stale)
}

// stalled reports whether a busy driver has been silent for so long that it is to be interrupted.
// A long silence can be healthy, so it never ends the run by itself.
func (s *driverStep) stalled() bool { return s.Vitals.Quiet >= s.rules.StallInterrupt }

// warnOfStall tells the asker, once, that a busy driver has long been silent.
func (s *driverStep) warnOfStall() {
	if s.Vitals.Quiet >= s.rules.StallWarning && !s.Vitals.Warned {
		s.Vitals.Warned = true
		s.emit(Event{Type: EventStalled, For: s.Vitals.Quiet, Limit: s.rules.StallInterrupt})
	}
}

func (s *driverStep) interrupt() {
	s.emit(Event{Type: EventInterrupted, For: s.Vitals.Quiet})
	s.Vitals.Quiet = 0
	s.Background.leave() // An interrupt does not end a command that hangs.
	s.Session.Aborted = true
	s.effect = Interrupt{}
}
