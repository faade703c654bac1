package guard

import (
	"os"
	"testing"
	"time"

	"feature-factory/prime/queue"
)

func dollars(cost float64) queue.Spend { return queue.Spend{Cost: cost} }

func TestTheGuardHoldsTheDailyCapOnTokensThatHaveNoPrice(t *testing.T) {
	t.Parallel()
	dir := At(t.TempDir())
	day := queue.Day{Cap: 300, TokenCap: 1000}.Add(time.Now(), queue.Spend{Unpriced: 600})
	shared := Day{Day: day, Counted: map[string]float64{"a": 0}, CountedTokens: map[string]int{"a": 100}}
	if err := dir.WriteDay(shared); err != nil {
		t.Fatal(err)
	}
	var tally tally
	tally.refresh(dir)
	if tally.reached("a", queue.Spend{Unpriced: 499}) || !tally.reached("a", queue.Spend{Unpriced: 500}) {
		t.Error("the cap is not reached at the day's thousandth token")
	}
}

func TestTheGuardAddsToTheDayWhatTheServiceHasNotSeen(t *testing.T) {
	t.Parallel()
	dir := At(t.TempDir())
	var tally tally
	share := func(limit, spent float64, counted map[string]float64) {
		t.Helper()
		day := queue.Day{Cap: limit}.Add(time.Now().Add(-25*time.Hour), dollars(1000)).Add(time.Now(), dollars(spent))
		if err := dir.WriteDay(Day{Day: day, Counted: counted}); err != nil {
			t.Fatal(err)
		}
		tally.refresh(dir)
	}
	expect := func(id string, cost float64, want bool, when string) {
		t.Helper()
		if got := tally.reached(id, dollars(cost)); got != want {
			t.Errorf("%s, reached is %v", when, got)
		}
	}
	tally.refresh(dir)
	expect("a", 500, false, "with no day")
	share(10, 4, map[string]float64{"a": 50, "b": 1})
	expect("a", 53, false, "at $7")
	expect("b", 3.99, false, "at $9.99")
	expect("b", 4, true, "at $10")
	share(10, 7, map[string]float64{"b": 1})
	expect("b", 1, true, "when the service has counted one run, and a poll at the other is behind")
	share(20, 10, map[string]float64{"b": 4})
	expect("b", 13, false, "at $19 under a raised cap")
	if err := os.RemoveAll(string(dir)); err != nil {
		t.Fatal(err)
	}
	tally.refresh(dir)
	expect("b", 40, true, "far beyond the cap, with the directory gone")
	share(-1, 10, map[string]float64{"b": 4})
	expect("b", 40, false, "under a lifted cap")
}

func TestAtTheDailyCapTheGuardSparesTheIdleAndABootstrapThatCostsNothing(t *testing.T) {
	t.Parallel()
	var w dailyCapWatch
	for i, poll := range []struct {
		capped, busy, early bool
		cost                float64
		want                bool
	}{
		{busy: true, early: true, cost: 1},
		{capped: true, busy: true, early: true, cost: 2},
		{capped: true, busy: true, early: true, cost: 2},
		{capped: true, cost: 2},
		{capped: true, busy: true, cost: 2, want: true},
		{capped: true, busy: true, early: true, cost: 3, want: true},
	} {
		g := gauge{Record: Record{Early: poll.early}, busy: poll.busy}
		g.Meter.Used.Cost = poll.cost
		if w.mustSuspend(poll.capped, g) != poll.want {
			t.Errorf("poll %d went against %+v", i, poll)
		}
	}
}
