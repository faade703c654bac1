package delivery

import (
	"context"
	"time"

	"feature-factory/prime/run"
)

// A Source has the stored events of each run. The desk is one.
type Source interface {
	// History returns a run and its events after the one numbered after, as they stood at one moment.
	History(id string, after int64) (run.Run, []run.Event, error)
	// Changed returns a channel that is closed at the run's next event or change of state, or sooner.
	Changed(id string) <-chan struct{}
}

// A Destination is told of one run. Its methods are never called concurrently. Each confirms
// what it was given by returning a nil error, and is otherwise called again after a pause.
type Destination interface {
	// Progress is called at the start, whenever the run may have changed, and at the time that
	// its last receipt asked for. So there may be no new events. After a failure it gets the
	// unconfirmed events again, with any that have come since.
	Progress(ctx context.Context, r run.Run, events []run.Event) (Receipt, error)
	// Result is called once the run has ended and all its events are confirmed.
	Result(ctx context.Context, r run.Run) error
}

// A Receipt confirms the events of one call of [Destination.Progress].
type Receipt struct {
	// Skipped says that the destination had no use for the events. The cursor is then
	// not stored, which saves a write to disk, so they may come again after a restart.
	Skipped bool
	// CallAt asks for another call at that time, even if nothing has happened. Zero asks for none.
	CallAt time.Time
}

// A Subscription delivers the events and the result of one run to one destination.
// Its owner stores the run's id and the cursor, and calls Deliver again after a restart.
type Subscription struct {
	Source Source
	Run    string
	To     Destination

	// Cursor is the number of the last event that has been confirmed, or 0.
	Cursor int64
	// SaveCursor stores the cursor. If it fails to, a restart repeats some events and loses none.
	SaveCursor func(cursor int64)
	// Patience is how long the result is tried. Events are tried for as long as it takes.
	Patience time.Duration
}

// Deliver returns nil once the run's result is confirmed, and [ErrGaveUp] if the patience runs out.
// In both cases the subscription is finished. If ctx is done first, it returns ctx's error.
func (s *Subscription) Deliver(ctx context.Context) error {
	for ctx.Err() == nil {
		changed := s.Source.Changed(s.Run) // This comes before the read, so that no change is missed.
		callAt, finished, err := s.deliverNews(ctx)
		if finished || err != nil {
			return err
		}

		var due <-chan time.Time
		if !callAt.IsZero() {
			due = time.After(time.Until(callAt))
		}
		select {
		case <-changed:
		case <-due:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// deliverNews delivers all that there is by now, and reports whether that has included the result.
// It is apart from Deliver so that no copy of the run, which is large, stays on the stack of a goroutine that waits.
func (s *Subscription) deliverNews(ctx context.Context) (callAt time.Time, finished bool, err error) {
	r, callAt, err := s.catchUp(ctx)
	if err != nil || r.State != run.Ended {
		return callAt, false, err
	}
	return time.Time{}, true, s.deliverResult(ctx, r)
}

// catchUp has the destination confirm all events after the cursor, and returns the run as it then
// stood. It waits out a source that fails as it does a destination, and fails only if ctx is done.
func (s *Subscription) catchUp(ctx context.Context) (r run.Run, callAt time.Time, err error) {
	var events []run.Event
	var receipt Receipt
	err = Retry(ctx, func() (err error) {
		r, events, err = s.Source.History(s.Run, s.Cursor)
		if err != nil {
			return err
		}
		receipt, err = s.To.Progress(ctx, r, events)
		return err
	})
	if err != nil {
		return run.Run{}, time.Time{}, ctx.Err()
	}
	if len(events) > 0 {
		s.Cursor = events[len(events)-1].Seq
	}
	if !receipt.Skipped {
		s.SaveCursor(s.Cursor)
	}
	return r, receipt.CallAt, nil
}

func (s *Subscription) deliverResult(ctx context.Context, r run.Run) error {
	return Send(ctx, s.Patience, func(ctx context.Context) error { return s.To.Result(ctx, r) })
}
