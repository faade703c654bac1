package queue

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
)

func stackedOn(below, id string, since int64) *run.Run {
	r := queued(id, since)
	r.Prerequisites = run.Prerequisites{Stack: true, After: []run.Dependency{{Run: below}}}
	return r
}

func TestTheRepairThatAStackWaitsForGoesAheadOfOtherRepairs(t *testing.T) {
	t.Parallel()
	repair := func(parent string, since int64) *run.Run {
		r := queued("repair of "+parent, since)
		runtest.Edit(r, func(v *run.Revision) { v.Parent = parent })
		return r
	}
	live := []*run.Run{
		inState("lone", run.Following), inState("bottom", run.Following),
		stackedOn("bottom", "top", 1), repair("lone", 2), repair("bottom", 3),
	}
	if got, want := Next(live, Limits{Slots: 1}).Start, []string{"repair of bottom"}; !slices.Equal(got, want) {
		t.Errorf("%q start, want %q", got, want)
	}
}

func TestASlotIsKeptForALongStackOnlyWhileTheChecksBelowMaySoonPass(t *testing.T) {
	t.Parallel()
	pushed := time.Unix(10, 0)
	for name, c := range map[string]struct {
		state  pull.State
		others int
		kept   bool
	}{
		"running checks":  {pull.State{}, 2, true},
		"a longer queue":  {pull.State{}, 3, false},
		"slow checks":     {pull.State{Arrived: pushed, Polled: pushed.Add(keepFor)}, 2, false},
		"a failed check":  {pull.State{Checks: pull.Checks{Failed: []pull.Failure{{Name: "test"}}}}, 2, false},
		"a rerun":         {pull.State{Rerun: pull.Rerun{Asked: pushed}}, 2, false},
		"a conflict":      {pull.State{Conflict: true}, 2, false},
		"GitHub's outage": {pull.State{Trouble: "503"}, 2, false},
	} {
		bottom := inState("bottom", run.Following)
		bottom.Kind = run.Follower{Pull: c.state}
		live := []*run.Run{bottom, inState("busy", run.Working), stackedOn("bottom", "middle", 8), stackedOn("middle", "top", 9)}
		for i := range c.others {
			live = append(live, queued(fmt.Sprint("lone ", i), int64(i)))
		}
		if start := Next(live, Limits{Slots: 2}).Start; (len(start) == 0) != c.kept {
			t.Errorf("with %s, %q start", name, start)
		}
		live[2].Prerequisites.After[0].Apart = true
		if len(Next(live, Limits{Slots: 2}).Start) == 0 {
			t.Errorf("with %s, a slot is kept for a run that cannot be stacked", name)
		}
	}
}

func TestALinkThatCannotBeStackedAddsNoHeight(t *testing.T) {
	t.Parallel()
	top := stackedOn("middle", "top", 9)
	top.Prerequisites.After[0].Apart = true
	live := []*run.Run{inState("bottom", run.Following), queued("lone", 1), stackedOn("bottom", "middle", 8), top}
	live[0].Kind = run.Follower{}
	live = append(live, inState("busy", run.Working))
	plan := Next(live, Limits{Slots: 2})
	if !slices.Equal(plan.Start, []string{"lone"}) || plan.Queued["lone"].Place != 1 {
		t.Errorf("the plan is %+v, want the run that was asked for first to start", plan)
	}
}
