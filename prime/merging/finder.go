package merging

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"feature-factory/prime/pull"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/util/clock"
)

// A Finder finds our open pull requests.
type Finder struct {
	Runs  *runs.Index
	Pulls *pullrequests.Reader
	Clock clock.Clock
}

// Remembered returns the pull requests as they were last read, oldest first. It does not ask GitHub.
func (f Finder) Remembered() []*Pull {
	roots := f.roots(nil)
	states := make([]pull.State, len(roots))
	for i, r := range roots {
		states[i] = f.Pulls.LastState(r)
	}
	return f.open(roots, states)
}

// Read returns where the pull requests of the named runs stand now, in the same order, and all that are open, oldest first.
// Of the others, it asks GitHub about those that mayRead accepts. callerEnv is laid over each run's environment.
func (f Finder) Read(
	ctx context.Context, named []run.Run, mayRead func(run.Run) bool, callerEnv []string,
) ([]pull.State, []*Pull, error) {
	unmerged, err := f.Runs.Unmerged(f.Clock.Now())
	if err != nil {
		return nil, nil, err
	}
	asked := slices.Clone(named)
	var unasked []run.Run
	for _, r := range f.roots(unmerged) {
		isClosed := cmp.Or(f.Pulls.LastRequest(r).Status, r.PullState().Status) == pull.Closed
		switch {
		case isClosed || slices.ContainsFunc(named, func(n run.Run) bool { return samePull(n, r) }):
		case mayRead(r) && !f.Pulls.IsUnreadable(r):
			asked = append(asked, r)
		default:
			unasked = append(unasked, r)
		}
	}
	states := f.Pulls.States(ctx, asked, callerEnv)
	for _, r := range unasked {
		states = append(states, f.Pulls.LastState(r))
	}
	return states[:len(named)], f.open(slices.Concat(asked, unasked), states), nil
}

func samePull(a, b run.Run) bool { return a.PullRef().URL == b.PullRef().URL }

// roots returns one run for each pull request that may be open: those of the live runs, of ended, and of the last readings.
func (f Finder) roots(ended []run.Run) (roots []run.Run) {
	found := map[string]bool{} // It has the ids of the runs, and their links.
	add := func(r run.Run) {
		link := r.PullRef().URL
		if link != "" && !r.IsRevision() && !r.Merged() && !found[link] {
			roots = append(roots, r)
			found[link] = true
		}
		found[r.ID] = true
	}
	for _, r := range f.Runs.Live() {
		add(*r)
	}
	for _, r := range ended {
		add(r)
	}
	remembered := slices.DeleteFunc(f.Pulls.Unsettled(), func(id string) bool { return found[id] })
	slices.Sort(remembered)
	for _, r := range f.Runs.GetAll(remembered...) {
		add(r)
	}
	return roots
}

// open returns the pull requests that may be open in those states, oldest first.
func (f Finder) open(roots []run.Run, states []pull.State) (open []*Pull) {
	awaitedBy := f.awaitedBy()
	for i, r := range roots {
		if status := states[i].Status; status == pull.Open || status == "" {
			p := f.Describe(r, states[i])
			p.AwaitedBy = awaitedBy[r.ID]
			open = append(open, p)
		}
	}
	slices.SortFunc(open, func(a, b *Pull) int {
		return cmp.Or(a.Run.Asked.Compare(b.Run.Asked), strings.Compare(a.Run.ID, b.Run.ID))
	})
	return open
}

// Describe returns a run's pull request in that state, without the runs that wait for it.
func (f Finder) Describe(r run.Run, state pull.State) *Pull {
	p := &Pull{Run: r, State: state, Repo: r.PullState().Repo, Draft: r.PullRef().Draft}
	if last := f.Pulls.LastRequest(r); last.Status != "" {
		p.Repo = last.BaseRepo
		p.Draft = last.Draft
	}
	if r.Stack.On != "" {
		below, _ := f.Runs.Get(r.Stack.On) // One that cannot be read does not count as merged.
		p.Outdated = below.Merged()
		if under := f.Pulls.LastRequest(below); under.Status == pull.Merged {
			p.Outdated = under.Base == r.Base // It may have been merged into the branch below it.
		}
		if len(state.Checks.Failed) > 0 {
			under := f.Pulls.LastState(below)
			p.FailsAsBelow = under.Status == pull.Open && state.Checks.FailsOnlyAs(under.Checks)
		}
	}
	hasDriver := r.State != run.Ended && r.HasDriver()
	p.Busy = hasDriver || len(f.Runs.LiveRevisions(r.ID)) > 0
	if !p.Busy && p.NeedsRepair() {
		p.Busy = f.wasJustReplaced(r, state.Head)
	}
	return p
}

// wasJustReplaced reports whether a revision has pushed on top of that head, so lately that GitHub may not show it yet.
func (f Finder) wasJustReplaced(r run.Run, head string) bool {
	revisions, _ := f.Runs.Revisions(r.ID) // Without them, the last reading stands.
	return slices.ContainsFunc(revisions, func(revision run.Run) bool {
		made := revision.Revision()
		replaced := made.Pushed && (made.Cloned == head || made.From == head)
		return replaced && clock.Since(f.Clock, revision.End.At) < f.Pulls.Pace.Lag
	})
}

// awaitedBy maps the id of a run to those of the queued runs that wait for its merge.
func (f Finder) awaitedBy() map[string][]string {
	awaitedBy := map[string][]string{}
	successors := map[string]string{}
	for _, r := range f.Runs.Live() {
		if r.State != run.Queued || !r.Prerequisites.AwaitsOthers() {
			continue
		}
		for _, id := range r.Prerequisites.Unmerged() {
			if successors[id] == "" {
				first, _ := f.Runs.Successor(id) // One that cannot be read has none.
				successors[id] = cmp.Or(first.ID, id)
			}
			awaitedBy[successors[id]] = append(awaitedBy[successors[id]], r.ID)
		}
	}
	return awaitedBy
}
