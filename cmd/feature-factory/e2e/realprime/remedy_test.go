//go:build realprime

package realprime

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
)

// servingBesideTheCLI is servingRealRig for a test that needs the feature skill's CLI.
func servingBesideTheCLI(t *testing.T) *realRig {
	t.Helper()
	needFactoryCLI(t)
	return servingRealRig(t)
}

// paste runs what the pattern's group finds in a message, in a shell that knows nothing of the feature skill or the run.
func (r *realRig) paste(message, pattern string) {
	r.TB.Helper()
	line := rig.Match(r.TB, message, pattern)
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=" + filepath.Dir(r.Exe) + ":" + os.Getenv("PATH"), "HOME=" + r.Home}
	if out, err := cmd.CombinedOutput(); err != nil {
		r.TB.Fatalf("%s: %v\n%s", line, err, out)
	}
}

func TestRealRemedyApprovesAHeadlessGate(t *testing.T) {
	r := servingBesideTheCLI(t)
	r.begin("--headless")
	runID := r.view().ID
	for _, steps := range [][]string{
		{"present()", "park('the story gate')"},
		{"claim()", "plan()", "factory('terminal', 'needs-human', '--reason', 'the brief gate, with the lock kept')"},
		{"claim()", "implement()", "park('the last gate')"},
	} {
		r.drive(steps...)
		r.say("The run is parked.")
		r.paste(r.Says("watch", runID), `on that machine:\n(.*)`)
		r.acked(r.ask("resume "+runID), "resumed")
		r.expect(realIdea)
	}
	r.drive("claim()", "complete()", "archive()")
	r.say("The pull request is open.")
	r.Says("watch", runID)
	if v := r.view(); v.Outcome != "completed" || v.Ungated {
		t.Errorf("the operator approved every gate, yet the run is %+v", v)
	}
}

func TestRealLockIsReleasedAsPasted(t *testing.T) {
	r := servingBesideTheCLI(t)
	r.replaceGH()
	const lock = ".factory-sandboxes/shop-1/.factory/shop-1/factory.lock"
	r.inRepo(`mkdir -p ~/.prime/agent/skills; ln -s ~/feature ~/.prime/agent/skills/ # Doctor looks there.
		factory init shop-1 --branch feature/shop-1 --mode autonomous --now 2020-01-01T00:00:00.000Z`)
	for _, args := range [][]string{
		{"launch", "--", "--autonomous SHOP-1"},
		{"doctor"},
	} {
		r.inRepo(`factory lock shop-1 claim --session "someone's session" --repo .factory-sandboxes/shop-1`)
		r.paste(r.Says(args...), `release its lock: (.*)`)
		r.inRepo("test ! -e " + lock)
	}
}
