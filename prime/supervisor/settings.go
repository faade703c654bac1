package supervisor

import (
	"strings"

	"feature-factory/prime/refusal"
	"feature-factory/profiles"
)

// Settings are what the operator may change while the service runs. An edit
// applies to the next ask and to the runs in the queue.
type Settings struct {
	Prime          string   // the executable
	Shell          []string // variables of the operator's shell, which beat the service's own; nil is none
	Skills         []string
	MaxRuns        int
	MaxDailyCost   float64 // of all runs together in 24 hours; zero or less is no cap
	MaxDailyTokens int     // likewise, of the tokens that have no price
	Repos          []Repo
	Bots           []string // whose comments on a pull request are heeded
	Profiles       map[string]profiles.Profile
}

// Refresh takes up the operator's edits. While the settings are broken it keeps
// the last good ones, and returns the refusal that a new ask gets.
func (s *Supervisor) Refresh() error {
	if s.cfg.Reload == nil {
		return nil
	}
	s.reloading.Lock()
	defer s.reloading.Unlock()
	settings, err := s.cfg.Reload()
	if err == nil {
		err = s.adopt(settings)
	}
	if err != nil {
		return refusal.New("the configuration is broken: %s", oneLine(err)).
			Then("Ask again when the operator has corrected it; runs under way are not affected.")
	}
	return nil
}

// oneLine returns the text of joined errors as the cause of a refusal.
func oneLine(err error) string { return strings.ReplaceAll(err.Error(), "\n", "; ") }

func (s *Supervisor) adopt(settings *Settings) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if settings == s.adopted {
		return nil
	}
	repos, err := addRepos(nil, settings.Repos)
	if err == nil {
		repos, err = addRepos(repos, s.handed)
	}
	if err != nil {
		return err
	}
	s.adopted, s.repos = settings, repos
	s.changed.fire()
	return nil
}

// settings returns the last good settings. The pointer changes with each edit.
func (s *Supervisor) settings() *Settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.adopted
}

// config returns the configuration with the settings that hold now.
func (s *Supervisor) config() Config {
	s.mu.Lock()
	defer s.mu.Unlock()
	cfg := s.cfg
	cfg.Settings = *s.adopted
	return cfg
}
