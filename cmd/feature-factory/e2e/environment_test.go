package e2e

import (
	"strings"
	"testing"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/repowire"
	"feature-factory/prime/agent"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/run"
)

func TestARunCannotStartRuns(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Script{}, repowire.Endpoint{})
	r.env = append(r.env, agent.Mark("ff-0000abce")) // no other test may have this id, since it would end these processes
	if out, err := r.command("run", "42").CombinedOutput(); err == nil || !strings.Contains(string(out), "part of a run") {
		t.Errorf("%v: %s", err, out)
	}
	r.output("list")
}

func TestAServiceThatACommandStartsGetsNoneOfItsSecrets(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"run", "42"}, {"steer", "42", "Use cents"}} {
		t.Run(args[0], func(t *testing.T) {
			t.Parallel()
			r := newRig(t, primesim.Script{}, repowire.Endpoint{})
			// The run completes with the token that it is lent. The steer is refused, by the service that it has started.
			if out, err := r.command(args...).CombinedOutput(); (err == nil) != (args[0] == "run") {
				t.Fatalf("%v: %s", err, out)
			}
			_, err := r.client().Do(patient(t), ask.ReadRequest("43", run.Options{}).Command)
			if err == nil || !strings.Contains(err.Error(), "no GH_TOKEN") {
				t.Errorf("a run that was lent nothing: %v", err)
			}
		})
	}
}
