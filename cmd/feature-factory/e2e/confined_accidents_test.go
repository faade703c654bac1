package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/statedir"
	"feature-factory/prime/util/files"
)

func stateOf(r pullRig) statedir.Dir {
	return statedir.Dir{Path: r.Paths.State, Sockets: r.Paths.Sockets}
}

func TestARunGoesOnWhenConfinementIsSwitchedBetweenItsSessions(t *testing.T) {
	t.Parallel()
	r := newConfinedRig(t, primesim.Play{Publish: true, Mishaps: []primesim.Mishap{
		{At: "spec", Kind: primesim.Park}, {At: "build-api", Kind: primesim.Park},
	}})
	r.Start()
	r.Says("run", "42")
	resume := func(wantOutcome, wantConfinement string) {
		t.Helper()
		r.Output("resume", "42")
		r.AwaitOutcome("42")
		var got struct{ Outcome, Confinement string }
		r.Decode(&got, "status", "42", "--json")
		if got.Outcome != wantOutcome || got.Confinement != wantConfinement {
			t.Fatalf("it has ended as %+v, want %s and %s", got, wantOutcome, wantConfinement)
		}
	}
	turnConfinementOff(r)
	resume("needs-human", "off")
	r.TurnConfinementOn()
	resume("completed", "on")
	wantBranches(t, r, "feature/42", "main")
	r.WantNoSockets(r.Paths.Sockets)
}

func TestACancelDoesNotWaitForACommandThatFetchesAKey(t *testing.T) {
	t.Parallel()
	r := newConfinedRig(t, primesim.Play{})
	began := filepath.Join(r.Home, "began")
	r.WriteFile(r.Home+"/.prime/agent/auth.json", `{"vault": {"type": "api_key", "key": "!touch began; sleep 4711"}}`)
	r.Start()
	id := r.Begin("42")
	rig.Eventually(t, "the command to begin", func() bool { return files.Exists(began) })

	r.Output("cancel", id)
	r.AwaitOutcome(id)
	if log, _ := os.ReadFile(stateOf(r).DaemonLog(id)); strings.Contains(string(log), "it took more than") {
		t.Errorf("the cancel has waited for the command:\n%s", log)
	}
	if left := r.KillMatching("sleep 4711"); left > 0 {
		t.Errorf("%d processes of the command are left", left)
	}
	r.WantNoSockets(r.Paths.Sockets)
}

func TestARevisionWaitsWhileItsGitSettingsCannotBeWritten(t *testing.T) {
	t.Parallel()
	rule := primesim.Rule{Run: primesim.Commit("note.md", "a note\n")}
	r := newConfinedRig(t, primesim.Play{Publish: true, Rules: []primesim.Rule{rule}})
	r.Start()
	r.Output("run", "42")
	r.Output("pause")
	id := r.Printed("revise", "--detach", "--json", "42", "Add a note").ID
	obstacle := stateOf(r).GitSettings(id)
	rig.Must(t, os.MkdirAll(obstacle, 0o700))
	r.Output("resume", "all")
	rig.Eventually(t, "the revision to fail", func() bool { return strings.Contains(r.Says("status", id), "cannot be written") })
	if state := r.Status(id).State; state == "ended" {
		t.Fatalf("it has ended: %s", r.Says("status", id))
	}

	rig.Must(t, os.Remove(obstacle))
	r.Output("resume", "all")
	if outcome := r.AwaitOutcome(id); outcome != "completed" {
		t.Errorf("it has ended %s", outcome)
	}
}

func TestASessionThatTheJournalHasLostLeavesNoSocket(t *testing.T) {
	t.Parallel()
	r := newConfinedRig(t, primesim.Play{Mishaps: []primesim.Mishap{holdAt("spec")}})
	r.Start()
	id := r.Begin("42")
	r.Await(primesim.Held, "42")
	r.Service.Signal(syscall.SIGKILL)
	journal, err := filepath.Glob(stateOf(r).Journal() + "*")
	rig.Must(t, err)
	for _, file := range journal {
		rig.Must(t, os.Remove(file))
	}
	r.Start()
	rig.Eventually(t, "its warden's sockets to go", func() bool { return !files.Exists(stateOf(r).WardenSockets(id)) })
	r.WantNoSockets(r.Paths.Sockets)
}
