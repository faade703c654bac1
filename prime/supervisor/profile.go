package supervisor

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// limit returns the most that a run on those terms may have.
func (s Settings) limit(t run.Terms) (profiles.Profile, error) {
	own, ownErr := s.profile(cmp.Or(t.Own, profiles.Default))
	if t.Chosen == "" {
		return own, ownErr
	}
	chosen, err := s.profile(t.Chosen)
	if t.Remote && chosen.Mode == profiles.Autonomous {
		chosen.Mode = own.Mode
	}
	return chosen, cmp.Or(err, ownErr)
}

func (s Settings) profile(name string) (profiles.Profile, error) {
	names := slices.Sorted(maps.Keys(s.Profiles))
	if i := slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) }); i >= 0 {
		return s.Profiles[names[i]], nil
	}
	return profiles.Profile{}, refusal.New("there is no profile %q", name).Then("Choose one of: %s.", strings.Join(names, ", "))
}

// limitNow returns what a run's profile stands for under the present settings. If
// the profile has been removed, the repository's own takes its place.
func (s *Supervisor) limitNow(r run.Run) profiles.Profile {
	terms, settings := r.Terms, s.config().Settings
	if repo, served := s.repoAt(r.Repo); served {
		terms.Own = repo.Profile
	}
	limit, err := settings.limit(terms)
	if err != nil {
		own, _ := settings.profile(cmp.Or(terms.Own, profiles.Default)) // zero if that has gone too
		return r.Terms.Limit.Within(own)
	}
	return limit
}

// reprofile applies the operator's edits to the runs in the queue. Until it has
// succeeded, none may start. The caller holds s.admission.
func (s *Supervisor) reprofile() error {
	settings := s.settings()
	for _, e := range s.entries() {
		r := e.run()
		// A run with a setback may have been out of the queue at the time of the edit.
		upToDate := settings == s.applied && r.Setback.Reason == ""
		if upToDate || !r.FollowsProfile() {
			continue
		}
		if limit := s.limitNow(*r); limit != r.Terms.Limit {
			if _, err := s.apply(e, run.Reprofile{Limit: limit}, ""); err != nil {
				return err
			}
		}
	}
	s.applied = settings
	if s.settings() != settings { // an edit has come meanwhile, and has reached only some of the runs
		return s.reprofile()
	}
	return nil
}

// revival is the resume of a run whose work is asked for again. What that ask
// names replaces what the run had.
func (s *Supervisor) revival(a Asker, r run.Run, p plan) run.Resume {
	if p.terms.Chosen != "" {
		r.Terms.Chosen, r.Terms.Remote = p.terms.Chosen, p.terms.Remote
	}
	return run.Resume{By: a.Party, Host: &p.request.Host, Terms: new(r.Terms.Renewed(s.limitNow(r), p.named)), Order: p.order}
}
