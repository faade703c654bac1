package pullreader

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/pull"
)

// slowTarget returns a pull request that takes a second to read, and whose number counts the readings.
func slowTarget() Target {
	var readings atomic.Int32
	return Target{Key: "a", Find: func(ctx context.Context) (github.Client, pull.Request, error) {
		time.Sleep(time.Second)
		return github.Client{}, pull.Request{Status: pull.Open, Number: int(readings.Add(1))}, ctx.Err()
	}}
}

func TestCallersShareAReadingThatBeganLateEnough(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reader Reader
		var callers sync.WaitGroup
		target := slowTarget()
		asOf := time.Now().Add(-time.Millisecond)
		read := func(asOf time.Time, want int) {
			if got, err := reader.Pull(t.Context(), target, asOf); got.Number != want || err != nil {
				t.Errorf("got reading %d and %v, want %d", got.Number, err, want)
			}
		}
		for range 5 {
			callers.Go(func() { read(asOf, 1) })
		}
		time.Sleep(time.Second / 2)
		read(time.Now(), 2) // The reading that is under way began too early.
		callers.Wait()
	})
}

func TestAReadingThatWasCutShortIsNotKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reader Reader
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := reader.Pull(ctx, slowTarget(), time.Now()); err == nil || reader.Last("a").Err != nil {
			t.Errorf("got %v, and then %+v", err, reader.Last("a"))
		}
	})
}

func TestAReadingThatIsOnlyShownIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reader Reader
		if _, err := reader.Pull(t.Context(), slowTarget(), time.Now()); err != nil {
			t.Fatal(err)
		}
		for _, want := range []pull.Status{pull.Open, ""} {
			time.Sleep(unusedLimit * 2 / 3)
			reader.Prune()
			if got := reader.Last("a").Pull.Status; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}
