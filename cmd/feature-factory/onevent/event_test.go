package onevent

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/desk"
	"feature-factory/prime/journal"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// A fixedDesk has the runs that a test gives it, and no later events.
type fixedDesk struct {
	Desk
	runs []*run.Run
	load queue.Load
	seq  int64
}

func (f *fixedDesk) History(id string, _ int64) (run.Run, []run.Event, error) {
	return *f.runs[slices.IndexFunc(f.runs, func(r *run.Run) bool { return r.ID == id })], nil, nil
}

func (f *fixedDesk) Live() []*run.Run {
	return slices.DeleteFunc(slices.Clone(f.runs), func(r *run.Run) bool { return r.State == run.Ended })
}

func (f *fixedDesk) Load() queue.Load         { return f.load }
func (f *fixedDesk) View(r run.Run) desk.View { return desk.NewView(r, queue.Position{}) }

// add queues a run.
func (f *fixedDesk) add() *run.Run {
	request := run.Request{Title: "Export orders", RepoName: "shop", Askers: []run.Principal{{Name: "alice"}}}
	r := run.New(fmt.Sprintf("ff-%08x", len(f.runs)), request, run.Profile{}, "", 0, time.Now())
	f.runs = append(f.runs, &r)
	return &r
}

func (f *fixedDesk) event(r *run.Run, kind run.EventType, text string) journal.RunEvent {
	f.seq++
	return journal.RunEvent{Run: r.ID, Event: run.Event{Seq: f.seq, At: time.Now(), Type: kind, Text: text}}
}

// hold queues a run whose launch has failed, and returns the event that says so.
func (f *fixedDesk) hold(reason string) journal.RunEvent {
	r := f.add()
	r.LaunchFailure.Reason = reason
	return f.event(r, run.EventQueueHeld, queue.Describe(r))
}

// hinder queues a run that has failed a check, and returns the event that says so.
func (f *fixedDesk) hinder(reason string) journal.RunEvent {
	r := f.add()
	r.Prerequisites.PreflightFailure = reason
	return f.event(r, run.EventCannotStart, reason)
}

func newDoor(t *testing.T) (*door, *fixedDesk) {
	t.Helper()
	j, err := journal.Open(filepath.Join(t.TempDir(), "journal.db"))
	must(t, err)
	t.Cleanup(func() { j.Close() })
	f := new(fixedDesk)
	return &door{Config: Config{Desk: f}, state: &state{store: j, log: slog.New(slog.DiscardHandler)}}, f
}

func wantNews(t *testing.T, d *door, e journal.RunEvent, kind Kind, cause Cause, words ...string) *Event {
	t.Helper()
	event, err := d.describe(e)
	must(t, err)
	if event == nil || event.Kind != kind || event.Cause != cause {
		t.Fatalf("%+v came to %+v", e, event)
	}
	for _, word := range words {
		if !strings.Contains(event.Text, word) {
			t.Errorf("%q lacks %q", event.Text, word)
		}
	}
	return event
}

func wantNoNews(t *testing.T, d *door, e journal.RunEvent) {
	t.Helper()
	if event, err := d.describe(e); event != nil || err != nil {
		t.Fatalf("%+v came to %+v, %v", e, event, err)
	}
}

func TestACauseIsToldOnceWhileItStands(t *testing.T) {
	t.Parallel()
	d, f := newDoor(t)
	first := f.hold("the key is rejected (request 17)")
	wantNews(t, d, first, Held, Hold, "the key is rejected", `"Export orders" in shop`, "feature-factory digest")
	wantNoNews(t, d, f.hold("the key is rejected (request 18)"))
	wantNews(t, d, f.hold("the model is missing"), Held, Hold)

	d.state = &state{store: d.state.store, log: d.state.log}
	must(t, d.state.load())
	wantNoNews(t, d, f.hold("the key is rejected (request 19)"))
	wantNews(t, d, first, Held, Hold) // Its own delivery may have to be repeated.

	for _, r := range f.runs {
		r.LaunchFailure = run.LaunchFailure{}
	}
	wantNoNews(t, d, first)
	d.forgetMendedCauses()
	wantNews(t, d, f.hold("the key is rejected (request 20)"), Held, Hold)
}

func TestFailedChecksOfTwoTicketsAreTwoCauses(t *testing.T) {
	t.Parallel()
	d, f := newDoor(t)
	wantNews(t, d, f.hinder("origin has the branch feature/42"), Held, CannotStart, "feature/42")
	wantNews(t, d, f.hinder("origin has the branch feature/43"), Held, CannotStart, "feature/43")
	wantNews(t, d, f.hinder("there is no token"), Held, CannotStart)
	wantNoNews(t, d, f.hinder("there is no token"))
}

func TestACauseOutlivesTheRunThatItWasStoredFor(t *testing.T) {
	t.Parallel()
	d, f := newDoor(t)
	first, second := f.hinder("there is no token"), f.hinder("there is no token")
	f.runs[0].State = run.Ended
	if event := wantNews(t, d, first, Held, CannotStart); event.Run.ID != second.Run {
		t.Errorf("it shows %s", event.Run.ID)
	}
}

func TestTheDailyCapIsToldOnceForAllAskers(t *testing.T) {
	t.Parallel()
	d, f := newDoor(t)
	wantNoNews(t, d, f.event(f.add(), run.EventCapped, ""))
	f.load = queue.Load{Capped: true, DayCost: 301, DayCap: 300, Relief: queue.Relief{Cap: 335}}
	wantNews(t, d, f.event(f.add(), run.EventCapped, ""), Held, DailyCap, "$301.00 of $300.00", "max_daily_cost is raised")
	wantNoNews(t, d, f.event(f.add(), run.EventCapped, ""))
}

func TestAnAutomaticRevisionHasAGateButNoResult(t *testing.T) {
	t.Parallel()
	d, f := newDoor(t)
	r := f.add()
	r.Kind = run.Revision{Purpose: run.Purpose{Round: 1}}
	r.Spend.AttemptStart = r.Asked
	r.State = run.Waiting
	r.Wait.Gate = run.PushGate
	wantNews(t, d, f.event(r, run.EventWaiting, ""), Gate, "", "feature-factory approve "+r.ID+" push")

	r.State = run.Ended
	r.End.Outcome = run.Failed
	wantNoNews(t, d, f.event(r, run.EventEnded, ""))
	r.Spend.AttemptStart = r.Asked.Add(time.Hour) // A person has resumed it.
	wantNews(t, d, f.event(r, run.EventEnded, ""), Result, "", r.ID+" failed", `"Export orders" in shop`)
}
