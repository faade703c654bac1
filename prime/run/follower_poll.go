package run

import (
	"fmt"
	"slices"

	"feature-factory/prime/factory"
	"feature-factory/prime/pull"
	"feature-factory/profiles"
)

// A PullSnapshot is what one poll of a follower found: of its revisions, and on GitHub.
type PullSnapshot struct {
	GitHub    *pull.Snapshot // nil if GitHub was not asked
	Revisions []Run          // all that the run has had, oldest first
}

func (s followerStep) observe(in PullSnapshot) {
	if s.State == Ended {
		return
	}
	s.absorbRevisions(in.Revisions)
	if s.State == Following && in.GitHub != nil {
		s.absorbRound(in.GitHub.Pull.Status, in.Revisions)
	}
	if s.State == Following && in.GitHub != nil { // The round may have ended the following.
		s.meet(s.absorbPull(s.inStack(*in.GitHub), in.Revisions), in.Revisions)
	}
	if s.State == Finishing {
		s.finish(in.Revisions)
	}
}

// absorbRevisions notes what the revisions have spent, and which of them is at work.
func (s followerStep) absorbRevisions(revisions []Run) {
	was, now := s.RevisionTally, tally(revisions)
	s.RevisionTally = now
	if now.Waiting != 0 && (now.Waiting != was.Waiting || now.Revising != was.Revising) {
		s.emit(Event{Type: EventRevisionWaits, Text: now.Revising})
	}
}

func tally(revisions []Run) RevisionTally {
	var t RevisionTally
	for _, r := range revisions {
		if r.Revision().Automatic() {
			t.Revisions++
			t.Cost += r.Spend.Used.Cost
			t.Unpriced += r.Spend.Used.Unpriced
		}
		// Of the live ones, one that has begun comes before the first in the queue.
		if r.State != Ended && (t.Revising == "" || r.State != Queued) {
			t.Revising = r.ID
			t.Waiting = 0
			if r.State == Waiting {
				t.Waiting = r.Wait.Seq
			}
		}
	}
	return t
}

// absorbRound closes the open round once its revision has ended. One that did not
// see its work through ends the following too, since the next would fare no better.
// But if a merge or a close is what stopped it, that is the news.
func (s followerStep) absorbRound(status pull.Status, revisions []Run) {
	if !s.Pull.Round.Open {
		return
	}
	i := slices.IndexFunc(revisions, func(r Run) bool { return r.Revision().Round == s.Pull.Round.Seq })
	if i < 0 { // A crash came before the revision was stored, so the need is worked out afresh.
		s.Pull.Round.Open = false
		return
	}
	r := revisions[i]
	if r.State != Ended {
		return
	}
	// A person may merge in spite of a comment or a check that no change of code can satisfy.
	cause := r.Revision().Cause
	mayStand := cause == pull.ForComments || cause == pull.ForChecks && s.Profile.Follow.Until == profiles.UntilMerged
	answered := r.End.Outcome == Completed || r.End.Outcome == Blocked && mayStand
	s.Pull = s.Pull.Ended(pull.Ending{
		Handled:  answered || r.End.Outcome == Cancelled,
		Pushed:   r.Revision().Pushed,
		Needless: answered && r.Launched.IsZero(),
	})
	s.emit(Event{Type: EventRevised, Outcome: r.End.Outcome, Text: r.ID})
	if answered || isGone(status) {
		return
	}
	outcome := NeedsHuman
	if r.End.Outcome == OutOfBudget {
		outcome = OutOfBudget
	}
	reason := fmt.Sprintf("%s: its revision %s ended %s: %s", r.Title, r.ID, r.End.Outcome, r.End.Reason)
	s.conclude(End{Outcome: outcome, Reason: reason})
}

// absorbPull records what GitHub shows, and returns what the pull request needs next.
func (s followerStep) absorbPull(o pull.Snapshot, revisions []Run) pull.Need {
	o.Revising = s.Revising != ""
	for _, r := range revisions {
		v := r.Revision()
		if v.Pushed && r.End.At.After(o.Pushed) {
			o.Replaced = []string{v.Cloned, v.From}
			o.Pushed = r.End.At
		}
		resumed := r.Spend.AttemptStart.After(r.Asked)
		if resumed && r.State == Ended && r.End.Outcome == Completed {
			s.Pull = s.Pull.Answered(v.Cause, v.CommentIDs(), r.End.At)
		}
	}
	was := s.Pull
	now, need := s.rules.Pull.Next(was, s.Profile.Follow, o, s.now)
	s.Pull = now
	s.recordPull(now)
	if now.Checks.Color != was.Checks.Color || now.Head != was.Head {
		s.emit(Event{Type: EventChecks, Text: string(now.Checks.Color)})
	}
	if now.Review.State == pull.Silent && was.Review.State != pull.Silent {
		s.emit(Event{Type: EventReviewLapsed, By: s.reviewer()})
	}
	for _, note := range need.Notes {
		s.emit(Event{Type: EventPull, Text: note})
	}
	return need
}

// meet does what the pull request needs.
func (s followerStep) meet(need pull.Need, revisions []Run) {
	switch need.Kind {
	case pull.Nothing:
	case pull.RunAgain:
		s.effect = Rerun{Repo: s.Pull.Repo, WorkflowRuns: need.Runs}
	case pull.Revise:
		s.beginRound(need, s.before.Left(revisions))
	case pull.AskReviewer:
		s.Wait = s.Wait.next(factory.Presentation{Gate: ReviewGate, Digest: s.Pull.Head}, lastAnswer(revisions), s.now)
		s.emit(Event{Type: EventReviewAsked, By: s.reviewer()})
	case pull.Notice:
		s.emit(Event{Type: EventPull, Text: need.Why})
	case pull.Reached:
		s.conclude(End{Outcome: Completed, Reason: cleanupNote(s.Skill)})
	case pull.Rejected:
		s.conclude(End{Outcome: Cancelled, Reason: "its pull request was closed without a merge"})
	case pull.Person:
		s.conclude(End{Outcome: NeedsHuman, Reason: need.Why})
	}
}

// beginRound asks for an automatic revision, unless the run and its revisions have used up its budget.
func (s followerStep) beginRound(need pull.Need, left Meter) {
	if reached := left.Reached(); reached != "" {
		s.Pull.Round.Open = false
		s.conclude(End{Outcome: OutOfBudget, Reason: need.Why + ", and " + outOfBudget(reached).Reason})
		return
	}
	s.effect = Revise{Repair: need.Repair, Budget: left.Remainder()}
	s.emit(Event{Type: EventRevising, Text: AsReason(need.Why)})
}

// finish ends a finishing follower once no revision is left that must end with it.
func (s followerStep) finish(revisions []Run) {
	if !slices.ContainsFunc(revisions, func(r Run) bool { return recalls(s.Pull.Status, &r) }) {
		s.end()
		return
	}
	reason := "which no longer follows the pull request"
	if isGone(s.Pull.Status) {
		reason = "whose pull request is " + string(s.Pull.Status)
	}
	s.effect = Recall{Cancel: Cancel{By: Principal{Name: s.ID}, Reason: reason}}
}

func (s followerStep) reviewer() Principal { return Principal{Name: s.Profile.Follow.Reviewer} }

// lastAnswer returns what the last revision for the reviewer said that it had done.
func lastAnswer(revisions []Run) string {
	for _, r := range slices.Backward(revisions) {
		if v := r.Revision(); v.Cause == pull.ForReviewer {
			return v.Summary
		}
	}
	return ""
}
