package settings

import "feature-factory/profiles"

// Terms are the settings that the front of a pool decides for every machine, so that
// a run has the same caps and follows the same rules wherever it works.
type Terms struct {
	MaxDailyCost   float64                     `json:"max_daily_cost"`
	MaxDailyTokens int                         `json:"max_daily_tokens"`
	Profiles       map[string]profiles.Profile `json:"profiles"`
	Bots           []string                    `json:"bots"`
	Repos          map[string]RepoTerms        `json:"repos"`
}

// RepoTerms are the terms of one repository.
type RepoTerms struct {
	Profile    string `json:"profile,omitempty"`
	Needs      string `json:"needs,omitempty"`
	Label      string `json:"label,omitempty"`
	BotAccount bool   `json:"bot_account,omitempty"`
}

// Terms returns the terms that these settings make, with each repository under its path.
func (s *Settings) Terms() Terms {
	t := Terms{MaxDailyCost: s.MaxDailyCost, MaxDailyTokens: s.MaxDailyTokens, Profiles: s.Profiles, Bots: s.Bots}
	t.Repos = map[string]RepoTerms{}
	for _, repo := range s.Repos {
		t.Repos[repo.Path] = RepoTerms{Profile: repo.Profile, Needs: repo.Needs, Label: repo.Label, BotAccount: repo.BotAccount}
	}
	return t
}

// impose replaces the settings that the terms decide. It writes to the elements of s.Repos.
func (s *Settings) impose(t Terms) {
	s.MaxDailyCost = t.MaxDailyCost
	s.MaxDailyTokens = t.MaxDailyTokens
	s.Profiles = t.Profiles
	s.Bots = t.Bots
	for i := range s.Repos {
		repo := &s.Repos[i]
		terms := t.Repos[repo.Path]
		repo.Profile = terms.Profile
		repo.Needs = terms.Needs
		repo.Label = terms.Label
		repo.BotAccount = terms.BotAccount
	}
}

// Impose has the terms, whose repositories are under their paths, take the place of the operator's own settings.
func (s *Source) Impose(t Terms) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.terms = &t
	return s.adopt(s.last, s.extra)
}
