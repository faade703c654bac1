package stats

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// listedMerges is how many of the costliest merged pull requests a report lists.
const listedMerges = 10

// A Report has the figures of the tickets that were first asked for since some time.
type Report struct {
	Since time.Time `json:"since"`
	Total Figures   `json:"total"`

	// In each of these, the group with the most tickets comes first.
	ByRepo    []Group `json:"by_repo"`
	ByAsker   []Group `json:"by_asker"`
	ByProfile []Group `json:"by_profile"`
	ByModel   []Group `json:"by_model"`

	Period   string  `json:"period"`    // day, week, month or year
	ByPeriod []Group `json:"by_period"` // oldest first, from the first ticket's to the present one

	Stops     []StopGroup `json:"failed_runs"`      // the most frequent first
	Costliest []Merge     `json:"costliest_merged"` // the costliest first
	Earlier   Earlier     `json:"earlier_tickets"`
}

// A Group is the tickets that have one name in a split. Name is "" for those of which it is not known.
type Group struct {
	Name string `json:"name"`
	Figures
}

// A StopGroup is the runs that stopped in one phase for one cause.
type StopGroup struct {
	Stop
	Count int `json:"run_count"`
	Spend
	Runs []string `json:"runs"` // the ids of the newest, newest first
}

// A Merge is a merged pull request, with the cost of all of its ticket's runs.
type Merge struct {
	Run string `json:"run"` // that opened it
	// A record has neither of these, so [Records.Sum] leaves them to its caller.
	URL   string `json:"url"`
	Title string `json:"title"`

	Runs int `json:"run_count"`
	Spend
}

// Earlier sums up the runs that were asked for in a report's time, but whose tickets are older. No other figure has them.
type Earlier struct {
	Runs int `json:"run_count"`
	Spend
}

// A Split is one way to divide a report's tickets.
type Split struct {
	By     string // repository, asker, profile, model, or the report's period
	Groups []Group
}

// Splits returns all of the report's splits. Their groups are the report's own, and no copies.
func (r Report) Splits() []Split {
	return []Split{
		{"profile", r.ByProfile}, {"model", r.ByModel}, {"repository", r.ByRepo}, {"asker", r.ByAsker}, {r.Period, r.ByPeriod},
	}
}

// Sum returns the report on the tickets that began at since or later. The records must have every run that was
// asked for since then. Periods are in now's zone, and each group of failed runs lists at most listed of them.
func (all *Records) Sum(since, now time.Time, listed int) Report {
	tickets, earlier := join(all.entries, since.UnixMilli())
	first := now.UnixMilli()
	for _, t := range tickets {
		first = min(first, t[0].asked)
	}
	calendar := newCalendar(time.UnixMilli(first), now)

	var total tally
	repos, askers, profiles, models := tallies{}, tallies{}, tallies{}, tallies{}
	periods := make([]tally, len(calendar.starts))
	report := Report{Since: since, Period: calendar.unit, Stops: stopsOf(tickets, listed), Costliest: []Merge{}}
	for _, t := range tickets {
		names, counts := t.names(), t.counts()
		seconds, wasGreen := t.secondsToGreen()
		for _, group := range [...]*tally{
			&total, &periods[calendar.index(t[0].asked)],
			repos.of(names.Repo), askers.of(names.Asker), profiles.of(names.Profile), models.of(names.Model),
		} {
			group.counts.add(&counts)
			if wasGreen {
				group.toGreen = append(group.toGreen, seconds)
			}
		}
		if r := t.merged(); r != nil {
			report.Costliest = keepCostliest(report.Costliest, Merge{Run: r.id, Runs: counts.Runs, Spend: counts.Spend})
		}
	}

	report.Total = total.figures()
	report.ByRepo = repos.groups()
	report.ByAsker = askers.groups()
	report.ByProfile = profiles.groups()
	report.ByModel = models.groups()
	for i, start := range calendar.starts {
		report.ByPeriod = append(report.ByPeriod, Group{Name: start.Format(calendar.layout), Figures: periods[i].figures()})
	}
	for _, r := range earlier {
		report.Earlier.Runs++
		report.Earlier.add(r.spend)
	}
	return report
}

// tallies holds the groups of one split, by name.
type tallies map[string]*tally

func (all tallies) of(name string) *tally {
	t := all[name]
	if t == nil {
		t = new(tally)
		all[name] = t
	}
	return t
}

func (all tallies) groups() []Group {
	groups := make([]Group, 0, len(all))
	for name, t := range all {
		groups = append(groups, Group{Name: name, Figures: t.figures()})
	}
	slices.SortFunc(groups, func(a, b Group) int { return cmp.Or(b.Tickets-a.Tickets, strings.Compare(a.Name, b.Name)) })
	return groups
}

// keepCostliest returns the list with m in its place, if m is costly enough to be listed.
func keepCostliest(list []Merge, m Merge) []Merge {
	if len(list) == listedMerges && m.Cost < list[listedMerges-1].Cost {
		return list
	}
	i, _ := slices.BinarySearchFunc(list, m, func(a, b Merge) int {
		return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(b.Unpriced, a.Unpriced), strings.Compare(a.Run, b.Run))
	})
	list = slices.Insert(list, i, m)
	return list[:min(len(list), listedMerges)]
}

// stopsOf groups the tickets' failed runs.
func stopsOf(tickets []ticket, listed int) []StopGroup {
	failed := map[Stop][]*entry{}
	for _, t := range tickets {
		for _, r := range t {
			if r.failed() {
				failed[r.stop] = append(failed[r.stop], r)
			}
		}
	}
	groups := make([]StopGroup, 0, len(failed))
	for stop, runs := range failed {
		group := StopGroup{Stop: stop, Count: len(runs)}
		slices.SortFunc(runs, byAge)
		for _, r := range slices.Backward(runs) {
			group.add(r.spend)
			if len(group.Runs) < listed {
				group.Runs = append(group.Runs, r.id)
			}
		}
		groups = append(groups, group)
	}
	slices.SortFunc(groups, func(a, b StopGroup) int {
		return cmp.Or(b.Count-a.Count, strings.Compare(a.Phase, b.Phase), strings.Compare(a.Cause, b.Cause))
	})
	return groups
}
