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
	return &run.Run{ID: id, State: run.Queued, Queueing: run.Queueing{Since: time.Unix(since, 0)}}
}

func TestAnAnsweredRunGoesFirstAndTheRestKeepTheirOrder(t *testing.T) {
	t.Parallel()
	answered := queued("answered", 9)
	answered.Queueing.Returning = true
	live := []*run.Run{queued("late", 3), {ID: "busy", State: run.Working}, answered, {ID: "asleep", State: run.Waiting}, queued("early", 1)}

	want := Plan{Start: []string{"answered", "early"}, Queued: map[string]Standing{"answered": {1, ""}, "early": {2, ""}, "late": {3, NoSlot}}}
	if diff := cmp.Diff(want, Next(live, Limits{Slots: 3})); diff != "" {
		t.Error(diff)
	}
	want = Plan{Queued: map[string]Standing{"answered": {1, Held}, "early": {2, Held}, "late": {3, Held}}}
	if diff := cmp.Diff(want, Next(live, Limits{Slots: 3, Hold: Hold{Reason: "no key"}})); diff != "" {
		t.Error(diff)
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
			if starts := slices.Contains(plan.Start, id); starts != (standing.Why == "") || starts != (standing.Place <= len(plan.Start)) {
				t.Fatalf("seed %d: %s stands at %+v in %+v", seed, id, standing, plan)
			}
		}
	}
}

func TestWhichEndsHoldTheQueue(t *testing.T) {
	t.Parallel()
	shared, refused := run.End{Reason: "no key", Shared: true}, run.End{Reason: "no key", Shared: true, Refused: true}
	for name, c := range map[string]struct {
		run    run.Run
		queued int
		holds  bool
	}{
		"a run's own failure":        {run.Run{End: run.End{Reason: "bad code"}}, 5, false},
		"a shared failure":           {run.Run{End: shared}, 0, true},
		"a refusal before a queue":   {run.Run{End: refused}, 1, true},
		"a refusal that is alone":    {run.Run{End: refused}, 0, false},
		"the same failure once more": {run.Run{End: shared, Queueing: run.Queueing{Retried: true}}, 5, false},
	} {
		if hold, changed := (Hold{}).After(c.run, c.queued); changed != c.holds || (hold.Reason != "") != c.holds {
			t.Errorf("%s gave %+v", name, hold)
		}
	}
}
