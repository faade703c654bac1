package delivery_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"feature-factory/prime/delivery"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

// A reader is the destination of a feed. Its lists have the ids of runs.
type reader struct {
	mu        sync.Mutex
	refused   []string
	tries     int
	confirmed []string
	givenUp   []string
	saved     delivery.Position
	saves     int
}

func (r *reader) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *reader) refuse(ids ...string) { r.locked(func() { r.refused = ids }) }

func (r *reader) read(_ context.Context, e journal.RunEvent) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tries++
	if slices.Contains(r.refused, e.Run) {
		return errDown
	}
	r.confirmed = append(r.confirmed, e.Run)
	return nil
}

// follow starts a feed from the position that r has stored.
func (r *reader) follow(t *testing.T, s *store, changes ...func(*delivery.Feed)) process {
	t.Helper()
	feed := delivery.Feed{
		Source: s, To: r.read, Position: r.saved, Patience: time.Hour,
		Save: func(p delivery.Position) {
			r.locked(func() {
				r.saved = p
				r.saves++
			})
		},
		GaveUp: func(e journal.RunEvent, _ error) { r.locked(func() { r.givenUp = append(r.givenUp, e.Run) }) },
	}
	for _, change := range changes {
		change(&feed)
	}
	return start(t, func(ctx context.Context) error {
		feed.Deliver(ctx)
		return nil
	})
}

func (r *reader) expect(t *testing.T, settled int64, confirmed ...string) {
	t.Helper()
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.confirmed, confirmed) || r.saved.Settled() != settled {
		t.Fatalf("got %v up to %d, want %v up to %d", r.confirmed, r.saved.Settled(), confirmed, settled)
	}
}

func TestAFailingEventDelaysNoOtherAndOutlivesARestart(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s, r := newStore(), new(reader)
		r.refuse("b")
		p := r.follow(t, s)
		for _, id := range []string{"a", "b", "c"} {
			s.move(id, run.Ended)
		}
		r.expect(t, 1, "a", "c")
		expectErr(t, p.stop(), nil)

		s.move("d", run.Ended)
		r.refuse()
		p = r.follow(t, s)
		r.expect(t, 4, "a", "c", "d", "b")
		expectErr(t, p.stop(), nil)
	})
}

func TestAFeedWaitsOutAnOutage(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s, r := newStore(), new(reader)
		s.setDown(true)
		r.refuse("a")
		p := r.follow(t, s)
		s.move("a", run.Ended)
		time.Sleep(time.Minute)
		s.setDown(false)
		time.Sleep(30 * time.Minute)
		r.expect(t, 0)
		r.refuse()
		time.Sleep(5 * time.Minute)
		r.expect(t, 1, "a")
		expectErr(t, p.stop(), nil)
		if r.tries > 25 {
			t.Errorf("it was tried %d times", r.tries)
		}
	})
}

func TestAnEventIsGivenUpAfterItsPatienceEvenOverRestarts(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s, r := newStore(), new(reader)
		r.refuse("a")
		s.move("a", run.Ended)
		for _, settled := range []int64{0, 1} {
			p := r.follow(t, s)
			time.Sleep(40 * time.Minute)
			r.expect(t, settled)
			expectErr(t, p.stop(), nil)
		}
		if !slices.Equal(r.givenUp, []string{"a"}) {
			t.Errorf("it gave up on %v", r.givenUp)
		}
	})
}

func TestANewEventWaitsForOneHungTryAtMost(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const limit = 30 * time.Second
		s, r := newStore(), new(reader)
		p := r.follow(t, s, func(f *delivery.Feed) {
			f.To = func(ctx context.Context, e journal.RunEvent) error {
				if e.Run != "hangs" {
					return r.read(ctx, e)
				}
				time.Sleep(limit)
				return errDown
			}
		})
		for range 5 {
			s.move("hangs", run.Ended)
		}
		time.Sleep(6*limit + time.Second)
		s.move("a", run.Ended)
		time.Sleep(limit)
		r.expect(t, 0, "a")
		expectErr(t, p.stop(), nil)
	})
}

func TestAnIdempotentDestinationSavesOnceForManyEvents(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newStore()
		for _, id := range []string{"a", "b", "c"} {
			s.move(id, run.Ended)
		}
		for idempotent, want := range map[bool]int{true: 1, false: 3} {
			r := new(reader)
			p := r.follow(t, s, func(f *delivery.Feed) { f.Idempotent = idempotent })
			r.expect(t, 3, "a", "b", "c")
			expectErr(t, p.stop(), nil)
			if r.saves != want {
				t.Errorf("idempotent %v: %d saves, want %d", idempotent, r.saves, want)
			}
		}
	})
}

// A history is a source with one run, and the events that have followed the one in question.
type history struct {
	delivery.Source
	run   run.Run
	later []run.Event
}

func (h history) History(string, int64) (run.Run, []run.Event, error) { return h.run, h.later, nil }

func TestRecheck(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		event, later run.EventType
		state        run.State
		want         bool
	}{
		"an open gate":                {run.EventWaiting, run.EventReleased, run.Waiting, true},
		"an answered gate":            {run.EventWaiting, run.EventAnswered, run.Working, false},
		"a gate before the open one":  {run.EventWaiting, run.EventWaiting, run.Waiting, false},
		"a result":                    {run.EventEnded, run.EventCleaned, run.Ended, true},
		"the result of a resumed run": {run.EventEnded, run.EventResumed, run.Queued, false},
		"a result before the last":    {run.EventEnded, run.EventEnded, run.Ended, false},
		"another event":               {run.EventCapped, run.EventCapped, run.Queued, true},
	} {
		source := history{run: run.Run{Common: run.Common{State: c.state}}, later: []run.Event{{Type: c.later}}}
		_, isNews, err := delivery.Recheck(source, journal.RunEvent{Event: run.Event{Type: c.event}})
		if err != nil || isNews != c.want {
			t.Errorf("%s: %v, %v", name, isNews, err)
		}
	}
}
