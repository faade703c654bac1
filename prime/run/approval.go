package run

import (
	"fmt"
	"slices"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/util/lazy"
)

// These rules tie the approval of a diff to the commit that was shown.

const commitID lazy.Regexp = `^[0-9a-fA-F]{7,64}$`

// IsCommit reports whether word is a commit's id, or enough of its start.
func IsCommit(word string) bool { return commitID.Matches(word) }

// Showings is what the gate that shows a run's diff has shown so far.
//
// Invariant: once it has shown a second commit, an approval must say which one it is
// for, unless its author asked for the changes that made that commit.
type Showings struct {
	Commit   string `json:"commit,omitempty"`   // that was shown last
	Replaced bool   `json:"replaced,omitempty"` // it took the place of another, and nobody has approved it since
	MadeFor  *Party `json:"made_for,omitempty"` // who had asked for changes just before that; nil if nobody had
	Changes  *Party `json:"changes,omitempty"`  // who has asked for changes since the last showing
	Released bool   `json:"released,omitempty"` // the driver has been sent an approval, and so may have pushed
}

// NeedsCommit reports whether an approval from who must name the commit, or the showing, that it is for.
func (r *Run) NeedsCommit(who Party) bool {
	shown := r.Gates.Showings
	return r.Wait.Commit != "" && shown.Replaced && (shown.MadeFor == nil || !shown.MadeFor.Is(who))
}

// BranchMoved refuses an approval that may be meant for an earlier commit than the one that a run's branch has now.
func BranchMoved(id, commit string) error {
	return refusal.New("the branch of %s has moved to commit %.7s, which you may not have read", id, commit).
		Then("Nothing was decided. Read it with `diff %s`, and name it to approve it: approve %[1]s %.7s", id, commit)
}

// noteShowing records that a gate is about to show a commit, and returns what must be said before its summary.
func (s *step) noteShowing(p factory.Presentation) string {
	shown := &s.Gates.Showings
	unnamed := s.Wait.Gate == p.Gate && s.Wait.Commit == ""
	if shown.Commit != p.Commit && (shown.Commit != "" || unnamed) {
		shown.Replaced, shown.MadeFor = true, shown.Changes
	}
	shown.Commit, shown.Changes = p.Commit, nil
	if !shown.Replaced {
		return ""
	}
	note := "The branch has moved, so read the diff again.\n"
	if shown.Released {
		note += "It moved after an approval, so this commit may be on the remote already.\n"
	}
	return note
}

// noteAnswer records a decision at a gate that shows a commit.
func (s *step) noteAnswer(in Answer) {
	switch shown := &s.Gates.Showings; {
	case s.Wait.Commit == "":
	case in.Decision == Approve:
		shown.Replaced, shown.MadeFor = false, nil
	case in.Decision == Changes:
		shown.Changes = &in.By
	}
}

// release records that the driver is being sent the approval of what was last shown.
func (s *step) release() {
	if s.Wait.Commit != "" {
		s.Gates.Commit, s.Gates.Showings.Released = s.Wait.Commit, true
	}
}

// absorbHead holds a feature's last gate to its commit, from its showing to the run's end.
func (s *step) absorbHead(o Seen) {
	s.nameCommit(o)
	s.dropOutdatedApproval(o)
	s.followApproved(o.Factory)
	if s.Gates.Moved == "" {
		s.Outbox.drop(func(m Message) bool { return m.isMoveNotice() && (m.Fate == Unsent || s.Session.Link == Unlinked) })
	}
}

// nameCommit completes a showing that was stored without its commit, if the branch has not moved since.
func (s *step) nameCommit(o Seen) {
	same := s.Wait.Gate == o.Gate.Gate && s.Wait.Digest == o.Gate.Digest
	if same && s.Wait.Commit == "" && o.Gate.Commit != "" && o.Factory.Head.Written.Before(s.Wait.Since) {
		s.Wait.Presentation, s.Gates.Showings.Commit = o.Gate, o.Gate.Commit
	}
}

// dropOutdatedApproval takes back an approval that the driver does not have yet, if the branch has moved.
// A request for changes, or a stop, is as good for the new commit.
func (s *step) dropOutdatedApproval(o Seen) {
	if o.Gate.Gate != s.Wait.Gate || o.Gate.Commit == s.Wait.Commit {
		return
	}
	undelivered := func(m Message) bool {
		return m.Decision == Approve && m.Gate == o.Gate.Gate && (m.Fate == Unsent || s.Session.Link == Unlinked)
	}
	if s.Outbox.has(undelivered) {
		s.Outbox.drop(undelivered)
		s.Gates.Cleared = ""
		s.emit(Event{Type: EventAnswerDropped, Gate: o.Gate.Gate})
	}
}

// followApproved notes where the branch is while the last gate stands approved. A move does not end
// the run, since the factory's own remedy is to test again, which takes long, and then to reopen the gate.
func (s *step) followApproved(f factory.State) {
	g, head := &s.Gates, f.Head.Commit
	if !slices.Contains(g.Approved, factory.PrePR) {
		g.Moved = ""
		if g.Cleared != factory.PrePR {
			g.Commit = ""
		}
		return
	}
	switch done := f.Status == factory.Completed; {
	case head == "": // what was last seen of it stands
	case done && (g.Commit == "" || head == g.Commit): // whatever happens to the branch from now on is not the run's
		g.Commit, g.Moved = "", ""
	case g.Commit == "" || head == g.Commit: // an approval that was not given here is for the commit that it is first seen with
		g.Commit, g.Moved = head, ""
	case g.Moved == "":
		g.Moved = head
		s.Outbox.add(moveNotice(g.Commit))
		s.emit(Event{Type: EventBranchMoved, Text: fmt.Sprintf("the branch moved to %.7s after %.7s was approved", head, g.Commit)})
	default:
		g.Moved = head
	}
}

// EventBranchMoved is a note, whose Text says from which approved commit to which other.
const EventBranchMoved EventType = "branch-moved"

// unapproved says that a run is ending with a pull request for another commit than was approved, or returns "".
func (s *step) unapproved(f factory.State) string {
	if s.Gates.Moved == "" || f.PRURL == "" || !f.Over() && s.State != Finishing {
		return ""
	}
	return fmt.Sprintf("the branch was published at commit %.7s, although the %s gate was approved for %.7s",
		s.Gates.Moved, factory.PrePR, s.Gates.Commit)
}
