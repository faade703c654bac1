package run

import (
	"cmp"
	"fmt"
	"strings"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/profiles"
)

// drive moves a starting or working run whose session, if it has one, is live.
func (s *step) drive(o Seen) {
	atGate := s.State == Working && o.Gate.Gate != ""
	s.Outbox.drop(func(m Message) bool {
		outdated := m.Kind == Decided && (m.Gate != o.Gate.Gate || m.Digest != o.Gate.Digest)
		if outdated && (m.Fate == Unsent || s.Session.Link == Unlinked) {
			s.emit(Event{Type: EventAnswerDropped, Gate: m.Gate})
			s.Gates.Cleared = ""
			return true
		}
		return atGate && m.Fate == Unsent && (m.Kind == Nudge || m.Kind == Relaunch)
	})
	// At a gate only the answer may be sent: a driver could take anything else for consent.
	held := atGate && !s.Outbox.has(func(m Message) bool { return m.Kind == Decided || m.Kind == Launch })

	next := s.Outbox.find(Unsent)
	switch {
	case s.Session.Link == Unlinked && held:
		s.await(o.Gate)
	case s.Session.Link == Unlinked:
		s.open()
	case s.Vitals.QuotaParked, s.Vitals.Unguarded, s.Binding.over(o):
	case next >= 0 && !held && (!atGate || s.Outbox.Messages[next].Kind != Words):
		s.send(next)
	case s.Vitals.idle():
		s.driveIdle(o)
	default:
		s.driveBusy(o)
	}
}

func (s *step) driveIdle(o Seen) {
	if s.Vitals.Unanswered {
		s.driveUnanswered()
		return
	}
	s.Outbox.drop(func(m Message) bool {
		return m.Fate == Taken && (s.Session.Transcript.Turns > m.Turn || s.Vitals.Idle >= s.rules.Delivery)
	})
	switch failure, cause := s.Session.Transcript.LastError, s.Session.Transcript.Cause; {
	case s.Outbox.find(Taken) >= 0: // it is about to start on that
	case cause == agent.BadKey:
		s.setBackByKey(failure)
	case cause == agent.BadRequest && s.Vitals.Retries >= maxRefusals:
		s.conclude(requestRejected(failure))
	case cause == agent.BadRequest && s.Setback.Unforeseen && !s.Setback.Alone: // a trial is not worth retries
		s.conclude(requestRejected(failure))
	case failure != "" && cause == agent.Outage && (s.Vitals.Outage >= s.rules.ProviderOutage || s.Setback.Reason != ""):
		s.setBack("the model provider keeps failing: "+failure, false)
	case failure != "":
		s.retryProvider(o.Gate.Gate != "")
	case o.Gate.Gate != "":
		s.await(o.Gate)
	case s.Vitals.Idle >= s.rules.NudgeAfter:
		s.driveStopped(o)
	}
}

// driveUnanswered deals with an idle session that has taken a message and not called the
// model. Without a key Prime 0.10 does that, and leaves no error in the session file. A new
// session reads the keys afresh, and gets any message that was lost.
func (s *step) driveUnanswered() {
	switch {
	case s.Vitals.Idle < s.rules.Delivery: // it may be about to
	case s.Vitals.Ignored:
		s.setBack("Prime takes messages but never calls the model, as it does when it has no usable key for the provider. "+
			"Put a key in the env file, or log in with prime-agent.", false)
	default:
		s.Vitals.Ignored = true
		s.emit(Event{Type: EventReopening, Text: "Prime took a message but did not call the model"})
		s.close()
	}
}

func (s *step) retryProvider(atGate bool) {
	if s.Vitals.Idle < s.rules.ProviderRetry<<min(s.Vitals.Retries, 5) {
		return
	}
	if s.Vitals.Retries++; s.Vitals.Retries == 1 {
		s.emit(Event{Type: EventProviderFailing, Limit: s.rules.ProviderOutage})
	}
	nudge := s.nudgeMessage(waitText)
	if atGate { // the failed turn may have been the one to record the answer
		nudge.Text = retryAtGateText
	}
	s.Outbox.putFirst(nudge)
	s.send(0)
}

// driveStopped deals with a driver that ended its turn although the run is not over.
func (s *step) driveStopped(o Seen) {
	f, words := o.Factory, s.Session.Transcript.LastText
	_, concluded := readConclusion(words)
	feature := s.Kind != KindRevision
	switch {
	case !feature && concluded: // the next look takes it
	case feature && f.Status == "" && (strings.Contains(words, "no run created") || strings.Contains(words, "or run created")):
		s.conclude(End{Outcome: Failed, Reason: "the driver refused the request: " + words})
	case s.Binding.abandoned(f):
		s.conclude(End{Outcome: Blocked, Reason: s.withLastWords("the driver released the run without finishing it")})
	case feature && s.Terms.Mode == profiles.Gated && s.needsPerson():
		s.await(factory.Presentation{})
	case s.Vitals.Idle < s.rules.NudgeAfter<<min(s.Vitals.Stale, 8): // a command that Prime does not tell of may be running
	case s.nudge(f, waitText):
		s.send(0)
	}
}

// needsPerson reports whether a gated driver's stop is to be relayed as a question. Most
// stops are only pauses, so it is nudged first, and told to repeat a question if it has one.
func (s *step) needsPerson() bool {
	return s.Vitals.Fruitless > 0 || s.Vitals.Stale >= maxStaleGated || s.Spent().Continuations >= s.Terms.Budget.Continuations
}

// nudge puts a nudge at the head of the outbox, or ends the run if nudging is no use.
func (s *step) nudge(f factory.State, advice string) bool {
	v := &s.Vitals
	switch {
	case v.Fruitless >= maxFruitless || v.Stale >= maxStale || v.Stale >= maxStaleAtFirst && f.Status != factory.Running:
		end := End{Outcome: Failed, Reason: cmp.Or(f.Problem, fmt.Sprintf("the driver got no further after %d nudges", v.Stale))}
		if f.Status == factory.NeedsHuman {
			end = End{Outcome: NeedsHuman, Reason: "the driver did not resume the run, which stays parked (" + f.Reason + ")"}
		}
		end.Reason = s.withLastWords(end.Reason)
		s.conclude(end)
		return false
	case s.Spent().Continuations >= s.Terms.Budget.Continuations:
		s.conclude(outOfBudget(fmt.Sprint(s.Terms.Budget.Continuations, " continuations")))
		return false
	}
	v.Fruitless++
	v.Stale++
	s.Spend.Used.Continuations++
	s.Outbox.putFirst(s.nudgeMessage(advice))
	s.emit(Event{Type: EventNudged})
	return true
}

// driveBusy watches for a stall. A long silence can be healthy, so it never
// ends the run by itself.
func (s *step) driveBusy(o Seen) {
	switch quiet := s.Vitals.Quiet; {
	case quiet >= s.rules.StallInterrupt && (o.Gate.Gate != "" || s.nudge(o.Factory, stallText)):
		s.Vitals.Quiet = 0
		s.Background.leave() // an interrupt does not end a command that hangs
		s.emit(Event{Type: EventInterrupted, For: quiet})
		s.Session.Aborted, s.effect = true, Interrupt
	case quiet >= s.rules.StallWarning && !s.Vitals.Warned:
		s.Vitals.Warned = true
		s.emit(Event{Type: EventStalled, For: quiet, Limit: s.rules.StallInterrupt})
	}
}
