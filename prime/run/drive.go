package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/profiles"
)

// drive moves a starting or working run whose session, if it has one, is live.
func (s *step) drive(o Seen) {
	atGate := s.State == Working && o.Gate.Gate != ""
	s.drop(func(m Message) bool {
		outdated := m.Kind == Verdict && (m.Gate != o.Gate.Gate || m.Digest != o.Gate.Digest)
		if outdated && (m.Fate == Unsent || s.Session.Link == Unlinked) {
			s.emit(EventNote, "an answer was dropped: the %s gate has changed since it was shown", m.Gate)
			s.Cleared = ""
			return true
		}
		return atGate && m.Fate == Unsent && (m.Kind == Nudge || m.Kind == Relaunch)
	})
	// At a gate only the answer may be sent: a driver could take anything else for consent.
	held := atGate && !slices.ContainsFunc(s.Outbox, func(m Message) bool { return m.Kind == Verdict || m.Kind == Request })

	next := s.find(Unsent)
	switch {
	case s.Session.Link == Unlinked && held:
		s.await(o.Gate)
	case s.Session.Link == Unlinked:
		s.open()
	case s.Vitals.Parked, s.Vitals.Unguarded, s.over(o):
	case next >= 0 && !held && (!atGate || s.Outbox[next].Kind != Words):
		s.send(next)
	case s.idle():
		s.driveIdle(o)
	default:
		s.driveBusy(o)
	}
}

func (s *step) driveIdle(o Seen) {
	s.drop(func(m Message) bool {
		return m.Fate == Taken && (s.Transcript.Turns > m.Turn || s.Vitals.Idle >= s.rules.Delivery)
	})
	switch failure := s.Transcript.LastError; {
	case s.find(Taken) >= 0: // it is about to start on that
	case agent.IsAuthFailure(failure):
		s.conclude(keyRejected(failure))
	case agent.IsBadRequest(failure) && s.Vitals.Retries >= maxRefusals:
		s.conclude(End{Outcome: Failed, Reason: "the model provider rejects this session's requests: " + failure})
	case failure != "" && s.Vitals.Outage >= s.rules.ProviderOutage:
		s.conclude(End{Outcome: Failed, Shared: true, Reason: fmt.Sprintf("the model provider has been failing for %.0f min: %s", s.Vitals.Outage.Minutes(), failure)})
	case failure != "":
		s.retryProvider(o.Gate.Gate != "")
	case o.Gate.Gate != "":
		s.await(o.Gate)
	case s.Vitals.Idle >= s.rules.NudgeAfter:
		s.driveStopped(o)
	}
}

func (s *step) retryProvider(atGate bool) {
	if s.Vitals.Idle < s.rules.ProviderRetry<<min(s.Vitals.Retries, 5) {
		return
	}
	if s.Vitals.Retries++; s.Vitals.Retries == 1 {
		s.emit(EventAlert, "the model provider is failing; retrying for up to %.0f min", s.rules.ProviderOutage.Minutes())
	}
	nudge := s.nudgeMessage()
	if atGate { // the failed turn may have been the one to record the answer
		nudge.Text = "Your last turn failed. Act on any gate decision given above that you have not recorded; otherwise keep waiting. This message decides no gate."
	}
	s.Outbox = slices.Insert(s.Outbox, 0, nudge)
	s.send(0)
}

// driveStopped deals with a driver that ended its turn although the run is not over.
func (s *step) driveStopped(o Seen) {
	f, words := o.Factory, s.Transcript.LastText
	switch {
	case f.Status == "" && (strings.Contains(words, "no run created") || strings.Contains(words, "or run created")):
		s.conclude(End{Outcome: Failed, Reason: "the driver refused the request: " + words})
	case s.released(o):
		s.conclude(End{Outcome: Blocked, Reason: s.withLastWords("the driver released the run without finishing it")})
	case s.Profile.Mode == profiles.Gated:
		s.await(factory.Presentation{})
	case s.Vitals.Idle < s.rules.NudgeAfter<<min(s.Vitals.Stale, 8): // a command may be running in the background
	case s.nudge(f):
		s.send(0)
	}
}

// released reports whether the driver took the lock and gave it back with the
// run still running, as it does when the repository cannot be verified.
func (s *step) released(o Seen) bool {
	f := o.Factory
	return f.Status == factory.Running && f.Owner == "" && (s.Grant.Held || s.fresh(f) && !f.Updated.Equal(f.Created))
}

// nudge puts a nudge at the head of the outbox, or ends the run if nudging is no use.
func (s *step) nudge(f factory.State) bool {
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
	case s.Spent().Continuations >= s.Profile.Budget.Continuations:
		s.conclude(outOfBudget(fmt.Sprint(s.Profile.Budget.Continuations, " continuations")))
		return false
	}
	v.Fruitless++
	v.Stale++
	s.Used.Continuations++
	s.Outbox = slices.Insert(s.Outbox, 0, s.nudgeMessage())
	s.emit(EventNote, "nudged the driver")
	return true
}

// driveBusy watches for a stall. A long silence can be healthy, so it never
// ends the run by itself.
func (s *step) driveBusy(o Seen) {
	switch quiet := s.Vitals.Quiet; {
	case quiet >= s.rules.StallInterrupt && (o.Gate.Gate != "" || s.nudge(o.Factory)):
		s.Vitals.Quiet = 0
		s.emit(EventNote, "interrupted the driver after %.0f min without a sign of life", quiet.Minutes())
		s.effect = Interrupt
	case quiet >= s.rules.StallWarning && !s.Vitals.Warned:
		s.Vitals.Warned = true
		s.emit(EventAlert, "no sign of life for %.0f min, which can be healthy; the driver is interrupted at %.0f min",
			quiet.Minutes(), s.rules.StallInterrupt.Minutes())
	}
}

// await presents a gate, or with the zero Presentation relays the driver's question.
func (s *step) await(p factory.Presentation) {
	repeated := s.Wait.Gate == p.Gate && s.Wait.Digest == p.Digest
	s.Wait = Wait{Seq: s.Wait.Seq + 1, Since: s.now, Presentation: p}
	if p.Gate == "" || repeated {
		s.Wait.Words = s.Transcript.LastText
	}
	if !repeated {
		s.Cleared = "" // an approval that the driver has not recorded was for something else
	}
	s.enter(Waiting)
	s.emit(EventWaiting, "%s", cmp.Or(p.Gate, "question"))
}

// wait keeps a waiting run true to what was shown, and frees what it holds.
func (s *step) wait(o Seen) {
	switch {
	case o.Gate.Gate != s.Wait.Gate || o.Gate.Digest != s.Wait.Digest:
		s.emit(EventNote, "the run changed while it waited, so what was asked no longer stands")
		s.goOn()
	case s.Session.Link == Linked && s.Vitals.InState >= s.rules.Release:
		s.emit(EventNote, "gave up its daemon and its slot while it waits")
		s.close()
	}
}

// goOn ends a wait. A run that has given up its slot goes to the head of the queue.
func (s *step) goOn() {
	s.Vitals.IdlePolls = 0
	if s.Session.Link == Linked {
		s.enter(Working)
		return
	}
	s.enter(Queued)
	s.Rank = s.now.UnixNano() - 1<<62
}
