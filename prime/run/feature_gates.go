package run

import (
	"fmt"
	"slices"

	"feature-factory/prime/factory"
	"feature-factory/prime/run/prompt"
	"feature-factory/profiles"
)

// Gates accounts for the approvals in run.json. The feature skill records no more than the
// driver's word for a decision, and Prime can wake a driver that nobody has answered.
//
// Invariant: an approval counts only if the driver was sent one for that gate, and each counts once.
// That of the last gate counts only for the commit that was shown.
type Gates struct {
	Approved []string `json:"approved,omitempty"` // the gates whose approval is accounted for
	Cleared  string   `json:"cleared,omitempty"`  // the gate that the driver has been told to approve; "" for none

	Commit string `json:"commit,omitempty"` // that the last gate is cleared or approved for; "" if that is not known
	Moved  string `json:"moved,omitempty"`  // where the branch has gone since that approval; "" if it has not moved

	// Granted is the commit that a person has approved, by an answer or a resume. Unlike Commit, it never follows
	// what a driver at work writes, so it is what the warden lets be published.
	Granted string `json:"granted,omitempty"`
	// Vouched says that a person last resumed the run in order to accept the approvals in run.json.
	Vouched bool `json:"vouched,omitempty"`
}

// forgetCommit stops holding the branch to the commit that was approved.
func (g *Gates) forgetCommit() {
	g.Commit = ""
	g.Moved = ""
}

// clearGate records that the driver is being sent the approval of what was last shown.
func (s *featureStep) clearGate(gate string) {
	s.Gates.Cleared = gate
	if gate == factory.PrePR {
		s.Gates.Granted = s.Wait.Commit
	}
	if s.Wait.Commit != "" {
		s.Gates.Commit = s.Wait.Commit
		s.Wait.Showings.Released = true
	}
}

// absorbApprovals accounts for the approval that the driver was sent, and forgets those of
// gates that have been opened again. A gate can be opened and approved again between two polls.
func (s *featureStep) absorbApprovals(o SandboxSnapshot) {
	g, before, now := &s.Gates, s.Skill, o.Skill
	clearedIsPending := g.Cleared != "" && g.Cleared == o.Gate.Gate
	if clearedIsPending && o.Gate.Digest != s.Wait.Digest && !now.Updated.Equal(before.Updated) {
		s.emit(Event{Type: EventGateReopened, Gate: g.Cleared})
		g.Cleared = ""
	}
	g.Approved = slices.DeleteFunc(slices.Clone(now.Approved), func(gate string) bool {
		decided := before.Decided[gate]
		accountedFor := slices.Contains(g.Approved, gate) && (decided.IsZero() || decided.Equal(now.Decided[gate]))
		return !accountedFor && gate != g.Cleared
	})
	if slices.Contains(g.Approved, g.Cleared) {
		g.Cleared = ""
	}
	s.absorbHead(o)
}

// acceptApprovals takes the approvals in run.json as they stand, before a launch.
func (s *featureStep) acceptApprovals(o SandboxSnapshot) {
	s.Gates.Approved = o.Skill.Approved
	approvedByHand := !o.Skill.Decided[factory.PrePR].Equal(s.Skill.Decided[factory.PrePR])
	if approvedByHand {
		s.Gates.forgetCommit()
	}
	s.absorbHead(o)
	// A driver can write an approval after its last poll, so an ordinary resume grants nothing.
	if s.Gates.Vouched && (approvedByHand || s.Gates.Granted == "") {
		s.Gates.Granted = s.Gates.Commit
	}
}

// absorbHead holds the last gate to its commit, from its showing to the run's end.
func (s *featureStep) absorbHead(o SandboxSnapshot) {
	s.nameCommit(o)
	s.dropOutdatedApproval(o.Gate)
	s.watchApprovedBranch(o.Skill)
	if s.Gates.Moved == "" {
		s.Outbox.drop(func(m Message) bool { return m.isMoveNotice() && s.canTakeBack(m) })
	}
}

// nameCommit completes a gate that was shown without its commit, if the branch has not moved since.
func (s *featureStep) nameCommit(o SandboxSnapshot) {
	same := s.Wait.Gate == o.Gate.Gate && s.Wait.Digest == o.Gate.Digest
	if same && s.Wait.Commit == "" && o.Gate.Commit != "" && o.Skill.Head.Written.Before(s.Wait.Since) {
		s.Wait.Presentation = o.Gate
		s.Wait.Showings.Commit = o.Gate.Commit
	}
}

// dropOutdatedAnswers takes back the answers that the driver does not have yet, unless they are for the pending gate.
func (s *featureStep) dropOutdatedAnswers(pending factory.Presentation) {
	s.dropAnswers(func(m Message) bool { return m.Gate != pending.Gate || m.Digest != pending.Digest })
}

// dropOutdatedApproval takes back an approval that the driver does not have yet, if the branch has moved.
// A request for changes, or a stop, is as good for the new commit.
func (s *featureStep) dropOutdatedApproval(pending factory.Presentation) {
	if pending.Gate == s.Wait.Gate && pending.Commit != s.Wait.Commit {
		s.dropAnswers(func(m Message) bool { return m.Decision == Approve && m.Gate == pending.Gate })
	}
}

func (s *featureStep) dropAnswers(outdated func(Message) bool) {
	s.Outbox.drop(func(m Message) bool {
		if m.Kind != Decided || !s.canTakeBack(m) || !outdated(m) {
			return false
		}
		s.Gates.Cleared = ""
		s.emit(Event{Type: EventAnswerDropped, Gate: m.Gate})
		return true
	})
}

// watchApprovedBranch notes where the branch is while the last gate stands approved. A move does not end
// the run, since the skill's own remedy is to test again, which takes long, and then to reopen the gate.
func (s *featureStep) watchApprovedBranch(skill factory.State) {
	g, head := &s.Gates, skill.Head.Commit
	if !slices.Contains(g.Approved, factory.PrePR) {
		g.Moved = ""
		if g.Cleared != factory.PrePR {
			g.Commit = ""
		}
		return
	}
	// An approval that was not given here is for the commit that it is first seen with.
	unmoved := g.Commit == "" || head == g.Commit
	switch {
	case head == "": // The branch cannot be read, so what was last seen of it stands.
	case unmoved && skill.Status == factory.Completed: // Whatever happens to the branch from now on is not the run's doing.
		g.forgetCommit()
	case unmoved:
		g.Commit = head
		g.Moved = ""
	case g.Moved == "":
		g.Moved = head
		s.Outbox.add(Message{Kind: Words, Text: prompt.BranchMoved(g.Commit), Gate: factory.PrePR})
		text := fmt.Sprintf("the branch moved to %.7s after %.7s was approved", head, g.Commit)
		s.emit(Event{Type: EventBranchMoved, Text: text})
	default:
		g.Moved = head
	}
}

// ungated says how a run that has gates got round one, or returns "".
func (s *featureStep) ungated(skill factory.State) string {
	if s.Profile.Mode == profiles.Autonomous || s.Launched.IsZero() {
		return ""
	}
	if skill.Mode == profiles.Autonomous {
		return "the driver made the run autonomous, although gates were asked for"
	}
	for _, gate := range factory.Gates {
		switch {
		case slices.Contains(s.Gates.Approved, gate):
		case slices.Contains(skill.Approved, gate):
			return "the " + gate + " gate was approved without an answer from here"
		case skill.Status == factory.Completed && skill.PRURL != "":
			return "the " + gate + " gate was skipped"
		}
	}
	ending := skill.Over() || s.State == Finishing
	if ending && skill.PRURL != "" && s.Gates.Moved != "" {
		return fmt.Sprintf("the branch was published at commit %.7s, although the %s gate was approved for %.7s",
			s.Gates.Moved, factory.PrePR, s.Gates.Commit)
	}
	return ""
}
