package run

import (
	"strings"
	"time"

	"feature-factory/prime/pull"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/profiles"
)

// ReviewGate stands in a [Wait] for the question to a run's reviewer.
const ReviewGate = "review"

// A Follower is a feature whose driver has opened a pull request, and that has gone on to follow it.
// It is only ever Following, Finishing or Ended.
//
// Invariant: it has no driver and never gets another. Its revisions are runs
// of their own, and it ends only when no automatic one is live.
type Follower struct {
	Build
	Session Session `json:"session,omitzero"` // the feature's last, which is closed

	Since time.Time  `json:"since,omitzero"` // when it last began to follow
	Pull  pull.State `json:"pull,omitzero"`
	// For is the revision whose push this attempt follows, and with which it shares its budget. It is "" for none.
	For string `json:"for,omitempty"`

	RevisionTally
}

// A RevisionTally is what a follower's revisions came to at its last poll.
type RevisionTally struct {
	Revisions int     `json:"revisions,omitempty"` // how many automatic ones there have been
	Cost      float64 `json:"cost,omitempty"`      // of them all, which is in none of the follower's own counts
	Unpriced  int     `json:"unpriced,omitempty"`  // their tokens that have no price
	Revising  string  `json:"revising,omitempty"`  // the id of the revision that works on the pull request now; "" for none
	Waiting   int     `json:"waiting,omitempty"`   // the Seq of that revision's wait; 0 if it does not wait
}

// Name returns [KindFeature], since the run is the same to its asker.
func (Follower) Name() KindName { return KindFeature }

func (f Follower) driver() Driver         { return Driver{Session: f.Session} }
func (f Follower) pullState() pull.State  { return f.Pull }
func (Follower) holdsSlot(State) bool     { return false }
func (Follower) resumable(c *Common) bool { return c.End.Outcome != Completed }

// Follower returns the run's kind if it is a follower. Any other run has the zero Follower, which has no revisions.
func (r *Run) Follower() Follower {
	f, _ := r.Kind.(Follower)
	return f
}

// HasDriver reports whether the run has a driver, or would get one if it were resumed. Only a follower has none.
func (r *Run) HasDriver() bool {
	_, isFollower := r.Kind.(Follower)
	return !isFollower
}

// AwaitsReview reports whether the question to the run's reviewer is open.
func (r *Run) AwaitsReview() bool {
	return r.State == Following && r.PullState().Review.State == pull.Asked
}

// FollowsPushes reports whether the run follows what a revision pushes. One that a person has cancelled does not.
func (r *Run) FollowsPushes() bool {
	f, ok := r.Kind.(Follower)
	return ok && r.End.Outcome != Cancelled && f.Pull.Status != pull.Merged
}

// Recalls reports whether a revision must end with the run: it is one of its rounds, or
// would go on spending on a pull request that is no longer open.
func (r *Run) Recalls(revision *Run) bool { return recalls(r.PullState().Status, revision) }

func recalls(status pull.Status, revision *Run) bool {
	maySpend := revision.State == Waiting || revision.State != Ended && !revision.Revision().Publishing()
	return revision.Dependent() || isGone(status) && maySpend
}

// isGone reports whether a pull request is known to be no longer open.
func isGone(status pull.Status) bool { return status == pull.Merged || status == pull.Closed }

// Left returns the run's meter with the spend of those revisions that share its present budget.
func (r *Run) Left(revisions []Run) Meter {
	m := r.Meter()
	for _, revision := range revisions {
		if revision.Revision().Automatic() && !revision.Asked.Before(r.Spend.AttemptStart) {
			m.Used = m.Used.Plus(revision.Spend.Used)
		} else if revision.ID == r.Follower().For {
			m.Used = m.Used.Plus(revision.Meter().Spent())
		}
	}
	return m
}

// Extend has a run go as far with its pull request as a new ask wants. One that
// had completed follows its pull request again.
type Extend struct {
	By     Principal
	Follow profiles.Follow
	Caps   profiles.Budget // of the attempt that a completed run begins; zero keeps those that it had
	Again  bool            // it is to be followed again, even if no farther than before
}

// changes reports whether the input asks for more than a run with that profile does already.
func (in Extend) changes(p Profile) bool { return in.Again || in.Follow.Exceeds(p.Follow) }

// extend notes in the profile how far the run is to go.
func (s *step) extend(in Extend) error {
	switch {
	case !in.changes(s.Profile):
		return nil
	case s.State == Ended && s.End.Outcome != Completed:
		return s.refuseExtend()
	}
	s.Profile.Follow = s.Profile.Follow.Extended(in.Follow)
	s.Profile.Want.Follow = s.Profile.Want.Follow.Extended(in.Follow)
	s.emit(Event{Type: EventExtended, By: in.By})
	return nil
}

func (s *step) refuseExtend() error {
	return refusal.New("%s is ending as %s", s.ID, s.End.Outcome).Then("Ask again when it has ended.")
}

// FollowPush has an ended follower follow its pull request again, because a revision has pushed to it.
type FollowPush struct {
	By       Principal
	Revision string
}

// MergedSince tells an ended run that its pull request has been merged.
type MergedSince struct{ Pull pull.Request }

// checkEnded refuses news of its pull request for a run that is live.
func (s *step) checkEnded() error {
	if s.State != Ended {
		return refusal.New("%s is still %s", s.ID, s.State).Then("It finds that out by itself.")
	}
	return nil
}

// Reran is the result of [Rerun].
type Reran struct{ Refused bool }

// A followerStep holds the rules of a follower.
type followerStep struct {
	*step
	*Follower
}

func (f Follower) next(common *step, in Input) (Kind, error) {
	err := followerStep{step: common, Follower: &f}.apply(in)
	return f, err
}

func (s followerStep) apply(in Input) error {
	switch in := in.(type) {
	case Steer:
		return s.refuseSteer(in)
	case Answer:
		return s.answer(in, s.reviewed)
	case Resume:
		if strings.TrimSpace(in.Text) != "" {
			return refusal.New("%s has no driver any more, so nobody would read that", s.ID).
				Then("To change its pull request: revise %s <text>. To follow it again: resume %[1]s", s.ID)
		}
		return s.resume(in, s.restart)
	case Extend:
		return s.followFurther(in)
	case MergedSince:
		s.noteMerge(in.Pull)
		return s.checkEnded()
	case PullSnapshot:
		s.observe(in)
	case Snapshot: // It has no session to observe.
	case Reran:
		s.reran(in)
	case FollowPush:
		s.followPush(in)
	default:
		return s.step.apply(in)
	}
	return nil
}

// followAgain begins an attempt for an ended run that has its pull request.
func (s followerStep) followAgain(by Principal) {
	s.beginAttempt(by, s.now)
	s.Since = s.now
	s.Pull = s.Pull.Renewed()
	s.For = ""
	s.enter(Following)
}

// meetReviewer forgets the review if name is another reviewer than the run had before this step.
func (s followerStep) meetReviewer(name string) {
	if (profiles.Follow{Reviewer: name}).Exceeds(s.before.Profile.Follow) {
		s.Pull.Review = pull.Review{}
	}
}

func (s followerStep) restart(in Resume) {
	s.meetReviewer(s.Profile.Follow.Reviewer)
	s.followAgain(in.By)
}

func (s followerStep) followFurther(in Extend) error {
	switch {
	case !in.changes(s.Profile):
		return nil
	case s.State == Finishing:
		return s.refuseExtend()
	}
	if err := s.extend(in); err != nil {
		return err
	}
	s.meetReviewer(in.Follow.Reviewer)
	if s.State == Ended {
		s.Profile.Budget = in.Caps.Or(s.Profile.Budget)
		s.askAgain(in.By, s.Host)
		s.followAgain(in.By)
	}
	return nil
}

func (s followerStep) followPush(in FollowPush) {
	if s.State == Ended {
		s.askAgain(in.By, s.Host)
		s.followAgain(in.By)
		s.For = in.Revision
		s.emit(Event{Type: EventExtended, By: in.By})
	}
}

func (s followerStep) noteMerge(merged pull.Request) {
	s.Pull.Repo = merged.BaseRepo
	s.Pull.Status = pull.Merged
	s.Pull.Head = merged.Head
	s.Pull.Conflict = false
}

func (s followerStep) reran(in Reran) {
	s.Pull = s.Pull.Reran(in.Refused, s.now)
	if !in.Refused {
		s.emit(Event{Type: EventRerun})
	}
}

// reviewed takes the reviewer's answer.
func (s followerStep) reviewed(in Answer) {
	s.Pull = s.Pull.Reviewed(in.Decision == Approve, redact.URLs(in.Text), s.now)
	s.Wait.Answered = s.now
	s.emit(Event{Type: EventReviewed, By: in.By, Decision: in.Decision, Why: AsReason(in.Text)})
}
