package supervisor_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/offline"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/scheduler"
	"feature-factory/prime/statedir"
	"feature-factory/prime/supervisor"
)

func TestAnEmptiedJournalPausesTheQueueAndKeepsTheDaysSpend(t *testing.T) {
	t.Parallel()
	for name, files := range map[string][]string{"noted": {"journal.db"}, "never noted": {"journal.db", "progress"}} {
		t.Run(name, func(t *testing.T) {
			b := newBacklog(t, sim.Script{Call: sim.Call{Input: 1, Cost: 1}})
			spent := b.ends(b.start("1", run.Options{}), run.Completed, "").Spend.Used.Cost
			b.whileDown(func() {
				for _, file := range files {
					must(t, os.Remove(filepath.Join(b.View.Dir.Path, file)))
				}
			})
			id := b.start("2", run.Options{})
			b.restart()
			b.stands(id, queue.Paused)
			if load := b.View.Queue.Load(); load.DayCost != spent || load.Paused != scheduler.FrozenReason {
				t.Errorf("after $%v, the load is %+v", spent, load)
			}
			b.resumeAll()
			b.ends(id, run.Completed, "")
			b.restart()
			if b.View.Queue.Load().Paused != "" {
				t.Error("it is paused again")
			}
		})
	}
}

func TestAStartThatFailsLeavesTheGuardItsDay(t *testing.T) {
	script := sim.Script{Call: sim.Call{Input: 1, Cost: 1}, Plays: map[string]sim.Play{"1": {Mishaps: []sim.Mishap{holdAtSpec}}}}
	b := newBacklog(t, script)
	b.start("1", run.Options{})
	b.await(sim.Held, "1")
	dir := b.View.Dir
	var backup []byte
	var err error
	b.whileDown(func() { backup, err = os.ReadFile(dir.Journal()) })
	must(t, err)
	b.ends(b.start("2", run.Options{}), run.Completed, "")

	b.whileDown(func() {
		before, err := dir.Guard().ReadDay()
		must(t, errors.Join(err, os.WriteFile(dir.Journal(), backup, 0o600)))
		must(t, os.Symlink("/nowhere/frozen", dir.FrozenFile())) // The queue then cannot be frozen.
		if _, err := supervisor.Open(b.cfg); err == nil {
			t.Fatal("it has started")
		}
		if after, err := dir.Guard().ReadDay(); err != nil || after.Spent() != before.Spent() || after.Cap != before.Cap {
			t.Errorf("the guard had %+v, and has %+v: %v", before, after, err)
		}
		must(t, os.Remove(dir.FrozenFile()))
	})
}

func TestARestoredJournalStartsNothingAgain(t *testing.T) {
	script := sim.Script{Call: sim.Call{Input: 1, Cost: 1}, Plays: map[string]sim.Play{"1": {Mishaps: []sim.Mishap{holdAtSpec}}}}
	b := newBacklog(t, script, oneSlot)
	working := b.start("1", run.Options{})
	cancelled := b.start("2", run.Options{})
	finished := b.start("3", run.Options{})
	b.await(sim.Held, "1")
	var backup []byte
	var err error
	b.whileDown(func() { backup, err = os.ReadFile(b.View.Dir.Journal()) })
	must(t, err)
	b.command(cancelled, run.Cancel{})
	must(t, b.prime.Release("1"))
	spent := b.ends(working, run.Completed, "").Spend.Used.Cost + b.ends(finished, run.Completed, "").Spend.Used.Cost
	prompts := len(b.ledger(sim.Prompt))

	b.whileDown(func() {
		must(t, os.WriteFile(b.View.Dir.Journal(), backup, 0o600))
		f := b.offline()
		defer f.Close()
		f.CatchUp(b.ctx)
		if load := f.View.Queue.Load(); load.Paused != scheduler.FrozenReason || load.DayCost != spent {
			t.Errorf("without the service, after $%v, the load is %+v", spent, load)
		}
	})
	b.ends(working, run.Completed, "")
	b.stands(cancelled, queue.Paused)
	if load := b.View.Queue.Load(); load.DayCost != spent || len(b.ledger(sim.Prompt)) != prompts {
		t.Errorf("after $%v and %d prompts: %+v, and %d prompts", spent, prompts, load, len(b.ledger(sim.Prompt)))
	}
	contains(t, b.alerts(working, cancelled, finished)[0], "restored from a backup")
}

func TestABackupThatIsLaidOverTheStateDirectoryStartsNothingAgain(t *testing.T) {
	t.Parallel()
	for name, askedSince := range map[string]bool{"a new run": true, "a queued run has started": false} {
		t.Run(name, func(t *testing.T) {
			b := newBacklog(t, sim.Script{})
			b.pause()
			queued := b.start("1", run.Options{})
			backup := map[string][]byte{}
			b.whileDown(func() {
				for _, file := range []string{"journal.db", "progress"} {
					data, err := os.ReadFile(filepath.Join(b.View.Dir.Path, file))
					must(t, err)
					backup[file] = data
				}
			})
			worked := queued
			if askedSince {
				b.command(queued, run.Cancel{})
				worked = b.start("2", run.Options{})
			}
			b.unpause()
			b.ends(worked, run.Completed, "")

			b.whileDown(func() {
				for file, data := range backup {
					must(t, os.WriteFile(filepath.Join(b.View.Dir.Path, file), data, 0o600))
				}
			})
			if paused := b.View.Queue.Load().Paused; paused != scheduler.FrozenReason {
				t.Fatalf("the queue is paused for %q", paused)
			}
			b.pause()
			must(t, os.Remove(b.View.Dir.FrozenFile()))
			b.restart()
			if b.View.Queue.Load().Paused == scheduler.FrozenReason {
				t.Error("the same loss has paused it again")
			}
		})
	}
}

func TestOrdinaryUseNeverPutsTheJournalBehind(t *testing.T) {
	blocks := sim.Play{Mishaps: []sim.Mishap{{At: "build-api", Kind: sim.EndBlocked}}}
	b := newBacklog(t, sim.Script{Plays: map[string]sim.Play{"2": blocks}})
	trusted := func(after string) {
		t.Helper()
		b.restart()
		if b.View.Queue.Load().Paused != "" {
			t.Fatalf("after %s, the queue is paused %s", after, b.View.Queue.Load().Paused)
		}
	}
	completed := b.start("1", run.Options{})
	blocked := b.start("2", run.Options{})
	trusted("a restart at the launch")
	b.ends(completed, run.Completed, "")
	b.ends(blocked, run.Blocked, "")
	b.pause()
	retried := b.admitted(b.Admitter.Retry(b.ctx, operator, blocked, ""))
	b.command(retried.ID, run.Cancel{})
	b.ends(retried.ID, run.Cancelled, "")
	b.unpause()
	trusted("a retry")
	for _, id := range []string{completed, blocked} {
		_, err := b.Cleaner.Clean(b.ctx, run.Principal{}, id)
		must(t, err)
	}
	trusted("a clean")
	must(t, b.Journal().Prune(time.Now().AddDate(1, 0, 0)))
	trusted("a year's tidying")
	must(t, os.Remove(filepath.Join(b.View.Dir.Path, "progress")))
	trusted("the loss of its note")
}

func TestASupervisorThatLosesItsStateDirectoryStartsNothingMore(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		lose  func(dir string) error
		cause error
		state run.State // of the queued runs, afterwards
	}{
		"deleted": {func(dir string) error {
			moved := dir + ".deleted" // Without the move, the running service could add a file in the midst of the deletion.
			return errors.Join(os.Rename(dir, moved), os.RemoveAll(moved))
		}, statedir.ErrDeleted, run.Ended},
		"moved": {func(dir string) error { return os.Rename(dir, dir+".old") }, statedir.ErrMoved, run.Queued},
	} {
		t.Run(name, func(t *testing.T) {
			q := newBusyQueue(t)
			// Nothing may check the directory meanwhile, or a deletion could be seen halfway, as a move.
			q.whileDown(func() { q.cfg.Rules.Recheck = time.Hour })
			q.eventually(func() bool { return q.clock.waitsOf(time.Hour) == 2 }) // Holds and preflight checks each have a beat.
			err := c.lose(q.View.Dir.Path)
			q.clock.Skip(time.Hour)
			must(t, err)
			select {
			case <-q.Evicted():
			case <-q.ctx.Done():
				t.Fatal("it has not noticed")
			}
			if err := q.EndAfterEviction(q.ctx); !errors.Is(err, c.cause) {
				t.Errorf("got %v, want %v", err, c.cause)
			}
			q.noProcesses()
			q.prompted("/skill:feature --autonomous --base main 1")
			if got, err := q.runs.Get(q.queued[0]); err != nil || got.State != c.state {
				t.Errorf("the queued run is %s (%v), want %s", got.State, err, c.state)
			}
		})
	}
}

func TestRunsGoOnOnceAMovedStateDirectoryIsPutBack(t *testing.T) {
	q := newBusyQueue(t)
	dir := q.View.Dir.Path
	must(t, os.Rename(dir, dir+".old"))
	select {
	case <-q.Evicted():
	case <-q.ctx.Done():
		t.Fatal("it has not noticed")
	}
	refused(t, q.EndAfterEviction(q.ctx), "moved away")
	q.whileDown(func() {
		must(t, errors.Join(os.RemoveAll(dir), os.Rename(dir+".old", dir), q.prime.SetScript(sim.Script{})))
	})
	for _, id := range append(q.queued, q.working) {
		q.ends(id, run.Completed, "")
	}
}

func TestALockThatAloneIsDeletedIsTakenAgain(t *testing.T) {
	r := newRig(t, sim.Script{})
	must(t, os.Remove(filepath.Join(r.View.Dir.Path, "service.lock")))
	r.ends(r.start("1", run.Options{}), run.Completed, "")
	if _, err := supervisor.Open(r.cfg); !errors.Is(err, statedir.ErrRunning) || r.View.Dir.Holder() != os.Getpid() {
		t.Errorf("a second supervisor got %v, and the holder is %d", err, r.View.Dir.Holder())
	}
}

func TestACancelWithoutTheServiceEndsTheSessionAndStartsNothing(t *testing.T) {
	q := newBusyQueue(t)
	q.whileDown(func() {
		f := q.offline()
		defer f.Close()
		cancelled, err := offline.Canceller{State: f}.CancelAll(operator, "enough")
		must(t, err)
		if len(cancelled) != 3 {
			t.Errorf("it has cancelled %+v", cancelled)
		}
		q.noProcesses()
	})
	for _, id := range append(q.queued, q.working) {
		q.ends(id, run.Cancelled, "enough")
	}
	q.prompted("/skill:feature --autonomous --base main 1")
}

func TestACancelAllThatIsRepeatedWithoutTheServiceSparesWhatWasResumedSince(t *testing.T) {
	r := newRig(t, sim.Script{})
	r.pause()
	id := r.start("1", run.Options{})
	keyed := operator
	keyed.Key = "lost reply"
	_, err := r.Commands.CancelAll(keyed, "")
	must(t, err)
	r.ends(id, run.Cancelled, "")
	r.resume(id)
	r.whileDown(func() {
		f := r.offline()
		defer f.Close()
		_, err := offline.Canceller{State: f}.CancelAll(keyed, "")
		must(t, err)
	})
	r.unpause()
	r.ends(id, run.Completed, "")
}

// The guard has the machine's own clock, so the runs are stored as if that had been an hour ahead.
func TestACancelWithoutTheServiceHoldsThoughTheClockHasSteppedBack(t *testing.T) {
	t.Parallel()
	for name, cancel := range map[string]func(offline.Canceller, []string) error{
		"all": func(c offline.Canceller, _ []string) error {
			_, err := c.CancelAll(operator, "")
			return err
		},
		"one by one": func(c offline.Canceller, ids []string) (err error) {
			for _, id := range ids {
				_, failed := c.Apply(operator, id, run.Cancel{})
				err = errors.Join(err, failed)
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			q := newBusyQueue(t)
			ids := append([]string{q.working}, q.queued...)
			q.whileDown(func() {
				for _, id := range ids {
					q.editStored(id, func(r *run.Run) { r.Spend.AttemptStart = r.Spend.AttemptStart.Add(time.Hour) })
				}
				f := q.offline()
				defer f.Close()
				must(t, cancel(offline.Canceller{State: f}, ids))
			})
			for _, id := range ids {
				q.ends(id, run.Cancelled, "")
			}
			q.prompted("/skill:feature --autonomous --base main 1")

			q.resume(q.queued[0])
			q.ends(q.queued[0], run.Completed, "")
		})
	}
}

func TestACancelAllFromTheFutureCoversNoLaterAsk(t *testing.T) {
	r := newRig(t, sim.Script{})
	r.whileDown(func() {
		must(t, r.View.Dir.Guard().Leave(run.StopRecord{At: time.Now().Add(time.Hour), Outcome: run.Cancelled}))
	})
	asker := operator
	asker.Given = time.Now()
	started := r.admitted(r.Admitter.Start(r.ctx, asker, submission("1", run.Options{})))
	r.ends(started.ID, run.Completed, "")
}
