package night

import (
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"testing"
	"time"

	"feature-factory/prime/mergeorder"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
)

// The seeds here must stay apart from those that the benchmark reports.

func play(t *testing.T, seed uint64) (Yield, Morning) {
	t.Helper()
	y, m, err := Play(seed)
	if err != nil {
		t.Fatal(err)
	}
	return y, m
}

func TestASeedAlwaysGivesTheSameNight(t *testing.T) {
	t.Parallel()
	y, m := play(t, 0)
	again, morningAgain := play(t, 0)
	if y != again || !reflect.DeepEqual(m, morningAgain) {
		t.Errorf("the night came to %+v, and then to %+v or to another morning", y, again)
	}
}

func TestANightEndsGreenAndWastesNoSession(t *testing.T) {
	t.Parallel()
	for seed := uint64(1); seed <= 3; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			y, _ := play(t, seed)
			if y.Wasted > 0 || y.Sessions < tickets || y.Took < y.Bound || y.Chained <= y.Unstacked {
				t.Errorf("the night came to %+v", y)
			}
		})
	}
}

func TestASlotThatIsHeldAtAGateCountsAsIdle(t *testing.T) {
	t.Parallel()
	var b backlog
	for i := range slots + 1 {
		b = append(b, &ticket{number: i + 1, build: time.Hour, gate: 10 * time.Minute})
	}
	n := begin(b, true)
	n.playUntil(evening.Add(time.Hour))
	if want := run.DefaultRules().Yield; n.idle < want || n.idle > want+time.Minute {
		t.Errorf("slots were idle for %v while the last ticket waited, want about %v", n.idle, want)
	}
}

func TestARepairOfAFlakeCountsAsWasted(t *testing.T) {
	t.Parallel()
	h := newHistory()
	flaky := &ticket{number: 1, flaky: true}
	head := h.edit(h.trunk(), nil)
	w := worker{history: h, head: head, job: &job{ticket: flaky, pull: openPullRequest(flaky, nil, head, evening)}}
	repair := run.Run{Kind: run.Revision{Purpose: run.Purpose{Cause: pull.ForChecks}}}
	if w.prompt(&repair, "Repair the checks.", evening) {
		t.Error("its driver found something to do")
	}
}

func TestAConflictCountsUnlessThePlanNamesIt(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git"); testing.Short() || err != nil && os.Getenv("CI") == "" {
		t.Skip("it needs git")
	}
	first := &ticket{number: 1, build: time.Hour, places: sharedPlaces[:1]}
	n := begin(backlog{
		first,
		{number: 2, build: time.Hour, places: sharedPlaces[:1], below: first, chained: true},
		{number: 3, build: time.Hour, places: sharedPlaces[:1]},
		{number: 4, build: time.Hour, places: sharedPlaces[1:2]},
	}, true)
	n.playUntil(evening.Add(3 * time.Hour))
	m := n.morning()

	met, err := m.Merge(t.Context(), t.TempDir())
	if want := (Merges{Merged: 3, Conflicts: 1}); err != nil || met != want {
		t.Errorf("the product's plan met %+v and %v, want %+v", met, err, want)
	}

	repo, err := importMorning(t.Context(), t.TempDir()+"/shop", m)
	if err != nil {
		t.Fatal(err)
	}
	met, err = m.follow(t.Context(), repo, mergeorder.Plan{Order: []string{"ff-03", "ff-04"}})
	if want := (Merges{Merged: 2, Conflicts: 1, Unnamed: 1}); err != nil || met != want {
		t.Errorf("a plan that names no conflict met %+v and %v, want %+v", met, err, want)
	}
}
