package supervisor

import (
	"errors"
	"path"
	"slices"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

// Named returns the runs that name may stand for. It is a run's id, the key of a command that was about
// it, its pull request's URL, its ticket or its factory id. Only a key can have several in one repository.
func (s *Supervisor) Named(name string) ([]run.Run, error) { return s.named(name, s.withFactoryID) }

// EveryNamed is Named with all the runs that a ticket has had, newest first.
func (s *Supervisor) EveryNamed(name string) ([]run.Run, error) {
	return s.named(name, s.journal.AllByFactoryID)
}

func (s *Supervisor) named(name string, withFactoryID func(string) ([]run.Run, error)) ([]run.Run, error) {
	lower := strings.ToLower(name)
	if run.IsID(lower) {
		r, err := s.Get(lower)
		if errors.Is(err, journal.ErrNotFound) {
			return nil, nil
		}
		return []run.Run{r}, err
	}
	if found := s.OfCommand(name); len(found) > 0 {
		return found, nil
	}
	if link, ok := factory.ParsePull(name); ok {
		found, err := s.journal.ByPull(link)
		for i, r := range found {
			found[i] = s.latest(r)
		}
		return found, err
	}
	// GH-42 is issue 42, unless only a tracker's project GH has such a run.
	if ref, ok := factory.ParseReference(name); ok && ref.ID != lower {
		found, err := withFactoryID(ref.ID)
		if found = slices.DeleteFunc(found, func(r run.Run) bool { return !s.isFor(r, ref) }); len(found) > 0 || err != nil {
			return found, err
		}
	}
	return withFactoryID(lower)
}

// OfCommand returns the runs that the command with that key was about, or none if they cannot be read.
func (s *Supervisor) OfCommand(key string) []run.Run {
	found, _ := s.journal.AllByCommand(key) // a ticket's live run must be found even so
	for i, r := range found {
		found[i] = s.latest(r)
	}
	return found
}

// isFor reports whether a run with a reference's number is for that very ticket.
// Every repository has an issue 42, and so has every tracker.
func (s *Supervisor) isFor(r run.Run, ref factory.Reference) bool {
	own, _ := factory.ParseReference(r.Title) // zero unless it was asked for by a reference
	switch {
	case ref.Repo == "":
		return ref.Host == "" || ref.Host == own.Host || strings.Contains(ref.ID, "-")
	case own.Repo != "": // which need not be origin
		return own.Repo == ref.Repo && (own.Host == ref.Host || own.Host == "" || ref.Host == "")
	case own.Host != "":
		return false
	}
	origin := r.Origin
	if origin.URL == "" { // an old run has none on record
		checkout, _ := factory.Inspect(s.ctx, r.Repo) // zero if it has gone
		origin = checkout.Origin
	}
	if origin.Host == "" { // a folder has only names to go by
		return origin.Named().Repo == ref.Repo || origin.Repo == "" && strings.EqualFold(r.RepoName, path.Base(ref.Repo))
	}
	return origin.Has(s.ctx, ref)
}

// withFactoryID returns, for each repository, its live run with that factory id, or else its newest.
func (s *Supervisor) withFactoryID(id string) ([]run.Run, error) {
	if id == "" {
		return nil, nil
	}
	// The live runs are found even if the journal cannot be read, or never had them.
	var found []run.Run
	for _, r := range s.Live() {
		if r.Binding.FactoryID == id {
			found = append(found, *r)
		}
	}
	stored, err := s.journal.ByFactoryID(id)
	for _, r := range stored {
		if !slices.ContainsFunc(found, func(other run.Run) bool { return repositoryOf(other) == repositoryOf(r) }) {
			found = append(found, s.latest(r))
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	return nil, err
}
