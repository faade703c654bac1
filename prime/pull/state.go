package pull

import (
	"slices"
	"time"

	"feature-factory/profiles"
)

// State is what is known of a pull request, and what has been done about it. The zero State is that of one that has
// never been polled.
type State struct {
	Repo     string `json:"repo,omitempty"` // It is the owner/name of the pull request's repository.
	Status   Status `json:"status,omitzero"`
	Head     string `json:"head,omitempty"`
	Base     string `json:"base,omitempty"`
	Conflict bool   `json:"conflict,omitempty"`
	Checks   Checks `json:"checks,omitzero"` // These are the checks of Head.

	// Sound says that the last poll found nothing left to mend, and Head either green or with no check to pass.
	Sound bool `json:"sound,omitempty"`
	// LeftRed says that the last poll found failed checks for which no revision will be made, and that the following goes on.
	LeftRed bool `json:"left_red,omitempty"`

	Expected Expectations `json:"expected,omitempty"`
	// Unmendable names the checks that a revision could do nothing about, and that have not passed since.
	Unmendable []string `json:"unmendable,omitempty"`

	Arrived  time.Time `json:"arrived,omitzero"` // Head was first observed then.
	Changed  time.Time `json:"changed,omitzero"` // Head or Checks were last observed to change then.
	LastNews time.Time `json:"stirred,omitzero"` // There was last any news then.
	Polled   time.Time `json:"looked,omitzero"`  // GitHub last answered a poll then.
	// Unsure is the time since which GitHub has not known whether there is a conflict. It is zero if GitHub knows.
	Unsure time.Time `json:"unsure,omitzero"`

	Trouble string        `json:"trouble,omitempty"` // It says why the last poll failed, or is "" if it did not.
	Blind   time.Duration `json:"blind,omitempty"`   // Polls have been failing for this long.

	// Told is the last notice to the asker, and Noted has the latest [Need.Notes]. They keep either from being repeated.
	Told  string   `json:"told,omitempty"`
	Noted []string `json:"noted,omitempty"`

	Rerun    Rerun    `json:"rerun,omitzero"`
	Feedback Feedback `json:"feedback,omitzero"`
	Review   Review   `json:"review,omitzero"`
	Round    Round    `json:"round,omitzero"`   // It is the latest round.
	Rounds   int      `json:"rounds,omitempty"` // This many rounds count against the profile's limit.
	// Idle counts the rounds that only bots' comments started, and that pushed nothing. They have a limit of their own.
	Idle int `json:"idle,omitempty"`
}

// A Rerun records that the failed Actions runs of the present head were to be run again.
type Rerun struct {
	Asked   time.Time `json:"asked,omitzero"` // It is zero if no rerun was asked for.
	Refused bool      `json:"refused,omitempty"`
}

// A Review is what the reviewer on the mesh has made of the pull request.
type Review struct {
	State ReviewState `json:"verdict,omitempty"` // It is "" until the reviewer is asked, or asked again.
	Head  string      `json:"head,omitempty"`    // The reviewer was asked about this commit.
	Since time.Time   `json:"since,omitzero"`    // The reviewer was asked then.
	Text  string      `json:"text,omitempty"`    // It has the changes that the reviewer requested last.
}

// A ReviewState says how far a review has come.
type ReviewState string

// These are the statuses of a review.
const (
	Asked    ReviewState = "asked"
	Approved ReviewState = "approved"
	Objected ReviewState = "changes-requested"
	Silent   ReviewState = "no-answer"
)

// Renewed returns the state from which following goes on after a resume. All rounds are available again and every
// deadline starts afresh, but comments that were dealt with stay so.
func (s State) Renewed() State {
	if s.Review.State == Asked || s.Review.State == Silent {
		s.Review = Review{}
	}
	return State{Repo: s.Repo, Expected: s.Expected, Feedback: s.Feedback, Review: s.Review, Round: Round{Seq: s.Round.Seq}}
}

// A Snapshot is what one poll has observed of a pull request.
type Snapshot struct {
	Elapsed time.Duration // The machine has been awake for this long since the last poll.
	Trouble string        // It says why the poll failed. The fields from Pull on are then unset.
	Denied  bool          // The poll failed because the token may not read the pull request.
	Lasting bool          // The poll failed in a way that another poll cannot mend.

	Pull     Request
	Checks   Checks
	Base     Checks           // The checks of the base's tip are read only if one of the head's has failed.
	BaseTip  string           // It is the commit that those are of.
	Comments Conversation     // They are read only if the profile acts on comments.
	Trust    map[string]Trust // It has, by login, the authors that [Feedback.Unjudged] names.
	Details  Details          // They are read only if [State.NeedsDetails].

	Stack Stacking

	Revising bool      // A revision of the pull request is live.
	Replaced []string  // Our last push built on these heads. It is nil if we have not pushed.
	Pushed   time.Time // That push was made then.
}

// MayShow reports whether a comment's text may be put before a model.
func (snapshot Snapshot) MayShow(c Comment) bool {
	if c.Ours {
		return c.Author != "" && c.Author == snapshot.Pull.Author
	}
	return snapshot.Trust[c.Author] == Trusted
}

// NeedsDetails reports whether a snapshot could lead to a revision, and so must have its [Details].
func (s State) NeedsDetails(profile profiles.Follow, snapshot Snapshot) bool {
	heard := slices.ContainsFunc(s.Feedback.Unsettled(snapshot.Comments), func(c Comment) bool {
		return snapshot.Trust[c.Author] != Stranger
	})
	// A failure is repaired only once the other checks have ended, or are overdue.
	overdue := s.Polled.Sub(s.Arrived) >= profile.Complete().ChecksTimeout
	red := len(snapshot.Checks.Failed) > 0 && (len(snapshot.Checks.Running) == 0 || overdue)
	return heard || red || snapshot.Pull.Mergeable == Conflicting || s.Review.State == Objected
}

// absorb records a snapshot in the state, and decides nothing.
func (d *decision) absorb() {
	s := &d.State
	snapshot := d.snapshot
	now := d.now
	moved := snapshot.Pull.Head != s.Head
	if moved {
		s.Arrived = now
		s.Rerun = Rerun{}
	}
	if moved || snapshot.Checks.Digest != s.Checks.Digest || snapshot.Revising {
		s.Changed = now
		s.LastNews = now
	}
	if s.Review.State == Asked && (moved || snapshot.Revising) {
		// The reviewer's answer would be about a commit that is no longer the head.
		s.Review.State = ""
	}
	if s.Review.State == Approved && s.Head == "" && s.Review.Head != snapshot.Pull.Head {
		// Following has been resumed, and the approval was of an earlier head.
		s.Review = Review{}
	}
	news, notes := s.Feedback.absorb(snapshot, now)
	if news {
		s.LastNews = now
	}
	for _, note := range notes {
		d.note(note)
	}
	d.absorbChecks()
	s.Repo = snapshot.Pull.BaseRepo
	s.Status = snapshot.Pull.Status
	s.Head = snapshot.Pull.Head
	s.Base = snapshot.Pull.Base
	s.Conflict = snapshot.Pull.Mergeable == Conflicting
	if snapshot.Pull.Mergeable != Unknown {
		s.Unsure = time.Time{}
	} else if s.Unsure.IsZero() {
		s.Unsure = now
	}
	// A later step of this decision may find either of these so again.
	s.Sound = false
	s.LeftRed = false
	s.Polled = now
	s.Trouble = ""
	s.Blind = 0
}

// absorbChecks records the snapshot's checks, judged against those of the earlier heads.
func (d *decision) absorbChecks() {
	observed := d.snapshot.Checks
	if d.snapshot.Revising { // The checks were not read, and are at most those of the last poll.
		d.Checks = observed
		return
	}
	d.Expected = d.Expected.with(observed)
	d.Unmendable = slices.DeleteFunc(slices.Clone(d.Unmendable), func(name string) bool {
		return slices.ContainsFunc(observed.Outcomes, func(o Outcome) bool {
			return o.Name == family(name) && !o.Failed && !o.Running
		})
	})
	if observed.Color == Green && d.noMoreChecksExpected() {
		d.Expected = d.Expected.waitedOut(observed)
	}
	if d.noMoreChecksExpected() {
		d.Checks = d.Expected.Against(observed)
	} else {
		d.Checks = d.Expected.whileWaiting(observed)
	}
	if d.noTestIsComing() {
		d.Checks = d.Checks.AsUntested()
	}
	d.Checks.Outcomes = nil
}
