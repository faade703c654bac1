package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

func TestExecRunsAProgramAsTheRunIsConfined(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{Default: primesim.Play{Git: true}})
	r.TurnConfinementOn()
	decoy := filepath.Join(r.Home, "diary")
	r.WriteFile(decoy, "private")
	r.Serve()
	r.Says("run", "--headless", "42")
	parked := r.Status("42")
	if !strings.Contains(parked.Remedy, "feature-factory exec "+parked.ID+" node ") {
		t.Errorf("its remedy would call the feature skill's CLI unconfined: %s", parked.Remedy)
	}

	r.Converse("", "exec 42 git branch --show-current", 0, "feature/42")
	r.Converse("", "exec 42 -- cat "+decoy, 1, "No such file")
	r.Converse("", "exec 42 no-such-program", 127, "no-such-program")
	r.Converse("", "exec 42", 2, "name a run, and then a program")
	r.Output("exec", "42", "touch", "a note")
	_, err := os.Stat(filepath.Join(parked.Sandbox, "a note"))
	rig.Must(t, err)
	if env := r.Output("exec", "42", "env"); strings.Contains(env, "simulated-token") {
		t.Errorf("it has the token:\n%s", env)
	}
	r.WantNoSockets(r.Paths.Sockets)
}
