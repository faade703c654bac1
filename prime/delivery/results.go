package delivery

import (
	"context"
	"errors"
	"time"

	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

// An EndingSource has the stored endings of all runs. The desk is one.
type EndingSource interface {
	// Endings returns the endings of all runs after the event numbered after, in order.
	Endings(after int64) ([]journal.Ending, error)
	// Get returns the run with that id.
	Get(id string) (run.Run, error)
	// Changed, with no id, returns a channel that is closed when any run changes state, or sooner.
	Changed(id string) <-chan struct{}
}

// Results delivers the result of every run, one at a time, in the order in which the runs ended.
// A run that has been resumed before its turn comes is left out until it ends again.
type Results struct {
	Source EndingSource
	// To confirms a result by returning nil, and is otherwise called again after a pause.
	To func(ctx context.Context, r run.Run) error

	// Cursor is the number of the last event that has been dealt with.
	Cursor int64
	// SaveCursor stores the cursor. If it fails to, a restart repeats some results and loses none.
	SaveCursor func(cursor int64)
	// Patience is how long one result is tried, and so how long it can delay those after it.
	Patience time.Duration
	// GaveUp is told of each result that was not confirmed within the patience.
	GaveUp func(runID string, err error)
}

// Deliver delivers results until ctx is done.
func (s *Results) Deliver(ctx context.Context) {
	for ctx.Err() == nil {
		changed := s.Source.Changed("") // This comes before the read, so that no ending is missed.
		s.catchUp(ctx)
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// catchUp delivers all results after the cursor, unless ctx is done first.
func (s *Results) catchUp(ctx context.Context) {
	var endings []journal.Ending
	err := Retry(ctx, func() (err error) {
		endings, err = s.Source.Endings(s.Cursor)
		return err
	})
	if err != nil {
		return
	}

	stored := s.Cursor
	for _, ending := range endings {
		err := Send(ctx, s.Patience, func(ctx context.Context) error { return s.deliverOne(ctx, ending.Run) })
		if errors.Is(err, ErrGaveUp) {
			s.GaveUp(ending.Run, err)
		} else if err != nil {
			break
		}
		s.Cursor = ending.Seq
	}
	if s.Cursor != stored { // One write serves them all, since `cancel all` may end a thousand runs.
		s.SaveCursor(s.Cursor)
	}
}

func (s *Results) deliverOne(ctx context.Context, id string) error {
	r, err := s.Source.Get(id)
	if err != nil || r.State != run.Ended {
		return err
	}
	return s.To(ctx, r)
}
