package run

import (
	"slices"

	"feature-factory/prime/factory"
	"feature-factory/profiles"
)

// Gates accounts for the approvals in run.json. The factory records no more than the
// driver's word for a decision, and Prime can wake a driver that nobody has answered.
//
// Invariant: an approval counts only if the driver was sent one for that gate, and each counts once.
// That of the last gate counts only for the commit that was shown.
type Gates struct {
	Approved []string `json:"approved,omitempty"` // the gates whose approval is accounted for
	Cleared  string   `json:"cleared,omitempty"`  // the gate that the driver has been told to approve; "" for none

	Commit string `json:"commit,omitempty"` // that the last gate is cleared or approved for; "" if that is not known
	Moved  string `json:"moved,omitempty"`  // where the branch has gone since that approval; "" if it has not moved

	Showings Showings `json:"showings,omitzero"`
}

// absorbApprovals accounts for the approval that the driver was sent, and
// forgets those of gates that have been opened again.
// A gate can be opened and approved again between two looks.
func (s *step) absorbApprovals(o Seen) {
	before, f := s.Factory, o.Factory
	if s.Gates.Cleared != "" && s.Gates.Cleared == o.Gate.Gate && o.Gate.Digest != s.Wait.Digest && !f.Updated.Equal(before.Updated) {
		s.emit(Event{Type: EventGateReopened, Gate: s.Gates.Cleared})
		s.Gates.Cleared = ""
	}
	s.Gates.Approved = slices.DeleteFunc(slices.Clone(f.Approved), func(gate string) bool {
		was := before.Decided[gate]
		if slices.Contains(s.Gates.Approved, gate) && (was.IsZero() || was.Equal(f.Decided[gate])) {
			return false
		}
		return gate != s.Gates.Cleared
	})
	if slices.Contains(s.Gates.Approved, s.Gates.Cleared) {
		s.Gates.Cleared = ""
	}
	s.absorbHead(o)
}

// acceptApprovals takes the approvals in run.json as they stand, before a launch.
func (s *step) acceptApprovals(o Seen) {
	s.Gates.Approved = o.Factory.Approved
	if !o.Factory.Decided[factory.PrePR].Equal(s.Factory.Decided[factory.PrePR]) { // it was given by hand meanwhile
		s.Gates.Commit, s.Gates.Moved = "", ""
	}
	s.absorbHead(o)
}

// ungated says how a run that has gates got round one, or returns "".
func (s *step) ungated(f factory.State) string {
	if s.Terms.Mode == profiles.Autonomous || s.Binding.Launched.IsZero() {
		return ""
	}
	if f.Mode == profiles.Autonomous {
		return "the driver made the run autonomous, although gates were asked for"
	}
	for _, gate := range factory.Gates {
		switch {
		case slices.Contains(s.Gates.Approved, gate):
		case slices.Contains(f.Approved, gate):
			return "the " + gate + " gate was approved without an answer from here"
		case f.Status == factory.Completed && f.PRURL != "":
			return "the " + gate + " gate was skipped"
		}
	}
	return s.unapproved(f)
}
