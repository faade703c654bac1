package runs

import (
	"cmp"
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
func (x *Index) Named(name string) ([]run.Run, error) { return x.named(name, x.ownersOfTicket) }

// EveryNamed is like [Index.Named], but a ticket yields all the runs that it has had, newest first.
func (x *Index) EveryNamed(name string) ([]run.Run, error) {
	return x.named(name, func(id string) ([]run.Run, error) { return ofTicket(id, x.journal.AllByFactoryID) })
}

// ofTicket returns the runs that find returns for each id that a ticket's runs can have, newest first.
func ofTicket(id string, find func(factoryID string) ([]run.Run, error)) ([]run.Run, error) {
	var all []run.Run
	var failure error
	for _, id := range factory.IDsOfTicket(id) {
		found, err := find(id)
		all = append(all, found...)
		failure = cmp.Or(failure, err)
	}
	if len(all) == 0 {
		return nil, failure
	}
	slices.SortStableFunc(all, func(a, b run.Run) int { return b.Asked.Compare(a.Asked) })
	return all, nil
}

// ownersOfTicket is [Index.OwnersOf] for all the ids that a ticket's runs can have.
func (x *Index) ownersOfTicket(id string) (owners []run.Run, err error) {
	all, err := ofTicket(id, x.OwnersOf)
	for _, r := range all {
		i := slices.IndexFunc(owners, func(other run.Run) bool {
			return other.Repository == r.Repository && other.Build().FactoryID != r.Build().FactoryID
		})
		if i < 0 {
			owners = append(owners, r)
		} else if owners[i].State == run.Ended && r.State != run.Ended {
			owners[i] = r
		}
	}
	return owners, err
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
	// GH-42 usually means GitHub issue 42. If that has no run, it is taken for ticket 42 of a tracker's project GH.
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
	own, _ := factory.ParseReference(r.Title) // This is zero unless the run was asked for by a reference.
	switch {
	case ref.Repo == "":
		hasProjectKey := strings.Contains(ref.ID, "-")
		return ref.Host == "" || ref.Host == own.Host || hasProjectKey
	case own.Repo != "": // The ticket's repository need not be the run's origin.
		hostsAgree := own.Host == ref.Host || own.Host == "" || ref.Host == ""
		return own.Repo == ref.Repo && hostsAgree
	case own.Host != "":
		return false
	}
	ctx := context.Background() // The call to ssh only reads its settings.
	origin := r.Origin
	if origin.Host != "" {
		return origin.Has(ctx, ref)
	}
	// An origin that is a folder has no host, so only the names can be compared.
	sameFolderName := origin.Repo == "" && strings.EqualFold(r.RepoName, path.Base(ref.Repo))
	return origin.Named().Repo == ref.Repo || sameFolderName
}

// OfCommand returns the runs that the command with that key was about, or none if they cannot be read.
func (x *Index) OfCommand(key string) []run.Run {
	found, _ := x.allLatest(x.journal.AllByCommand(key)) // A live run must be found even if the journal cannot be read.
	return found
}

// AlreadyDone reports whether the command with that key has already been carried out, and returns the run that it was about.
func (x *Index) AlreadyDone(key string) (run.Run, bool) {
	if key == "" {
		return run.Run{}, false
	}
	r, err := x.journal.ByCommand(key)
	return x.Latest(r), err == nil
}

// Chosen returns the ids that [Table.NoteChosen] stored for a command such as `cancel all`.
// repeated is false if no command has been given under that key before.
func (x *Index) Chosen(key string) (ids []string, repeated bool) {
	if key == "" {
		return nil, false
	}
	ids, err := x.journal.Sweep(key)
	return ids, err == nil
}
