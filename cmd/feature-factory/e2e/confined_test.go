package e2e

import (
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
)

// newConfinedRig returns a machine whose runs are confined, and publish to a simulated GitHub. It starts no service.
func newConfinedRig(t *testing.T, play primesim.Play, ci func(githubsim.Build) []githubsim.Job, keys ...string) pullRig {
	t.Helper()
	play.Publish = true
	r := rig.New(t, primesim.Script{Default: play})
	r.TurnConfinementOn(keys...)
	return pullRig{r, r.Host(githubsim.Options{CI: ci})}
}

func TestAConfinedRunIsRepairedUntilGreen(t *testing.T) {
	t.Parallel()
	r := newConfinedRig(t, primesim.Play{Rules: []primesim.Rule{rig.Repairs}}, rig.RedUntilFixed)
	r.Serve()
	done := r.Printed("run", "--json", "--until", "green", "42")
	if done.Outcome != "completed" || !r.Origin.Has("feature/42", rig.FixFile) {
		t.Fatalf("the run has ended as %+v", done)
	}
	if diff := r.Output("diff", "42"); !strings.Contains(diff, "src/42") {
		t.Errorf("its diff is:\n%s", diff)
	}
	r.WantTidy()
	r.WantNoSockets(r.Paths.Sockets)
}
