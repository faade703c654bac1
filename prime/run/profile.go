package run

import (
	"feature-factory/profiles"
)

// A Profile is the mode, caps and model under which a run works, and how they came about.
//
// Invariant: a cap rises only with a launch, a resume or an edit while the run follows
// its profile, and the mode changes only before the first launch.
type Profile struct {
	profiles.Profile `json:"profile"`

	Chosen string `json:"chosen,omitempty"` // the profile that the ask named; "" is the repository's own
	Own    string `json:"own,omitempty"`    // the repository's own profile; "" is the default one
	Remote bool   `json:"remote,omitempty"` // the ask came from the mesh, so Chosen cannot remove Own's gates
	// Want is the mode and the caps that the run keeps wherever they are stricter than Limit.
	Want profiles.Profile `json:"want,omitzero"`
	// Limit is what the names above meant when they were last looked up. It is zero if they never have been.
	Limit profiles.Profile `json:"limit,omitzero"`

	// Works holds what [Request.Work] would be in each mode. It is nil for a revision, and where that is not known.
	Works map[profiles.Mode]string `json:"works,omitempty"`
}

// Renewed returns the profile of a resumed run: each cap is the lower of what it
// had and what limit now allows, unless named replaces it.
func (p Profile) Renewed(limit, named profiles.Profile) Profile {
	mode := p.Mode // The feature skill never changes a run's mode.
	p.Profile = named.Or(p.Within(limit))
	p.Mode = mode
	p.Want = p.Profile
	p.Limit = limit
	return p
}

// Afresh returns the profile of a new run that carries on from one with this profile: a retry
// or a revision. Unlike a resumed run, it takes on the gates that limit has gained.
func (p Profile) Afresh(limit profiles.Profile) Profile {
	p.Profile = p.Within(limit)
	return p.Renewed(limit, profiles.Profile{})
}

// lookedUp reports whether the profile has ever been compared with the operator's settings.
func (p Profile) lookedUp() bool { return p.Limit != profiles.Profile{} }

// FollowsProfile reports whether an edit of its profile applies to the run: it awaits its launch,
// it waits out a launch failure that another model may mend, or its profile has never been looked up.
func (r *Run) FollowsProfile() bool {
	return r.AwaitsLaunch() || r.State == Queued && r.LaunchFailure.Reason != "" || !r.Profile.lookedUp()
}

// Reprofile gives a run that follows its profile that profile as it now is.
type Reprofile struct{ Limit profiles.Profile }

// A modeRule says when an edit of the profile changes the mode of a run that has not been launched.
type modeRule int

const (
	modeMayChange     modeRule = iota
	modeNeedsWorkName          // only if [Profile.Works] names its work in the new mode
)

func (s *step) reprofile(in Reprofile, rule modeRule) {
	if !s.before.FollowsProfile() {
		return
	}
	p, was := &s.Profile, s.Profile.Profile
	if p.lookedUp() {
		p.Profile = p.Want.Within(in.Limit)
	} else { // Which profile the run chose is not known, so only a missing cap is made up for.
		p.Want = was
		p.Budget = was.Budget.Or(in.Limit.Budget)
	}
	p.Limit = in.Limit
	work, named := p.Works[p.Mode]
	switch {
	case !s.Launched.IsZero(), !named && rule == modeNeedsWorkName:
		p.Mode = was.Mode
	case named:
		s.Work = work
	}
	if p.Profile != was {
		s.emit(Event{Type: EventReprofiled})
	}
}

// LowerCaps lowers a live run's caps to those given, and never raises one.
type LowerCaps struct {
	By   Principal
	Caps profiles.Budget // a zero field leaves that cap alone
}

func (s *step) lowerCaps(in LowerCaps) {
	// A queued run would otherwise get its higher caps back with the next edit of its profile.
	s.Profile.Want.Budget = s.Profile.Want.Budget.Within(in.Caps)
	if lowered := s.Profile.Budget.Within(in.Caps); lowered != s.Profile.Budget {
		s.Profile.Budget = lowered
		s.emit(Event{Type: EventCapsLowered, By: in.By})
	}
}
