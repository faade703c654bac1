package pull

import (
	"slices"
	"time"

	"feature-factory/profiles"
)

// State is what is known of a pull request, and what has been done about it. The
// zero State is of one that has not been looked at.
type State struct {
	Repo     string `json:"repo,omitempty"` // owner/name of the repository that holds it
	Status   Status `json:"status,omitzero"`
	Head     string `json:"head,omitempty"`
	Conflict bool   `json:"conflict,omitempty"`
	Checks   Checks `json:"checks,omitzero"` // of Head

	Expected Expectations `json:"expected,omitempty"`
	// Unmendable names the checks that a revision could do nothing about, and that have not passed since.
	Unmendable []string `json:"unmendable,omitempty"`

	Arrived time.Time `json:"arrived,omitzero"` // when Head was first seen
	Changed time.Time `json:"changed,omitzero"` // when Head or Checks were last seen to change
	Stirred time.Time `json:"stirred,omitzero"` // when there was last any news
	Unsure  time.Time `json:"unsure,omitzero"`  // since when GitHub has not known whether it conflicts; zero if it knows
	Looked  time.Time `json:"looked,omitzero"`  // when GitHub last answered

	Trouble string        `json:"trouble,omitempty"` // why the last look failed; "" if it did not
	Blind   time.Duration `json:"blind,omitempty"`   // how long looks have been failing
	Told    string        `json:"told,omitempty"`    // the last thing that the asker was told of it, so that nothing is told twice
	Noted   []string      `json:"noted,omitempty"`   // likewise, the latest of the [Need.Notes]

	Rerun    Rerun    `json:"rerun,omitzero"`
	Feedback Feedback `json:"feedback,omitzero"`
	Review   Review   `json:"review,omitzero"`
	Round    Round    `json:"round,omitzero"`   // the latest
	Rounds   int      `json:"rounds,omitempty"` // those that count against the limit
	// Idle counts the rounds that only bots' comments started, and that pushed nothing. They have a limit of their own.
	Idle int `json:"idle,omitempty"`
}

// A Rerun records that the failed Actions runs of the present head were to be run again.
type Rerun struct {
	Asked   time.Time `json:"asked,omitzero"` // zero if they were not
	Refused bool      `json:"refused,omitempty"`
}

// A Review is what the reviewer on the mesh has made of the pull request.
type Review struct {
	Verdict Verdict   `json:"verdict,omitempty"` // "" before it is asked, and while it is to be asked again
	Head    string    `json:"head,omitempty"`    // that it was asked about
	Since   time.Time `json:"since,omitzero"`    // when it was asked
	Text    string    `json:"text,omitempty"`    // the changes that it requested last
}

// A Verdict is where a review stands.
type Verdict string

// The verdicts.
const (
	Asked    Verdict = "asked"
	Approved Verdict = "approved"
	Objected Verdict = "changes-requested"
	Silent   Verdict = "no-answer"
)

// Renewed returns the state from which following goes on after a resume: the
// rounds are whole, every deadline starts afresh, and what was heeded stays so.
func (s State) Renewed() State {
	if s.Review.Verdict == Asked || s.Review.Verdict == Silent {
		s.Review = Review{}
	}
	return State{Repo: s.Repo, Expected: s.Expected, Feedback: s.Feedback, Review: s.Review, Round: Round{Seq: s.Round.Seq}}
}

// A Look is one reading of a pull request.
type Look struct {
	Elapsed time.Duration // awake time since the last look
	Trouble string        // why it could not be read; the fields from Pull on are then unset
	Denied  bool          // the trouble is that the token may not read it
	Lasting bool          // the trouble is one that looking again cannot mend

	Pull     Request
	Checks   Checks
	Base     Checks           // those of the base's tip, read only if one of the head's has failed
	Comments Conversation     // read only if they are heeded
	Trust    map[string]Trust // by login, for the authors that [Feedback.Unjudged] names
	Details  Details          // read only if [State.NeedsDetails]

	Revising bool      // a revision of it is live
	Replaced []string  // the heads on which our last push built; nil if there was none
	Pushed   time.Time // when that was
}

// MayShow reports whether a comment's text may be put before a model.
func (o Look) MayShow(c Comment) bool {
	if c.Ours {
		return c.Author != "" && c.Author == o.Pull.Author
	}
	return o.Trust[c.Author] == Trusted
}

// NeedsDetails reports whether a look could lead to a revision, and so must have its [Details].
func (s State) NeedsDetails(terms profiles.Follow, o Look) bool {
	heard := slices.ContainsFunc(s.Feedback.Unsettled(o.Comments), func(c Comment) bool { return o.Trust[c.Author] != Stranger })
	// A failure is repaired only once the other checks have ended, or are overdue.
	overdue := s.Looked.Sub(s.Arrived) >= terms.Complete().ChecksTimeout
	red := len(o.Checks.Failed) > 0 && (len(o.Checks.Running) == 0 || overdue)
	return heard || red || o.Pull.Mergeable == Conflicting || s.Review.Verdict == Objected
}

// absorb records a look that succeeded, and decides nothing.
func (d *decision) absorb() {
	s, o, now := &d.State, d.look, d.now
	moved := o.Pull.Head != s.Head
	if moved {
		s.Arrived, s.Rerun = now, Rerun{}
	}
	if moved || o.Checks.Digest != s.Checks.Digest || o.Revising {
		s.Changed, s.Stirred = now, now
	}
	if s.Review.Verdict == Asked && (moved || o.Revising) { // it would judge what is no longer there
		s.Review.Verdict = ""
	}
	if s.Review.Verdict == Approved && s.Head == "" && s.Review.Head != o.Pull.Head { // it is followed again, and was approved as it was before
		s.Review = Review{}
	}
	news, notes := s.Feedback.absorb(o, now)
	if news {
		s.Stirred = now
	}
	for _, note := range notes {
		d.note(note)
	}
	d.absorbChecks()
	s.Repo, s.Status, s.Head = o.Pull.BaseRepo, o.Pull.Status, o.Pull.Head
	s.Conflict = o.Pull.Mergeable == Conflicting
	if o.Pull.Mergeable != Unknown {
		s.Unsure = time.Time{}
	} else if s.Unsure.IsZero() {
		s.Unsure = now
	}
	s.Looked, s.Trouble, s.Blind = now, "", 0
}

// absorbChecks holds the checks of a look against those of the earlier heads.
func (d *decision) absorbChecks() {
	seen := d.look.Checks
	if d.look.Revising { // they were not read, and are at most those of the last look
		d.Checks = seen
		return
	}
	d.Expected = d.Expected.with(seen)
	d.Unmendable = slices.DeleteFunc(slices.Clone(d.Unmendable), func(name string) bool {
		return slices.ContainsFunc(seen.Outcomes, func(o Outcome) bool { return o.Name == family(name) && !o.Failed && !o.Running })
	})
	if seen.Color == Green && d.isAbsent() {
		d.Expected = d.Expected.waitedOut(seen)
	}
	d.Checks = d.Expected.holdAgainst(seen, !d.isAbsent())
	d.Checks.Outcomes = nil
}
