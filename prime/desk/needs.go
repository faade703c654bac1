package desk

import (
	"cmp"
	"slices"
	"time"

	"feature-factory/prime/journal"
	"feature-factory/prime/merging"
	"feature-factory/prime/pull"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

const (
	// remindFor is how long a run that has stopped for a person is still listed as needing one. It spans a weekend.
	remindFor = 72 * time.Hour
	// maxReminders is how many such runs are listed for each outcome.
	maxReminders = 100
	// strandedWithin is how long after a run's end a merge that has gone astray is still found.
	strandedWithin = 30 * 24 * time.Hour
)

// unguardedReason is why a working run needs a person if the guard lacks its record.
const unguardedReason = "its driver is sent nothing, since the guard's record of it cannot be written in the state directory"

// incompleteOutcomes are the outcomes after which a run may need a person.
var incompleteOutcomes = []run.Outcome{run.Partial, run.Blocked, run.NeedsHuman, run.OutOfBudget, run.Failed}

// A Need is a run that goes no further without a person.
type Need struct {
	View
	Merge     bool     `json:"awaits_merge,omitempty"` // its pull request waits for someone to merge it
	AwaitedBy []string `json:"awaited_by,omitempty"`   // the runs that come after that merge
	// Lacks is what that pull request lacks before it is ready.
	Lacks []merging.Lack `json:"lacks,omitempty"`
	// Alike counts the other runs that it stands for. Only an [Overview] sets it.
	Alike int `json:"alike,omitempty"`
}

// ByCause groups the runs of one repository that cannot start for the same cause. Every other need
// is a group of its own. The groups are in the order of their first members.
func ByCause(needs []Need) (groups [][]Need) {
	first := map[string]int{}
	for _, need := range needs {
		cause := need.RepoPath + "\n" + need.PreflightFailure + need.Held
		stuck := need.State != run.Ended && need.PreflightFailure+need.Held != ""
		if i, seen := first[cause]; stuck && seen {
			groups[i] = append(groups[i], need)
			continue
		}
		if stuck {
			first[cause] = len(groups)
		}
		groups = append(groups, []Need{need})
	}
	return groups
}

// needs is the one rule for which runs need a person, in the digest and on the page alike.
// window must be what [Desk.liveAndEnded] returns for the same caller and time. It does not ask GitHub, and never returns nil.
func (d Desk) needs(c Caller, window []*run.Run, since time.Time, o outlook) ([]Need, error) {
	earlier, err := d.stillResumable(c, since)
	if err != nil {
		return nil, err
	}
	viewer := d.viewer()
	view := func(r run.Run) View {
		v := viewer(r)
		if p := o.pullOf(r.ID); p != nil {
			v.Broken = brokenOf(p)
		}
		return v
	}
	needs := []Need{}
	for _, r := range slices.Concat(window, earlier) {
		if !needsPerson(r) || d.isObsolete(r) {
			continue
		}
		need := Need{View: view(*r)}
		if r.LaunchFailure.Reason != "" {
			need.Held = queue.Describe(r)
		} else if r.Driver().Vitals.Unguarded && r.State == run.Working {
			need.Held = unguardedReason
		}
		needs = append(needs, need)
	}

	ofPulls, err := d.pullNeeds(c, window, o, view)
	if err != nil {
		return nil, err
	}
	ofPulls = slices.DeleteFunc(ofPulls, func(later Need) bool {
		return slices.ContainsFunc(needs, func(n Need) bool { return n.ID == later.ID })
	})
	// The merges and the repairs are listed right after the runs that wait at a gate, which come first.
	waiting := 0
	for waiting < len(needs) && needs[waiting].State == run.Waiting {
		waiting++
	}
	return slices.Insert(needs, waiting, ofPulls...), nil
}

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
		if p.NeedsRepair() && sees(p.Run) {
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

// stillResumable returns the runs that stopped for a person or at a cap before that time, and can still be resumed.
func (d Desk) stillResumable(c Caller, before time.Time) (runs []*run.Run, err error) {
	for _, outcome := range []run.Outcome{run.NeedsHuman, run.OutOfBudget} {
		since := d.read.Clock.Now().Add(-remindFor)
		filter := journal.Filter{Scope: d.scope(c), Outcomes: []run.Outcome{outcome}, Since: since, Before: before}
		ended, err := d.read.Runs.Ended(filter, maxReminders)
		if err != nil {
			return nil, err
		}
		for _, r := range ended {
			if r.Resumable() {
				runs = append(runs, &r)
			}
		}
	}
	return runs, nil
}

// isObsolete reports whether an ended run no longer matters, because
// a later run has taken over its work or its pull request is known to be merged.
func (d Desk) isObsolete(r *run.Run) bool {
	if r.State != run.Ended {
		return false
	}
	if d.read.Runs.Superseded(*r) {
		return true
	}
	root, _ := d.root(r) // A parent that cannot be read does not count as merged.
	return root.Merged()
}

// root returns the run that opened r's pull request: its parent, or itself.
func (d Desk) root(r *run.Run) (run.Run, error) {
	if r.Parent() == "" {
		return *r, nil
	}
	return d.Get(r.Parent())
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

// needsPerson reports whether a run goes no further without a person, judging by that run alone.
func needsPerson(r *run.Run) bool {
	switch r.State {
	case run.Waiting:
		return true
	case run.Queued:
		// One that is about to be tried again still needs a person, unless another run has got past the same failure.
		mayPassNow := r.LaunchFailure.Due && r.LaunchFailure.Alone
		cannotLaunch := r.LaunchFailure.Reason != "" && !mayPassNow
		return r.Prerequisites.Obstacle() != "" || r.Prerequisites.Trouble != "" || cannotLaunch
	case run.Starting, run.Working:
		lacksGuard := r.State == run.Working && r.Driver().Vitals.Unguarded
		return r.Holds() || lacksGuard
	case run.Ended: // An automatic revision is left out, since its parent reports what it has left undone.
		dealtWith := r.Cleaned || r.Successor() != "" || r.End.NoTicket
		return slices.Contains(incompleteOutcomes, r.End.Outcome) && !dealtWith && !r.Revision().Automatic()
	default:
		return false
	}
}
