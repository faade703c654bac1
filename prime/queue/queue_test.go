package queue

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"feature-factory/prime/run"
)

func queued(id string, since int64) *run.Run {
	r := &run.Run{Common: run.Common{ID: id, State: run.Queued, Queueing: run.Queueing{Since: time.Unix(since, 0)}}}
	r.Askers = []run.Principal{{}}
	return r
}

func inState(id string, state run.State) *run.Run {
	return &run.Run{Common: run.Common{ID: id, State: state}}
}

func TestAnAnsweredRunGoesFirstAndTheRestKeepTheirOrder(t *testing.T) {
	t.Parallel()
	answered := queued("answered", 9)
	answered.Queueing.Returning = true
	live := []*run.Run{
		queued("late", 3), inState("busy", run.Working), answered, inState("asleep", run.Waiting), queued("early", 1),
	}

	want := Plan{
		Start:  []string{"answered", "early"},
		Queued: map[string]Position{"answered": {Place: 1}, "early": {Place: 2}, "late": {Place: 3, Why: NoSlot}},
	}
	if diff := cmp.Diff(want, Next(live, Limits{Slots: 3})); diff != "" {
		t.Error(diff)
	}
	if plan := Next(live, Limits{Slots: 3, Paused: "by the factory", Frozen: true}); len(plan.Start) > 0 {
		t.Errorf("%v start in a frozen queue", plan.Start)
	}
}

func TestEveryFreeSlotIsFilledAndNoMore(t *testing.T) {
	t.Parallel()
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		var live []*run.Run
		for i := range random.IntN(12) {
			r := queued(fmt.Sprint(i), random.Int64N(5))
			r.State = []run.State{run.Queued, run.Queued, run.Working, run.Waiting}[random.IntN(4)]
			live = append(live, r)
		}
		limits := Limits{Slots: 1 + random.IntN(5)}
		plan, load := Next(live, limits), Count(live, limits)
		if want := max(min(load.Queued, load.Slots-load.Busy), 0); len(plan.Start) != want || load.Due() != (want > 0) {
			t.Fatalf("seed %d: %+v under %+v, want %d started", seed, plan, load, want)
		}
		for id, standing := range plan.Queued {
			starts := slices.Contains(plan.Start, id)
			if starts != (standing.Why == "") || starts != (standing.Place <= len(plan.Start)) {
				t.Fatalf("seed %d: %s stands at %+v in %+v", seed, id, standing, plan)
			}
		}
	}
}

func TestOnlyThreeFailuresInARowThatAreAlikeHoldTheirScopes(t *testing.T) {
	t.Parallel()
	failed := func(n int, repo, reason string) run.Run {
		end := run.End{Early: true, Reason: reason, At: midnight.Add(time.Duration(n) * time.Hour)}
		return run.Run{Common: run.Common{ID: fmt.Sprint(n), Request: run.Request{Repo: repo}, End: end}}
	}
	replied := func(repo string, opened int) *run.Run {
		session := run.Session{Proof: run.Replied, Opened: midnight.Add(time.Duration(opened) * time.Hour)}
		return &run.Run{Common: run.Common{Request: run.Request{Repo: repo}}, Kind: run.Feature{Driver: run.Driver{Session: session}}}
	}
	one := Failures{}.With(failed(1, "/shop", "404 no model [request_id: a1]"))
	two := one.With(failed(2, "/billing", "404 no model [request_id: b2]"))
	third := failed(5, "/shop", "404 no model [request_id: c3]")
	for name, c := range map[string]struct {
		failures Failures
		holding  int
	}{
		"two":                            {two, 0},
		"a third":                        {two.With(third), 3},
		"one of them again":              {two.With(failed(2, "/billing", third.End.Reason)), 0},
		"another cause":                  {two.With(failed(5, "/shop", "400 the prompt is too long")), 0},
		"a day later":                    {two.With(failed(30, "/shop", third.End.Reason)), 0},
		"a success between":              {two.Unrefuted(replied("/shop", 3)).With(third), 0},
		"a success of an older session":  {two.Unrefuted(replied("/shop", 0)).With(third), 3},
		"a success in another scope":     {two.Unrefuted(replied("/depot", 3)).With(third), 3},
		"a success in one of the scopes": {two.With(third).Unrefuted(replied("/shop", 6)), 1},
	} {
		if got := c.failures.Holding(); len(got) != c.holding {
			t.Errorf("after %s, these hold: %+v", name, got)
		}
	}
}
