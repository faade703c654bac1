package e2e

import (
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/prime/agent"
	primesim "feature-factory/prime/agent/sim"
)

func TestARunCannotStartRuns(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	r.Env = append(r.Env, agent.Mark("ff-0000abce")) // No other test may use this id, since it would end these processes.
	if out, err := r.Command("run", "42").CombinedOutput(); err == nil || !strings.Contains(string(out), "part of a run") {
		t.Errorf("%v: %s", err, out)
	}
	r.Output("list")
}

func TestAServiceThatACommandStartsGetsNoneOfItsSecrets(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"run", "42"}, {"steer", "42", "Use cents"}} {
		t.Run(args[0], func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, primesim.Script{})
			// The run completes with the caller's token. The steer starts a service, which then refuses it.
			if out, err := r.Command(args...).CombinedOutput(); (err == nil) != (args[0] == "run") {
				t.Fatalf("%v: %s", err, out)
			}
			_, err := r.Submit("43")
			if err == nil || !strings.Contains(err.Error(), "no GH_TOKEN") {
				t.Errorf("a run without the caller's environment: %v", err)
			}
		})
	}
}

func TestARunIsOfferedNoMCPTools(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	// Of a run's own variables, Prime gives an MCP server only this one.
	if tools := connectMCP(r.With("TMPDIR=/tmp/ff-0000abcf")).tools; len(tools) != 0 {
		t.Errorf("it is offered %d tools", len(tools))
	}
}
