package run

import (
	"slices"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/pull"
	"feature-factory/profiles"
)

const (
	// PushGate is the gate at which a revision's diff awaits approval.
	PushGate = "push"
	// DiffArtifact names that diff among the files of the revision.
	DiffArtifact = "revision.diff"
)

// GateNames lists every gate that an answer can be for.
var GateNames = slices.Concat(factory.Gates, []string{PushGate, ReviewGate})

// A Stage is a part of a revision. All but Editing are jobs of ours, which cost no model call.
//
//	preparing ─▶ editing ⇄ checking ⇄ pushing ─▶ commenting
//	                           ▲         │
//	                           └─ rereading
type Stage string

// The stages.
const (
	Preparing  Stage = "preparing"  // the clone and its bootstrap
	Editing    Stage = "editing"    // the session commits
	Checking   Stage = "checking"   // its commits, and verify
	Pushing    Stage = "pushing"    // or merging in what a person has pushed meanwhile
	Rereading  Stage = "rereading"  // commits that a person has made at the gate, which are checked once they are approved
	Commenting Stage = "commenting" // on the pull request
)

// A Revision is the part of a run that changes an open pull request. It is zero for a feature.
//
// Invariant: a job runs only while the run has no session, and may be done again
// after a crash. Head is pushed only once it has been checked against From and, where
// that is needed, a person has approved that very commit.
type Revision struct {
	Cause  pull.Cause     `json:"cause,omitempty"`
	Round  int            `json:"round,omitempty"`  // the parent's round that ordered it; 0 if someone asked for it
	Judged string         `json:"judged,omitempty"` // the head that it is to repair; "" if any will do
	Failed []pull.Failure `json:"failed,omitempty"` // the checks that were red there
	Stamp  string         `json:"stamp,omitempty"`  // of the conversation that it was ordered for
	Heeds  []Heeded       `json:"heeds,omitempty"`

	Stage   Stage     `json:"stage,omitempty"`
	Failing time.Time `json:"failing,omitzero"` // since when its job has been failing for a passing cause

	Fork     bool     `json:"fork,omitempty"`     // the base is upstream's
	Cloned   string   `json:"cloned,omitempty"`   // the head at which its clone was made
	From     string   `json:"from,omitempty"`     // the remote head that it builds on
	Head     string   `json:"head,omitempty"`     // that was checked or reread last
	Rejected string   `json:"rejected,omitempty"` // the last head that was given back to the session, and why
	Digest   string   `json:"digest,omitempty"`   // of the change from From to Head
	Approved string   `json:"approved,omitempty"` // the Digest that a person has approved
	Commits  []string `json:"commits,omitempty"`  // their subjects
	Stat     string   `json:"stat,omitempty"`
	Verified bool     `json:"verified,omitempty"` // false where the base has no verify command
	Pushed   bool     `json:"pushed,omitempty"`

	AutoMerge bool           `json:"auto_merge,omitempty"` // it has been seen enabled, so a push may be merged unreviewed
	Followed  profiles.Until `json:"followed,omitempty"`   // how far its parent takes its push; "" if that is not followed

	ApprovedHead string `json:"approved_head,omitempty"` // the Head that was shown with the Approved diff
	Attended     bool   `json:"attended,omitempty"`      // a person may have worked in the clone since the driver's last word
	Tidy         bool   `json:"tidy,omitempty"`          // the driver left its work committed, and has done nothing since
	Kept         Kept   `json:"kept,omitzero"`           // zero unless it has completed and its clone stays

	VerifyUnavailable bool `json:"verify_unavailable,omitempty"` // verify said that it cannot run here, so Head is not Verified
	Unsigned          bool `json:"unsigned,omitempty"`           // a commit lacks the signature that git's settings ask for

	Summary string `json:"summary,omitempty"` // the driver's last word on its work
	Done    bool   `json:"done,omitempty"`    // that word says that it is done, and it has been given nothing since
	Stuck   bool   `json:"stuck,omitempty"`   // that word says why it could not be done
}

// Kept tells a completed revision that its clone stays, since it holds work that exists nowhere else.
type Kept struct {
	Dir string `json:"dir"`
	Why string `json:"why"` // a clause such as "it has a stash"
}

func (in Kept) apply(s *step) error {
	s.Revision.Kept = in
	return nil
}

// Followed tells a revision that has pushed how far its parent takes that push.
type Followed struct{ Until profiles.Until }

func (in Followed) apply(s *step) error {
	s.Revision.Followed = in.Until
	return nil
}

// Heeded is a comment that a revision deals with, and owes a reply.
type Heeded struct {
	ID     string `json:"id"`
	URL    string `json:"url"`
	Thread int64  `json:"thread,omitempty"` // 0 for one that is not inline
	Reply  string `json:"reply,omitempty"`  // the driver's; "" if it gave none
}

// Automatic reports whether the parent ordered the revision itself.
func (v Revision) Automatic() bool { return v.Round > 0 }

// Comments returns the ids of those that it heeds.
func (v Revision) Comments() (ids []string) {
	for _, h := range v.Heeds {
		ids = append(ids, h.ID)
	}
	return ids
}

// Publishing reports whether all that is left is to push and to comment. That costs
// nothing, but an answer at its gate or a person's push can still send it back to its driver.
func (v Revision) Publishing() bool { return v.Stage == Pushing || v.Stage == Commenting }

// Dependent reports whether the run is a live revision that must end with its parent.
func (r *Run) Dependent() bool {
	return r.State != Ended && r.Revision.Automatic() && r.Spend.Granted.Equal(r.Asked)
}

// NewRevision returns a queued revision of parent's pull request, which by has asked for.
func NewRevision(id string, parent Run, by Party, text string, terms Terms, now time.Time) Run {
	request := parent.Request
	request.Title, request.Text, request.Argument, request.Work = factory.Title(text), text, "", ""
	request.Asked = now
	// A borrowed daemon's environment would show through the session's, token and all.
	request.askAgain(by, Host{Exe: parent.Host.Exe, Lent: parent.Host.Lent})
	terms.Follow, terms.Works = profiles.Follow{}, nil
	r := Run{
		ID: id, Kind: KindRevision, Parent: parent.ID, Request: request, Terms: terms, Revision: Revision{Cause: pull.ForRequest},
		Factory: factory.State{PRURL: parent.Factory.PRURL, Branch: parent.Factory.Branch, Draft: parent.Factory.Draft},
	}
	r.Follow.Pull.Repo = parent.Follow.Pull.Repo
	r.enqueue("", by, now)
	return r
}

// NewRound returns the revision that carries out an order, with what is left of parent's budget.
func NewRound(id string, parent Run, order pull.Order, left profiles.Budget, now time.Time) Run {
	terms := parent.Terms
	terms.Budget = left.Within(terms.Budget) // the operator may have lowered the profile's since
	terms.Want = terms.Profile
	title, text := describe(order, parent)
	r := NewRevision(id, parent, parent.Asker(), text, terms, now)
	r.Title = title
	r.Revision.Cause, r.Revision.Round, r.Revision.Failed = order.Cause, order.Round, order.Failed
	if order.Cause == pull.ForChecks || order.Cause == pull.ForConflict {
		r.Revision.Judged = order.Head
	}
	r.Revision.Stamp = order.Stamp
	for _, c := range order.Comments() {
		r.Revision.Heeds = append(r.Revision.Heeds, Heeded{ID: c.ID, URL: c.URL, Thread: c.Thread})
	}
	return r
}
