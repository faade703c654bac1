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

func TestASupervisorThatLosesItsStateDirectoryStartsNothingMore(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		lose  func(dir string) error
		cause error
		state run.State // of the queued runs, afterwards
	}{
		"deleted": {func(dir string) error {
			moved := dir + ".deleted" // or the running service could add a file in the midst of the deletion
			return errors.Join(os.Remove(lockFile(dir)), os.Rename(dir, moved), os.RemoveAll(moved))
		}, errDeleted, run.Ended},
		"moved": {func(dir string) error { return os.Rename(dir, dir+".old") }, errMoved, run.Queued},
	} {
		t.Run(name, func(t *testing.T) {
			q := newBusyQueue(t)
			must(t, c.lose(q.cfg.StateDir))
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
