package delivery_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"feature-factory/prime/delivery"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

var errDown = errors.New("it is down")

// A store has the runs and events of a test.
type store struct {
	mu      sync.Mutex
	states  map[string]run.State
	events  map[string][]run.Event
	endings []journal.RunEvent
	last    int64
	down    bool
	changed chan struct{}
}

func newStore() *store {
	return &store{states: map[string]run.State{}, events: map[string][]run.Event{}, changed: make(chan struct{})}
}

// move gives a run a new state and one event, and waits until every goroutine has dealt with that.
func (s *store) move(id string, state run.State) {
	s.mu.Lock()
	s.last++
	s.states[id] = state
	s.events[id] = append(s.events[id], run.Event{Seq: s.last})
	if state == run.Ended {
		s.endings = append(s.endings, journal.RunEvent{Event: run.Event{Seq: s.last, Type: run.EventEnded}, Run: id})
	}
	close(s.changed)
	s.changed = make(chan struct{})
	s.mu.Unlock()
	synctest.Wait()
}

func (s *store) setDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
}

func (s *store) Changed(string) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}

func (s *store) History(id string, after int64) (run.Run, []run.Event, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down {
		return run.Run{}, nil, errDown
	}
	events := slices.DeleteFunc(slices.Clone(s.events[id]), func(e run.Event) bool { return e.Seq <= after })
	return run.Run{Common: run.Common{ID: id, State: s.states[id]}}, events, nil
}

func (s *store) EventsOfType(after int64, _ ...run.EventType) ([]journal.RunEvent, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down {
		return nil, errDown
	}
	return slices.DeleteFunc(slices.Clone(s.endings), func(e journal.RunEvent) bool { return e.Seq <= after }), nil
}

// A record is what a destination has seen, and how it is to behave.
type record struct {
	down    bool
	hung    bool
	receipt delivery.Receipt

	calls   int
	events  []int64  // These have been confirmed.
	results []string // These have been confirmed.
	cursor  int64    // This has been stored.
}

// A destination confirms what it is given unless its record says that it is down or hung.
type destination struct {
	mu sync.Mutex
	record
}

func (d *destination) set(change func(*record)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(&d.record)
}

func (d *destination) get() record {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.record
}

func (d *destination) confirm(ctx context.Context, change func(*record)) error {
	d.set(func(r *record) { r.calls++ })
	now := d.get()
	if now.hung {
		<-ctx.Done()
		return ctx.Err()
	}
	if now.down {
		return errDown
	}
	d.set(change)
	return nil
}

func (d *destination) Progress(ctx context.Context, _ run.Run, events []run.Event) (receipt delivery.Receipt, err error) {
	err = d.confirm(ctx, func(r *record) {
		for _, e := range events {
			r.events = append(r.events, e.Seq)
		}
		receipt = r.receipt
		r.receipt.CallAt = time.Time{}
	})
	return receipt, err
}

func (d *destination) Result(ctx context.Context, ended run.Run) error {
	return d.confirm(ctx, func(r *record) { r.results = append(r.results, ended.ID) })
}

func (d *destination) saveCursor(cursor int64) { d.set(func(r *record) { r.cursor = cursor }) }

// refusesResults confirms events, but no result.
type refusesResults struct{ *destination }

func (refusesResults) Result(context.Context, run.Run) error { return errDown }

const patience = 7 * 24 * time.Hour

// A process is one life of the program that delivers.
type process struct {
	cancel context.CancelFunc
	done   chan error
}

func start(t *testing.T, deliver func(context.Context) error) process {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	p := process{cancel, make(chan error, 1)}
	go func() { p.done <- deliver(ctx) }()
	synctest.Wait()
	return p
}

func (p process) stop() error {
	p.cancel()
	return <-p.done
}

// subscribe starts to deliver the run "a" from the cursor that d has stored.
func subscribe(t *testing.T, s *store, d *destination, to delivery.Destination) process {
	t.Helper()
	sub := delivery.Subscription{
		Source: s, Run: "a", To: to, Cursor: d.get().cursor, SaveCursor: d.saveCursor, Patience: patience,
	}
	return start(t, sub.Deliver)
}

func expect(t *testing.T, d *destination, want record) {
	t.Helper()
	got := d.get()
	if !slices.Equal(got.events, want.events) || !slices.Equal(got.results, want.results) || got.cursor != want.cursor {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func expectErr(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("the error is %v, want %v", got, want)
	}
}

func TestEventsComeInOrderAndThenTheResult(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s, d := newStore(), new(destination)
		s.move("a", run.Queued)
		p := subscribe(t, s, d, d)
		s.move("other", run.Working)
		s.move("a", run.Working)
		expect(t, d, record{events: []int64{1, 3}, cursor: 3})
		s.move("a", run.Ended)
		expectErr(t, <-p.done, nil)
		expect(t, d, record{events: []int64{1, 3, 4}, results: []string{"a"}, cursor: 4})
	})
}

func TestAnOutageOfANightLosesNothingAndCostsLittle(t *testing.T) {
	t.Parallel()
	for name, setDown := range map[string]func(*store, *destination, bool){
		"destination": func(_ *store, d *destination, down bool) { d.set(func(r *record) { r.down = down }) },
		"source":      func(s *store, _ *destination, down bool) { s.setDown(down) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				s, d := newStore(), new(destination)
				setDown(s, d, true)
				p := subscribe(t, s, d, d)
				s.move("a", run.Working)
				time.Sleep(8 * time.Hour)
				s.move("a", run.Ended)
				expect(t, d, record{})
				if calls := d.get().calls; calls > 2*8*60 {
					t.Errorf("%d calls in eight hours, want about one a minute", calls)
				}

				setDown(s, d, false)
				time.Sleep(2 * time.Minute)
				expect(t, d, record{events: []int64{1, 2}, results: []string{"a"}, cursor: 2})
				expectErr(t, <-p.done, nil)
			})
		})
	}
}

func TestARestartResumesFromTheStoredCursor(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s, d := newStore(), new(destination)
		p := subscribe(t, s, d, d)
		s.move("a", run.Starting)
		d.set(func(r *record) { r.down = true })
		s.move("a", run.Working)
		expectErr(t, p.stop(), context.Canceled)
		expect(t, d, record{events: []int64{1}, cursor: 1})

		// The second life confirms every event, and stops before the result has arrived.
		d.set(func(r *record) { r.down = false })
		s.move("a", run.Ended)
		expectErr(t, subscribe(t, s, d, refusesResults{d}).stop(), context.Canceled)

		expectErr(t, <-subscribe(t, s, d, d).done, nil)
		expect(t, d, record{events: []int64{1, 2, 3}, results: []string{"a"}, cursor: 3})
	})
}

func TestSkippedEventsComeAgainOnlyAfterARestart(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s, d := newStore(), new(destination)
		d.set(func(r *record) { r.receipt.Skipped = true })
		p := subscribe(t, s, d, d)
		s.move("a", run.Starting)
		s.move("a", run.Working)
		expectErr(t, p.stop(), context.Canceled)
		expectErr(t, subscribe(t, s, d, d).stop(), context.Canceled)
		expect(t, d, record{events: []int64{1, 2, 1, 2}})
	})
}

func TestADestinationIsCalledWhenItAsksAndNotOtherwise(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s, d := newStore(), new(destination)
		d.set(func(r *record) { r.receipt.CallAt = time.Now().Add(time.Hour) })
		p := subscribe(t, s, d, d)
		for _, step := range []struct {
			after time.Duration
			calls int
		}{{59 * time.Minute, 1}, {2 * time.Minute, 2}, {24 * time.Hour, 2}} {
			time.Sleep(step.after)
			if calls := d.get().calls; calls != step.calls {
				t.Errorf("after another %s: %d calls, want %d", step.after, calls, step.calls)
			}
		}
		expectErr(t, p.stop(), context.Canceled)
	})
}

func TestAResultIsGivenUpOnlyWhenThePatienceEnds(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s, d := newStore(), new(destination)
		s.move("a", run.Ended)
		began := time.Now()
		err := <-subscribe(t, s, d, refusesResults{d}).done
		expectErr(t, err, delivery.ErrGaveUp)
		expectErr(t, err, errDown)
		if waited := time.Since(began); waited != patience {
			t.Errorf("it gave up after %s", waited)
		}
	})
}

func TestAHungDestinationDelaysNoOther(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s, hung, healthy := newStore(), new(destination), new(destination)
		hung.set(func(r *record) { r.hung = true })
		first, second := subscribe(t, s, hung, hung), subscribe(t, s, healthy, healthy)
		s.move("a", run.Ended)
		expectErr(t, <-second.done, nil)
		expectErr(t, first.stop(), context.Canceled)
		expect(t, healthy, record{events: []int64{1}, results: []string{"a"}, cursor: 1})
		expect(t, hung, record{})
	})
}

func TestRetryStopsAtAPermanentError(t *testing.T) {
	t.Parallel()
	calls := 0
	err := delivery.Retry(t.Context(), func() error {
		calls++
		return delivery.Permanent(errDown)
	})
	expectErr(t, err, errDown)
	if calls != 1 {
		t.Errorf("%d calls", calls)
	}
}
