package run

import (
	"cmp"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/run/prompt"
	"feature-factory/profiles"
)

// drive moves a starting or working feature whose session, if it has one, is healthy.
func (s *featureStep) drive(o Snapshot) {
	gate := o.Sandbox.Gate
	atGate := s.State == Working && gate.Gate != ""
	s.dropOutdatedAnswers(gate)
	if atGate {
		s.Outbox.drop(func(m Message) bool { return m.Status == Unsent && (m.Kind == Nudge || m.Kind == Relaunch) })
	}
	// At a gate only the answer may be sent: a driver could take anything else for consent.
	lacksAnswer := atGate && !s.Outbox.has(func(m Message) bool { return m.Kind == Decided || m.Kind == Launch })
	next := s.Outbox.find(Unsent)
	maySend := next >= 0 && !lacksAnswer && (!atGate || s.Outbox.Messages[next].Kind != Words)

	switch {
	case s.Link == Unlinked && lacksAnswer:
		s.present(gate)
	case s.Link == Unlinked:
		s.openSession()
	case s.Vitals.forbidPrompts(), s.Binding.over(o.Sandbox):
	case maySend:
		if m := s.Outbox.Messages[next]; m.Decision == Approve {
			s.clearGate(m.Gate)
		}
		s.send(next)
	case s.Vitals.idle():
		s.driveIdle(o.Sandbox)
	case !s.stalled():
		s.warnOfStall()
	case gate.Gate != "" || s.nudge(o.Sandbox.Skill, prompt.StallAdvice):
		s.interrupt()
	}
}

// openSession opens a session, with a message that sets its driver going. A person's words alone would not.
func (s *featureStep) openSession() {
	s.Outbox.rewind()
	switch {
	case s.Outbox.has(func(m Message) bool { return m.Kind != Words }):
	case s.Session.Transcript.Turns == s.Outbox.LaunchTurn:
		// The driver has the request as its last message, and must not get it twice.
		s.Outbox.putFirst(Message{Kind: Nudge, Text: s.nudgeText(prompt.WaitAdvice)})
	default:
		s.Outbox.putFirst(Message{Kind: Relaunch})
	}
	s.open(Open{NeedsSkill: true})
}

func (s *featureStep) driveIdle(o SandboxSnapshot) {
	retry := s.nudgeText(prompt.WaitAdvice)
	if o.Gate.Gate != "" { // The turn that failed may have been the one to record the answer.
		retry = prompt.RetryAtGate
	}
	switch {
	case s.recoverTurn(retry):
	case o.Gate.Gate != "":
		s.present(o.Gate)
	case s.Vitals.Idle >= s.rules.NudgeAfter:
		s.driveStopped(o.Skill)
	}
}

// driveStopped deals with a driver that ended its turn although the run is not over.
func (s *featureStep) driveStopped(skill factory.State) {
	words := s.Session.Transcript.LastText
	refuses := strings.Contains(words, "no run created") || strings.Contains(words, "or run created")
	switch {
	case refuses && skill.Status == "":
		s.giveUp(End{Outcome: Failed, Reason: "the driver refused the request: " + words})
	case s.Binding.abandoned(skill):
		s.conclude(End{Outcome: Blocked, Reason: s.withLastWords("the driver released the run without finishing it")})
	case s.Profile.Mode == profiles.Gated && s.needsPerson():
		s.present(factory.Presentation{})
	case s.nudgeIsDue() && s.nudge(skill, prompt.WaitAdvice):
		s.send(0)
	}
}

// needsPerson reports whether a gated driver's stop is to be relayed as a question. Most
// stops are only pauses, so it is nudged first, and told to repeat a question if it has one.
func (s *featureStep) needsPerson() bool {
	return s.Vitals.Fruitless > 0 || s.Vitals.Stale >= maxStaleGated || s.outOfContinuations()
}

// nudge puts a nudge at the head of the outbox and reports true, or ends the run if nudging is no use.
func (s *featureStep) nudge(skill factory.State, advice prompt.Advice) bool {
	patience := maxStaleAtFirst
	if skill.Status == factory.Running {
		patience = maxStale
	}
	switch {
	case !s.Vitals.nudgesAreFutile(patience):
		return s.queueNudge(s.nudgeText(advice))
	case skill.Status == factory.NeedsHuman:
		reason := "the driver did not resume the run, which stays parked (" + skill.Reason + ")"
		s.conclude(End{Outcome: NeedsHuman, Reason: s.withLastWords(reason)})
	default:
		s.giveUp(End{Outcome: Failed, Reason: s.withLastWords(cmp.Or(skill.Problem, s.noProgress()))})
	}
	return false
}

func (s *featureStep) nudgeText(advice prompt.Advice) string {
	return prompt.FeatureNudge{Begun: s.hasBegun(), Gated: s.Profile.Mode == profiles.Gated, Advice: advice}.String()
}

// present shows a gate, or with the zero Presentation relays the driver's question.
func (s *featureStep) present(p factory.Presentation) {
	if !s.Wait.shows(p) {
		s.Gates.Cleared = "" // An approval that the driver has not recorded was for something else.
	}
	s.await(p)
}

// wait keeps a waiting feature true to what was shown, and frees its slot unless the answer comes soon.
func (s *featureStep) wait(o Snapshot) {
	gate := o.Sandbox.Gate
	switch {
	case gate.Gate == s.Wait.Gate && gate.Commit != s.Wait.Commit && !o.busy():
		// Showing the new commit needs no driver, and so no slot.
		s.emit(Event{Type: EventWaitOutdated})
		s.present(gate)
	case !s.Wait.shows(gate):
		s.emit(Event{Type: EventWaitOutdated})
		s.goOn()
	case s.Link == Linked && (s.InState >= s.rules.Release || s.InState >= s.rules.Yield && o.SlotWanted):
		s.emit(Event{Type: EventReleased})
		s.close()
	}
}

// decideGate passes a person's answer on to the driver.
func (s *featureStep) decideGate(in Answer) {
	s.noteAnswer(in)
	m := Message{Kind: Decided, Decision: in.Decision, Gate: s.Wait.Gate, Digest: s.Wait.Digest}
	switch in.Decision {
	case Approve:
		m.Text = prompt.Approval(in.By.String(), s.Wait.Gate, s.Wait.Commit)
	case Changes:
		m.Text = prompt.Changes(in.By.String(), s.Wait.Gate, in.Text)
	case Stop:
		m.Text = prompt.Stop(in.By.String(), s.Wait.Gate)
		m.Reason = AsReason(in.Text)
	}
	s.Outbox.putFirst(m)
	if in.Decision != Approve {
		s.Gates.Cleared = "" // This takes back an approval that the driver has not recorded.
	}
	s.goOn()
}
