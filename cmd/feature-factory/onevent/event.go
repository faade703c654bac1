package onevent

import (
	"fmt"
	"time"

	"feature-factory/mesh/wording"
	"feature-factory/prime/delivery"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

// An Event is what the command reads on standard input. Operators' scripts
// depend on its JSON form, so a key is never renamed or removed.
type Event struct {
	// ID is the same each time that one event is delivered, and differs between events.
	ID    string    `json:"id"`
	Kind  Kind      `json:"kind"`
	Cause Cause     `json:"cause,omitempty"` // Only a held queue has one.
	At    time.Time `json:"at"`
	// Text says what has happened and what to do about it, to someone at a shell.
	Text string `json:"text"`
	// Run is the run as --json gives it, at the time of the delivery. A frozen journal has none.
	Run *wording.View `json:"run,omitempty"`
}

// A Kind says what an event is about.
type Kind string

// These are the kinds of event.
const (
	Gate     Kind = "gate"     // A run waits for approval.
	Question Kind = "question" // A run waits for the answer to its driver's question.
	Result   Kind = "result"   // A run has ended.
	Held     Kind = "held"     // Queued runs cannot go on.

	Unreachable Kind = "unreachable" // A machine of the pool has live runs, and has fallen silent.
)

// A Cause says what holds the queue.
type Cause string

// These are the causes of a held queue.
const (
	Hold        Cause = "hold"         // Launches fail.
	CannotStart Cause = "cannot-start" // A check before the launch fails.
	DailyCap    Cause = "daily-cap"
	Frozen      Cause = "frozen" // The journal has been emptied or restored.
)

// storedTypes are the types of stored event that the command is told of. A frozen
// journal is not among them, since one that was emptied has no run to store it for.
var storedTypes = []run.EventType{
	run.EventWaiting, run.EventEnded, run.EventQueueHeld, run.EventCannotStart, run.EventCapped, run.EventUnreachable,
}

// idOf returns an event's id. It has the time too, because a journal that is emptied or restored reuses numbers.
func idOf(e journal.RunEvent) string { return fmt.Sprintf("%d-%d", e.At.UnixMilli(), e.Seq) }

// describe returns what to tell the command of a stored event, or nil if that is no longer news.
func (d *door) describe(e journal.RunEvent) (*Event, error) {
	event := &Event{ID: idOf(e), At: e.At}
	if e.Type == run.EventFrozen {
		return d.describeHeld(event, e, run.Run{}), nil
	}
	r, isNews, err := delivery.Recheck(d.Desk, e)
	if !isNews {
		return nil, err
	}
	if e.Type != run.EventWaiting && e.Type != run.EventEnded {
		return d.describeHeld(event, e, r), nil
	}

	event.Run = d.view(r)
	switch {
	case e.Type == run.EventEnded:
		event.Kind = Result
		event.Text = event.Run.ResultNotice()
	case r.AsksQuestion():
		event.Kind = Question
		event.Text = event.Run.Question()
	default:
		event.Kind = Gate
		event.Text = event.Run.Question()
	}
	return event, nil
}

// describeHeld completes the event for a held queue or a silent machine.
// It returns nil if the cause is gone, or another event tells of it.
func (d *door) describeHeld(event *Event, e journal.RunEvent, r run.Run) *Event {
	if !stands(d.Desk, e) || !d.state.claim(e) {
		return nil
	}
	event.Kind = Held
	switch e.Type {
	case run.EventFrozen:
		event.Cause = Frozen
		event.Text = wording.Shell.FrozenNotice(e.Text)
	case run.EventCapped:
		event.Cause = DailyCap
		event.Run = d.view(r)
		event.Text = wording.CapNotice(d.Desk.Load())
	case run.EventUnreachable:
		event.Kind = Unreachable
		event.Run = d.view(exampleOf(d.Desk, e, r))
		event.Text = event.Run.UnreachableNotice(e.Event)
	case run.EventCannotStart:
		event.Cause = CannotStart
		event.Run = d.view(exampleOf(d.Desk, e, r))
		event.Text = event.Run.HoldNotice(e.Event)
	default:
		event.Cause = Hold
		event.Run = d.view(exampleOf(d.Desk, e, r))
		event.Text = event.Run.HoldNotice(e.Event)
	}
	return event
}

func (d *door) view(r run.Run) *wording.View { return new(wording.Shell.View(d.Desk.View(r))) }
