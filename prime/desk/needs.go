package desk

import (
	"slices"
	"time"

	"feature-factory/prime/journal"
	"feature-factory/prime/merging"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

const (
	// remindFor is how long a run that has stopped for a person is still listed as needing one. It spans a weekend.
	remindFor = 72 * time.Hour
	// maxReminders is how many such runs are listed for each outcome.
	maxReminders = 100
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

// AwaitsMachine reports whether what the run needs is that its silent machine be brought back or forgotten.
func (n Need) AwaitsMachine() bool { return n.Silent && n.State != run.Ended && !n.Merge }

// ByCause groups the runs of one repository that cannot start for the same cause, and the live runs of
// one silent machine. Every other need is a group of its own. The groups are in the order of their first members.
func ByCause(needs []Need) (groups [][]Need) {
	first := map[string]int{}
	for _, need := range needs {
		cause := need.RepoPath + "\n" + need.PreflightFailure + need.Held
		stuck := need.State != run.Ended && need.PreflightFailure+need.Held != ""
		if need.AwaitsMachine() {
			cause = need.Machine
			stuck = true
		}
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
	if d.read.Runs.Superseded(*r) || d.isReplacedLink(*r) {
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

// needsPerson reports whether a run goes no further without a person, judging by that run alone.
func needsPerson(r *run.Run) bool {
	if r.Site.Unreachable && r.State != run.Ended {
		return true
	}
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
