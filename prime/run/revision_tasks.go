package run

import (
	"fmt"

	"feature-factory/prime/clone"
	"feature-factory/prime/run/prompt"
)

// A taskResult is an input with which the task of a [Stage] ends.
type taskResult interface {
	Input
	// advance moves on a revision that is not finishing.
	advance(s *revisionStep)
}

func (s *revisionStep) taskEnded(in taskResult) {
	if pushed, ok := in.(Pushed); ok { // A cancel that came too late must not hide a push.
		s.Pushed = pushed.Landed
	}
	if commented, ok := in.(Commented); ok && commented.Missed { // Nor must it hide that the push went nowhere.
		reason := "the pull request was merged or closed just before the push, so the commits are only on its branch"
		s.conclude(End{Outcome: NeedsHuman, Reason: reason})
	}
	if s.State != Finishing {
		in.advance(s)
	}
}

// Prepared is the result of [Preparing]. Its text is redacted.
type Prepared struct {
	clone.Prepared
	Target    string // the base that the pull request has now
	Fork      bool
	AutoMerge bool
	Story     string
	Logs      []string // of each failed check
}

func (in Prepared) advance(s *revisionStep) {
	s.Base = in.Target
	s.Fork = in.Fork
	s.AutoMerge = in.AutoMerge
	if s.Cloned != in.Head { // A resumed revision keeps its clone, and what has been merged into it.
		s.Cloned = in.Head
		s.From = in.Head
	}
	switch {
	case s.Judged != "" && s.Judged != s.From && s.Launched.IsZero():
		Needless{Why: "the pull request had moved on while this waited"}.advance(s)
	case s.Session.Transcript.Turns > 0:
		s.carryOn()
	default:
		s.Outbox.Messages[0].Text = prompt.Brief{
			Task:         s.Text,
			Story:        in.Story,
			Clone:        in.Prepared,
			Failed:       s.Failed,
			Logs:         in.Logs,
			WantsReplies: len(s.Addresses) > 0,
		}.String()
		s.enterStage(Editing)
	}
}

// carryOn resumes a revision whose driver has had its brief. Work that is done needs no model call.
func (s *revisionStep) carryOn() {
	s.Outbox.drop(Message.isRequest)
	s.enter(Working)
	s.emit(Event{Type: EventStarted})
	if s.Claim == ClaimDone && s.Outbox.empty() {
		s.enterStage(Checking)
	} else {
		s.enterStage(Editing)
	}
}

// Needless is the other result of [Preparing]: the revision has lost its purpose before any session began.
type Needless struct{ Why string }

func (in Needless) advance(s *revisionStep) {
	s.Summary = in.Why
	s.conclude(End{Outcome: Completed})
}

// Checked is the result of [Checking]. Its text is redacted.
type Checked clone.Checked

func (in Checked) advance(s *revisionStep) {
	s.Candidate = in.candidate(s.From)
	untidy := in.Problem == clone.Uncommitted || in.Problem == clone.Rewritten
	s.Committed = s.Committed || !untidy
	switch {
	case untidy && s.Committed && s.Attended: // The driver would be told to remove what a person has left.
		const reason = "%s, which is not the driver's doing. Put that right in the clone, and resume: %s"
		s.conclude(End{Outcome: NeedsHuman, Reason: fmt.Sprintf(reason, prompt.Problem(in.Problem), in.Output)})
	case in.Problem != "":
		s.giveBack(in)
	case !s.Outbox.empty(): // Someone has steered it meanwhile.
		s.enterStage(Editing)
	case in.Head == s.From:
		s.enterStage(Commenting)
	case s.needsApproval(in):
		s.enterStage(Pushing)
		s.showPush(in)
	default:
		s.enterStage(Pushing)
	}
}

// candidate returns what the branch holds of a clone that builds on the commit from.
func (in Checked) candidate(from string) Candidate {
	c := Candidate{
		Head: in.Head, Digest: in.Digest, Commits: in.Commits, Stat: in.Stat,
		Verified: in.Verified, VerifyUnavailable: in.VerifyUnavailable, Unsigned: in.Unsigned,
	}
	if c.Stat == "" && c.Head != from && in.Problem == "" {
		c.Stat = "a merge, and no change of its own"
	}
	return c
}

// Reread is the result of [Rereading]. Its text is redacted.
type Reread clone.Checked

// advance shows the gate again whatever the branch holds, since the person may be halfway through their work.
func (in Reread) advance(s *revisionStep) {
	s.Candidate = Checked(in).candidate(s.From)
	s.showPush(Checked(in))
}

// Pushed is the result of [Pushing].
type Pushed clone.Pushed

func (in Pushed) advance(s *revisionStep) {
	if in.Landed {
		s.enterStage(Commenting)
		return
	}
	s.From = in.From
	s.emit(Event{Type: EventOvertaken})
	s.enterStage(Checking)
}

// AutoMergeEnabled is the other result of [Pushing], which has then pushed nothing.
type AutoMergeEnabled struct{}

// advance shows the gate even if it has been passed, since that approval was not of a merge.
func (AutoMergeEnabled) advance(s *revisionStep) {
	s.AutoMerge = true
	s.showPush(Checked{Head: s.Head, Digest: s.Digest, Commits: s.Commits})
}

// Commented is the result of [Commenting].
type Commented struct {
	Missed bool // the pull request was merged or closed in the moment of the push, and lacks the commits
}

func (Commented) advance(s *revisionStep) { s.wrapUp("") }

// wrapUp ends a revision that has had its say on the pull request, or has a note of why it could not.
func (s *revisionStep) wrapUp(note string) {
	if s.Claim == ClaimStuck {
		s.conclude(End{Outcome: Blocked, Reason: s.Summary})
	} else {
		s.conclude(End{Outcome: Completed, Reason: note})
	}
}

// TaskFailed is the result of any task that did not get through.
type TaskFailed struct {
	Why     string
	Lasting bool // trying again would not help
	// Mendable says that it would help once a person has mended something, such as a token.
	Mendable bool
}

func (in TaskFailed) advance(s *revisionStep) {
	mayPass := !in.Lasting && !in.Mendable
	switch {
	case mayPass && s.Failing.IsZero():
		s.Failing = s.now
		s.emit(Event{Type: EventTaskFailing, Text: in.Why, Limit: s.rules.RemoteOutage})
	case mayPass && s.now.Sub(s.Failing) < s.rules.RemoteOutage && s.LaunchFailure.Reason == "": // The task is begun again.
	case s.Stage == Commenting: // The work itself is done.
		s.wrapUp("The pull request could not be commented on: " + in.Why)
	case in.Lasting:
		s.conclude(End{Outcome: NeedsHuman, Reason: in.Why})
	default:
		s.failLaunch(in.Why, freeTries)
	}
}
