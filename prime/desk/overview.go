package desk

import (
	"slices"
	"time"

	"feature-factory/prime/journal"
	"feature-factory/prime/queue"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

const (
	overviewDays = 14
	overviewRows = 15
	// parkedFor is how long a run that has stopped for a person is put before them. It spans a weekend.
	parkedFor = 72 * time.Hour
)

// An OverviewRequest says which part of the factory to show in more than its first few runs.
type OverviewRequest struct {
	Whole  run.State // the group of live runs to give in full; "" is none
	Filter Filter    // of the ended runs
}

// An Overview is the whole factory at a glance. Its size does not grow with the number of runs.
type Overview struct {
	Name  string
	Repos []string // that are served
	Load  queue.Load

	// Live groups the live runs by their state. Starting and finishing count as working.
	Live         map[run.State]Group
	WaitingSince map[string]time.Time // by the id of each waiting run that is shown
	Parked       []View               // they have lately ended, and would go on at a person's word

	Ended   []View // newest first
	Older   bool   // there are more of those
	Refusal string // why the filter cannot be followed; "" if it can

	Today time.Time
	Days  []float64 // what was spent on each day, up to Today
}

// A Group is the first of some runs.
type Group struct {
	Runs  []View
	Total int
}

// Overview returns the factory at a glance. It is for this machine's own users, who see every run.
func (d Desk) Overview(c Caller, req OverviewRequest) (o Overview, err error) {
	if c.fromMesh() {
		return o, refusal.New("the overview is not for the mesh").Then("Ask for: list")
	}
	o = Overview{Name: d.Name, Load: d.Load(), Live: map[run.State]Group{}, WaitingSince: map[string]time.Time{}, Today: time.Now()}
	for _, repo := range d.Repos() {
		o.Repos = append(o.Repos, repo.Name)
	}
	view := d.viewer()
	for _, r := range d.Visible(c) {
		state := r.State
		if state == run.Starting || state == run.Finishing {
			state = run.Working
		}
		group := o.Live[state]
		if group.Total++; group.Total <= overviewRows || state == req.Whole {
			if group.Runs = append(group.Runs, view(*r)); state == run.Waiting {
				o.WaitingSince[r.ID] = r.Wait.Since
			}
		}
		o.Live[state] = group
	}
	for _, outcome := range []run.Outcome{run.NeedsHuman, run.OutOfBudget} {
		ended, err := d.Journal().Ended(&journal.Filter{Outcome: outcome, Since: o.Today.Add(-parkedFor)}, overviewRows)
		if err != nil {
			return o, err
		}
		for _, r := range slices.DeleteFunc(ended, func(r run.Run) bool { return !r.Resumable() || r.Dependent() }) {
			o.Parked = append(o.Parked, view(r))
		}
	}

	filter, err := d.resolve(call{Command: Command{Filter: req.Filter}, caller: c, asker: d.asker(c, time.Time{})})
	var past []run.Run
	if err == nil {
		past, err = d.Journal().Ended(&filter, overviewRows+1)
	}
	if refusal.Is(err) {
		o.Refusal = err.Error()
	} else if err != nil {
		return o, err
	}
	o.Ended, o.Older = d.about(past[:min(len(past), overviewRows)]...).Runs, len(past) > overviewRows
	o.Days, err = d.Journal().SpendByDay(o.Today, overviewDays)
	return o, err
}
