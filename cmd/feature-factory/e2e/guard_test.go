package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

func TestTheGuardExistsOnlyWhileARunHasASession(t *testing.T) {
	t.Parallel()
	r := rig.OnSimulatedMesh(t, rig.Endless(primesim.Compaction))
	r.Start()
	if pid := r.GuardPID(); pid != 0 {
		t.Errorf("the guard %d runs before any run", pid)
	}
	for _, issue := range []string{"1", "2"} {
		askID, id := r.AskHeld("", issue)
		record := filepath.Join(r.Paths.State, "guard", id+".json")
		if _, err := os.Stat(record); err != nil || r.GuardPID() == 0 {
			t.Errorf("a run was prompted with the guard %d, and for its record: %v", r.GuardPID(), err)
		}
		r.Release(issue)
		rig.AwaitAck(t, r.Alice, askID, rig.CompletedAck)
		r.AwaitNoGuard()
		if _, err := os.Stat(record); err == nil {
			t.Errorf("%s is left", record)
		}
	}
}

func TestTheGuardIsReplaced(t *testing.T) {
	t.Parallel()
	rig.Together(t, map[string]func(*rig.Rig){
		"when it is killed":         func(r *rig.Rig) { r.KillGuard() },
		"when a new service starts": (*rig.Rig).Restart,
		"when both were killed": func(r *rig.Rig) {
			r.Service.Signal(syscall.SIGKILL)
			r.KillGuard()
			r.Start()
		},
	}, func(t *testing.T, upset func(*rig.Rig)) {
		r := rig.OnSimulatedMesh(t, rig.Endless(primesim.ToolLoop))
		r.Start()
		r.AskHeld("--max-turns 30", "7")
		first := r.AwaitGuard(0)
		upset(r)
		r.AwaitGuard(first)

		r.Service.Signal(syscall.SIGKILL)
		r.Release("7")
		r.WantCapped(30, "7")
		r.AwaitNoGuard()
	})
}

func TestTheGuardStopsOnlyTheRunThatIsOverItsCap(t *testing.T) {
	t.Parallel()
	script := rig.Endless(primesim.ToolLoop)
	script.Plays = map[string]primesim.Play{"1": rig.Endless(primesim.Compaction).Default}
	r := rig.OnSimulatedMesh(t, script)
	r.Start()
	thrifty, _ := r.AskHeld("", "1")
	others := len(r.Prime.Live())
	spendthrift, _ := r.AskHeld("--max-turns 30", "2")
	r.Service.Signal(syscall.SIGKILL)
	r.Release("2")
	rig.Eventually(t, "one run to be stopped", func() bool { return len(r.Prime.Live()) <= others })

	r.Release("1")
	r.Await(primesim.Idle, "1")
	r.Start()
	rig.AwaitAck(t, r.Alice, thrifty, rig.CompletedAck)
	rig.AwaitAck(t, r.Alice, spendthrift, ` out-of-budget: `)
	r.WantPrompts(2)
}

// The guard's stop record for the first attempt must not end the second.
func TestARunThatTheGuardStoppedCanBeResumed(t *testing.T) {
	t.Parallel()
	script := rig.Endless(primesim.Hold)
	r := rig.OnSimulatedMesh(t, script)
	r.Start()
	askID, id := r.AskHeld("--max-turns 5", "42")
	r.Service.Signal(syscall.SIGKILL)
	r.Release("42")
	r.WantCapped(5, "42")
	r.Start()
	rig.AwaitAck(t, r.Alice, askID, `^`+id+` out-of-budget: `)

	r.Release("42")
	r.Exchange(r.Alice, "--max-turns 100 #42", `^`+id+` completed: `)
}

func TestARunWithoutARecordIsNotPrompted(t *testing.T) {
	t.Parallel()
	rig.Together(t, map[string]string{
		"its draft cannot be written":           ".new",
		"it can be neither written nor removed": ".json",
	}, func(t *testing.T, suffix string) {
		r := rig.OnSimulatedMesh(t, rig.Endless(primesim.ToolLoop))
		r.Configure("max_runs: 1")
		r.Start()
		_, first := r.AskHeld("", "1")
		askID, second := r.AskQueued("2")
		// No file can take the place of a directory, even for root.
		blocker := filepath.Join(r.Paths.State, "guard", second+suffix)
		rig.Must(t, os.MkdirAll(filepath.Join(blocker, "in the way"), 0o700))
		r.Output("cancel", first)
		rig.AwaitText(t, r.Alice, `^`+second+` queued: it is held, .*cannot be guarded`)
		r.WantPrompts(1)
		r.AwaitStop(0, "2")

		rig.Must(t, r.Prime.SetScript(primesim.Script{}))
		rig.Must(t, os.RemoveAll(blocker))
		rig.AwaitAck(t, r.Alice, askID, `^`+second+` completed: `)
	})
}
