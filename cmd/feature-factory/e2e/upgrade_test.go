package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/mesh/meshtest"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/journal"
)

// releases are the commits whose programs wrote each released version of the journal.
var releases = map[int]string{1: "9eb594a", 3: "1f6c83d"}

// serveReleased builds a released program from the repository's history, and starts it as the service.
func (r *spendingRig) serveReleased(t *testing.T, version int) (kill func()) {
	t.Helper()
	commit := releases[version]
	if exec.Command("git", "-C", projectRoot, "cat-file", "-e", commit+"^{commit}").Run() != nil {
		t.Skip("the repository's history lacks the released commit")
	}
	dir := t.TempDir()
	tool(t, projectRoot, "git", "archive", "--output", filepath.Join(dir, "source.tar"), commit)
	tool(t, dir, "tar", "-xf", "source.tar")
	tool(t, dir, "env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-o", "released", "./cmd/feature-factory")

	serve := r.command("serve")
	serve.Path = filepath.Join(dir, "released")
	must(t, serve.Start())
	kill = func() { _, _ = serve.Process.Signal(syscall.SIGKILL), serve.Wait() } // it may be dead already
	t.Cleanup(kill)
	awaitPeer(t, r.mesh)
	return kill
}

var holdAtSpec = primesim.Play{Mishaps: []primesim.Mishap{{At: "spec", Kind: primesim.Hold}}}

func TestAnUpgradeTakesUpEveryRun(t *testing.T) {
	t.Parallel()
	together(t, map[string]int{"from version 1": 1, "from version 3": 3}, func(t *testing.T, version int) {
		r := newSpendingRig(t, primesim.Script{Plays: map[string]primesim.Play{"3": holdAtSpec}})
		kill := r.serveReleased(t, version)
		r.exchange(r.alice, "#1", ` completed: `)
		waiting := r.ask(r.alice, "--gated #2")
		gate := awaitText(t, r.alice, `waiting: approve the story\?`)
		working, _ := r.askHeld("--max-cost 7", "3")
		queued, _ := r.askQueued("4")

		r.program("gh", "echo simulated-bot") // the real one would ask GitHub
		// The new program must not migrate the journal under the old one.
		if out, _ := r.command("doctor").CombinedOutput(); !strings.Contains(string(out), "an older version of the service is running") {
			t.Errorf("doctor said:\n%s", out)
		}
		r.exchange(r.alice, "status #4", ` queued: place 1`)
		oldGuard := r.guardPID()
		kill()

		r.start()
		r.awaitGuard(oldGuard)
		if _, err := os.Stat(journal.CopyPath(filepath.Join(r.paths.State, "journal.db"), version)); err != nil {
			t.Errorf("the journal was not copied first: %v", err)
		}
		r.exchange(r.alice, "#1", `(?s) completed: .*earlier run's result`)
		for issue, want := range map[string]float64{"2": 100, "3": 7, "4": 100} {
			if got := r.status(issue).Budget.Cost; got != want {
				t.Errorf("run %s has a cap of $%v, want $%v", issue, got, want)
			}
		}
		must(t, r.alice.Ack(patient(t), gate.ID, "approve")) // the question that the old program put
		for _, next := range []string{"brief", "pre_pr"} {
			must(t, r.alice.Ack(patient(t), awaitText(t, r.alice, `waiting: approve the `+next).ID, "approve"))
		}
		must(t, r.prime.Release("3"))
		for _, ask := range []string{waiting, working, queued} {
			awaitAck(t, r.alice, ask, ` completed: `)
		}
		r.wantPrompts(4 + 3) // a request for each run, and the three answers
	})
}

func TestAnOlderServiceWhoseStateIsDeletedCanBeStopped(t *testing.T) {
	t.Parallel()
	r := newSpendingRig(t, primesim.Script{})
	r.serveReleased(t, 3)
	meshtest.Eventually(t, "the state to be deleted", func() bool { return os.RemoveAll(r.paths.State) == nil })
	captured(t, r.output("service", "stop"), `^Stopped`)
	meshtest.Eventually(t, "the service to be gone", func() bool {
		_, err := r.client().Info(patient(t))
		return errors.Is(err, control.ErrNoService)
	})
}

func TestStoppingWorksBetweenAnInstallAndTheRestart(t *testing.T) {
	t.Parallel()
	r := newSpendingRig(t, primesim.Script{Default: holdAtSpec})
	r.serveReleased(t, 3)
	first, _ := r.askHeld("", "1")
	second, _ := r.askHeld("", "2")
	third, _ := r.askQueued("3")
	fourth, _ := r.askQueued("4")

	captured(t, r.output("status"), `2 of 2 slots busy, 2 queued`)
	captured(t, r.output("list"), `#4 +place 2`)
	captured(t, r.output("pause"), `paused until`)
	r.output("cancel", "4")
	awaitAck(t, r.alice, fourth, ` cancelled: `)
	r.output("cancel", "all")
	for _, ask := range []string{first, second, third} {
		awaitAck(t, r.alice, ask, ` cancelled: `)
	}
	r.wantPrompts(2)
	captured(t, r.output("service", "stop"), `^Stopped`)
	meshtest.Eventually(t, "Prime's processes to be gone", func() bool { return len(r.prime.Live()) == 0 })
}
