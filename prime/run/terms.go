package run

import (
	"feature-factory/profiles"
)

// Terms record how a run's profile came about, so that it can be worked out
// again when the operator edits the profiles. They are zero for a run that was
// stored without them.
type Terms struct {
	Chosen string           `json:"chosen,omitempty"` // the profile that the ask named; "" is the repository's own
	Own    string           `json:"own,omitempty"`    // the repository's own profile; "" is the default one
	Remote bool             `json:"remote,omitempty"` // the ask came from the mesh, so Chosen cannot remove Own's gates
	Want   profiles.Profile `json:"want,omitzero"`    // the mode and caps that the run keeps wherever they are stricter than Limit
	Limit  profiles.Profile `json:"limit,omitzero"`   // what the names above stood for when they were last looked up

	// Works holds what [Spec.Work] would be in each mode, until the run is launched.
	Works map[profiles.Mode]string `json:"works,omitempty"`
}

// Reprofile gives a run that has not begun its present budget the operator's edited profile.
type Reprofile struct{ Limit profiles.Profile }

func (in Reprofile) apply(s *step) error {
	if !s.AwaitsLaunch() {
		return nil
	}
	was := s.Profile
	if s.Terms.Limit == (profiles.Profile{}) {
		// Which profile it chose is not known, so only a missing cost cap is made up for.
		s.Terms.Want = was
		s.Profile.Budget = was.Budget.Or(in.Limit.Budget)
	} else {
		s.Profile = s.Terms.Want.Within(in.Limit)
	}
	s.Terms.Limit = in.Limit
	if work, ok := s.Terms.Works[s.Profile.Mode]; ok {
		s.Work = work
	} else {
		s.Profile.Mode = was.Mode // the factory never changes a run's mode
	}
	if s.Profile != was {
		s.emit(EventNote, "took up an edit of its profile")
	}
	return nil
}

// AwaitsLaunch reports whether the run is queued to be launched or resumed, and
// not just to get back the slot that it gave up at a gate.
func (r Run) AwaitsLaunch() bool {
	return r.State == Queued && len(r.Outbox) > 0 && r.Outbox[0].Kind == Request
}
