package run

import (
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/util/lazy"
)

// A Wait is one presentation of a gate, or one question of the driver's.
//
// Invariant: while the run is Waiting this is what its files still show, and an answer is good for this one Seq.
type Wait struct {
	Seq                  int       `json:"seq,omitempty"` // counts a run's waits from 1
	Since                time.Time `json:"since,omitzero"`
	factory.Presentation           // zero for a question
	Answered             time.Time `json:"answered,omitzero"`
	Words                string    `json:"words,omitempty"` // the driver's last: its question, or what it says of the gate

	Showings Showings `json:"showings,omitzero"` // of this wait and those before it
}

// shows reports whether p is what was presented.
func (w Wait) shows(p factory.Presentation) bool {
	return w.Gate == p.Gate && w.Digest == p.Digest && w.Commit == p.Commit
}

// next returns the wait that follows w.
func (w Wait) next(p factory.Presentation, words string, now time.Time) Wait {
	return Wait{Seq: w.Seq + 1, Since: now, Presentation: p, Words: words, Showings: w.Showings}
}

// AsksQuestion reports whether the run waits for the answer to a question of its driver's, and not at a gate.
func (c *Common) AsksQuestion() bool { return c.State == Waiting && c.Wait.Gate == "" }

// Showings is what the gate that shows a run's diff has shown so far. It ties an approval to a commit.
//
// Invariant: once the gate has shown a second commit, an approval must say which one it is
// for, unless its author asked for the changes that made that commit.
type Showings struct {
	Commit   string     `json:"commit,omitempty"`   // that was shown last
	Replaced bool       `json:"replaced,omitempty"` // it took the place of another, and nobody has approved it since
	MadeFor  *Principal `json:"made_for,omitempty"` // who had asked for changes just before that; nil if nobody had
	Changes  *Principal `json:"changes,omitempty"`  // who has asked for changes since the last showing
	Released bool       `json:"released,omitempty"` // the driver has been sent an approval, and so may have pushed
}

const commitID lazy.Regexp = `^[0-9a-fA-F]{7,64}$`

// IsCommit reports whether word is a commit's id, or enough of its start.
func IsCommit(word string) bool { return commitID.Matches(word) }

// NeedsCommit reports whether an approval from who must name the commit, or the showing, that it is for.
func (c *Common) NeedsCommit(who Principal) bool {
	shown := c.Wait.Showings
	askedForIt := shown.MadeFor != nil && shown.MadeFor.Is(who)
	return c.Wait.Commit != "" && shown.Replaced && !askedForIt
}

// BranchMoved refuses an approval that may be meant for an earlier commit than the one that a run's branch has now.
func BranchMoved(id, commit string) error {
	return refusal.New("the branch of %s has moved to commit %.7s, which you may not have read", id, commit).
		Then("Nothing was decided. Read it with `diff %s`, and name it to approve it: approve %[1]s %.7s", id, commit)
}

// await begins a wait at a gate, or with the zero Presentation for the answer to the driver's question.
func (s *driverStep) await(p factory.Presentation) {
	words := s.Session.Transcript.LastText
	if p.Gate != "" && p.Gate != s.Wait.Gate && words == s.Wait.Words {
		words = "" // The driver has said nothing since the last wait, which was about something else.
	}
	if p.Commit != "" {
		s.noteShowing(p)
		p.Summary = s.Wait.Showings.warning() + p.Summary
	}
	s.Wait = s.Wait.next(p, words, s.now)
	// The driver's next stop is nudged afresh.
	s.Vitals.Fruitless = 0
	s.Vitals.Stale = 0
	s.enter(Waiting)
	s.emit(Event{Type: EventWaiting, Gate: p.Gate})
}

// noteShowing records that a gate is about to show a commit.
func (s *driverStep) noteShowing(p factory.Presentation) {
	shown := &s.Wait.Showings
	shownWithoutCommit := s.Wait.Gate == p.Gate && s.Wait.Commit == ""
	if shown.Commit != p.Commit && (shown.Commit != "" || shownWithoutCommit) {
		shown.Replaced = true
		shown.MadeFor = shown.Changes
	}
	shown.Commit = p.Commit
	shown.Changes = nil
}

// warning returns what must be said before the gate's summary, if anything.
func (shown Showings) warning() string {
	if !shown.Replaced {
		return ""
	}
	text := "The branch has moved, so read the diff again.\n"
	if shown.Released {
		text += "It moved after an approval, so this commit may be on the remote already.\n"
	}
	return text
}

// noteAnswer records a decision at the open gate.
func (s *driverStep) noteAnswer(in Answer) {
	shown := &s.Wait.Showings
	switch {
	case s.Wait.Commit == "":
	case in.Decision == Approve:
		shown.Replaced = false
		shown.MadeFor = nil
	case in.Decision == Changes:
		shown.Changes = &in.By
	}
	s.Wait.Answered = s.now
	s.emit(Event{Type: EventAnswered, By: in.By, Gate: s.Wait.Gate, Decision: in.Decision, Why: AsReason(in.Text)})
}

// goOn ends a wait. A run that has given up its slot goes to the head of the queue.
func (s *driverStep) goOn() {
	s.Vitals.IdlePolls = 0
	if s.Link == Linked {
		s.enter(Working)
		return
	}
	s.enter(Queued)
	s.Queueing.Since = s.now
	s.Queueing.Returning = true
}
