package settings

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// Limit returns the caps and the mode that a run may not exceed, given which profile was chosen and by whom.
func (s *Snapshot) Limit(choice run.Profile) (profiles.Profile, error) {
	own, ownErr := s.profile(cmp.Or(choice.Own, profiles.Default))
	if choice.Chosen == "" {
		return own, ownErr
	}
	chosen, err := s.profile(choice.Chosen)
	if choice.Remote && chosen.Mode == profiles.Autonomous { // Only the operator may remove a repository's gates.
		chosen.Mode = own.Mode
	}
	return chosen, cmp.Or(err, ownErr)
}

// LimitOf returns what an existing run's profile allows under these settings.
// If that profile has been removed, the repository's own takes its place.
func (s *Snapshot) LimitOf(r run.Run) profiles.Profile {
	profile := r.Profile
	if s.Serves(r.Repo) {
		profile.Own = s.RepoAt(r.Repo).Profile
	}
	limit, err := s.Limit(profile)
	if err != nil {
		own, _ := s.profile(cmp.Or(profile.Own, profiles.Default)) // This is zero if the repository's own profile has gone too.
		return r.Profile.Limit.Within(own)
	}
	return limit
}

func (s *Snapshot) profile(name string) (profiles.Profile, error) {
	names := slices.Sorted(maps.Keys(s.Profiles))
	if i := slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) }); i >= 0 {
		return s.Profiles[names[i]], nil
	}
	return profiles.Profile{}, refusal.New("there is no profile %q", name).
		Then("Choose one of: %s.", strings.Join(names, ", "))
}
