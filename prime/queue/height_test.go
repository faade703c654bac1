package queue

import (
	"slices"
	"testing"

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
