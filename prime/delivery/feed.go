package delivery

import (
	"context"
	"slices"
	"time"

	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

// The pause before an event is tried again is half of the time for which it has failed, within these bounds.
const (
	minPause = time.Second
	maxPause = 5 * time.Minute
)

// A FeedSource has the stored events of all runs. The desk is one.
type FeedSource interface {
	// EventsOfType returns a page of the events after the one numbered after that have one of the types, in order.
	EventsOfType(after int64, types ...run.EventType) ([]journal.RunEvent, error)
	// Changed, with no id, returns a channel that is closed when any run changes state, or sooner.
	Changed(id string) <-chan struct{}
}

// A Position says how far a [Feed] has come.
type Position struct {
	// Cursor is the number of the last event that has been tried.
	Cursor int64 `json:"cursor"`
	// Pending has the events up to the cursor that are still to be confirmed, in order.
	Pending []Pending `json:"pending,omitempty"`
}

// Pending is an event that has been set aside.
type Pending struct {
	Event journal.RunEvent `json:"event"`
	Since time.Time        `json:"since"` // Its first try failed then.

	due time.Time // This is not stored, so a feed begins by trying each pending event.
}

// Settled returns the number up to which every event has been dealt with. A destination
// that recognises what it has had before can store this in place of the whole position.
func (p Position) Settled() int64 {
	if len(p.Pending) > 0 {
		return p.Pending[0].Event.Seq - 1
	}
	return p.Cursor
}

// A Feed delivers some types of event, of all runs, to one destination.
type Feed struct {
	Source FeedSource
	Types  []run.EventType
	// Poll is how often to look for events that come with no change of state. Zero never does.
	Poll time.Duration

	// To confirms an event by returning nil, and is otherwise called again after a pause.
	// It must bound its own time, since the next event waits for it.
	To func(ctx context.Context, e journal.RunEvent) error
	// Idempotent says that To recognises an event that it has had before. The position is then saved once
	// for all the events that come together, and not for each, since `cancel all` may end a thousand runs.
	Idempotent bool

	Position Position
	// Save stores the position. If it fails to, a restart repeats some events and loses none.
	Save func(Position)
	// Patience is how long an event is tried after its first failure.
	Patience time.Duration
	// GaveUp is told of each event that was not confirmed within the patience, with its last error.
	GaveUp func(e journal.RunEvent, err error)
}

// Deliver delivers events until ctx is done.
func (f *Feed) Deliver(ctx context.Context) {
	for ctx.Err() == nil {
		changed := f.Source.Changed("") // This comes before the read, so that no event is missed.
		f.catchUp(ctx)

		var poll, due <-chan time.Time
		if f.Poll > 0 {
			poll = time.After(f.Poll)
		}
		if i := f.nextDue(); i >= 0 {
			pause := time.Until(f.Position.Pending[i].due)
			if pause <= 0 {
				f.retry(ctx, i)
				continue
			}
			due = time.After(pause)
		}
		select {
		case <-changed:
		case <-poll:
		case <-due:
		case <-ctx.Done():
		}
	}
}

// catchUp tries each event after the cursor once, until there are no more or ctx is done.
func (f *Feed) catchUp(ctx context.Context) {
	for ctx.Err() == nil {
		var events []journal.RunEvent
		err := Retry(ctx, func() (err error) {
			events, err = f.Source.EventsOfType(f.Position.Cursor, f.Types...)
			return err
		})
		if err != nil || len(events) == 0 {
			return
		}
		f.tryEach(ctx, events)
	}
}

func (f *Feed) tryEach(ctx context.Context, events []journal.RunEvent) {
	if f.Idempotent {
		defer f.save()
	}
	for _, e := range events {
		if ctx.Err() != nil {
			return
		}
		if f.To(ctx, e) != nil {
			now := time.Now()
			f.Position.Pending = append(f.Position.Pending, Pending{Event: e, Since: now, due: now.Add(minPause)})
		}
		f.Position.Cursor = e.Seq
		if !f.Idempotent {
			f.save()
		}
	}
}

// nextDue returns the index of the pending event whose turn comes first, or -1 if there is none.
func (f *Feed) nextDue() int {
	next := -1
	for i, p := range f.Position.Pending {
		if next < 0 || p.due.Before(f.Position.Pending[next].due) {
			next = i
		}
	}
	return next
}

// retry tries the pending event with that index again, unless ctx is done.
func (f *Feed) retry(ctx context.Context, i int) {
	if ctx.Err() != nil {
		return
	}
	p := &f.Position.Pending[i]
	if err := f.To(ctx, p.Event); err != nil {
		failedFor := time.Since(p.Since)
		if failedFor < f.Patience || ctx.Err() != nil {
			p.due = time.Now().Add(min(max(failedFor/2, minPause), maxPause))
			return
		}
		f.GaveUp(p.Event, err)
	}
	f.Position.Pending = slices.Delete(f.Position.Pending, i, i+1)
	f.save()
}

// save hands over a copy of the position, which its receiver may keep, and which a new feed may start from.
func (f *Feed) save() {
	saved := Position{Cursor: f.Position.Cursor}
	for _, p := range f.Position.Pending {
		saved.Pending = append(saved.Pending, Pending{Event: p.Event, Since: p.Since})
	}
	f.Save(saved)
}
