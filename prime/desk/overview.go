package desk

import (
	"slices"
	"time"

	"feature-factory/prime/pull"
	"feature-factory/prime/queue"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

const (
	overviewDays  = 14
	overviewRows  = 15
	overviewEnded = 1000 // how many of the last day's ended runs are searched for needs
)

// An OverviewRequest says which group of live runs an [Overview] shows in full, and which ended runs it lists.
type OverviewRequest struct {
	Whole  run.State // the group of live runs to give in full; "" is none
	Filter Filter    // of the ended runs
}

// An Overview shows the whole service at a glance. Its size grows only with the number of open pull requests.
type Overview struct {
	Name  string
	Repos []string // that are served
	// Default is where a start that names no repository would work: a served one's name, or a path. "" is nowhere.
	Default string
	Load    queue.Load

	Machines *MachineList // as they were last known; nil without a pool

	// Live groups the live runs by their state. Starting and finishing count as working.
	Live         map[run.State]Group
	WaitingSince map[string]time.Time // by the id of each waiting run that is shown
	// Needs are the first of those that a digest lists. Asking for the waiting runs in full gives them all.
	Needs     []Need
	NeedCount int
	Labels    []LabelReport

	Ended   []View // newest first
	Older   bool   // there are more of those
	Refusal string // why the filter is refused; "" if it is not

	// LeftOpen are the newest open pull requests of the runs that have completed, as they were last read.
	LeftOpen []PullReport
	// Merges are the plans for the open pull requests, as those were last read.
	Merges []MergePlan

	Today time.Time
	Days  []queue.Spend // what was spent on each day, up to Today
}

// A Group holds the first few runs in one state, and counts them all.
type Group struct {
	Runs  []View
	Total int
}

// leftOpen returns the newest pull requests that completed runs have left open.
func (o outlook) leftOpen() (open []PullReport) {
	for _, p := range slices.Backward(o.pulls) {
		hasCompleted := p.Run.State == run.Ended && p.Run.End.Outcome == run.Completed
		if hasCompleted && p.State.Status == pull.Open && len(open) < overviewRows {
			open = append(open, o.reportOn(p.Run, p.State))
		}
	}
	return open
}

// Overview returns the service at a glance. It is for this machine's own users, who see every run.
func (d Desk) Overview(c Caller, req OverviewRequest) (o Overview, err error) {
	if c.isRemote() {
		return o, refusal.New("the overview is not for the mesh").Then("Ask for: list")
	}
	asker := d.asker(c, time.Time{})
	o = Overview{
		Name:    d.Name,
		Repos:   d.RepoNames(),
		Default: d.read.Planner.DefaultRepo(asker),
		Load:    d.Load(),
		Today:   d.read.Clock.Now(),
	}
	o.Machines = d.lastKnownMachines()
	since := o.Today.Add(-queue.Window)
	window, err := d.liveAndEnded(c, since, overviewEnded, incompleteOutcomes...)
	if err != nil {
		return o, err
	}
	o.addLive(window, req.Whole, d.viewer())

	last := d.lastOutlook()
	o.Merges = d.mergePlans(c, last)
	needs, err := d.needs(c, window, since, last)
	if err != nil {
		return o, err
	}
	o.addNeeds(needs, req.Whole)

	if o.Labels, err = d.labelReports(); err != nil {
		return o, err
	}
	o.LeftOpen = last.leftOpen()
	if err := d.addEnded(&o, call{Command: Command{Filter: req.Filter}, caller: c, asker: asker}); err != nil {
		return o, err
	}
	o.Days, err = d.read.Queue.Ledger.ByDay(o.Today, overviewDays)
	return o, err
}

// addLive groups the live runs, with which window begins. Only the group named whole shows all of its runs.
func (o *Overview) addLive(window []*run.Run, whole run.State, view func(run.Run) View) {
	o.Live = map[run.State]Group{}
	o.WaitingSince = map[string]time.Time{}
	for _, r := range window {
		if r.State == run.Ended {
			break
		}
		state := r.State
		if state == run.Starting || state == run.Finishing {
			state = run.Working
		}
		group := o.Live[state]
		group.Total++
		if group.Total <= overviewRows || state == whole {
			group.Runs = append(group.Runs, view(*r))
			if state == run.Waiting {
				o.WaitingSince[r.ID] = r.Wait.Since
			}
		}
		o.Live[state] = group
	}
}

// addNeeds adds one need for each cause.
func (o *Overview) addNeeds(needs []Need, whole run.State) {
	for _, alike := range ByCause(needs) {
		alike[0].Alike = len(alike) - 1
		o.Needs = append(o.Needs, alike[0])
	}
	o.NeedCount = len(o.Needs)
	if whole != run.Waiting {
		o.Needs = o.Needs[:min(o.NeedCount, overviewRows)]
	}
}

// addEnded adds the ended runs that the call's filter keeps, or else why that filter is refused.
func (d Desk) addEnded(o *Overview, c call) error {
	filter, err := d.journalFilter(c)
	if refusal.Is(err) {
		o.Refusal = err.Error()
		return nil
	}
	if err != nil {
		return err
	}
	past, err := d.read.Runs.Ended(filter, overviewRows+1)
	o.Ended = d.Views(past[:min(len(past), overviewRows)]...)
	o.Older = len(past) > overviewRows
	return err
}
