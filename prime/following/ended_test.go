package following

import (
	"testing"
	"time"

	"feature-factory/prime/pull"
)

func TestTheWatchWaitsLongerForEachCostlyPullRequest(t *testing.T) {
	f := New(Config{Pace: pull.Pace{Quiet: 10 * time.Second}})
	for costly, want := range map[int]time.Duration{0: 10 * time.Second, 1: 10 * time.Second, 100: 700 * time.Second} {
		if got := f.intervalAfter(costly); got != want {
			t.Errorf("after %d costly readings, it waits for %v, want %v", costly, got, want)
		}
	}
}
