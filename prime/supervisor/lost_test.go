package supervisor

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

func TestAnEmptiedJournalPausesTheQueueAndKeepsTheDaysSpend(t *testing.T) {
	t.Parallel()
	for name, files := range map[string][]string{"noted": {"journal.db"}, "never noted": {"journal.db", "progress"}} {
		t.Run(name, func(t *testing.T) {
			b := newBacklog(t, sim.Script{Call: sim.Call{Input: 1, Cost: 1}})
			spent := b.ends(b.start("1", run.Options{}), run.Completed, "").Spend.Used.Cost
			b.whileDown(func() {
				for _, file := range files {
					must(t, os.Remove(filepath.Join(b.cfg.StateDir, file)))
				}
			})
			id := b.start("2", run.Options{})
			b.restart()
			b.stands(id, queue.Paused)
			if load := b.Load(); load.DayCost != spent || load.Paused != lostReason {
				t.Errorf("after $%v, the load is %+v", spent, load)
			}
			b.resumeAll()
			b.ends(id, run.Completed, "")
			if b.restart(); b.Load().Paused != "" {
				t.Error("it is paused again")
			}
		})
	}
}

func TestARestoredJournalStartsNothingAgain(t *testing.T) {
	script := sim.Script{Call: sim.Call{Input: 1, Cost: 1}, Plays: map[string]sim.Play{"1": {Mishaps: []sim.Mishap{holdAtSpec}}}}
	b := newBacklog(t, script, oneSlot)
	working, cancelled, finished := b.start("1", run.Options{}), b.start("2", run.Options{}), b.start("3", run.Options{})
	b.await(sim.Held, "1")
	var backup []byte
	var err error
	b.whileDown(func() { backup, err = os.ReadFile(journalFile(b.cfg.StateDir)) })
	must(t, err)
	b.command(cancelled, run.Cancel{})
	must(t, b.prime.Release("1"))
	spent := b.ends(working, run.Completed, "").Spend.Used.Cost + b.ends(finished, run.Completed, "").Spend.Used.Cost
	prompts := len(b.ledger(sim.Prompt))

	b.whileDown(func() {
		must(t, os.WriteFile(journalFile(b.cfg.StateDir), backup, 0o600))
		standby, _, err := Standby(b.cfg)
		must(t, err)
		defer standby.Close()
		if standby.CatchUp(b.ctx); standby.Load().Paused != lostReason || standby.Load().DayCost != spent {
			t.Errorf("without the service, after $%v, the load is %+v", spent, standby.Load())
		}
	})
	b.ends(working, run.Completed, "")
	b.stands(cancelled, queue.Paused)
	if load := b.Load(); load.DayCost != spent || len(b.ledger(sim.Prompt)) != prompts {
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
					data, err := os.ReadFile(filepath.Join(b.cfg.StateDir, file))
					must(t, err)
					backup[file] = data
				}
			})
			worked := queued
			if askedSince {
				b.command(queued, run.Cancel{})
				worked = b.start("2", run.Options{})
			}
			must(t, b.Unpause())
			b.ends(worked, run.Completed, "")

			b.whileDown(func() {
				for file, data := range backup {
					must(t, os.WriteFile(filepath.Join(b.cfg.StateDir, file), data, 0o600))
				}
			})
			if paused := b.Load().Paused; paused != lostReason {
				t.Fatalf("the queue is paused for %q", paused)
			}
			b.pause()
			must(t, os.Remove(b.frozenFile()))
			if b.restart(); b.Load().Paused == lostReason {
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
		if b.restart(); b.Load().Paused != "" {
			t.Fatalf("after %s, the queue is paused %s", after, b.Load().Paused)
		}
	}
	completed, blocked := b.start("1", run.Options{}), b.start("2", run.Options{})
	trusted("a restart at the launch")
	b.ends(completed, run.Completed, "")
	b.ends(blocked, run.Blocked, "")
	b.pause()
	retried, err := b.Retry(b.ctx, operator, blocked, "")
	must(t, err)
	b.command(retried.ID, run.Cancel{})
	b.ends(retried.ID, run.Cancelled, "")
	must(t, b.Unpause())
	trusted("a retry")
	for _, id := range []string{completed, blocked} {
		_, err = b.Clean(b.ctx, operator, id)
		must(t, err)
	}
	trusted("a clean")
	must(t, b.journal.Tidy(time.Now().AddDate(1, 0, 0)))
	trusted("a year's tidying")
	must(t, os.Remove(filepath.Join(b.cfg.StateDir, "progress")))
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
			moved := dir + ".deleted" // or the running service could add a file in the midst of the deletion
			return errors.Join(os.Rename(dir, moved), os.RemoveAll(moved))
		}, errDeleted, run.Ended},
		"moved": {func(dir string) error { return os.Rename(dir, dir+".old") }, errMoved, run.Queued},
	} {
		t.Run(name, func(t *testing.T) {
			q := newBusyQueue(t)
			q.claim.mu.Lock() // or a deletion could be seen halfway, as a move
			err := c.lose(q.cfg.StateDir)
			q.claim.mu.Unlock()
			must(t, err)
			select {
			case <-q.Evicted():
			case <-q.ctx.Done():
				t.Fatal("it has not noticed")
			}
			if err := q.WindUp(q.ctx); !errors.Is(err, c.cause) {
				t.Errorf("got %v, want %v", err, c.cause)
			}
			q.noProcesses()
			q.prompted("/skill:feature --autonomous --base main 1")
			if got, err := q.Get(q.queued[0]); err != nil || got.State != c.state {
				t.Errorf("the queued run is %s (%v), want %s", got.State, err, c.state)
			}
		})
	}
}

func TestRunsGoOnOnceAMovedStateDirectoryIsPutBack(t *testing.T) {
	q := newBusyQueue(t)
	dir := q.cfg.StateDir
	must(t, os.Rename(dir, dir+".old"))
	select {
	case <-q.Evicted():
	case <-q.ctx.Done():
		t.Fatal("it has not noticed")
	}
	refused(t, q.WindUp(q.ctx), "moved away")
	q.whileDown(func() {
		must(t, errors.Join(os.RemoveAll(dir), os.Rename(dir+".old", dir), q.prime.SetScript(sim.Script{})))
	})
	for _, id := range append(q.queued, q.working) {
		q.ends(id, run.Completed, "")
	}
}

func TestALockThatAloneIsDeletedIsTakenAgain(t *testing.T) {
	r := newRig(t, sim.Script{})
	must(t, os.Remove(lockFile(r.cfg.StateDir)))
	r.ends(r.start("1", run.Options{}), run.Completed, "")
	if _, err := Open(r.cfg); !errors.Is(err, ErrRunning) || Holder(r.cfg.StateDir) != os.Getpid() {
		t.Errorf("a second supervisor got %v, and the holder is %d", err, Holder(r.cfg.StateDir))
	}
}

// A test cannot set the clock, so the runs are stored as if it had been an hour ahead.
func TestACancelWithoutTheServiceHoldsThoughTheClockHasSteppedBack(t *testing.T) {
	t.Parallel()
	for name, cancel := range map[string]func(*Supervisor, []string) error{
		"all": func(s *Supervisor, _ []string) error {
			_, err := s.CancelAll(operator, "")
			return err
		},
		"one by one": func(s *Supervisor, ids []string) (err error) {
			for _, id := range ids {
				_, failed := s.Command(operator, id, run.Cancel{})
				err = errors.Join(err, failed)
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			q := newBusyQueue(t)
			ids := append([]string{q.working}, q.queued...)
			q.whileDown(func() {
				standby, _, err := Standby(q.cfg)
				must(t, err)
				for _, r := range standby.getAll(ids) {
					r.Spend.Granted = r.Spend.Granted.Add(time.Hour)
					must(t, standby.journal.Save(r, nil, ""))
				}
				must(t, standby.Close())
				standby, _, err = Standby(q.cfg)
				must(t, err)
				must(t, errors.Join(cancel(standby, ids), standby.Close()))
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
	r.whileDown(func() { must(t, r.guard.Leave(run.Halt{At: time.Now().Add(time.Hour), Outcome: run.Cancelled})) })
	asker := operator
	asker.Given = time.Now()
	started, _, err := r.Start(r.ctx, asker, order("1", run.Options{}))
	must(t, err)
	r.ends(started.ID, run.Completed, "")
}
