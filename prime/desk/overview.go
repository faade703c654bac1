package desk

import (
	"time"

	"feature-factory/prime/journal"
	"feature-factory/prime/pull"
	"feature-factory/prime/queue"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

const (
	overviewDays  = 14
	overviewRows  = 15
	overviewEnded = 1000 // of the last day's runs, among which it looks for needs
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
	// Default is where a start that names no repository would work: a served one's name, or a path. "" is nowhere.
	Default string
	Load    queue.Load

	// Live groups the live runs by their state. Starting and finishing count as working.
	Live         map[run.State]Group
	WaitingSince map[string]time.Time // by the id of each waiting run that is shown
	// Needs are the first of those that a digest lists. Asking for the waiting runs in full gives them all.
	Needs     []Need
	NeedCount int

	Ended   []View // newest first
	Older   bool   // there are more of those
	Refusal string // why the filter cannot be followed; "" if it can

	// LeftOpen are the open pull requests of the runs that have completed lately, as they were last read.
	LeftOpen []PullReport

	Today time.Time
	Days  []queue.Spend // what was spent on each day, up to Today
}

// A Group is the first of some runs.
type Group struct {
	Runs  []View
	Total int
}

func (d Desk) leftOpen() (open []PullReport, err error) {
	filter := journal.Filter{Outcomes: []run.Outcome{run.Completed}, Since: time.Now().Add(-parkedFor)}
	completed, err := d.Journal().Ended(&filter, 4*overviewRows) // many are revisions, or have been merged
	for _, r := range completed {
		if r.Kind != run.KindFeature || len(open) == overviewRows {
			continue
		}
		if state := d.LastPull(r); state.Status == pull.Open {
			open = append(open, reportOn(r, state))
		}
	}
	return open, err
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
	o.Default = d.DefaultRepo(d.asker(c, time.Time{}))
	since := o.Today.Add(-queue.Window)
	window, err := d.window(c, since, overviewEnded, shortfalls...)
	if err != nil {
		return o, err
	}
	view := d.viewer()
	for _, r := range window {
		if r.State == run.Ended {
			break
		}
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
	needs, err := d.needs(c, window, since)
	if err != nil {
		return o, err
	}
	for _, alike := range ByCause(needs) {
		alike[0].Alike = len(alike) - 1
		o.Needs = append(o.Needs, alike[0])
	}
	if o.NeedCount = len(o.Needs); req.Whole != run.Waiting {
		o.Needs = o.Needs[:min(o.NeedCount, overviewRows)]
	}

	if o.LeftOpen, err = d.leftOpen(); err != nil {
		return o, err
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
	o.Ended, o.Older = d.Views(past[:min(len(past), overviewRows)]...), len(past) > overviewRows
	o.Days, err = d.SpendByDay(o.Today, overviewDays)
	return o, err
}
