package run

import (
	"feature-factory/profiles"
)

// Terms are the profile under which a run works, and how it came about.
//
// Invariant: a cap rises only with a launch, a resume or an edit while the run follows
// its profile, and the mode changes only before the first launch.
type Terms struct {
	profiles.Profile `json:"profile"`

	Chosen string           `json:"chosen,omitempty"` // the profile that the ask named; "" is the repository's own
	Own    string           `json:"own,omitempty"`    // the repository's own profile; "" is the default one
	Remote bool             `json:"remote,omitempty"` // the ask came from the mesh, so Chosen cannot remove Own's gates
	Want   profiles.Profile `json:"want,omitzero"`    // the mode and caps that the run keeps wherever they are stricter than Limit
	// Limit is what the names above stood for when they were last looked up. It is
	// zero for a run from a version 1 journal, which did not record them.
	Limit profiles.Profile `json:"limit,omitzero"`

	// Works holds what [Request.Work] would be in each mode. It is nil for a revision, and may be for an old run.
	Works map[profiles.Mode]string `json:"works,omitempty"`
}

// Renewed returns the terms of a resumed run: each cap is the lower of what it
// had and what limit now allows, unless named replaces it.
func (t Terms) Renewed(limit, named profiles.Profile) Terms {
	mode := t.Mode // the factory never changes a run's mode
	t.Profile = named.Or(t.Within(limit))
	t.Mode = mode
	t.Want, t.Limit = t.Profile, limit
	return t
}

// Afresh returns the terms of a new run that carries on from one with these: a retry
// or a revision. Unlike a resumed run, it takes on the gates that limit has gained.
func (t Terms) Afresh(limit profiles.Profile) Terms {
	t.Profile = t.Within(limit)
	return t.Renewed(limit, profiles.Profile{})
}

// FollowsProfile reports whether an edit of its profile applies to the run: it awaits its launch,
// it waits out a setback that another model may mend, or it has never been compared with its profile.
func (r *Run) FollowsProfile() bool {
	return r.AwaitsLaunch() || r.State == Queued && r.Setback.Reason != "" || r.Terms.Limit == (profiles.Profile{})
}

// Reprofile gives a run that follows its profile that profile as it now is.
type Reprofile struct{ Limit profiles.Profile }

func (in Reprofile) apply(s *step) error {
	if !s.FollowsProfile() {
		return nil
	}
	t, was := &s.Terms, s.Terms.Profile
	if t.Limit == (profiles.Profile{}) { // which profile it chose is not known, so only a missing cost cap is made up for
		t.Want, t.Budget = was, was.Budget.Or(in.Limit.Budget)
	} else {
		t.Profile = t.Want.Within(in.Limit)
	}
	t.Limit = in.Limit
	switch work, named := t.Works[t.Mode]; {
	case !s.Binding.Launched.IsZero(), !named && s.Kind == KindFeature && s.Retries == "":
		t.Mode = was.Mode
	case named:
		s.Work = work
	}
	if t.Profile != was {
		s.emit(Event{Type: EventReprofiled})
	}
	return nil
}

// LowerCaps lowers a live run's caps to those given, and never raises one.
type LowerCaps struct {
	By   Party
	Caps profiles.Budget // a zero field leaves that cap alone
}

func (in LowerCaps) apply(s *step) error {
	// A queued run would otherwise get its higher caps back with the next edit of its profile.
	s.Terms.Want.Budget = s.Terms.Want.Budget.Within(in.Caps)
	if lowered := s.Terms.Budget.Within(in.Caps); lowered != s.Terms.Budget {
		s.Terms.Budget = lowered
		s.emit(Event{Type: EventCapsLowered, By: in.By})
	}
	return nil
}
