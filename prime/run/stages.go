package run

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/profiles"
)

// These rules take a revision through its stages.

// Prepared is the result of the job of [Preparing]. Its text is redacted.
type Prepared struct {
	clone.Prepared
	Target    string // the base that the pull request has now
	Fork      bool
	AutoMerge bool
	Story     string
	Logs      []string // of each failed check
}

// Needless is the other result of that job: the round has lost its purpose before any session began.
type Needless struct{ Why string }

// AutoMergeEnabled is a result of the job of [Pushing], which has then pushed nothing.
type AutoMergeEnabled struct{}

// Checked is the result of the job of [Checking]. Its text is redacted.
type Checked clone.Checked

// Reread is the result of the job of [Rereading]. Its text is redacted.
type Reread clone.Checked

// Pushed is the result of the job of [Pushing].
type Pushed clone.Pushed

// Commented is the result of the job of [Commenting].
type Commented struct {
	Missed bool // the pull request was merged or closed in the moment of the push, and lacks the commits
}

// JobFailed is the result of any job that did not get through.
type JobFailed struct {
	Why     string
	Lasting bool // trying again would not help
	// Mendable says that it would help once a person has mended something, such as a token.
	Mendable bool
}

// InJob reports whether the run is a revision that is at one of our jobs.
func (r *Run) InJob() bool {
	return r.Kind == KindRevision && r.Revision.Stage != Editing && r.State != Queued && r.State != Ended && r.State != Waiting
}

func (s *step) stage(next Stage) {
	v := &s.Revision
	v.Stage, v.Failing, v.Done = next, time.Time{}, v.Done && next != Editing
	v.Tidy = v.Tidy && next != Editing
	s.emit(Event{Type: EventStage, Text: string(next)})
}

// revise moves a starting or working revision whose session, if it has one, is live.
func (s *step) revise(o Seen) {
	if last, ok := readConclusion(o.Transcript.LastText); ok && s.Revision.Stage == Editing {
		stopped := s.Session.Link == Unlinked || s.Vitals.idle() && !s.Vitals.Unanswered
		switch {
		case o.Transcript.Prompted: // the driver has been given more since, so this is not its last word
			s.take(last)
		case stopped && len(s.Outbox.Messages) == 0 && o.Transcript.LastError == "":
			s.edited(last)
		}
	}
	if v := s.Revision; v.Stage == Pushing && !o.Job && v.ApprovedHead == v.Head && v.hasMoved(o) {
		s.emit(Event{Type: EventAnswerDropped, Gate: PushGate})
		s.stage(Rereading)
	}
	switch {
	case s.Revision.Stage == Editing:
		s.drive(o)
	case s.Session.Link == Linked:
		s.close()
	case !o.Job:
		s.effect = Job
	}
}

// take records what the driver has said of its work.
func (s *step) take(last conclusion) {
	v := &s.Revision
	v.Summary, v.Heeds = last.summary, slices.Clone(v.Heeds)
	for i := range v.Heeds {
		if reply, ok := last.replies[i+1]; ok {
			v.Heeds[i].Reply = reply
		}
	}
	s.Session.Transcript.LastText = "" // or it would also conclude whatever the session is given next
}

// edited ends the session's part on the driver's last word.
func (s *step) edited(last conclusion) {
	s.take(last)
	s.Revision.Attended = false
	if s.Revision.Done, s.Revision.Stuck = !last.stuck, last.stuck; last.stuck {
		s.stage(Commenting)
	} else {
		s.stage(Checking)
	}
}

func (in Prepared) apply(s *step) error {
	v := &s.Revision
	if s.State == Finishing {
		return nil
	}
	if s.Base, v.Fork = in.Target, in.Fork; v.Cloned != in.Head { // a resumed one keeps its clone, and what has been merged into it
		v.Cloned, v.From = in.Head, in.Head
	}
	v.AutoMerge = in.AutoMerge
	switch {
	case v.Judged != "" && v.Judged != v.From && s.Binding.Launched.IsZero():
		v.Summary = "the pull request had moved on while this waited"
		s.conclude(End{Outcome: Completed})
	case s.Session.Transcript.Turns > 0:
		s.carryOn()
	default:
		s.Outbox.Messages[0].Text = s.brief(in)
		s.stage(Editing)
	}
	return nil
}

func (in Needless) apply(s *step) error {
	if s.State != Finishing {
		s.Revision.Summary = in.Why
		s.conclude(End{Outcome: Completed})
	}
	return nil
}

// apply shows the gate even if it has been passed, since that approval was not of a merge.
func (AutoMergeEnabled) apply(s *step) error {
	if v := &s.Revision; s.State != Finishing {
		v.AutoMerge = true
		s.showPush(Checked{Head: v.Head, Digest: v.Digest, Commits: v.Commits})
	}
	return nil
}

// carryOn resumes a revision whose driver has had its brief. Work that is done needs no model call.
func (s *step) carryOn() {
	s.Outbox.drop(Message.isRequest)
	s.enter(Working)
	s.emit(Event{Type: EventStarted})
	if s.Revision.Done && len(s.Outbox.Messages) == 0 {
		s.stage(Checking)
	} else {
		s.stage(Editing)
	}
}

func (in Checked) apply(s *step) error {
	v := &s.Revision
	if s.State == Finishing {
		return nil
	}
	v.record(in)
	untidy := in.Problem == clone.Uncommitted || in.Problem == clone.Rewritten
	v.Tidy = v.Tidy || !untidy
	switch {
	case untidy && v.Tidy && v.Attended: // the driver would be told to remove what a person has left
		s.conclude(End{Outcome: NeedsHuman, Reason: fmt.Sprintf(
			"%s, which is not the driver's doing. Put that right in the clone, and resume: %s", problemOf(in), in.Output)})
	case in.Problem != "":
		s.giveBack(in)
	case len(s.Outbox.Messages) > 0: // someone has steered it meanwhile
		s.stage(Editing)
	case in.Head == v.From:
		s.stage(Commenting)
	case s.needsApproval(in):
		s.stage(Pushing)
		s.showPush(in)
	default:
		s.stage(Pushing)
	}
	return nil
}

// record notes what the clone's branch holds.
func (v *Revision) record(in Checked) {
	v.Head, v.Digest, v.Commits, v.Stat, v.Verified = in.Head, in.Digest, in.Commits, in.Stat, in.Verified
	v.VerifyUnavailable, v.Unsigned = in.VerifyUnavailable, in.Unsigned
	if v.Stat == "" && v.Head != v.From && in.Problem == "" {
		v.Stat = "a merge, and no change of its own"
	}
}

// needsApproval reports whether commits that have passed their check must be shown before they are pushed.
func (s *step) needsApproval(in Checked) bool {
	v := s.Revision
	if v.Approved == in.Digest && v.ApprovedHead == in.Head {
		return false
	}
	if in.Deselects { // whoever asked for the revision, it could turn a check green with a failing test still there
		return true
	}
	movedAtGate := v.Attended && s.Wait.Gate == PushGate
	return s.Terms.Mode != profiles.Autonomous || v.Automatic() && len(in.Risks) > 0 || movedAtGate || v.AutoMerge
}

func (s *step) showPush(in Checked) {
	s.await(factory.Presentation{
		Gate: PushGate, Digest: in.Digest, Commit: in.Head, Summary: s.pushSummary(in), Artifacts: []string{DiffArtifact},
	})
	s.Wait.Words = s.Revision.Summary
}

// hasMoved reports whether a look has found the clone's branch at another commit than was last read.
func (v Revision) hasMoved(o Seen) bool {
	return o.Factory.Head.Commit != "" && o.Factory.Head.Commit != v.Head
}

// waitAtPush keeps the push gate true to the clone's branch.
func (s *step) waitAtPush(o Seen) {
	// A showing may have been stored without its commit.
	s.Wait.Commit, s.Gates.Showings.Commit = s.Revision.Head, s.Revision.Head
	if s.Revision.hasMoved(o) {
		s.emit(Event{Type: EventWaitOutdated})
		s.stage(Rereading)
		s.goOn()
	}
}

// apply shows the gate again whatever the branch holds, since the person may be halfway through their work.
func (in Reread) apply(s *step) error {
	if s.State != Finishing {
		s.Revision.record(Checked(in))
		s.showPush(Checked(in))
	}
	return nil
}

// giveBack returns the work to the session, as long as that gets it anywhere.
func (s *step) giveBack(in Checked) {
	rejected := in.Head + " " + string(in.Problem)
	switch {
	case s.Revision.Rejected == rejected:
		s.conclude(End{Outcome: NeedsHuman, Reason: fmt.Sprintf("%s, and the driver did not mend that: %s", problemOf(in), in.Output)})
	case s.Spent().Continuations >= s.Terms.Budget.Continuations:
		s.conclude(outOfBudget(fmt.Sprint(s.Terms.Budget.Continuations, " continuations, and ", problemOf(in))))
	default:
		s.Revision.Rejected = rejected
		s.Spend.Used.Continuations++
		s.Outbox.putFirst(s.rework(in))
		s.emit(Event{Type: EventGivenBack, Text: problemOf(in)})
		s.stage(Editing)
	}
}

func (s *step) pushSummary(in Checked) string {
	switch {
	case in.Problem != "":
		return fmt.Sprintf("Commit %.7s cannot be pushed, because %s.", in.Head, problemOf(in))
	case in.Head == s.Revision.From:
		return fmt.Sprintf("Approving pushes nothing, since %s has commit %.7s already.", s.Factory.Branch, in.Head)
	}
	lines := []string{fmt.Sprintf("Approving pushes commit %.7s to %s: %s.", in.Head, s.Factory.Branch, s.Revision.Stat)}
	if s.Revision.AutoMerge {
		lines = append(lines, "Auto-merge is enabled, so GitHub may merge this commit with no further review.")
	}
	if s.Revision.Stage == Rereading {
		lines = append(lines, "It is verified once it is approved, and pushed only if it passes.")
	}
	lines = append(lines, s.Revision.caveats()...)
	if len(in.Risks) > 0 {
		lines = append(lines, "Look closely: "+strings.Join(in.Risks, "; ")+".")
	}
	for _, subject := range in.Commits {
		lines = append(lines, "- "+subject)
	}
	return strings.Join(lines, "\n")
}

// decidePush takes an answer at the push gate.
func (s *step) decidePush(in Answer) {
	v := &s.Revision
	v.Attended, v.Tidy = true, true
	switch in.Decision {
	case Stop:
		s.conclude(End{Outcome: Cancelled, Reason: "stopped at the " + PushGate + " gate" + because(in.Text)})
		return
	case Approve:
		v.Approved, v.ApprovedHead = s.Wait.Digest, v.Head
	case Changes:
		s.Outbox.add(Message{Kind: Words, Text: changesToDiff(in.By, redact.URLs(in.Text))})
	}
	if len(s.Outbox.Messages) > 0 {
		s.stage(Editing)
	} else if v.Stage == Rereading {
		s.stage(Checking)
	}
	s.goOn()
}

func (in Pushed) apply(s *step) error {
	s.Revision.Pushed = in.Landed // which a cancel that came too late must not hide
	switch {
	case s.State == Finishing:
	case in.Landed:
		s.stage(Commenting)
	default:
		s.Revision.From = in.From
		s.emit(Event{Type: EventOvertaken})
		s.stage(Checking)
	}
	return nil
}

func (in Commented) apply(s *step) error {
	if in.Missed {
		s.conclude(End{Outcome: NeedsHuman, Reason: "the pull request was merged or closed just before the push, so the commits are only on its branch"})
	}
	s.commented("")
	return nil
}

// commented ends a revision that has had its say on the pull request, or has a note of why it could not.
func (s *step) commented(note string) {
	switch {
	case s.State == Finishing:
	case s.Revision.Stuck:
		s.conclude(End{Outcome: Blocked, Reason: s.Revision.Summary})
	default:
		s.conclude(End{Outcome: Completed, Reason: note})
	}
}

func (in JobFailed) apply(s *step) error {
	v := &s.Revision
	passing := !in.Lasting && !in.Mendable
	switch {
	case s.State == Finishing:
	case passing && v.Failing.IsZero():
		v.Failing = s.now
		s.emit(Event{Type: EventJobFailing, Text: in.Why, Limit: s.rules.RemoteOutage})
	case passing && s.now.Sub(v.Failing) < s.rules.RemoteOutage && s.Setback.Reason == "":
	case v.Stage == Commenting: // the work itself is done
		s.commented("The pull request could not be commented on: " + in.Why)
	case in.Lasting:
		s.conclude(End{Outcome: NeedsHuman, Reason: in.Why})
	default:
		s.setBack(in.Why, false)
	}
	return nil
}

// pastSteering refuses words that a revision's driver could no longer be given.
func (s *step) pastSteering() error {
	if s.Revision.Publishing() && (s.State == Working || s.State == Queued) || s.State == Following {
		return refusal.New("%s has no driver any more, so nobody would read that", s.ID).Then("To change its pull request: revise %s <text>", s.Root())
	}
	return nil
}
