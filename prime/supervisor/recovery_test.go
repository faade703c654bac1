package supervisor_test

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/agent/sim"
	"feature-factory/prime/guard"
	"feature-factory/prime/run"
	"feature-factory/prime/statedir"
	"feature-factory/prime/supervisor"
)

var holdAtSpec = sim.Mishap{At: "spec", Kind: sim.Hold}

func TestOnlyOneSupervisorHoldsAStateDirectory(t *testing.T) {
	r := newRig(t, sim.Script{})
	if _, err := supervisor.Open(r.cfg); !errors.Is(err, statedir.ErrRunning) {
		t.Errorf("a second Open: %v", err)
	}
}

func TestARestartReattaches(t *testing.T) {
	inDialects(t, mishaps(holdAtSpec), func(t *testing.T, r *rig) {
		id := r.start("42", run.Options{})
		r.await(sim.Held, "42")
		r.restart()
		must(t, r.prime.Release("42"))
		r.ends(id, run.Completed, "")
		r.prompted(request)
		if n := len(r.ledger(sim.DaemonStart)); n != 1 {
			t.Errorf("%d daemons", n)
		}
	})
}

func TestARunThatEndedMeanwhileIsReported(t *testing.T) {
	inDialects(t, mishaps(holdAtSpec), func(t *testing.T, r *rig) {
		id := r.start("42", run.Options{})
		r.await(sim.Held, "42")
		r.whileDown(func() {
			must(t, r.prime.Release("42"))
			r.await(sim.Idle, "42")
		})
		r.ends(id, run.Completed, "")
		r.prompted(request)
		r.noProcesses()
	})
}

func TestARebootReopens(t *testing.T) {
	inDialects(t, mishaps(holdAtSpec), func(t *testing.T, r *rig) {
		id := r.start("42", run.Options{})
		r.await(sim.Held, "42")
		r.whileDown(func() { must(t, errors.Join(agent.EndMarked(r.ctx, id), r.prime.Release("42"))) })
		r.ends(id, run.Completed, "")
		r.prompted(request, request)
		if workers := r.ledger(sim.WorkerStart); len(workers) != 2 || workers[0].Socket == workers[1].Socket {
			t.Errorf("want one worker on each of two sockets, got %+v", workers)
		}
	})
}

func TestTheGuardFollowsAReopenedRunToItsSocket(t *testing.T) {
	r := newRig(t, mishaps(sim.Mishap{At: "story", Kind: sim.CrashWorker}, holdAtSpec))
	id := r.start("42", run.Options{})
	held := r.await(sim.Held, "42")
	got := r.now(id)
	rec := r.View.Dir.Guard().Records()[0]
	for _, socket := range []string{r.View.Dir.Socket(got), rec.Place.Socket, r.View.Dir.Socket(rec.AsRun())} {
		if socket != held.Socket {
			t.Errorf("it is looked for on %s, and works on %s", socket, held.Socket)
		}
	}
	r.command(id, run.Cancel{})
	r.ends(id, run.Cancelled, "")
}

func TestTheGuardCountsOnlyAnAwaitedCommandAsWork(t *testing.T) {
	r := newRig(t, mishaps(sim.Mishap{At: "spec", Kind: sim.Bookkeeping}, sim.Mishap{At: "spec", Kind: sim.Command}))
	id := r.start("42", run.Options{})
	r.await(sim.Idle, "42")
	r.until(id, func(got run.Run) bool { return got.State == run.Working })
	r.whileDown(func() {
		awaited := r.View.Dir.Guard().Records()[0]
		client, err := agent.Dial(r.ctx, awaited.Place.Socket)
		must(t, err)
		session, err := client.State(r.ctx, awaited.Place.ActiveID)
		must(t, errors.Join(err, client.Close()))
		awaited.Read = guard.Now()
		awaited.Meter.Used.Time = 0
		left := awaited
		left.Left = session.Commands
		_, err = r.prime.Await(r.ctx, func(e sim.Entry) bool { return e.Kind == sim.BooksKept && e.Time.After(left.Read.Wall) })
		must(t, err)

		records := []guard.Record{awaited, left}
		guard.Refresh(r.ctx, records)
		if records[0].Meter.Used.Time == 0 || records[1].Meter.Used.Time != 0 {
			t.Errorf("counted %v while it was awaited, and %v once it was left",
				records[0].Meter.Used.Time, records[1].Meter.Used.Time)
		}
	})
	must(t, r.prime.Release("42"))
	r.ends(id, run.Completed, "")
}

func TestPrimesFaults(t *testing.T) {
	t.Parallel()
	atSpec := func(kind sim.Trouble) sim.Script { return mishaps(sim.Mishap{At: "spec", Kind: kind}) }
	keepsDying := sim.Mishap{At: "spec", Kind: sim.CrashWorker, Times: sim.Forever}
	children := sim.Mishap{At: "spec", Kind: sim.Children, For: 500 * time.Millisecond}
	for name, c := range map[string]struct {
		sim.Script
		outcome run.Outcome
		prompts []string
	}{
		"a killed worker":           {atSpec(sim.CrashWorker), run.Completed, []string{request, request}},
		"a worker that keeps dying": {mishaps(keepsDying), run.Failed, nil},
		"a killed daemon":           {atSpec(sim.CrashSupervisor), run.Completed, []string{request}},
		"an evicted session":        {atSpec(sim.Evict), run.Completed, []string{request, request}},
		"a lost acknowledgement":    {sim.Script{Faults: []sim.Fault{sim.DropAck}}, run.Completed, []string{request}},
		"a lost prompt":             {sim.Script{Faults: []sim.Fault{sim.DropPrompt}}, run.Completed, []string{request}},
		"a prompt that timed out":   {sim.Script{Faults: []sim.Fault{sim.TimeOut}}, run.Completed, []string{request}},
		"huge and malformed lines":  {sim.Script{Faults: []sim.Fault{sim.Noise}}, run.Completed, []string{request}},
		"children at work":          {mishaps(children), run.Completed, []string{request}},
	} {
		t.Run(name, func(t *testing.T) {
			inDialects(t, c.Script, func(t *testing.T, r *rig) {
				got := r.ends(r.start("42", run.Options{}), c.outcome, "")
				if c.prompts != nil {
					r.prompted(c.prompts...)
				} else if got.Session().Count != 4 {
					t.Errorf("opened %d times, want once and three more", got.Session().Count)
				}
				r.noProcesses()
			})
		})
	}
}

func TestAQuotaWaitIsNotNudged(t *testing.T) {
	r := newRig(t, mishaps(sim.Mishap{At: "spec", Kind: sim.Quota}))
	id := r.start("42", run.Options{})
	r.until(id, func(got run.Run) bool { return got.Driver().Vitals.QuotaParked })
	must(t, r.prime.Release("42"))
	r.ends(id, run.Completed, "")
	r.prompted(request)
}

func TestASilentSocketIsGivenUp(t *testing.T) {
	script := mishaps(holdAtSpec)
	script.Faults = []sim.Fault{sim.Mute}
	inDialects(t, script, func(t *testing.T, r *rig) {
		id := r.start("42", run.Options{})
		r.until(id, func(got run.Run) bool { return got.State == run.Working })
		r.command(id, run.Steer{Text: "answered although Prime is not"})
		r.eventually(func() bool {
			crashed := new(r.now(id)).Session().Crashes > 0
			if !crashed {
				r.clock.Skip(10 * time.Second) // That is how long a call may take.
			}
			return crashed
		})
		_, err := r.prime.Await(r.ctx, func(e sim.Entry) bool { return e.Kind == sim.Prompt && e.Text[0] == 'A' })
		must(t, errors.Join(err, r.prime.Release("42")))
		r.ends(id, run.Completed, "")
		r.noProcesses()
	}, func(c *supervisor.Config) { c.Rules.Unreachable = 0 })
}

func TestASessionStoppedByHandEndsTheRun(t *testing.T) {
	inDialects(t, mishaps(holdAtSpec), func(t *testing.T, r *rig) {
		id := r.start("42", run.Options{})
		held := r.await(sim.Held, "42")
		client, err := agent.Dial(r.ctx, held.Socket)
		must(t, err)
		must(t, errors.Join(client.Kill(r.ctx, held.Session), client.Close()))
		r.ends(id, run.Cancelled, "by hand")
		r.prompted(request)
		r.noProcesses()
	})
}

func TestAStallIsInterrupted(t *testing.T) {
	inDialects(t, mishaps(holdAtSpec), func(_ *testing.T, r *rig) {
		id := r.start("42", run.Options{})
		r.await(sim.Held, "42")
		r.skipUntil(id, func(got run.Run) bool { return got.Session().Aborted })
		r.ends(id, run.Completed, "")
		r.prompted(request, nudge)
	}, func(c *supervisor.Config) {
		c.Rules.StallWarning = time.Minute
		c.Rules.StallInterrupt = 2 * time.Minute
	})
}

func TestCancelEndsOnlyThatRunsProcesses(t *testing.T) {
	r := newRig(t, mishaps(sim.Mishap{At: "story", Kind: sim.Background}, holdAtSpec))
	first := r.start("42", run.Options{})
	second := r.start("43", run.Options{})
	r.await(sim.Held, "42")
	other := r.await(sim.Held, "43")
	r.command(first, run.Cancel{})
	r.ends(first, run.Cancelled, "by the operator")
	must(t, errors.Join(syscall.Kill(other.PID, 0), r.prime.Release("43")))
	if got := r.ends(second, run.Completed, ""); got.Session().Count != 1 {
		t.Error("the other run was disturbed")
	}
	r.noProcesses()
}

func TestAResumeRightBehindACancelWorks(t *testing.T) {
	r := newRig(t, mishaps(holdAtSpec))
	id := r.start("42", run.Options{})
	r.await(sim.Held, "42")
	r.command(id, run.Cancel{})
	r.resume(id)
	must(t, r.prime.Release("42"))
	r.ends(id, run.Completed, "")
}

func TestAJournalThatCannotBeWrittenRefusesWorkAndKeepsTheCaps(t *testing.T) {
	script := mishaps(holdAtSpec, sim.Mishap{At: "spec", Kind: sim.ToolLoop})
	script.Default.Pace = 5 * time.Millisecond
	r := newRig(t, script)
	options := run.Options{}
	options.Budget.Turns = 30
	id := r.start("42", options)
	r.await(sim.Held, "42")

	must(t, r.Journal().Close())
	_, err := r.Admitter.Start(r.ctx, operator, submission("43", run.Options{}))
	refused(t, err, "journal")
	must(t, r.prime.Release("42"))
	r.await(sim.Shutdown, "")

	r.restart()
	r.ends(id, run.OutOfBudget, "30 turns")
}
