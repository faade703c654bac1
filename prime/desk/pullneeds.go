package desk

import (
	"cmp"
	"slices"
	"time"

	"feature-factory/prime/merging"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// strandedWithin is how long after a run's end a merge that has gone astray is still found.
const strandedWithin = 30 * 24 * time.Hour

// pullNeeds returns the pull requests that wait for a merge, those that need a repair, and those whose merge has gone astray.
func (d Desk) pullNeeds(c Caller, window []*run.Run, o outlook, view func(run.Run) View) (needs []Need, err error) {
	roots, awaitedBy := d.awaitedMerges(c, window)
	for _, r := range roots {
		if lacks, advised := d.advisesMerge(o, r); advised {
			needs = append(needs, Need{View: view(r), Merge: true, AwaitedBy: awaitedBy[r.ID], Lacks: lacks})
		}
	}
	sees := d.visibility(c)
	for _, p := range o.pulls {
		if p.NeedsRepair() && !p.AwaitsRepairBelow() && sees(p.Run) {
			needs = append(needs, Need{View: view(p.Run), AwaitedBy: awaitedBy[p.Run.ID]})
		}
	}
	stranded, err := d.latelyStranded()
	if err != nil {
		return nil, err
	}
	for _, r := range stranded {
		if sees(r) && !r.Cleaned {
			need := Need{View: view(r)}
			need.Broken = &Broken{Trouble: r.Stack.Trouble}
			needs = append(needs, need)
		}
	}
	return needs, nil
}

// latelyStranded returns the runs whose work has lately been found merged into a branch that leads nowhere.
// That is counted from a run's last event, since the merge may come long after its end.
func (d Desk) latelyStranded() ([]run.Run, error) {
	now := d.read.Clock.Now()
	stranded, err := d.read.Runs.Stranded(now.Add(-strandedWithin))
	return slices.DeleteFunc(stranded, func(r run.Run) bool {
		events, _ := d.read.Runs.Events(r.ID, 0) // Without them, it stays listed.
		return len(events) > 0 && now.Sub(events[len(events)-1].At) > remindFor
	}), err
}

// awaitedMerges returns the runs whose pull requests only a person's merge is missing from, and that some live run waits for.
// awaitedBy maps the id of each to the ids of the queued runs that come after it.
func (d Desk) awaitedMerges(c Caller, window []*run.Run) (roots []run.Run, awaitedBy map[string][]string) {
	awaitedBy = map[string][]string{}
	successors := map[string]string{}
	sees := d.visibility(c)
	note := func(r run.Run) {
		noted := slices.ContainsFunc(roots, func(root run.Run) bool { return root.ID == r.ID })
		if !noted && sees(r) && d.onlyLacksMerge(r) {
			roots = append(roots, r)
		}
	}
	for _, r := range window {
		if r.State == run.Following {
			note(*r)
		}
		if r.State != run.Queued {
			continue
		}
		for _, id := range waitsFor(r) {
			if successors[id] == "" {
				first, err := d.read.Runs.Successor(id)
				successors[id] = cmp.Or(first.ID, id)
				if err == nil {
					note(first)
				}
			}
			awaitedBy[successors[id]] = append(awaitedBy[successors[id]], r.ID)
		}
	}
	return roots, awaitedBy
}

// onlyLacksMerge reports whether the service has done all that it will for a run's open pull request.
func (d Desk) onlyLacksMerge(r run.Run) bool {
	state := r.PullState()
	followsToMerge := r.State == run.Following && r.Profile.Follow.Until == profiles.UntilMerged
	mergeable := state.Status == pull.Open && state.Checks.Color == pull.Green && !state.Conflict
	ready := followsToMerge && mergeable && !r.AwaitsReview()
	left := r.State == run.Ended && r.PullRef().URL != "" && !r.Merged()
	return (ready || left) && len(d.read.Runs.LiveRevisions(r.ID)) == 0
}

// advisesMerge reports whether a run's pull request is one to merge next, and what it lacks for that.
func (d Desk) advisesMerge(o outlook, r run.Run) (lacks []merging.Lack, advised bool) {
	if p := o.pullOf(r.ID); p != nil && p.State.Status == pull.Open {
		return p.Lacks(), o.inOrder(r.ID) && r.Stack.On == ""
	}
	// It is closed, or has not been read. What the run last saw can then speak against a merge, but not for one.
	seen := r.PullState()
	isClosed := cmp.Or(d.read.Pulls.LastRequest(r).Status, seen.Status) == pull.Closed
	wasBroken := seen.Conflict || len(seen.Checks.Failed) > 0 || seen.Checks.Color == pull.Red
	return d.read.Merges.Describe(r, pull.State{}).Lacks(), !isClosed && !wasBroken && r.Stack.On == ""
}
