package onevent

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"time"

	"feature-factory/prime/delivery"
	"feature-factory/prime/desk"
	"feature-factory/prime/journal"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

const (
	// patience is how long an event is tried after its first failure.
	patience = 24 * time.Hour
	// poll is how often the door looks for what wakes nobody: an edit, and the news of a held queue.
	poll = time.Second
)

// A Desk is the part of [desk.Desk] that the door reads.
type Desk interface {
	delivery.Source
	delivery.FeedSource
	LastEvent() (int64, error)
	Live() []*run.Run
	Load() queue.Load
	Frozen() string
	View(r run.Run) desk.View
}

// Config is what the door needs.
type Config struct {
	Desk  Desk
	Store Store
	// Command returns the command as it is now. It is called often, and from several goroutines.
	Command func() Command
	// Timeout is how long the command may take for one event.
	Timeout time.Duration
	// OutputFile gets what the command wrote when it last failed.
	OutputFile string
	Log        *slog.Logger
}

type door struct {
	Config
	state *state
}

// Run tells the command of events until ctx is done.
func Run(ctx context.Context, cfg Config) {
	d := &door{Config: cfg, state: &state{store: cfg.Store, log: cfg.Log}}
	if delivery.Retry(ctx, d.open) != nil {
		return
	}
	for ctx.Err() == nil {
		if command := d.Command(); command.Script == "" {
			d.passOverEvents(ctx)
		} else {
			d.deliverUntilEdited(ctx, command)
		}
	}
}

// open reads the stored state. If the setting is on for the first time, the door begins from now.
func (d *door) open() error {
	last, err := d.Desk.LastEvent()
	if err == nil {
		err = d.state.load()
	}
	if err != nil {
		d.Log.Warn("cannot read how far on_event has come; trying again", "error", err)
		return err
	}
	if d.Command().Script == "" {
		return nil
	}
	position, wasOn := d.state.position()
	if !wasOn {
		position.Cursor = last
	}
	if reason := d.Desk.Frozen(); reason != "" { // Only a start freezes the queue.
		frozen := journal.RunEvent{Event: run.Event{At: time.Now(), Type: run.EventFrozen, Text: reason}}
		position.Pending = append(position.Pending, delivery.Pending{Event: frozen, Since: frozen.At})
	}
	d.state.setPosition(position)
	return nil
}

// passOverEvents waits until the setting is turned on or ctx is done. It keeps up
// with the events meanwhile, so that the command gets just those that follow the edit.
func (d *door) passOverEvents(ctx context.Context) {
	d.state.turnOff()
	var cursor int64
	for first := true; ctx.Err() == nil; first = false {
		changed := d.Desk.Changed("")
		var last int64
		err := delivery.Retry(ctx, func() (err error) {
			last, err = d.Desk.LastEvent()
			return err
		})
		if err != nil {
			return
		}
		isOn := d.Command().Script != ""
		if first || !isOn {
			cursor = last
		}
		if isOn {
			d.state.setPosition(delivery.Position{Cursor: cursor})
			return
		}
		awaitChange(ctx, changed)
	}
}

// deliverUntilEdited returns when ctx is done or the command is edited. An edit thus
// ends a try that hangs, and the next call begins by trying each pending event.
func (d *door) deliverUntilEdited(ctx context.Context, command Command) {
	position, isOn := d.state.position()
	if !isOn { // It has been turned on in this very moment.
		d.passOverEvents(ctx)
		return
	}
	feed := delivery.Feed{
		Source:   d.Desk,
		Types:    storedTypes,
		Poll:     poll,
		To:       d.tell,
		Position: position,
		Save:     d.state.setPosition,
		Patience: patience,
		GaveUp: func(e journal.RunEvent, err error) {
			d.Log.Error("on_event has failed for a day, so this event is given up", "run", e.Run, "event", idOf(e), "error", err)
		},
	}
	var feeding sync.WaitGroup
	defer feeding.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	feeding.Go(func() { feed.Deliver(ctx) })

	for ctx.Err() == nil && command.equal(d.Command()) {
		changed := d.Desk.Changed("")
		d.forgetMendedCauses()
		awaitChange(ctx, changed)
	}
}

func (d *door) forgetMendedCauses() {
	d.state.forgetCauses(func(e journal.RunEvent) bool { return !stands(d.Desk, e) })
}

func awaitChange(ctx context.Context, changed <-chan struct{}) {
	select {
	case <-changed:
	case <-time.After(poll):
	case <-ctx.Done():
	}
}

// tell runs the command for one event, unless that is no longer news.
func (d *door) tell(ctx context.Context, e journal.RunEvent) error {
	command := d.Command()
	if command.Script == "" {
		return nil
	}
	event, err := d.describe(e)
	if event == nil {
		return err
	}
	output, err := command.run(ctx, event, d.Timeout)
	if err != nil && ctx.Err() == nil {
		d.logFailure(e, event.Kind, output, err)
	}
	return err
}

// logFailure keeps the output out of the log, since part of a secret address cannot be recognised and hidden.
func (d *door) logFailure(e journal.RunEvent, kind Kind, output []byte, err error) {
	args := []any{"event", idOf(e), "about", kind, "error", err}
	if e.Run != "" {
		args = append(args, "run", e.Run)
	}
	if len(output) > 0 && os.WriteFile(d.OutputFile, output, 0o600) == nil {
		args = append(args, "output", d.OutputFile)
	}
	d.Log.Warn("the command of on_event failed", args...)
}
