package e2e

import (
	"strings"
	"testing"

	"feature-factory/mesh"
	"feature-factory/mesh/ask"
	"feature-factory/mesh/desk"
	"feature-factory/prime/run"
	primesim "feature-factory/prime/sim"
)

func TestALentTokenServesOneRunOnly(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Script{}, mesh.Endpoint{})
	r.output("run", "42") // starts the service, and completes with the token
	_, err := r.client().Do(patient(t), desk.Request{Command: ask.ReadRequest("43", run.Options{})})
	if err == nil || !strings.Contains(err.Error(), "no GH_TOKEN") {
		t.Errorf("a run that was lent nothing: %v", err)
	}
}
