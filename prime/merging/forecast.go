package merging

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"feature-factory/prime/clone"
	"feature-factory/prime/mergeorder"
	"feature-factory/prime/pull"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/run"
)

// A Trunk is a branch into which pull requests are to be merged.
type Trunk struct{ Host, Repo, Branch string }

// A Forecast says in which order to merge the pull requests of one trunk, and which will conflict.
type Forecast struct {
	Trunk
	Pulls []*Pull // These are oldest first, and include those that could not be read.

	mergeorder.Plan // It names each pull request by the id of its run, and must not be changed.
	Tip             string
	// Unknown says why the conflicts are not known. The plan then has only an order, which has not been tried.
	Unknown string
}

// byTrunk returns a forecast without a plan for each trunk. A pull request that could not be
// read may be in either of its run's remotes, so it goes with the others of its origin, if it has any.
func byTrunk(pulls []*Pull) (forecasts []*Forecast) {
	for _, p := range pulls {
		if p.State.Status != pull.Open {
			continue
		}
		trunk := Trunk{Repo: p.Repo, Branch: p.Trunk()}
		if link, err := url.Parse(p.Run.PullRef().URL); err == nil {
			trunk.Host = strings.ToLower(link.Host) // It only tells trunks apart, and is never asked anything.
		}
		i := slices.IndexFunc(forecasts, func(f *Forecast) bool { return f.Trunk == trunk })
		if i < 0 {
			i = len(forecasts)
			forecasts = append(forecasts, &Forecast{Trunk: trunk})
		}
		forecasts[i].Pulls = append(forecasts[i].Pulls, p)
	}
	for _, p := range pulls {
		isAlike := func(other *Pull) bool {
			return other.Run.Origin.Repo == p.Run.Origin.Repo && other.Trunk() == p.Trunk()
		}
		i := slices.IndexFunc(forecasts, func(f *Forecast) bool { return slices.ContainsFunc(f.Pulls, isAlike) })
		if p.State.Status != pull.Open && i >= 0 {
			forecasts[i].Pulls = append(forecasts[i].Pulls, p)
		}
	}
	return forecasts
}

// newest returns the run of the newest open pull request that wanted accepts.
func (f *Forecast) newest(wanted func(run.Run) bool) (run.Run, bool) {
	for _, p := range slices.Backward(f.Pulls) {
		if p.State.Status == pull.Open && wanted(p.Run) {
			return p.Run, true
		}
	}
	return run.Run{}, false
}

// A question is all of a trunk's pull requests that their plan depends on.
type question struct {
	pulls     []mergeorder.Pull
	proposals map[string]clone.Proposal
}

func (f *Forecast) question() question {
	q := question{proposals: map[string]clone.Proposal{}}
	for _, p := range f.Pulls {
		if p.State.Status != pull.Open {
			continue
		}
		each := mergeorder.Pull{ID: p.Run.ID, Barred: p.Bar() != "", Ready: len(p.Lacks()) == 0, Waiters: len(p.AwaitedBy)}
		if !p.Outdated {
			each.On = p.Run.Stack.On // If that one is not open, no order has it, and so none has this one.
		}
		number, _ := pullrequests.Number(p.Run.PullRef().URL) // It has been read by that number.
		proposal := clone.Proposal{Number: number, Head: p.State.Head}
		if p.Run.Stack.On != "" {
			proposal.Taken = p.Run.Stack.Taken
		}
		q.pulls = append(q.pulls, each)
		q.proposals[p.Run.ID] = proposal
	}
	return q
}

// key is equal for equal questions.
func (q question) key() string { return fmt.Sprint(q.pulls, q.proposals) }

// An answer is the plan for a question, or why there is none.
type answer struct {
	key, tip string
	plan     mergeorder.Plan
	failure  string
	lasting  bool // Trying again would fail alike.
}

// take gives the forecast its answer, and marks the pull requests that git has found in conflict with their base.
func (f *Forecast) take(q question, a answer) {
	if a.failure != "" {
		f.Unknown = a.failure
		f.Order = mergeorder.Untried(q.pulls)
		return
	}
	f.Plan = a.plan
	f.Tip = a.tip
	for _, p := range f.Pulls {
		if p.Run.Stack.On == "" {
			p.Clashes = a.plan.Alone[p.Run.ID]
		}
	}
}
