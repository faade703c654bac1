package run

import (
	"cmp"
	"slices"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/pull"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/profiles"
)

// ReviewGate stands in a [Wait] for the question to a run's reviewer.
const ReviewGate = "review"

// Follow is what a run knows of its pull request once the factory has finished.
//
// Invariant: a run that is followed has no session and never gets another. Its
// revisions are runs of their own, and it ends only when no automatic one is live.
type Follow struct {
	Since    time.Time `json:"since,omitzero"`     // when the following began; zero if it has not
	Declined string    `json:"declined,omitempty"` // the reason of a cancel, which must outlast the factory's last word

	Pull pull.State `json:"pull,omitzero"`
	// For is the revision whose push this grant follows, and with which it shares its budget; "" for none.
	For string `json:"for,omitempty"`

	Revisions int     `json:"revisions,omitempty"` // how many automatic ones there have been
	Cost      float64 `json:"cost,omitempty"`      // of them all, which is in none of this run's own counts
	Unpriced  int     `json:"unpriced,omitempty"`  // their tokens that have no price
	Revising  string  `json:"revising,omitempty"`  // the id of the revision that works on it now; "" for none
	Waiting   int     `json:"waiting,omitempty"`   // the Seq of that revision's wait; 0 if it does not wait
}

// Followed reports whether the factory's part is over, and the run has gone on to follow its pull request.
func (r *Run) Followed() bool { return !r.Follow.Since.IsZero() }

// AwaitsReview reports whether the question to the run's reviewer is open.
func (r *Run) AwaitsReview() bool {
	return r.State == Following && r.Follow.Pull.Review.Verdict == pull.Asked
}

// Pulled is one look at a followed run: at its revisions, and at GitHub.
type Pulled struct {
	Look      *pull.Look // nil if GitHub was not asked
	Revisions []Run      // all that it has had, oldest first
}

// Reran is the result of [Rerun].
type Reran struct{ Refused bool }

// Extend has a run go as far with its pull request as a new ask wants. One that
// had completed takes its pull request up again.
type Extend struct {
	By     Party
	Follow profiles.Follow
	Caps   profiles.Budget // of the grant that one which had completed gets; zero keeps those that it had
	Again  bool            // it is to be followed again, even if no farther than before
}

// FollowPush has an ended run take its pull request up again, because a revision has pushed to it.
type FollowPush struct {
	By       Party
	Revision string
}

// TakesUpPushes reports whether the run follows what a revision pushes. One that a person has cancelled does not.
func (r *Run) TakesUpPushes() bool {
	return r.Followed() && r.End.Outcome != Cancelled && !r.Merged()
}

func (in FollowPush) apply(s *step) error {
	if s.State == Ended {
		s.askAgain(in.By, s.Host)
		s.followAgain(in.By)
		s.Follow.For = in.Revision
		s.emit(Event{Type: EventExtended, By: in.By})
	}
	return nil
}

// MergedSince tells an ended run that its pull request has been merged.
type MergedSince struct{ Pull pull.Request }

func (in MergedSince) apply(s *step) error {
	if s.State != Ended {
		return refusal.New("%s is still %s", s.ID, s.State).Then("It finds that out by itself.")
	}
	seen := &s.Follow.Pull
	seen.Repo, seen.Status, seen.Head, seen.Conflict = in.Pull.BaseRepo, pull.Merged, in.Pull.Head, false
	return nil
}

// publish takes a run whose session has ended with a pull request on to following it.
func (s *step) publish() {
	s.Follow.Since = s.now
	if s.Follow.Declined != "" {
		s.End = End{Outcome: Cancelled, Reason: s.Follow.Declined}
		s.end()
		return
	}
	s.End = End{}
	s.enter(Following)
	s.emit(Event{Type: EventPublished, Text: s.Factory.PRURL})
}

// followAgain begins a grant for an ended run that has its pull request.
func (s *step) followAgain(by Party) {
	s.Spend.grant(by, s.now)
	s.Follow.Since, s.Follow.Declined, s.Follow.Pull = s.now, "", s.Follow.Pull.Renewed()
	s.Follow.For = ""
	s.End = End{}
	s.enter(Following)
}

// meetReviewer forgets the review if the run is about to get another reviewer.
func (s *step) meetReviewer(name string) {
	if (profiles.Follow{Reviewer: name}).Exceeds(s.Terms.Follow) {
		s.Follow.Pull.Review = pull.Review{}
	}
}

func (in Extend) apply(s *step) error {
	t := &s.Terms
	switch {
	case !in.Again && !in.Follow.Exceeds(t.Follow):
		return nil
	case s.State == Ended && s.End.Outcome != Completed, s.State == Finishing && s.Followed():
		return refusal.New("%s is ending as %s", s.ID, s.End.Outcome).Then("Ask again when it has ended.")
	}
	s.meetReviewer(in.Follow.Reviewer)
	t.Follow, t.Want.Follow = t.Follow.Extended(in.Follow), t.Want.Follow.Extended(in.Follow)
	if s.State == Ended {
		t.Budget = in.Caps.Or(t.Budget)
		s.askAgain(in.By, s.Host)
		s.followAgain(in.By)
	}
	s.emit(Event{Type: EventExtended, By: in.By})
	return nil
}

func (in Pulled) apply(s *step) error {
	if !s.Followed() || s.State == Ended {
		return nil
	}
	s.absorbRevisions(in.Revisions)
	if s.State == Following && in.Look != nil {
		s.absorbRound(*in.Look, in.Revisions)
	}
	if s.State == Following && in.Look != nil {
		s.follow(*in.Look, in.Revisions)
	}
	switch {
	case s.State != Finishing:
	case slices.ContainsFunc(in.Revisions, func(r Run) bool { return s.Recalls(&r) }):
		s.effect = Recall
	default:
		s.end()
	}
	return nil
}

// Recalls reports whether a revision must end with the run: it is one of its rounds, or
// would go on spending on a pull request that is no longer open.
func (r *Run) Recalls(revision *Run) bool {
	gone := r.Merged() || r.Follow.Pull.Status == pull.Closed
	return revision.Dependent() || gone && revision.State != Ended && (!revision.Revision.Publishing() || revision.State == Waiting)
}

// absorbRevisions notes what the revisions have spent, and which of them is at work.
func (s *step) absorbRevisions(revisions []Run) {
	f, was := &s.Follow, s.Follow
	f.Revisions, f.Cost, f.Unpriced, f.Revising, f.Waiting = 0, 0, 0, "", 0
	for _, r := range revisions {
		if r.Revision.Automatic() {
			f.Revisions, f.Cost = f.Revisions+1, f.Cost+r.Spend.Used.Cost
			f.Unpriced += r.Spend.Used.Unpriced
		}
		if r.State != Ended && (f.Revising == "" || r.State != Queued) {
			if f.Revising, f.Waiting = r.ID, 0; r.State == Waiting {
				f.Waiting = r.Wait.Seq
			}
		}
	}
	if f.Waiting != 0 && (f.Waiting != was.Waiting || f.Revising != was.Revising) {
		s.emit(Event{Type: EventRevisionWaits, Text: f.Revising})
	}
}

// absorbRound closes the open round once its revision has ended. One that did not
// see its work through ends the following too, since the next would fare no better.
// But if a merge or a close is what stopped it, that is the news.
func (s *step) absorbRound(o pull.Look, revisions []Run) {
	state := &s.Follow.Pull
	if !state.Round.Open {
		return
	}
	i := slices.IndexFunc(revisions, func(r Run) bool { return r.Revision.Round == state.Round.Seq })
	if i < 0 { // a crash came before it was stored, so the need is worked out afresh
		state.Round.Open = false
		return
	}
	r := revisions[i]
	if r.State != Ended {
		return
	}
	// A person may merge in spite of a comment or a check that no change of code can satisfy.
	mayStand := r.Revision.Cause == pull.ForComments || r.Revision.Cause == pull.ForChecks && s.Terms.Follow.Until == profiles.UntilMerged
	answered := r.End.Outcome == Completed || r.End.Outcome == Blocked && mayStand
	*state = state.Ended(pull.Ending{Heeded: answered || r.End.Outcome == Cancelled, Pushed: r.Revision.Pushed, Needless: answered && r.Binding.Launched.IsZero()})
	s.emit(Event{Type: EventRevised, Outcome: r.End.Outcome, Text: r.ID})
	if !answered && o.Pull.Status != pull.Merged && o.Pull.Status != pull.Closed {
		s.conclude(End{Outcome: NeedsHuman, Reason: r.Title + ": its revision " + r.ID + " ended " + string(r.End.Outcome) + ": " + r.End.Reason})
		if r.End.Outcome == OutOfBudget {
			s.End.Outcome = OutOfBudget
		}
	}
}

// follow carries out what a look at the pull request calls for.
func (s *step) follow(o pull.Look, revisions []Run) {
	o.Revising = s.Follow.Revising != ""
	for _, r := range revisions {
		if r.Revision.Pushed && r.End.At.After(o.Pushed) {
			o.Replaced, o.Pushed = []string{r.Revision.Cloned, r.Revision.From}, r.End.At
		}
		if r.State == Ended && r.End.Outcome == Completed && r.Spend.Granted.After(r.Asked) {
			s.Follow.Pull = s.Follow.Pull.Answered(r.Revision.Cause, r.Revision.Comments(), r.End.At)
		}
	}
	was := s.Follow.Pull
	state, need := s.rules.Pull.Next(was, s.Terms.Follow, o, s.now)
	s.Follow.Pull, s.need = state, need
	if state.Checks.Color != was.Checks.Color || state.Head != was.Head {
		s.emit(Event{Type: EventChecks, Text: string(state.Checks.Color)})
	}
	if state.Review.Verdict == pull.Silent && was.Review.Verdict != pull.Silent {
		s.emit(Event{Type: EventReviewLapsed, By: Party{Name: s.Terms.Follow.Reviewer}})
	}
	for _, note := range need.Notes {
		s.emit(Event{Type: EventPull, Text: note})
	}
	switch need.Kind {
	case pull.Nothing:
	case pull.RunAgain:
		s.effect = Rerun
	case pull.Revise:
		if reached := s.Left(revisions).Reached(); reached != "" {
			s.Follow.Pull.Round.Open = false
			s.conclude(End{Outcome: OutOfBudget, Reason: need.Why + ", and " + outOfBudget(reached).Reason})
			return
		}
		s.effect = Revise
		s.emit(Event{Type: EventRevising, Text: asReason(need.Why)})
	case pull.AskReviewer:
		s.Wait = Wait{Seq: s.Wait.Seq + 1, Since: s.now, Presentation: factory.Presentation{Gate: ReviewGate, Digest: state.Head}, Words: lastAnswer(revisions)}
		s.emit(Event{Type: EventReviewAsked, By: Party{Name: s.Terms.Follow.Reviewer}})
	case pull.Notice:
		s.emit(Event{Type: EventPull, Text: need.Why})
	case pull.Reached:
		s.conclude(End{Outcome: Completed, Reason: s.factoryEnd(s.Factory).Reason})
	case pull.Rejected:
		s.conclude(End{Outcome: Cancelled, Reason: "its pull request was closed without a merge"})
	case pull.Person:
		s.conclude(End{Outcome: NeedsHuman, Reason: need.Why})
	}
}

// lastAnswer returns what the last revision for the reviewer said that it had done.
func lastAnswer(revisions []Run) string {
	for _, r := range slices.Backward(revisions) {
		if r.Revision.Cause == pull.ForReviewer {
			return r.Revision.Summary
		}
	}
	return ""
}

func (in Reran) apply(s *step) error {
	s.Follow.Pull = s.Follow.Pull.Reran(in.Refused, s.now)
	if !in.Refused {
		s.emit(Event{Type: EventRerun})
	}
	return nil
}

// reviewed takes the reviewer's answer.
func (s *step) reviewed(in Answer) {
	s.Follow.Pull = s.Follow.Pull.Reviewed(in.Decision == Approve, redact.URLs(in.Text), s.now)
	s.Wait.Answered = s.now
	s.emit(Event{Type: EventReviewed, By: in.By, Decision: in.Decision})
}

// Left returns the run's meter with the spend of those revisions that share its present budget.
func (r *Run) Left(revisions []Run) Meter {
	m := r.Meter()
	for _, child := range revisions {
		if child.Revision.Automatic() && !child.Asked.Before(r.Spend.Granted) {
			m.Used = m.Used.Plus(child.Spend.Used)
		} else if child.ID == r.Follow.For {
			m.Used = m.Used.Plus(child.Meter().Spent())
		}
	}
	return m
}

// Merged reports whether the run's pull request has been seen merged.
func (r *Run) Merged() bool { return r.Follow.Pull.Status == pull.Merged }

// Root returns the id of the run that opened the pull request: its parent, or itself.
func (r *Run) Root() string { return cmp.Or(r.Parent, r.ID) }
