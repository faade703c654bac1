package desk

import (
	"context"

	"feature-factory/prime/run"
)

// An Update is a run with its newest events.
type Update struct {
	Run    View
	Events []run.Event
	Cursor int64 // pass it to the next Wait
}

// Wait returns a run as soon as it has events after the cursor or has ended, or
// else when ctx is done. A negative cursor means now, and then a run that awaits
// an answer is returned at once. An offline desk does not wait, since nothing changes without the service.
func (d Desk) Wait(ctx context.Context, c Caller, name string, cursor int64) (Update, error) {
	r, err := d.Find(c, name)
	if err != nil {
		return Update{}, err
	}
	if cursor < 0 {
		past, err := d.updateSince(r.ID, 0)
		if err != nil || past.Run.State == run.Waiting {
			return Update{Run: past.Run, Cursor: past.Cursor}, err
		}
		cursor = past.Cursor
	}
	for {
		changed := d.Changed(r.ID)
		update, err := d.updateSince(r.ID, cursor)
		nothingMoreComes := update.Run.State == run.Ended || d.service == nil || ctx.Err() != nil
		if err != nil || len(update.Events) > 0 || nothingMoreComes {
			return update, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// updateSince returns a run with its events after the cursor.
func (d Desk) updateSince(id string, cursor int64) (Update, error) {
	r, events, err := d.History(id, cursor)
	if err != nil {
		return Update{}, err
	}
	if len(events) > 0 {
		cursor = events[len(events)-1].Seq
	}
	return Update{Run: d.View(r), Events: events, Cursor: cursor}, nil
}
