package settings

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/broadcast"
)

// A Source keeps the current snapshot. It is safe for concurrent use.
type Source struct {
	reload  func() (*Settings, error)
	changed *broadcast.Signal
	current atomic.Pointer[Snapshot]

	mu    sync.Mutex // keeps older settings from replacing newer ones
	last  *Settings  // the last that were good
	terms *Terms     // nil unless this is a member of a pool
	extra []Repo     // served besides the configured ones
}

// NewSource returns a source that begins with initial, and fires changed at each edit.
//
// reload returns the operator's settings as they are now, and the same pointer for as long as they
// stay the same. It is called before each ask, so it must be cheap. Nil means that they never change.
func NewSource(initial Snapshot, reload func() (*Settings, error), changed *broadcast.Signal) (*Source, error) {
	s := &Source{reload: reload, changed: changed}
	s.current.Store(&initial)
	return s, s.adopt(&initial.Settings, nil)
}

// Current returns the last good settings. Their Repos are all that are served. The pointer changes with each edit.
func (s *Source) Current() *Snapshot { return s.current.Load() }

// Refresh reads the operator's edits. While the settings are broken it keeps
// the last good ones, and returns the refusal that a new ask gets.
func (s *Source) Refresh() error {
	if s.reload == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	edited, err := s.reload()
	if err == nil && edited != s.last {
		err = s.adopt(edited, s.extra)
	}
	if err != nil {
		return refusal.New("the configuration is broken: %s", strings.ReplaceAll(err.Error(), "\n", "; ")).
			Then("Ask again when the operator has corrected it; runs under way are not affected.")
	}
	return nil
}

// Serve offers repositories to the mesh besides the configured ones, until the service stops.
func (s *Source) Serve(repos ...Repo) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.adopt(s.last, slices.Concat(s.extra, repos))
}

func (s *Source) adopt(edited *Settings, extra []Repo) error {
	served, err := distinct(slices.Concat(edited.Repos, extra))
	if err != nil {
		return err
	}
	next := &Snapshot{Machine: s.Current().Machine, Settings: *edited}
	next.Repos = served
	if s.terms != nil {
		next.impose(*s.terms)
	}
	s.last = edited
	s.extra = extra
	s.current.Store(next)
	s.changed.Fire()
	return nil
}
