package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	primesim "feature-factory/prime/agent/sim"
)

// released is the commit whose program wrote version 1 of the journal.
const released = "9eb594a"

// buildReleased builds that program from the repository's history.
func buildReleased(t *testing.T) string {
	t.Helper()
	if exec.Command("git", "-C", projectRoot, "cat-file", "-e", released+"^{commit}").Run() != nil {
		t.Skip("the repository's history lacks the released commit")
	}
	dir := t.TempDir()
	tool(t, projectRoot, "git", "archive", "--output", filepath.Join(dir, "source.tar"), released)
	tool(t, dir, "tar", "-xf", "source.tar")
	tool(t, dir, "env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-o", "released", "./cmd/feature-factory")
	return filepath.Join(dir, "released")
}

func TestAnUpgradeTakesUpEveryRun(t *testing.T) {
	t.Parallel()
	old := buildReleased(t)
	hold := primesim.Play{Mishaps: []primesim.Mishap{{At: "spec", Kind: primesim.Hold}}}
	r := newSpendingRig(t, primesim.Script{Plays: map[string]primesim.Play{"3": hold}})
	serve := r.command("serve")
	serve.Path = old
	must(t, serve.Start())
	t.Cleanup(func() { _, _ = serve.Process.Kill(), serve.Wait() })
	awaitPeer(t, r.mesh)

	r.exchange(r.alice, "#1", ` completed: `)
	waiting := r.ask(r.alice, "--gated #2")
	gate := awaitText(t, r.alice, `waiting: approve the story\?`)
	working, _ := r.askHeld("--max-cost 7", "3")
	queued, _ := r.askQueued("4")

	// The new program must not migrate the journal under the old one.
	if out, _ := r.command("doctor").CombinedOutput(); !strings.Contains(string(out), "an older version of the service is running") {
		t.Errorf("doctor said:\n%s", out)
	}
	r.exchange(r.alice, "status #4", ` queued: place 1`)
	must(t, serve.Process.Signal(syscall.SIGKILL))
	_ = serve.Wait() // it was killed

	r.start()
	r.awaitGuard(0)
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
}
