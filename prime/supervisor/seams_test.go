package supervisor_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/prime/admission"
	"feature-factory/prime/agent"
	"feature-factory/prime/agent/sim"
	"feature-factory/prime/processes"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/supervisor"
	"feature-factory/prime/work"
)

// twoClones gives the rig's repository an origin on a host, and returns the operator as they work in a second clone of that.
// Git is allowed no network, and the queue is paused, so nothing tries to reach the host.
func twoClones(t *testing.T) (r *rig, elsewhere runs.Asker) {
	t.Helper()
	r = newRig(t, sim.Script{}, environ("GIT_ALLOW_PROTOCOL=file", "GH_HOST=git.example", "GH_ENTERPRISE_TOKEN="+serverToken))
	r.pause()
	r.shell(`git clone --quiet . ../second
		git remote set-url origin https://git.example/example/shop.git
		git -C ../second remote set-url origin https://git.example/Example/Shop`)
	elsewhere = operator
	elsewhere.Dir = filepath.Join(r.repo, "../second")
	return r, elsewhere
}

func TestTwoClonesOfOneRemoteShareTheirWork(t *testing.T) {
	r, elsewhere := twoClones(t)
	first := r.admits(operator, "42", admission.Created)
	if got := r.admits(elsewhere, "42", admission.Joined); got.ID != first.ID {
		t.Errorf("the second clone has joined %s, want %s", got.ID, first.ID)
	}
	if got := r.admits(elsewhere, "43", admission.Created); got.Repo != elsewhere.Dir {
		t.Errorf("other work is built in %s", got.Repo)
	}
	r.shell("git -C ../second remote set-url origin https://git.example/example/blog")
	r.admits(elsewhere, "42", admission.Created)
}

func TestARunThatIsStoredUnderItsCheckoutsNameIsJoined(t *testing.T) {
	r, _ := twoClones(t)
	id := r.start("42", run.Options{})
	byPath := work.Spec{Repository: r.repo, Base: "main", Request: "42"}.Names()
	r.whileDown(func() {
		r.editStored(id, func(stored *run.Run) {
			if stored.Work == byPath[stored.Profile.Mode] {
				t.Error("it was not named after its remote")
			}
			stored.Work = byPath[stored.Profile.Mode]
			stored.Profile.Works = byPath
		})
	})
	if got := r.admits(operator, "42", admission.Joined); got.ID != id {
		t.Errorf("it has joined %s, want %s", got.ID, id)
	}

	// The next run of that work gets the same name, so that whoever waits for the first finds it.
	r.command(id, run.Cancel{})
	r.ends(id, run.Cancelled, "")
	again := r.admits(operator, "42", admission.Created)
	if successor, err := r.runs.Successor(id); err != nil || successor.ID != again.ID {
		t.Errorf("its successor is %s (%v), want %s", successor.ID, err, again.ID)
	}
}

// A recordingRunner notes each start and end, as "start" or "end" and the run's id.
type recordingRunner struct {
	processes.Local
	log lockedBuffer
}

func (p *recordingRunner) Start(ctx context.Context, daemon agent.Daemon) (*agent.Client, error) {
	fmt.Fprintln(&p.log, "start", filepath.Base(filepath.Dir(daemon.Log)))
	return p.Local.Start(ctx, daemon)
}

func (p *recordingRunner) EndSession(ctx context.Context, session agent.Place) error {
	fmt.Fprintln(&p.log, "end", session.Mark)
	return p.Local.EndSession(ctx, session)
}

func (p *recordingRunner) EndAll(ctx context.Context, runID string) error {
	fmt.Fprintln(&p.log, "end all of", runID)
	return p.Local.EndAll(ctx, runID)
}

func TestTheRunnerSeesEveryStartAndEnd(t *testing.T) {
	runner := &recordingRunner{}
	play := sim.Play{Mishaps: []sim.Mishap{{At: "spec", Kind: sim.CrashWorker}}}
	h := newHosted(t, hosting{Play: play}, func(c *supervisor.Config) { c.Processes = runner })
	feature := h.opened()
	revision := h.ends(h.revise(feature, "Use cents"), run.Completed, "").ID
	h.noProcesses()

	calls := runner.log.String()
	if want := strings.Repeat("start "+feature+"\nend "+feature+"\n", 2); !strings.HasPrefix(calls, want) {
		t.Errorf("the runner saw\n%s\nwhich should begin with\n%s", calls, want)
	}
	contains(t, calls, "start "+revision+"\nend "+revision+"\n", "end all of "+revision)
	if daemons := len(h.ledger(sim.DaemonStart)); daemons != strings.Count(calls, "start ") {
		t.Errorf("%d daemons were started, and the runner saw\n%s", daemons, calls)
	}
}

// unknownEffect is an effect that the dispatcher has no case for.
type unknownEffect struct{ run.Interrupt }

func TestAnUnknownEffectClosesNoSession(t *testing.T) {
	r := newRig(t, mishaps(holdAtSpec))
	id := r.start("42", run.Options{})
	r.await(sim.Held, "42")
	refused(t, r.Perform(r.ctx, run.Change{Run: r.now(id), Effect: unknownEffect{}}), "nothing carries out the effect")
	if shutdowns := r.ledger(sim.Shutdown); len(shutdowns) > 0 {
		t.Errorf("Prime was shut down: %+v", shutdowns)
	}
	must(t, r.prime.Release("42"))
	if got := r.ends(id, run.Completed, ""); got.Session().Count != 1 {
		t.Errorf("it has had %d sessions", got.Session().Count)
	}
}
