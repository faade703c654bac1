package supervisor

import (
	"context"
	"os"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
	"feature-factory/prime/util/stack"
	"feature-factory/profiles"
)

const (
	tick      = 200 * time.Millisecond // between looks at run.json
	slowPoll  = 3 * time.Second        // between questions to Prime while nothing is about to happen
	quickPoll = 20 * time.Millisecond  // while an end or a gate is moments away
	retry     = time.Second            // after an effect or the journal failed
)

// A loop is the goroutine that observes and moves one run, and what only it touches.
type loop struct {
	*Supervisor
	entry    *entry
	watcher  factory.Watcher
	client   *agent.Client // nil while not connected
	job      *job          // nil while none is under way
	looked   time.Time     // monotonic, so that sleep does not count; zero before the first look
	unstored time.Duration // that was observed, but lost with a change that could not be stored
	revived  time.Time     // when a dead daemon was last started again
	failing  bool          // the journal cannot be written
	storing  storing
}

// supervise starts a run's loop. The caller holds s.admission.
func (s *Supervisor) supervise(e *entry) {
	r := e.run()
	s.mu.Lock()
	s.live.put(e)
	s.mu.Unlock()
	s.changed.fire()
	l := &loop{Supervisor: s, entry: e, watcher: factory.Watcher{Repo: r.Repo, ID: r.Binding.FactoryID}}
	s.loops.Go(func() { l.run(s.ctx) })
}

func (l *loop) run(ctx context.Context) {
	defer l.disconnect()
	timer := time.NewTimer(0)
	stack.Fresh(l.reattach)
	for ctx.Err() == nil {
		stack.Fresh(func() { l.storeShown(ctx) })
		switch r := l.entry.run(); {
		case r.State == run.Ended:
			if l.retire() {
				return
			}
		case r.Followed():
			l.follow(ctx)
		case r.State == run.Queued && !r.HoldsSlot():
			l.awaitTurn(ctx)
			l.looked = time.Now()
		default:
			var limit time.Duration
			stack.Fresh(func() { limit = l.step(ctx) })
			l.rest(ctx, timer, limit)
		}
	}
	l.leave(ctx)
}

// leave hands the run over to the next service.
func (l *loop) leave(ctx context.Context) {
	l.collectJob(ctx, true)
	l.storeOnLeaving()
	// The next service takes up only live runs, so what follows an end is still ours to do.
	if !l.retire() && l.entry.run().HoldsSlot() {
		l.entry.mu.Lock()
		defer l.entry.mu.Unlock()
		l.report(l.journal.Save(*l.entry.run(), nil, ""))
	}
}

// step looks at the run, acts on it, and returns how soon to look again.
func (l *loop) step(ctx context.Context) time.Duration {
	l.collectJob(ctx, l.entry.run().State == run.Finishing)
	unread := l.readText(l.entry)
	before := l.entry.run()
	unguarded := l.protect(l.entry)
	if unread != nil { // its caps must still be held, but nothing can be sent
		unguarded = unread.Error()
	}
	seen := l.observe(ctx, before)
	if ctx.Err() != nil {
		return 0 // what was seen is our own stopping
	}
	// Only a session that may be failing needs to know, and finding out takes a pass over all runs.
	seen.Company = (before.Session.Proof == run.NoProof || seen.Transcript.LastError != "") && l.hasCompany(before)
	limits := l.limits()
	seen.Unguarded, seen.Job, seen.Capped, seen.Frozen = unguarded, l.job != nil, limits.Day.Reached, limits.Frozen
	// Whoever stops a session leaves the halt first, so reading it last misses none.
	l.heed(l.entry, l.guard.Halts())
	if r := l.entry.run(); r.State == run.Finishing && r.Session.Link == run.Unlinked && l.job == nil {
		seen.Untidy = !l.tidy(ctx, *r)
	} else {
		seen.Untidy = true
	}
	change, err := l.apply(l.entry, seen, "")
	if l.report(err) { // a full disk must not lift the caps
		l.unstored = seen.Elapsed + seen.Unwatched
		if r := change.Run; r.End.Outcome == run.OutOfBudget && l.entry.run().State != run.Finishing {
			l.halt(run.Halt{Run: r.ID, At: haltTime(&r), Outcome: run.OutOfBudget, Used: r.Spend.Used})
			l.unstored = 0
		}
		if change.Effect == run.Close {
			// With no record of why it was closed, the session would seem stopped by hand.
			if r := l.entry.run(); r.Session.Link == run.Linked && r.State != run.Finishing {
				l.halt(run.Halt{Run: r.ID, At: haltTime(r), Paused: true})
			}
			_ = l.endSession(ctx, change.Run) // the next look comes here again
		}
		return retry
	}
	if change.Run.Wait.Seq != before.Wait.Seq { // a gate can be shown again with no change of state, and must then be asked again
		l.changed.fire()
	}
	if change.Effect == run.None {
		return pace(*before, change.Run)
	}

	if change.Effect == run.Open && change.Run.Revision.Attended {
		if err := l.keepPersonsWork(ctx, change.Run); err != nil {
			return retry
		}
	}
	result, ok := l.perform(ctx, change)
	if l.record(ctx, result); !ok {
		return retry
	}
	return 0
}

// applyNews applies an input that tells of other runs. It waits for a command that is
// about several, so that a run is not ended by the first half of a cancel that is for it too.
func (l *loop) applyNews(in run.Input) (run.Change, error) {
	l.admission.Lock()
	defer l.admission.Unlock()
	return l.apply(l.entry, in, "")
}

// halt stops the run's session without the journal.
func (l *loop) halt(h run.Halt) {
	_ = l.guard.Leave(h) // it holds in memory in any case
	l.heed(l.entry, []run.Halt{h})
}

// record applies the result of an effect, if there is one. It cannot be observed again, so it waits for the journal.
func (l *loop) record(ctx context.Context, result run.Input) {
	for result != nil {
		if _, err := l.apply(l.entry, result, ""); !l.report(err) || ctx.Err() != nil {
			break
		}
		time.Sleep(retry)
	}
}

// tidy removes the files that a run which is about to end has no more use for. It reports whether it got through.
func (l *loop) tidy(ctx context.Context, r run.Run) bool {
	if r.Session.Count > 0 || r.Kind == run.KindRevision {
		l.storeAtEnd(r)
		l.removeTempDir(r)
	}
	if r.Kind == run.KindRevision && r.End.Outcome == run.Completed {
		l.settleClone(ctx, r)
	}
	if r.Revision.Pushed && r.End.Outcome == run.Completed && !r.Dependent() {
		l.followPush(ctx, r)
	}
	return ctx.Err() == nil
}

// pace returns how long a run can be left alone, unless run.json changes.
func pace(before, r run.Run) time.Duration {
	near := r.State == run.Finishing || r.Terms.Mode == profiles.Gated && r.Factory.Pending != ""
	switch {
	case r.State == run.Ended || r.State == run.Queued || r.Followed():
		return 0
	case r.State == run.Waiting, r.InJob() && r.State != run.Finishing:
		return slowPoll
	case r.Vitals.IdlePolls == 1, r.State == run.Finishing && r.Vitals.InState < time.Second:
		return quickPoll
	case near, r.Vitals.Lost > 0, r.Session.Transcript.Messages != before.Session.Transcript.Messages, len(r.Outbox.Messages) > 0,
		r.Vitals.IdlePolls > 0 && r.Session.Transcript.LastError == "":
		return tick
	}
	return slowPoll
}

// rest waits for at most limit, for a command, or for run.json, the session file or a branch that is watched to change.
func (l *loop) rest(ctx context.Context, timer *time.Timer, limit time.Duration) {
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
		case <-l.entry.wake:
			return
		case <-timer.C:
			if l.watcher.Changed() || l.transcriptGrew() {
				return
			}
		}
	}
}

// transcriptGrew keeps a quick tool loop from outrunning its budget between two slow polls.
func (l *loop) transcriptGrew() bool {
	r := l.entry.run()
	info, err := os.Stat(l.SessionFile(r.ID))
	return err == nil && info.Size() > r.Session.Transcript.Offset
}

// whileIn returns a context that is done once the run has left that state, so that a
// cancel need not wait for GitHub or a remote.
func (l *loop) whileIn(ctx context.Context, state run.State) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		for ctx.Err() == nil {
			changed := l.entry.changed.next()
			if l.entry.run().State != state {
				cancel()
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}()
	return ctx, cancel
}

// report logs the first of a series of failures, and reports whether err is one.
func (l *loop) report(err error) bool {
	if err != nil && !l.failing {
		l.cfg.Log.Error("cannot move the run; trying again", "run", l.entry.run().ID, "error", err)
	}
	l.failing = err != nil
	return l.failing
}

// retire takes an ended run off the live ones. It reports false if the run is live, or live again.
func (l *loop) retire() bool {
	l.admission.Lock()
	defer l.admission.Unlock()
	r := l.entry.run()
	if r.State != run.Ended {
		return false
	}
	l.mu.Lock()
	l.live.remove(r.ID)
	l.mu.Unlock()
	return true
}
