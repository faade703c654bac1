package runs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"feature-factory/prime/journal"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/broadcast"
	"feature-factory/prime/util/clock"
)

// Checkpoint is how often a working run is stored even if it has no event.
// A crash loses at most that much of its clocks and counters.
const Checkpoint = 30 * time.Second

// RetryDelay is how long to wait before trying again after the journal or an effect has failed.
const RetryDelay = time.Second

// Config is what a [Table] needs.
type Config struct {
	Journal *journal.Journal
	Rules   run.Rules
	Clock   clock.Clock
	Changed *broadcast.Signal // see [Index.Changed]
	Log     *slog.Logger
	Word    func(run.Event) string // words an event for the log; nil logs its type
	Hooks   Hooks
}

// Hooks tell the table's owner of each change. They are called with a lock held, so they must not change a run.
type Hooks struct {
	// Live is called for each run that becomes live.
	Live func(*Entry)
	// Saving is called before a change is stored. If it fails, the change is not made.
	Saving func(run.Change) error
	// Changed is called after each change, whether or not that was stored.
	Changed func(before, after *run.Run)
}

// A Table changes runs. It is safe for concurrent use.
type Table struct {
	*Index
	cfg Config

	offers Offers // nil without a pool
	stored broadcast.Signal

	mu     sync.Mutex // held by a [Tx]
	closed bool
}

// Load reads the live runs from the journal. It does not call [Hooks.Live] for them.
func Load(cfg Config) (*Table, error) {
	x, err := loadIndex(cfg.Journal, cfg.Changed, cfg.Clock.Now())
	return &Table{Index: x, cfg: cfg}, err
}

// Apply moves a run by one input. If the change cannot be stored, the run stays as it was,
// and the change is returned with the error. Only a stop record takes effect all the same.
func (t *Table) Apply(e *Entry, in run.Input) (run.Change, error) { return t.ApplyCommand(e, in, "") }

// ApplyCommand is [Table.Apply] for a command, whose key is stored with the change.
func (t *Table) ApplyCommand(e *Entry, in run.Input, key string) (run.Change, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	before, now := e.Run(), t.cfg.Clock.Now()
	change, err := t.cfg.Rules.Step(*before, in, now)
	if err != nil {
		return change, err
	}
	if err := t.secure(before, &change); err != nil {
		return run.Change{Run: *before}, err
	}
	after := new(change.Run)

	checkpointDue := after.HoldsSlot() && now.Sub(e.saved) > Checkpoint
	mustStore := !isRepeatable(in) || len(change.Events) > 0 || change.Effect != nil || after.History != before.History
	switch {
	case mustStore || checkpointDue:
		_, isStop := in.(run.StopRecord)
		if err := t.save(change, key); err == nil {
			e.saved = now
		} else if !isStop {
			return change, err
		}
	case after.Prerequisites.Obstacle() != before.Prerequisites.Obstacle():
		// A preflight failure is stored, so that it shows while the service is down.
		// The error is ignored, since the failure may be a full disk, which must still show in memory.
		_ = t.save(change, key)
	}
	e.current.Store(after)
	t.cfg.Hooks.Changed(before, after)
	t.logEvents(change)
	if len(change.Events) > 0 || mattersToAsker(before, after) {
		e.changed.Fire()
	}
	if mattersToQueue(before, after) {
		t.changed.Fire()
	}
	return change, nil
}

// Record applies the result of an effect. A result cannot be observed again,
// so Record keeps trying until the journal takes it or ctx is done.
func (t *Table) Record(ctx context.Context, e *Entry, result run.Input) {
	for {
		_, err := t.Apply(e, result)
		failed := t.LogFailure(e, err)
		if !failed || ctx.Err() != nil {
			return
		}
		_ = clock.Sleep(ctx, t.cfg.Clock, RetryDelay) // Once ctx is done there is one last try.
	}
}

// LogFailure logs a failure to move a run, unless the step before it failed too. It reports whether err is not nil.
func (t *Table) LogFailure(e *Entry, err error) bool {
	wasFailing := e.failing.Swap(err != nil)
	if err != nil && !wasFailing {
		t.cfg.Log.Error("cannot move the run; trying again", "run", e.Run().ID, "error", err)
	}
	return err != nil
}

// Flush stores a run as it is in memory, with the changes that did not have to be stored.
func (t *Table) Flush(e *Entry) error {
	return e.WithRun(func(r *run.Run) error { return t.journal.Save(*r, nil, "") })
}

// LoadText gives a run that is about to work the texts of its request.
func (t *Table) LoadText(e *Entry) error {
	if e.Run().Text != "" {
		return nil
	}
	return e.WithRun(func(r *run.Run) error {
		whole, err := t.journal.WithText(*r)
		if err != nil {
			return fmt.Errorf("read its request: %w", err)
		}
		e.current.Store(&whole)
		return nil
	})
}

// NoteCommand stores which run a command was about. It is for a command that changed nothing, and so stored no key.
func (t *Table) NoteCommand(key, id string) error { return t.journal.AddCommand(key, id) }

// NoteChosen stores which runs a command such as `cancel all` is about, so that a repetition reaches the rest
// of them and touches no run that came later. It reports no failure, since a cancel must work without the journal.
func (t *Table) NoteChosen(key string, ids []string) {
	if key != "" {
		_ = t.journal.AddSweep(key, ids)
	}
}

// NotStored reports whether an error of [Table.Apply] says that the rules allowed a change, but the journal did not take it.
func NotStored(err error) bool { return err != nil && !refusal.Is(err) && !errors.Is(err, ErrAway) }

// isRepeatable reports whether what an input changes can be worked out again after a crash.
func isRepeatable(in run.Input) bool {
	switch in.(type) {
	case run.Snapshot, run.PullSnapshot, run.DependencySnapshot, run.StopRecord,
		run.Admitted, run.PreflightChecked, run.Tell, run.ShareFailure, run.TryAgain, run.TicketFailed, run.TicketLate:
		return true
	default:
		return false
	}
}

// mattersToAsker reports whether a change must wake those who wait on the run, even if it has no event.
func mattersToAsker(before, after *run.Run) bool {
	return after.State != before.State ||
		after.Site != before.Site ||
		after.Prerequisites.Obstacle() != before.Prerequisites.Obstacle() ||
		ticketChanged(before, after) ||
		after.CanCarry() != before.CanCarry() ||
		after.Queueing.Told != before.Queueing.Told
}

// mattersToQueue reports whether a change must wake the scheduler, and whoever else watches all runs.
func mattersToQueue(before, after *run.Run) bool {
	return after.State != before.State ||
		after.Site != before.Site ||
		after.HoldsSlot() != before.HoldsSlot() ||
		after.Prerequisites.Below() != before.Prerequisites.Below() ||
		after.AwaitsReview() != before.AwaitsReview() ||
		after.Wait.Seq != before.Wait.Seq || // A gate can be shown again with no change of state.
		after.Prerequisites.Pending() != before.Prerequisites.Pending() ||
		ticketChanged(before, after) ||
		after.LaunchFailure != before.LaunchFailure
}

func ticketChanged(before, after *run.Run) bool {
	was, is := before.Prerequisites.Ticket, after.Prerequisites.Ticket
	return was.Unread != is.Unread || was.Late != is.Late || was.Failure != is.Failure || !slices.Equal(was.BlockedBy, is.BlockedBy)
}

func (t *Table) save(change run.Change, key string) error {
	if err := t.cfg.Hooks.Saving(change); err != nil {
		return err
	}
	defer t.stored.Fire()
	return t.journal.Save(change.Run, change.Events, key)
}

func (t *Table) logEvents(change run.Change) {
	r := change.Run
	for _, event := range change.Events {
		args := []any{"run", r.ID, "kind", event.Type.Class()}
		switch {
		case event.Type != run.EventEnded:
		case r.End.Outcome == run.Completed:
			args = append(args, "pr", r.PullRef().URL)
		default:
			args = append(args, "reason", r.End.Reason)
		}
		if t.cfg.Word == nil {
			t.cfg.Log.Info(string(event.Type), append(args, "text", event.Text)...)
		} else {
			t.cfg.Log.Info(t.cfg.Word(event), args...)
		}
	}
}
