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
	Target string // the base that the pull request has now
	Fork   bool
	Mended bool // what it was to repair is no longer wrong
	Story  string
	Logs   []string // of each failed check
}

// Checked is the result of the job of [Checking]. Its text is redacted.
type Checked clone.Checked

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
}

// InJob reports whether the run is a revision that is at one of our jobs.
func (r *Run) InJob() bool {
	return r.Kind == KindRevision && r.Revision.Stage != Editing && r.State != Queued && r.State != Ended && r.State != Waiting
}

func (s *step) stage(next Stage) {
	v := &s.Revision
	v.Stage, v.Failing, v.Done = next, time.Time{}, v.Done && next != Editing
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
	switch {
	case v.Judged != "" && v.Judged != v.From && s.Binding.Launched.IsZero():
		v.Summary = "the pull request had moved on while this waited"
		s.conclude(End{Outcome: Completed})
	case in.Mended && s.Binding.Launched.IsZero():
		v.Summary = "there was nothing left to repair"
		s.conclude(End{Outcome: Completed})
	case s.Session.Transcript.Turns > 0:
		s.carryOn()
	default:
		s.Outbox.Messages[0].Text = s.brief(in)
		s.stage(Editing)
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
	v.Head, v.Digest, v.Commits, v.Stat, v.Verified = in.Head, in.Digest, in.Commits, in.Stat, in.Verified
	if v.Stat == "" && v.Head != v.From && in.Problem == "" {
		v.Stat = "a merge, and no change of its own"
	}
	switch {
	case in.Problem != "":
		s.giveBack(in)
	case len(s.Outbox.Messages) > 0: // someone has steered it meanwhile
		s.stage(Editing)
	case in.Head == v.From:
		s.stage(Commenting)
	case v.Approved != in.Digest && (s.Terms.Mode != profiles.Autonomous || v.Automatic() && len(in.Risks) > 0):
		s.stage(Pushing)
		s.await(factory.Presentation{Gate: PushGate, Digest: in.Digest, Summary: s.pushSummary(in), Artifacts: []string{DiffArtifact}})
		s.Wait.Words = v.Summary
	default:
		s.stage(Pushing)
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
	lines := []string{fmt.Sprintf("Approving pushes to %s: %s.", s.Factory.Branch, s.Revision.Stat)}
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
	switch in.Decision {
	case Stop:
		s.conclude(End{Outcome: Cancelled, Reason: "stopped at the " + PushGate + " gate" + because(in.Text)})
		return
	case Approve:
		s.Revision.Approved = s.Wait.Digest
	case Changes:
		s.Outbox.add(Message{Kind: Words, Text: changesToDiff(in.By, redact.URLs(in.Text))})
	}
	if len(s.Outbox.Messages) > 0 {
		s.stage(Editing)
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
	switch {
	case s.State == Finishing:
	case !in.Lasting && v.Failing.IsZero():
		v.Failing = s.now
		s.emit(Event{Type: EventJobFailing, Text: in.Why, Limit: s.rules.RemoteOutage})
	case !in.Lasting && s.now.Sub(v.Failing) < s.rules.RemoteOutage:
	case v.Stage == Commenting: // the work itself is done
		s.commented("The pull request could not be commented on: " + in.Why)
	default:
		s.conclude(End{Outcome: NeedsHuman, Reason: in.Why})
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
