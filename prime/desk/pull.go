package desk

import (
	"maps"
	"slices"

	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// A Pull is a run's pull request as of the run's last poll. Once the run has
// ended it is polled no more, and only what its revisions have done since is added.
type Pull struct {
	State    pull.Status `json:"state,omitzero"` // unset until it has been read
	Head     string      `json:"head,omitempty"`
	Conflict bool        `json:"conflict,omitempty"`
	Trouble  string      `json:"trouble,omitempty"` // why it cannot be read just now

	Checks  pull.Color `json:"checks,omitempty"` // of Head; unset if they are not followed
	Passed  int        `json:"passed,omitempty"`
	Pending []string   `json:"pending,omitempty"`
	Failed  []string   `json:"failed,omitempty"`
	Partial bool       `json:"partial,omitempty"` // the token cannot see other apps' check runs

	Unproven  bool     `json:"no_known_test,omitempty"` // it is green by builds, of which none is known to run tests
	Skipped   []string `json:"skipped,omitempty"`
	Tolerated []string `json:"allowed_to_fail,omitempty"` // that have failed, in a workflow that allows it
	Why       string   `json:"why_not_green,omitempty"`   // where Checks are none or stuck

	ApprovedBy []string         `json:"approved_by,omitempty"` // on GitHub
	ObjectedBy []string         `json:"changes_requested_by,omitempty"`
	Review     pull.ReviewState `json:"review,omitempty"`        // the reviewer's on the mesh
	Reviewed   string           `json:"reviewed_head,omitempty"` // the head that it was asked about
	Answer     string           `json:"answer,omitempty"`        // while it is asked: what was done about its last review

	Rounds    int     `json:"rounds"`
	MaxRounds int     `json:"max_rounds"`
	Revising  string  `json:"revising,omitempty"` // the revision that works on it now
	Revisions int     `json:"revisions,omitempty"`
	Cost      float64 `json:"revisions_cost_usd,omitempty"`        // of those; the run's own total leaves it out
	Unpriced  int     `json:"revisions_unpriced_tokens,omitempty"` // their tokens that have no price

	// Pushers are the revisions that have pushed. It is set once the run has ended, and for its reviewer.
	Pushers []string `json:"pushed_by,omitempty"`
	// MovedBy is the revision that pushed Head after the run's last poll, so that its checks are not known.
	MovedBy string `json:"moved_by,omitempty"`
}

// A Revision is the part of a [View] that only a revision has.
type Revision struct {
	Cause    pull.Cause `json:"cause"`
	Stage    run.Stage  `json:"stage"`
	Summary  string     `json:"summary,omitempty"` // in the driver's words
	Commits  []string   `json:"commits,omitempty"`
	Stat     string     `json:"stat,omitempty"`
	Verified bool       `json:"verified,omitempty"`
	Pushed   string     `json:"pushed,omitempty"` // the new head; "" if nothing was
	// Followed is the goal to which the parent follows that head. It is "" if the parent does not follow it.
	Followed profiles.Until `json:"followed_until,omitempty"`
	// VerifyUnavailable says why it is not Verified although the base has a verify command: that cannot run here.
	VerifyUnavailable bool `json:"verify_unavailable,omitempty"`
	// Unsigned says that git's settings ask for signed commits, and that one of its own is not.
	Unsigned bool `json:"unsigned,omitempty"`
	// Kept says why the clone of one that has completed stays, in a clause such as "it has a stash".
	Kept string `json:"clone_kept,omitempty"`
}

// addRevision fills in the fields that only a revision has.
func (v *View) addRevision(r run.Run) {
	revision := r.Revision()
	v.Detail = string(revision.Stage)
	v.Revision = &Revision{
		Cause:             revision.Cause,
		Stage:             revision.Stage,
		Summary:           revision.Summary,
		Commits:           revision.Commits,
		Stat:              revision.Stat,
		Verified:          revision.Verified,
		VerifyUnavailable: revision.VerifyUnavailable,
		Unsigned:          revision.Unsigned,
	}
	if revision.Pushed {
		v.Revision.Pushed = revision.Head
		v.Revision.Followed = revision.Followed
	}
	if revision.Kept.Dir != "" && !r.Cleaned {
		v.Sandbox = revision.Kept.Dir
		v.Revision.Kept = revision.Kept.Why
	}
}

// addPull fills in how far a feature is to follow its pull request, and where that stands once it does.
func (v *View) addPull(r run.Run) {
	profile := r.Profile.Follow.Complete()
	v.Reviewer = profile.Reviewer
	if profile.Until != profiles.UntilPR {
		v.Until = profile.Until
	}
	if !r.HasDriver() {
		v.Pull = newPull(r, r.PullState())
		v.Detail = ""
	}
}

// AwaitsGreen reports whether the view is of a completed revision whose parent follows the push until it is green.
// Whoever waits for the revision should then wait for the parent too.
func (v View) AwaitsGreen() bool {
	return v.Outcome == run.Completed && v.Revision != nil && v.Revision.Followed == profiles.UntilGreen
}

// newPull returns the view of a run's pull request in that state.
func newPull(r run.Run, s pull.State) *Pull {
	f, c := r.Follower(), s.Checks
	p := &Pull{
		State:     s.Status,
		Head:      s.Head,
		Conflict:  s.Conflict,
		Trouble:   s.Trouble,
		Checks:    c.Color,
		Passed:    c.Passed,
		Pending:   slices.Concat(c.Running, c.Missing, c.Awaited),
		Partial:   c.Partial,
		Skipped:   c.Skipped,
		Tolerated: c.Tolerated,
		Why:       c.Why,
		Unproven:  c.Color == pull.Green && !c.Tested,
		Review:    s.Review.State,
		Reviewed:  s.Review.Head,
		Rounds:    f.Pull.Rounds,
		MaxRounds: r.Profile.Follow.Complete().Rounds,
		Revisions: f.Revisions,
		Cost:      f.Cost,
		Unpriced:  f.Unpriced,
	}
	if r.State != run.Ended { // An ended run's record of its revision may be out of date.
		p.Revising = f.Revising
	}
	for _, failure := range c.Failed {
		p.Failed = append(p.Failed, failure.Name)
	}
	for _, login := range slices.Sorted(maps.Keys(s.Feedback.Reviews)) {
		if s.Feedback.Reviews[login] == "APPROVED" {
			p.ApprovedBy = append(p.ApprovedBy, login)
		} else {
			p.ObjectedBy = append(p.ObjectedBy, login)
		}
	}
	if r.AwaitsReview() {
		p.Answer = r.Wait.Words
	}
	return p
}

// addRevisions brings what a run last saw of its pull request up to date with its revisions.
func (p *Pull) addRevisions(r run.Run, revisions []run.Run) {
	polled := r.PullState()
	for _, revision := range revisions {
		made := revision.Revision()
		if made.Pushed {
			p.Pushers = append(p.Pushers, revision.ID)
		}
		if r.State != run.Ended || r.Merged() {
			continue
		}
		live := revision.State != run.Ended
		sinceLastPoll := live || revision.End.At.After(polled.Polled)
		if made.Pushed && made.Head != polled.Head && sinceLastPoll {
			p.Head = made.Head
			p.MovedBy = revision.ID
		}
		if live {
			p.Revising = revision.ID
		}
		if live || p.MovedBy != "" {
			p.forgetChecks()
		}
	}
}

// forgetChecks drops all that was true only of the head that the run last saw.
func (p *Pull) forgetChecks() {
	p.Conflict = false
	p.Checks = ""
	p.Passed = 0
	p.Pending = nil
	p.Failed = nil
	p.Skipped = nil
	p.Tolerated = nil
	p.Unproven = false
	p.Why = ""
}
