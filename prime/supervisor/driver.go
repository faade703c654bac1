package supervisor

import (
	"context"
	"os"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/prime/guard"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

const (
	tick      = 200 * time.Millisecond // between looks at run.json
	slowPoll  = 3 * time.Second        // between questions to Prime while nothing is about to happen
	quickPoll = 20 * time.Millisecond  // while an end or a gate is moments away
	retry     = time.Second            // after an effect or the journal failed
)

// A driver is the goroutine that minds one run, and what only it touches.
type driver struct {
	*Supervisor
	entry    *entry
	watcher  factory.Watcher
	client   *agent.Client // nil while not connected
	looked   time.Time     // monotonic, so that sleep does not count; zero before the first look
	unstored time.Duration // that was observed, but lost with a change that could not be stored
	revived  time.Time     // when a dead daemon was last started again
	failing  bool          // the journal cannot be written
}

// supervise starts a run's driver. The caller holds s.admission.
func (s *Supervisor) supervise(e *entry) {
	r := e.run()
	s.mu.Lock()
	s.live[r.ID] = e
	s.mu.Unlock()
	s.changed.fire()
	d := &driver{Supervisor: s, entry: e, watcher: factory.Watcher{Repo: r.Repo, ID: r.FactoryID}}
	s.drivers.Go(func() { d.drive(s.ctx) })
}

func (d *driver) drive(ctx context.Context) {
	defer d.disconnect()
	timer := time.NewTimer(0)
	d.reattach()
	for ctx.Err() == nil {
		switch r := d.entry.run(); {
		case r.State == run.Ended:
			if d.retire() {
				return
			}
		case r.State == run.Queued && !r.HoldsSlot():
			select {
			case <-d.entry.wake:
			case <-ctx.Done():
			}
			d.looked = time.Now()
		default:
			d.pause(ctx, timer, d.step(ctx, r))
		}
	}
	// The next service takes up only live runs, so what follows an end is still ours to do.
	if !d.retire() && d.entry.run().HoldsSlot() {
		d.entry.mu.Lock()
		defer d.entry.mu.Unlock()
		d.report(d.journal.Save(*d.entry.run(), nil, ""))
	}
}

// step looks at the run, acts on it, and returns how soon to look again.
func (d *driver) step(ctx context.Context, before *run.Run) time.Duration {
	if before.State == run.Finishing && before.Session.Link == run.Unlinked && before.Session.Count > 0 {
		d.removeTempDir(*before)
	}
	unguarded := d.protect(*before)
	seen := d.observe(ctx, before)
	if ctx.Err() != nil {
		return 0 // what was seen is our own stopping
	}
	seen.Unguarded = unguarded
	// Whoever stops a session leaves the halt first, so reading it last misses none.
	d.heed(d.entry, d.guard.Halts())
	change, err := d.apply(d.entry, seen, "")
	if d.report(err) { // a full disk must not lift the caps
		d.unstored = seen.Elapsed + seen.Unwatched
		if r := change.Run; r.End.Outcome == run.OutOfBudget && d.entry.run().State != run.Finishing {
			halt := run.Halt{Run: r.ID, At: time.Now(), Outcome: run.OutOfBudget, Used: r.Used}
			_ = d.guard.Leave(halt) // it holds in memory in any case
			d.heed(d.entry, []run.Halt{halt})
			d.unstored = 0
		}
		if change.Effect == run.Close {
			_ = d.endSession(ctx, change.Run) // the next look comes here again
		}
		return retry
	}
	if change.Effect == run.None {
		return pace(*before, change.Run)
	}

	result, ok := d.perform(ctx, change)
	for result != nil { // a result cannot be observed again, so it waits for the journal
		if _, err := d.apply(d.entry, result, ""); !d.report(err) || ctx.Err() != nil {
			break
		}
		time.Sleep(retry)
	}
	if !ok {
		return retry
	}
	return 0
}

// protect gives the guard the run's record, and returns why it could not.
func (d *driver) protect(r run.Run) string {
	if r.Session.Link != run.Linked {
		return ""
	}
	if err := d.keeper.Protect(guard.RecordOf(r, d.place(r))); err != nil {
		return err.Error()
	}
	return ""
}

// pace returns how long a run can be left alone, unless run.json changes.
func pace(before, r run.Run) time.Duration {
	near := r.State == run.Finishing || r.Profile.Mode == profiles.Gated && r.Factory.Pending != ""
	switch {
	case r.State == run.Ended || r.State == run.Queued:
		return 0
	case r.State == run.Waiting:
		return slowPoll
	case r.Vitals.IdlePolls == 1, r.State == run.Finishing && r.Vitals.InState < time.Second:
		return quickPoll
	case near, r.Vitals.Lost > 0, r.Transcript.Offset != before.Transcript.Offset, len(r.Outbox) > 0,
		r.Vitals.IdlePolls > 0 && r.Transcript.LastError == "":
		return tick
	}
	return slowPoll
}

// pause waits for at most limit, for a command, or for run.json or the session file to change.
func (d *driver) pause(ctx context.Context, timer *time.Timer, limit time.Duration) {
	for end := time.Now().Add(limit); ; {
		now := time.Now()
		left := end.Sub(now)
		if left <= 0 {
			return
		}
		// All runs wake on the same beat, which lets the process sleep in between.
		beat := now.Truncate(tick).Add(tick).Sub(now)
		if limit >= tick && left < tick {
			end, left = now, beat
		}
		timer.Reset(min(left, beat))
		select {
		case <-ctx.Done():
			return
		case <-d.entry.wake:
			return
		case <-timer.C:
			if d.watcher.Changed() || d.transcriptGrew() {
				return
			}
		}
	}
}

// transcriptGrew keeps a quick tool loop from outrunning its budget between two slow polls.
func (d *driver) transcriptGrew() bool {
	r := d.entry.run()
	info, err := os.Stat(d.SessionFile(r.ID))
	return err == nil && info.Size() > r.Transcript.Offset
}

// report logs the first of a series of failures, and reports whether err is one.
func (d *driver) report(err error) bool {
	if err != nil && !d.failing {
		d.cfg.Log.Error("cannot move the run; trying again", "run", d.entry.run().ID, "error", err)
	}
	d.failing = err != nil
	return d.failing
}

// retire takes an ended run off the live ones. It reports false if the run is live, or live again.
func (d *driver) retire() bool {
	d.admission.Lock()
	defer d.admission.Unlock()
	r := d.entry.run()
	if r.State != run.Ended {
		return false
	}
	d.mu.Lock()
	delete(d.live, r.ID)
	d.mu.Unlock()
	d.announceHold(*r)
	return true
}
