package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"feature-factory/mesh/meshtest"
	primesim "feature-factory/prime/agent/sim"
)

func TestTheGuardExistsOnlyWhileARunHasASession(t *testing.T) {
	t.Parallel()
	r := newSpendingRig(t, endless(primesim.Compaction))
	r.start()
	if pid := r.guardPID(); pid != 0 {
		t.Errorf("the guard %d runs before any run", pid)
	}
	for _, issue := range []string{"1", "2"} {
		askID, id := r.askHeld("", issue)
		record := filepath.Join(r.paths.State, "guard", id+".json")
		if _, err := os.Stat(record); err != nil || r.guardPID() == 0 {
			t.Errorf("a run was prompted with the guard %d, and for its record: %v", r.guardPID(), err)
		}
		must(t, r.prime.Release(issue))
		awaitAck(t, r.alice, askID, completedAck)
		r.awaitNoGuard()
		if _, err := os.Stat(record); err == nil {
			t.Errorf("%s is left", record)
		}
	}
}

func TestTheGuardIsReplaced(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*spendingRig){
		"when it is killed":         func(r *spendingRig) { r.killGuard() },
		"when a new service starts": (*spendingRig).restart,
		"when both were killed": func(r *spendingRig) {
			r.service.signal(syscall.SIGKILL)
			r.killGuard()
			r.start()
		},
	}, func(t *testing.T, upset func(*spendingRig)) {
		r := newSpendingRig(t, endless(primesim.ToolLoop))
		r.start()
		r.askHeld("--max-turns 30", "7")
		first := r.awaitGuard(0)
		upset(r)
		r.awaitGuard(first)

		r.service.signal(syscall.SIGKILL)
		must(t, r.prime.Release("7"))
		r.wantCapped("7", 30)
		r.awaitNoGuard()
	})
}

func TestTheGuardStopsOnlyTheRunThatIsOverItsCap(t *testing.T) {
	t.Parallel()
	script := endless(primesim.ToolLoop)
	script.Plays = map[string]primesim.Play{"1": endless(primesim.Compaction).Default}
	r := newSpendingRig(t, script)
	r.start()
	thrifty, _ := r.askHeld("", "1")
	others := len(r.prime.Live())
	spendthrift, _ := r.askHeld("--max-turns 30", "2")
	r.service.signal(syscall.SIGKILL)
	must(t, r.prime.Release("2"))
	meshtest.Eventually(t, "one run to be stopped", func() bool { return len(r.prime.Live()) <= others })

	must(t, r.prime.Release("1"))
	r.await(primesim.Idle, "1")
	r.start()
	awaitAck(t, r.alice, thrifty, completedAck)
	awaitAck(t, r.alice, spendthrift, ` out-of-budget: `)
	r.wantPrompts(2)
}

// What the guard noted of the first budget must not end the second.
func TestARunThatTheGuardStoppedCanBeResumed(t *testing.T) {
	t.Parallel()
	script := endless(primesim.Hold)
	r := newSpendingRig(t, script)
	r.start()
	askID, id := r.askHeld("--max-turns 5", "42")
	r.service.signal(syscall.SIGKILL)
	must(t, r.prime.Release("42"))
	r.wantCapped("42", 5)
	r.start()
	awaitAck(t, r.alice, askID, `^`+id+` out-of-budget: `)

	must(t, r.prime.Release("42"))
	r.exchange(r.alice, "--max-turns 100 #42", `^`+id+` completed: `)
}

func TestARunWithoutARecordIsNotPrompted(t *testing.T) {
	t.Parallel()
	together(t, map[string]string{
		"its draft cannot be written":           ".new",
		"it can be neither written nor removed": ".json",
	}, func(t *testing.T, suffix string) {
		r := newSpendingRig(t, endless(primesim.ToolLoop))
		r.configure("max_runs: 1")
		r.start()
		_, first := r.askHeld("", "1")
		askID, second := r.askQueued("2")
		// No file can take the place of a directory, even for root.
		blocker := filepath.Join(r.paths.State, "guard", second+suffix)
		must(t, os.MkdirAll(filepath.Join(blocker, "in the way"), 0o700))
		r.output("cancel", first)
		awaitText(t, r.alice, `^`+second+` queued: it is held, .*cannot be guarded`)
		r.wantPrompts(1)
		r.awaitStop("2", 0)

		must(t, r.prime.SetScript(primesim.Script{}))
		must(t, os.RemoveAll(blocker))
		awaitAck(t, r.alice, askID, `^`+second+` completed: `)
	})
}
