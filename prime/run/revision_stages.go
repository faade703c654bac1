package run

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/run/prompt"
	"feature-factory/profiles"
)

// A Stage is a part of a revision. Each but Editing is a task of this program's, which costs no model call.
//
//	preparing ─▶ editing ⇄ checking ⇄ pushing ─▶ commenting
//	                           ▲         │
//	                           └─ rereading
type Stage string

// These are the stages.
const (
	// Preparing makes the clone and bootstraps it. It ends with [Prepared] or [Needless].
	Preparing Stage = "preparing"
	// Editing is the driver's part. It ends with the driver's last word.
	Editing Stage = "editing"
	// Checking judges the driver's commits, and runs verify. It ends with [Checked].
	Checking Stage = "checking"
	// Pushing pushes them, or merges in what a person has pushed meanwhile. It ends with [Pushed] or [AutoMergeEnabled].
	Pushing Stage = "pushing"
	// Rereading reads commits that a person has made at the gate, which are checked once they are approved.
	// It ends with [Reread].
	Rereading Stage = "rereading"
	// Commenting says on the pull request what was done. It ends with [Commented].
	Commenting Stage = "commenting"
)

func (s *revisionStep) enterStage(next Stage) {
	s.Stage = next
	s.Failing = time.Time{}
	if next == Editing { // The driver has more to do, so what it said and left no longer counts.
		s.Claim = NoClaim
		s.Committed = false
	}
	s.emit(Event{Type: EventStage, Text: string(next)})
}

// work moves a starting or working revision whose session, if it has one, is healthy.
func (s *revisionStep) work(o Snapshot) {
	if s.Stage == Editing {
		s.absorbConclusion(o)
	}
	awaitsPush := s.Stage == Pushing && !o.Clone.TaskRunning
	if awaitsPush && s.ApprovedHead == s.Head && s.hasMoved(o.Clone) {
		s.emit(Event{Type: EventAnswerDropped, Gate: PushGate})
		s.enterStage(Rereading)
	}
	switch {
	case s.Stage == Editing:
		s.drive()
	case s.Link == Linked:
		s.close()
	case !o.Clone.TaskRunning:
		s.effect = StartTask{Revision: *s.Revision}
	}
}

// drive keeps the driver at its work.
func (s *revisionStep) drive() {
	next := s.Outbox.find(Unsent)
	switch {
	case s.Link == Unlinked:
		s.Outbox.rewind()
		if s.Outbox.empty() {
			s.Outbox.add(Message{Kind: Nudge, Text: prompt.RevisionNudge(prompt.WaitAdvice)})
		}
		s.open(Open{SaveEdits: s.Attended})
	case s.Vitals.forbidPrompts():
	case next >= 0:
		s.send(next)
	case s.Vitals.idle():
		s.driveIdle()
	case !s.stalled():
		s.warnOfStall()
	case s.nudge(prompt.StallAdvice):
		s.interrupt()
	}
}

func (s *revisionStep) driveIdle() {
	_, concluded := readConclusion(s.Session.Transcript.LastText)
	switch {
	case s.recoverTurn(prompt.RevisionNudge(prompt.WaitAdvice)):
	case concluded: // The next poll takes its last word.
	case s.nudgeIsDue() && s.nudge(prompt.WaitAdvice):
		s.send(0)
	}
}

// nudge puts a nudge at the head of the outbox and reports true, or ends the run if nudging is no use.
func (s *revisionStep) nudge(advice prompt.Advice) bool {
	if s.Vitals.nudgesAreFutile(maxStaleAtFirst) { // A revision never has a run.json to show its progress.
		s.giveUp(End{Outcome: Failed, Reason: s.withLastWords(s.noProgress())})
		return false
	}
	return s.queueNudge(prompt.RevisionNudge(advice))
}

// absorbConclusion takes in the driver's closing lines, and ends its part if they are its last word.
func (s *revisionStep) absorbConclusion(o Snapshot) {
	last, ok := readConclusion(o.Transcript.LastText)
	if !ok {
		return
	}
	stopped := s.Link == Unlinked || s.Vitals.idle() && !s.Vitals.Unanswered
	switch {
	case o.Transcript.Prompted: // The driver has been given more since, so this is not its last word.
		s.noteConclusion(last)
	case stopped && s.Outbox.empty() && o.Transcript.LastError == "":
		s.noteConclusion(last)
		s.Attended = false
		s.Claim = last.claim
		if last.claim == ClaimStuck {
			s.enterStage(Commenting)
		} else {
			s.enterStage(Checking)
		}
	}
}

// noteConclusion records what the driver has said of its work.
func (s *revisionStep) noteConclusion(last conclusion) {
	s.Summary = last.summary
	s.Addresses = slices.Clone(s.Addresses)
	for i := range s.Addresses {
		if reply, ok := last.replies[i+1]; ok {
			s.Addresses[i].Reply = reply
		}
	}
	s.Session.Transcript.LastText = "" // Otherwise it would also conclude whatever the session is given next.
}

// needsApproval reports whether commits that have passed their check must be shown before they are pushed.
func (s *revisionStep) needsApproval(in Checked) bool {
	if s.Approved == in.Digest && s.ApprovedHead == in.Head {
		return false
	}
	if in.Deselects { // Whoever asked for the revision, it could turn a check green with a failing test still there.
		return true
	}
	risky := s.Automatic() && len(in.Risks) > 0
	movedAtGate := s.Attended && s.Wait.Gate == PushGate
	return s.Profile.Mode != profiles.Autonomous || risky || movedAtGate || s.AutoMerge
}

// showPush opens the push gate.
func (s *revisionStep) showPush(in Checked) {
	s.await(factory.Presentation{
		Gate: PushGate, Digest: in.Digest, Commit: in.Head, Summary: s.pushSummary(in), Artifacts: []string{DiffArtifact},
	})
	s.Wait.Words = s.Summary
}

func (s *revisionStep) pushSummary(in Checked) string {
	switch {
	case in.Problem != "":
		return fmt.Sprintf("Commit %.7s cannot be pushed, because %s.", in.Head, prompt.Problem(in.Problem))
	case in.Head == s.From:
		return fmt.Sprintf("Approving pushes nothing, since %s has commit %.7s already.", s.Pull.Branch, in.Head)
	}
	lines := []string{fmt.Sprintf("Approving pushes commit %.7s to %s: %s.", in.Head, s.Pull.Branch, s.Stat)}
	if s.AutoMerge {
		lines = append(lines, "Auto-merge is enabled, so GitHub may merge this commit with no further review.")
	}
	if s.Stage == Rereading {
		lines = append(lines, "It is verified once it is approved, and pushed only if it passes.")
	}
	lines = append(lines, s.caveats()...)
	if len(in.Risks) > 0 {
		lines = append(lines, "Look closely: "+strings.Join(in.Risks, "; ")+".")
	}
	for _, subject := range in.Commits {
		lines = append(lines, "- "+subject)
	}
	return strings.Join(lines, "\n")
}

// hasMoved reports whether a poll has found the clone's branch at another commit than was last read.
func (s *revisionStep) hasMoved(o CloneSnapshot) bool { return o.Head != "" && o.Head != s.Head }

// waitAtPush keeps the push gate true to the clone's branch.
func (s *revisionStep) waitAtPush(o CloneSnapshot) {
	if s.hasMoved(o) {
		s.emit(Event{Type: EventWaitOutdated})
		s.enterStage(Rereading)
		s.goOn()
	}
}

// decidePush takes an answer at the push gate.
func (s *revisionStep) decidePush(in Answer) {
	s.noteAnswer(in)
	s.Attended = true
	s.Committed = true
	switch in.Decision {
	case Stop:
		s.conclude(End{Outcome: Cancelled, Reason: "stopped at the " + PushGate + " gate" + because(in.Text)})
		return
	case Approve:
		s.Approved = s.Wait.Digest
		s.ApprovedHead = s.Head
	case Changes:
		s.Outbox.add(Message{Kind: Words, Text: prompt.ChangesToDiff(in.By.String(), in.Text)})
	}
	if !s.Outbox.empty() {
		s.enterStage(Editing)
	} else if s.Stage == Rereading {
		s.enterStage(Checking)
	}
	s.goOn()
}

// giveBack returns the work to the driver, as long as that gets it anywhere.
func (s *revisionStep) giveBack(in Checked) {
	problem := prompt.Problem(in.Problem)
	rejected := in.Head + " " + string(in.Problem)
	switch {
	case s.Rejected == rejected:
		s.conclude(End{Outcome: NeedsHuman, Reason: fmt.Sprintf("%s, and the driver did not mend that: %s", problem, in.Output)})
	case s.outOfContinuations():
		s.conclude(outOfBudget(fmt.Sprintf("%d continuations, and %s", s.Profile.Budget.Continuations, problem)))
	default:
		s.Rejected = rejected
		s.Spend.Used.Continuations++
		s.Outbox.putFirst(Message{Kind: Rework, Text: prompt.Rework(clone.Checked(in), s.Cloned, s.From)})
		s.emit(Event{Type: EventGivenBack, Text: problem})
		s.enterStage(Editing)
	}
}
