package stats

import (
	"math"
	"testing"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

func daysAgo(n int) int64 { return now.AddDate(0, 0, -n).UnixMilli() }

func TestATicketCountsUnderItsFirstAskAndItsFirstLaunch(t *testing.T) {
	t.Parallel()
	green := Pull{Opened: true, Status: pull.Merged, Green: daysAgo(1)}
	r := stored([]*Record{
		{ID: "a", Asked: daysAgo(4), Names: Names{"shop", "ann", "mistaken", ""}},
		{ID: "b", Previous: "a", Asked: daysAgo(3), Names: Names{"shop", "bo", "quick", "small"}, Launched: true},
		{ID: "c", Previous: "b", Asked: daysAgo(2), Names: Names{"shop", "bo", "careful", "large"}, Launched: true, Pull: green},
	}).Sum(since, now, 1)
	names := Names{r.ByRepo[0].Name, r.ByAsker[0].Name, r.ByProfile[0].Name, r.ByModel[0].Name}
	equal(t, "the names", names, Names{"shop", "ann", "quick", "small"})
	equal(t, "the time to green", *r.Total.ToGreen.Median, 3*24*3600)
}

func TestTimesAreOnesThatTicketsTook(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ seconds, want []int64 }{
		{[]int64{7}, []int64{7, 7}},
		{[]int64{9, 1}, []int64{1, 9}},
		{[]int64{5, 4, 3, 2, 1, 10, 9, 8, 7, 6}, []int64{5, 9}},
	} {
		got := (&tally{toGreen: c.seconds}).figures().ToGreen
		equal(t, "the median and the 90th percentile", []int64{*got.Median, *got.P90}, c.want)
	}
	equal(t, "the times of no ticket", new(tally).figures().ToGreen, Times{})
}

func TestRunsThatNameEachOtherBelongToNoTicket(t *testing.T) {
	t.Parallel()
	circle := []*Record{{ID: "a", Previous: "b", Asked: daysAgo(1)}, {ID: "b", Previous: "a", Asked: daysAgo(1)}}
	r := stored(circle).Sum(since, now, 1)
	equal(t, "the tickets and the other runs", []int{r.Total.Tickets, r.Earlier.Runs}, []int{0, 2})
}

func TestPeriodsAreFewAndInTheCallersZone(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		first       time.Time
		unit, start string
		count       int
	}{
		{now, "day", "2026-03-31", 1},
		{time.Date(2026, 3, 30, 2, 0, 0, 0, time.UTC), "day", "2026-03-29", 3},
		{now.AddDate(0, 0, -14), "day", "2026-03-17", 15},
		{now.AddDate(0, 0, -16), "week", "2026-03-09", 4},
		{now.AddDate(-1, 0, 0), "month", "2025-03", 13},
		{now.AddDate(-20, 0, 0), "year", "2006", 21},
	} {
		r := stored([]*Record{{ID: "a", Asked: c.first.UnixMilli()}}).Sum(c.first, now, 1)
		got := []any{r.Period, r.ByPeriod[0].Name, r.ByPeriod[0].Tickets, len(r.ByPeriod)}
		equal(t, "the periods", got, []any{c.unit, c.start, 1, c.count})
	}
}

func TestWhereARunStopped(t *testing.T) {
	t.Parallel()
	building := run.Feature{Build: run.Build{Skill: factory.State{Phase: "build"}}}
	caps := profiles.Budget{Turns: 9, Tokens: 9, Time: 9, Cost: 9}
	spent := func(used run.Usage) run.End {
		return run.End{Outcome: run.OutOfBudget, Reason: "it has used its " + run.Meter{Caps: caps, Used: used}.Reached()}
	}
	closed := run.Follower{Pull: pull.State{Status: pull.Closed}}
	needsHuman := run.End{Outcome: run.NeedsHuman}
	for _, c := range []struct {
		kind run.Kind
		end  run.End
		want Stop
	}{
		{building, run.End{Outcome: run.Completed}, Stop{}},
		{building, run.End{Outcome: run.Blocked, Reason: "a driver's words"}, Stop{"build", "blocked"}},
		{building, spent(run.Usage{Budget: profiles.Budget{Turns: 9}}), Stop{"build", "out of turns"}},
		{building, spent(run.Usage{Budget: profiles.Budget{Tokens: 9}}), Stop{"build", "out of tokens"}},
		{building, spent(run.Usage{AllTokens: 90}), Stop{"build", "out of tokens"}},
		{building, spent(run.Usage{Budget: profiles.Budget{Time: 9}}), Stop{"build", "out of time"}},
		{building, spent(run.Usage{Budget: profiles.Budget{Cost: 9}}), Stop{"build", "out of money"}},
		{building, run.End{Outcome: run.Failed, Ungated: true}, Stop{"build", "gate bypassed"}},
		{run.Feature{}, run.End{Outcome: run.Failed, Rejected: true}, Stop{"setup", "provider refused"}},
		{run.Revision{Parent: "p"}, needsHuman, Stop{"revision", "needs-human"}},
		{run.Follower{Pull: pull.State{Checks: pull.Checks{Color: pull.Red}}}, needsHuman, Stop{"following", "checks red"}},
		{closed, run.End{Outcome: run.Cancelled}, Stop{"following", "pull request closed"}},
	} {
		r := run.Run{Common: run.Common{State: run.Ended, Launched: now, End: c.end}, Kind: c.kind}
		equal(t, "the stop", Of(r).Stop, c.want)
	}
	neverLaunched := run.Run{Common: run.Common{State: run.Ended, End: run.End{Outcome: run.Blocked}}}
	equal(t, "the stop", Of(neverLaunched).Stop, Stop{"queue", "earlier run unmerged"})
}

func FuzzLine(f *testing.F) {
	f.Add(Record{ID: "ff-00000001", Names: Names{Asker: "a\tb\nc"}, Cost: 5, Pull: Pull{Opened: true, Green: 9}}.Line())
	f.Add(Record{Asked: math.MaxInt64, Cost: math.MinInt64, Pull: Pull{Opened: true, Status: pull.Merged, Green: 1}}.Line())
	f.Add("a\t1\t1\t1\t1\t\t")
	f.Fuzz(func(t *testing.T, line string) {
		var all Records
		if all.Add(line, "") != nil {
			equal(t, "the records of a bad line", len(all.entries), 0)
			return
		}
		r := all.entries[0].record()
		equal(t, "the line, written again", stored([]*Record{&r}).entries[0].record().Line(), r.Line())
		equal(t, "whether it is counted", all.Sum(since, now, 1).Total.Runs == 1, r.Asked >= since.UnixMilli())
	})
}
