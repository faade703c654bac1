package runs

import (
	"slices"

	"feature-factory/prime/run"
)

// Revisions returns the revisions of a run's pull request, oldest first.
func (x *Index) Revisions(id string) ([]run.Run, error) { return x.allLatest(x.journal.Children(id)) }

// LiveRevisions returns those of a run's revisions that have not ended, in no order.
func (x *Index) LiveRevisions(id string) []*run.Run {
	return slices.DeleteFunc(x.Live(), func(r *run.Run) bool { return r.Parent() != id })
}

// WithRevisions returns a run and then its revisions, oldest first.
func (x *Index) WithRevisions(id string) ([]run.Run, error) {
	r, err := x.Get(id)
	if err != nil {
		return nil, err
	}
	revisions, err := x.Revisions(id)
	return append([]run.Run{r}, revisions...), err
}

// LastRetry returns the last retry of the run with that id, or that run if it has had none.
func (x *Index) LastRetry(id string) (run.Run, error) {
	r, err := x.Get(id)
	for err == nil && r.Successor() != "" {
		r, err = x.Get(r.Successor())
	}
	return r, err
}

// Successor returns the run that now does the work of the one with that id. That is the run itself
// or its last retry, unless that ended without a pull request and the same work was asked for again.
func (x *Index) Successor(id string) (run.Run, error) {
	r, err := x.LastRetry(id)
	if r.State == run.Ended && r.PullRef().URL == "" && r.Work != "" {
		if newest, err := x.ByWork(r.Work); err == nil {
			return newest, nil
		}
	}
	return r, err
}

// Superseded reports whether a later run has taken over an ended run's work.
func (x *Index) Superseded(r run.Run) bool { return x.journal.Superseded(r) }

// ByWork returns the run that has the work with any of these names, or [journal.ErrNotFound].
func (x *Index) ByWork(names ...string) (run.Run, error) {
	r, err := x.journal.ByWork(names...)
	return x.Latest(r), err
}

// ByFactoryID returns, for each checkout, the newest run to which the feature skill has given that id.
func (x *Index) ByFactoryID(id string) ([]run.Run, error) {
	return x.allLatest(x.journal.ByFactoryID(id))
}

// ByTicket is [Index.ByFactoryID] for all the ids that a ticket's runs can have, given one of them. The newest comes first.
func (x *Index) ByTicket(id string) ([]run.Run, error) { return ofTicket(id, x.ByFactoryID) }

// InPlaceWith returns the runs with that factory id whose sandboxes were made in a user's checkout, and have not been
// moved, newest first. Such a sandbox stays when a later run builds the same id in a checkout of its own.
func (x *Index) InPlaceWith(factoryID string) ([]run.Run, error) {
	all, err := x.allLatest(x.journal.AllByFactoryID(factoryID))
	return slices.DeleteFunc(all, func(r run.Run) bool { return !r.InPlace() || r.SetAside() }), err
}

// OwnersOf returns, for each repository, the run that owns a factory id: its live run with that id, or else its newest.
func (x *Index) OwnersOf(factoryID string) ([]run.Run, error) {
	if factoryID == "" {
		return nil, nil
	}
	// The live runs are found even if the journal cannot be read, or never had them.
	var found []run.Run
	for _, r := range x.Live() {
		if r.Build().FactoryID == factoryID {
			found = append(found, *r)
		}
	}
	stored, err := x.ByFactoryID(factoryID)
	for _, r := range stored {
		inSameRepository := func(other run.Run) bool { return other.Repository == r.Repository }
		if !slices.ContainsFunc(found, inSameRepository) {
			found = append(found, r)
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	return nil, err
}
