package queue

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
)

func TestOneRevisionAtATimeWorksOnAPullRequest(t *testing.T) {
	t.Parallel()
	revision := func(id, parent string, since int64, state run.State) *run.Run {
		r := queued(id, since)
		runtest.Edit(r, func(v *run.Revision) { v.Parent = parent })
		r.State = state
		return r
	}
	approved := revision("approved", "c", 9, run.Queued)
	approved.Queueing.Returning = true
	live := []*run.Run{
		inState("a", run.Following), revision("first", "a", 1, run.Queued), revision("second", "a", 2, run.Queued),
		revision("at its gate", "b", 0, run.Waiting), revision("behind the gate", "b", 3, run.Queued),
		approved, revision("behind the approved", "c", 4, run.Queued),
		queued("feature", 5), queued("last", 6),
	}
	want := Plan{Start: []string{"approved", "first", "feature"}, Queued: map[string]Position{
		"approved":            {Place: 1},
		"first":               {Place: 2},
		"second":              {Place: 3, Why: Revising},
		"behind the gate":     {Place: 4, Why: Revising},
		"behind the approved": {Place: 5, Why: Revising},
		"feature":             {Place: 6},
		"last":                {Place: 7, Why: NoSlot},
	}}
	if diff := cmp.Diff(want, Next(live, Limits{Slots: 3})); diff != "" {
		t.Error(diff)
	}
}
