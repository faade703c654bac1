package checkouts

import (
	"os/exec"
	"testing"
	"time"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/util/clock"
)

// A stoppedClock moves only when the test sets it.
type stoppedClock struct {
	clock.System
	now time.Time
}

func (c *stoppedClock) Now() time.Time { return c.now }

func TestAReadingServesOnlyTheAsksThatWereGivenBeforeIt(t *testing.T) {
	root, err := sim.NewRepo(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	began := time.Now()
	now := &stoppedClock{now: began}
	c := &Checkouts{Clock: now}
	switchTo := func(branch string) {
		t.Helper()
		if out, err := exec.Command("git", "-C", root, "switch", "--create", branch).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	finds := func(given time.Time, branch string) {
		t.Helper()
		if got, err := c.ReadAfter(t.Context(), root, given); err != nil || got.Current != branch {
			t.Errorf("it is on %q (%v), want %s", got.Current, err, branch)
		}
	}

	earlier := began.Add(-time.Second)
	finds(earlier, "main")
	switchTo("second")
	finds(earlier, "main")
	finds(began, "second")
	switchTo("third")
	now.now = began.Add(shareFor)
	finds(earlier, "third")
}
