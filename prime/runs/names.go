package runs

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

// Named returns the runs that a name may mean. The name is a run's id, the key of a command that was about
// it, its pull request's URL, its ticket or its factory id. Only a key can mean several runs in one repository.
func (x *Index) Named(name string) ([]run.Run, error) { return x.named(name, x.OwnersOf) }

// EveryNamed is Named with all the runs that a ticket has had, newest first.
func (x *Index) EveryNamed(name string) ([]run.Run, error) {
	return x.named(name, x.journal.AllByFactoryID)
}

func (x *Index) named(name string, withFactoryID func(string) ([]run.Run, error)) ([]run.Run, error) {
	lower := strings.ToLower(name)
	if run.IsID(lower) {
		r, err := x.Get(lower)
		if errors.Is(err, journal.ErrNotFound) {
			return nil, nil
		}
		return []run.Run{r}, err
	}
	if found := x.OfCommand(name); len(found) > 0 {
		return found, nil
	}
	if link, ok := factory.ParsePull(name); ok {
		return x.allLatest(x.journal.ByPull(link))
	}
	// GH-42 is issue 42, unless only a tracker's project GH has such a run.
	if ref, ok := factory.ParseReference(name); ok && ref.ID != lower {
		found, err := withFactoryID(ref.ID)
		found = slices.DeleteFunc(found, func(r run.Run) bool { return !isFor(r, ref) })
		if len(found) > 0 || err != nil {
			return found, err
		}
	}
	return withFactoryID(lower)
}

// isFor reports whether a run with a reference's number is for that very ticket.
// Every repository has an issue 42, and so has every tracker.
func isFor(r run.Run, ref factory.Reference) bool {
	own, _ := factory.ParseReference(r.Title) // it is zero unless the run was asked for by a reference
	switch {
	case ref.Repo == "":
		return ref.Host == "" || ref.Host == own.Host || strings.Contains(ref.ID, "-")
	case own.Repo != "": // that repository need not be origin
		return own.Repo == ref.Repo && (own.Host == ref.Host || own.Host == "" || ref.Host == "")
	case own.Host != "":
		return false
	}
	ctx := context.Background() // The call to ssh only reads its settings.
	origin := r.Origin
	if origin.Host != "" {
		return origin.Has(ctx, ref)
	}
	// A folder has only names to go by.
	return origin.Named().Repo == ref.Repo || origin.Repo == "" && strings.EqualFold(r.RepoName, path.Base(ref.Repo))
}

// OfCommand returns the runs that the command with that key was about, or none if they cannot be read.
func (x *Index) OfCommand(key string) []run.Run {
	found, _ := x.allLatest(x.journal.AllByCommand(key)) // a ticket's live run must be found even so
	return found
}

// Done returns the run on which the command with that key has already been carried out.
func (x *Index) Done(key string) (run.Run, bool) {
	if key == "" {
		return run.Run{}, false
	}
	r, err := x.journal.ByCommand(key)
	return x.Latest(r), err == nil
}

// Chosen returns the ids of the runs that a command for all runs chose when it was first given under that key.
func (x *Index) Chosen(key string) (ids []string, repeated bool) {
	if key == "" {
		return nil, false
	}
	ids, err := x.journal.Sweep(key)
	return ids, err == nil
}
