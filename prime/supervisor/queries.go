package supervisor

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/journal"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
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

// visible keeps the operator's other repositories from remote callers.
func (s *Supervisor) visible(c Caller, r run.Run) bool {
	if c.Local || c.Approver || c.asked(r) {
		return true
	}
	_, served := s.repoAt(r.Repo)
	return served
}

// Find returns the run that name stands for: its id, the key of a request that
// was about it, its ticket or its factory id.
func (s *Supervisor) Find(c Caller, name string) (run.Run, error) {
	name = strings.TrimSpace(name)
	found, err := s.named(name)
	if err != nil && !errors.Is(err, journal.ErrNotFound) {
		return run.Run{}, err
	}
	found = slices.DeleteFunc(found, func(r run.Run) bool { return !s.visible(c, r) })
	switch len(found) {
	case 0:
		return run.Run{}, refusal.New("there is no run %q", clip.Head(redact.URLs(name), 100)).Then("`list` shows the runs.")
	case 1:
		return found[0], nil
	}
	if root, ok := c.root(); ok {
		if i := slices.IndexFunc(found, func(r run.Run) bool { return r.Repo == root }); i >= 0 {
			return found[i], nil
		}
	}
	var ids []string
	for _, r := range found {
		ids = append(ids, r.ID+" in "+r.RepoName)
	}
	return run.Run{}, refusal.New("%s is a run in several repositories", name).Then("Name one by its id: %s.", strings.Join(ids, ", "))
}

func (s *Supervisor) named(name string) ([]run.Run, error) {
	lower := strings.ToLower(name)
	if run.IsID(lower) {
		r, err := s.Get(lower)
		if err != nil {
			return nil, err
		}
		return []run.Run{r}, nil
	}
	if r, err := s.journal.ByRequest(name); err == nil {
		return []run.Run{s.latest(r)}, nil
	}
	if ref, ok := factory.ParseReference(name); ok {
		lower = ref.ID
	}
	if lower == "" {
		return nil, nil
	}
	// The live runs are found even if the journal cannot be read, or never had them.
	var found []run.Run
	for _, e := range s.entries() {
		if r := e.run(); r.FactoryID == lower && r.State != run.Ended {
			found = append(found, *r)
		}
	}
	stored, err := s.journal.ByFactoryID(lower)
	for _, r := range stored {
		if !slices.ContainsFunc(found, func(live run.Run) bool { return live.Repo == r.Repo }) {
			found = append(found, s.latest(r))
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	return nil, err
}

// Live returns the runs that have not ended: the queued ones last, in order.
func (s *Supervisor) Live(c Caller) []*run.Run {
	var runs []*run.Run
	for _, e := range s.entries() {
		if r := e.run(); r.State != run.Ended && s.visible(c, *r) {
			runs = append(runs, r)
		}
	}
	order := []run.State{run.Waiting, run.Finishing, run.Working, run.Starting, run.Queued}
	slices.SortFunc(runs, func(a, b *run.Run) int {
		return cmp.Or(slices.Index(order, a.State)-slices.Index(order, b.State), cmp.Compare(a.Rank, b.Rank))
	})
	return runs
}

// Waiting returns the runs that wait for a person.
func (s *Supervisor) Waiting() []run.Run {
	var runs []run.Run
	for _, e := range s.entries() {
		if r := e.run(); r.State == run.Waiting {
			runs = append(runs, *r)
		}
	}
	return runs
}

// Ended returns up to limit of the runs that ended last, newest first.
func (s *Supervisor) Ended(c Caller, limit int) ([]run.Run, error) {
	runs, err := s.journal.Ended(limit)
	return slices.DeleteFunc(runs, func(r run.Run) bool { return !s.visible(c, r) }), err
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
	data, err := factory.ReadFile(r.Factory.Dir, name)
	return s.Secrets(r).Hide(string(data)), err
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
