package supervisor

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/sleep"
)

// Get returns the run with that id.
func (s *Supervisor) Get(id string) (run.Run, error) {
	if e := s.entry(id); e != nil {
		return *e.run(), nil
	}
	return s.journal.Run(id)
}

// latest brings a stored run up to date, since not every change is stored at once.
func (s *Supervisor) latest(r run.Run) run.Run {
	if e := s.entry(r.ID); e != nil {
		return *e.run()
	}
	return r
}

// getAll returns those of the runs that can be read.
func (s *Supervisor) getAll(ids []string) []run.Run {
	var runs []run.Run
	for _, id := range ids {
		if r, err := s.Get(id); err == nil {
			runs = append(runs, r)
		}
	}
	return runs
}

// Live returns the runs that have not ended, in the order in which they came. They must not be changed.
func (s *Supervisor) Live() []*run.Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	runs := make([]*run.Run, 0, len(s.live.inOrder))
	for _, e := range s.live.inOrder {
		if r := e.run(); r.State != run.Ended {
			runs = append(runs, r)
		}
	}
	return runs
}

// Waiting returns the runs that wait for a person, or for their reviewer.
func (s *Supervisor) Waiting() []run.Run {
	var runs []run.Run
	for _, r := range s.Live() {
		if r.State == run.Waiting || r.AwaitsReview() {
			runs = append(runs, *r)
		}
	}
	return runs
}

// Events returns a run's events after the one numbered after.
func (s *Supervisor) Events(id string, after int64) ([]run.Event, error) {
	return s.journal.Events(id, after)
}

// History returns a run and its events after the one numbered after, as they
// stood at one moment.
func (s *Supervisor) History(id string, after int64) (run.Run, []run.Event, error) {
	if e := s.entry(id); e != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		events, err := s.Events(id, after)
		return *e.run(), events, err
	}
	r, err := s.journal.Run(id)
	if err != nil {
		return r, nil, err
	}
	events, err := s.Events(id, after)
	return r, events, err
}

// Changed returns a channel that is closed at the run's next event or change of
// state, or perhaps sooner. With no id it is closed when any run changes state.
// Take it before reading the run, and no change is missed.
func (s *Supervisor) Changed(id string) <-chan struct{} {
	next := s.changed.next()
	if e := s.entry(id); e != nil {
		// An ended run may be resumed under a new entry.
		if own := e.changed.next(); e.run().State != run.Ended {
			return own
		}
	}
	return next
}

// Artifact returns one of the files shown at a run's last gate, redacted.
func (s *Supervisor) Artifact(r run.Run, name string) (string, error) {
	if !slices.Contains(r.Wait.Artifacts, name) {
		return "", refusal.New("%s has no artifact %q", r.ID, name).Then("Its artifacts are listed with its gate.")
	}
	if r.Kind == run.KindRevision { // whose only artifact is its diff, which was redacted when it was stored
		listing, err := s.storedListing(r)
		return s.Secrets(r).HidePatch(listing), err
	}
	dir := s.ArtifactDir(r)
	if dir == "" {
		return "", noWork(r, true)
	}
	data, err := factory.ReadFile(dir, name)
	return s.Redaction(r, nil).Hide(string(data)), err
}

// ArtifactDir returns the directory that holds the files shown at a run's gates, or "" if that is gone.
// What stands in the place of a sandbox may be another run's, and hold secrets that are not known for this one.
func (s *Supervisor) ArtifactDir(r run.Run) string {
	original := r.Factory.Sandbox(r.Repo)
	switch {
	case r.Kind == run.KindRevision:
		return s.Dir(r.ID)
	case original == "": // it has been archived
		return r.Factory.Dir
	case !s.hasSandbox(r):
		return ""
	default:
		return r.Sandbox() + strings.TrimPrefix(r.Factory.Dir, original)
	}
}

// Sandboxes returns the sandboxes that stand in any repository that has had a run.
func (s *Supervisor) Sandboxes() ([]string, error) {
	repos, err := s.journal.Repos()
	var paths []string
	for _, repo := range repos {
		entries, _ := os.ReadDir(factory.SandboxPath(repo, "")) // absent if there are none
		for _, e := range entries {
			paths = append(paths, factory.SandboxPath(repo, e.Name()))
		}
	}
	return paths, err
}

// AwaitFirstLooks returns once each run that has a session has been looked at by this supervisor, or after
// two seconds. Until then a view would show the spend and the state that the last service knew.
func (s *Supervisor) AwaitFirstLooks(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	stale := func(r *run.Run) bool { return r.Session.Link == run.Linked && r.Session.Observed.Before(s.opened) }
	for slices.ContainsFunc(s.Live(), stale) {
		if sleep.For(ctx, 5*time.Millisecond) != nil {
			return
		}
	}
}
