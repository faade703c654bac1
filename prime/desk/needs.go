package desk

import (
	"cmp"
	"slices"
	"time"

	"feature-factory/prime/journal"
	"feature-factory/prime/pull"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

const (
	// parkedFor is how long a run that has stopped for a person is put before them. It spans a weekend.
	parkedFor = 72 * time.Hour
	maxParked = 100 // of each outcome
)

// unguarded is why a working run needs a person if the guard lacks its record.
const unguarded = "its driver is sent nothing, since the guard's record of it cannot be written in the state directory"

// shortfalls are the outcomes after which a run may need a person.
var shortfalls = []run.Outcome{run.Partial, run.Blocked, run.NeedsHuman, run.OutOfBudget, run.Failed}

// A Need is a run that goes no further without a person.
type Need struct {
	View
	Behind    bool     `json:"checkout_behind,omitempty"` // it waits for someone to pull its base in the checkout
	Merge     bool     `json:"awaits_merge,omitempty"`    // its pull request waits for someone to merge it
	AwaitedBy []string `json:"awaited_by,omitempty"`      // the runs that come after that merge
	// Alike counts the other runs that it stands for. Only an [Overview] sets it.
	Alike int `json:"alike,omitempty"`
}

// ByCause puts together the runs of a repository that cannot start for one cause, in the place of the first.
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
// It is given the caller's window since that time, and does not ask GitHub. The result is never nil.
func (d Desk) needs(c Caller, window []*run.Run, since time.Time) ([]Need, error) {
	parked, err := d.parked(c, since)
	if err != nil {
		return nil, err
	}
	view := d.viewer()
	needs := []Need{}
	for _, r := range slices.Concat(window, parked) {
		if needsPerson(r) && (r.State != run.Ended || !d.read.Runs.Superseded(*r) && !d.merged(r)) {
			need := Need{View: view(*r), Behind: d.awaitsPull(r)}
			if r.LaunchFailure.Reason != "" {
				need.Held = queue.Describe(r)
			} else if r.Driver().Vitals.Unguarded && r.State == run.Working {
				need.Held = unguarded
			}
			needs = append(needs, need)
		}
	}

	roots, awaitedBy := d.merges(c, window)
	var merges []Need
	for _, r := range roots {
		if !slices.ContainsFunc(needs, func(n Need) bool { return n.ID == r.ID }) {
			merges = append(merges, Need{View: view(r), Merge: true, AwaitedBy: awaitedBy[r.ID]})
		}
	}
	waiting := 0
	for waiting < len(needs) && needs[waiting].State == run.Waiting {
		waiting++
	}
	return slices.Insert(needs, waiting, merges...), nil
}

// parked returns the runs that ended before a time, and would still go on at a person's word.
func (d Desk) parked(c Caller, before time.Time) (runs []*run.Run, err error) {
	for _, outcome := range []run.Outcome{run.NeedsHuman, run.OutOfBudget} {
		since := d.read.Clock.Now().Add(-parkedFor)
		filter := journal.Filter{Scope: d.scope(c), Outcomes: []run.Outcome{outcome}, Since: since, Before: before}
		ended, err := d.read.Runs.Ended(filter, maxParked)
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

// merged reports whether the pull request that a run has opened or revised was seen to be merged.
func (d Desk) merged(r *run.Run) bool {
	root, _ := d.root(r) // one that cannot be read is not known to be
	return root.Merged()
}

// root returns the run that opened r's pull request: its parent, or itself.
func (d Desk) root(r *run.Run) (run.Run, error) {
	if r.Parent() == "" {
		return *r, nil
	}
	return d.Get(r.Parent())
}

// merges returns the runs whose merges some live run waits for, with only a person left
// to act, and by their ids the runs that come after them.
func (d Desk) merges(c Caller, window []*run.Run) (roots []run.Run, awaitedBy map[string][]string) {
	awaitedBy = map[string][]string{}
	successors := map[string]string{}
	sees := d.visibility(c)
	note := func(r run.Run) {
		if !slices.ContainsFunc(roots, func(root run.Run) bool { return root.ID == r.ID }) && sees(r) && d.onlyLacksMerge(r) {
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
		for _, id := range r.Prerequisites.Unmerged() {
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

// onlyLacksMerge reports whether the factory has done all that it will for a run's open pull request.
func (d Desk) onlyLacksMerge(r run.Run) bool {
	seen := r.PullState()
	ready := r.State == run.Following && r.Profile.Follow.Until == profiles.UntilMerged &&
		seen.Status == pull.Open && seen.Checks.Color == pull.Green && !seen.Conflict && !r.AwaitsReview()
	left := r.State == run.Ended && r.PullRef().URL != "" && !r.Merged()
	return (ready || left) && len(d.read.Runs.LiveRevisions(r.ID)) == 0
}

func needsPerson(r *run.Run) bool {
	switch r.State {
	case run.Waiting:
		return true
	case run.Queued:
		// One that is about to be tried again still needs a person, unless another run has got past the same failure.
		setBack := r.LaunchFailure.Reason != "" && (!r.LaunchFailure.Due || !r.LaunchFailure.Alone)
		return r.Prerequisites.PreflightFailure != "" || r.Prerequisites.Trouble != "" || setBack
	case run.Starting, run.Working:
		return r.Holds() || r.State == run.Working && r.Driver().Vitals.Unguarded
	case run.Ended: // what an automatic revision has left undone is its parent's to tell
		dealtWith := r.Cleaned || r.Successor() != ""
		return slices.Contains(shortfalls, r.End.Outcome) && !dealtWith && !r.Revision().Automatic()
	default:
		return false
	}
}

// awaitsPull reports whether a run's base lacks a merge that origin has, in a checkout that we never write.
func (d Desk) awaitsPull(r *run.Run) bool {
	repo, _ := d.read.Settings.Current().ServedAt(r.Repo)
	ours := repo.URL != ""
	return r.State == run.Queued && r.Prerequisites.PreflightFailure != "" && !r.Prerequisites.Setup && !ours &&
		slices.ContainsFunc(r.Prerequisites.After, func(after run.Dependency) bool { return after.Direct })
}
