package desk

import (
	"cmp"
	"context"

	"feature-factory/prime/refusal"
)

const (
	// DefaultStatsSince is the time that [Stats] covers unless it is given another.
	DefaultStatsSince = "30d"
	// runsPerStop is how many runs are named for each phase and cause, unless the command has a limit.
	runsPerStop = 5
)

// stats reads only the journal, and so never waits for GitHub.
func (d Desk) stats(_ context.Context, c call) (Reply, error) {
	now := d.nowFor(c.caller)
	since, err := ParseTime(cmp.Or(c.Text, DefaultStatsSince), now)
	if err != nil {
		return Reply{}, refusal.New("%v", err)
	}
	records, err := d.read.Runs.Records(d.scope(c.caller), since)
	if err != nil {
		return Reply{}, err
	}
	report := records.Sum(since, now, cmp.Or(c.Limit, runsPerStop))
	for i, merge := range report.Costliest {
		r, err := d.Get(merge.Run)
		if err != nil {
			return Reply{}, err
		}
		report.Costliest[i].URL = r.PullRef().URL
		report.Costliest[i].Title = r.FullTitle()
	}
	return Reply{Stats: &report, Load: d.Load()}, nil
}
