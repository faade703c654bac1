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
	r.env = append(r.env, agent.Mark("ff-00000001"))
	if out, err := r.command("run", "42").CombinedOutput(); err == nil || !strings.Contains(string(out), "part of a run") {
		t.Errorf("%v: %s", err, out)
	}
	r.output("list")
}

func TestALentTokenServesOneRunOnly(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Script{}, repowire.Endpoint{})
	r.output("run", "42") // starts the service, and completes with the token
	_, err := r.client().Do(patient(t), ask.ReadRequest("43", run.Options{}))
	if err == nil || !strings.Contains(err.Error(), "no GH_TOKEN") {
		t.Errorf("a run that was lent nothing: %v", err)
	}
}
