package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
)

const (
	// decoyToken is the operator's. The simulator's usual one would be found in the program itself.
	decoyToken = "decoy-token-4711-0815"
	// decoyTokenPattern matches the token, and does not hold it.
	decoyTokenPattern = "decoy-token-4711-081[5]"

	// asDriver starts a shell line that commits.
	asDriver = "export GIT_AUTHOR_NAME=Driver GIT_AUTHOR_EMAIL=driver@example.invalid " +
		"GIT_COMMITTER_NAME=Driver GIT_COMMITTER_EMAIL=driver@example.invalid\n"
	// inSandbox starts a shell line that works in the sandbox of issue 42.
	inSandbox = asDriver + "cd .factory-sandboxes/42 && ORIGIN=$(git -C ../.. config remote.origin.url) || exit\n"
)

// newConfinedRig returns a machine whose runs are confined, and have a simulated GitHub. It starts no service.
func newConfinedRig(t *testing.T, play primesim.Play, keys ...string) pullRig {
	t.Helper()
	r := rig.OnSimulatedMesh(t, primesim.Script{Default: play})
	r.TurnConfinementOn(keys...)
	t.Cleanup(func() { r.KillMatching("feature-factory warden") }) // A warden stays for as long as a driver's server does.
	hosting := r.Host(githubsim.Options{})
	r.Env = append(r.Env, "GH_TOKEN="+decoyToken)
	r.WriteEnvFile("GH_TOKEN="+decoyToken, "FACTORY_PUBLISHING_IDENTITY=simulated-bot", "DATABASE=shop_test")
	return pullRig{r, hosting}
}

// turnConfinementOff replaces config.yaml.
func turnConfinementOff(r pullRig) {
	r.Confine = "confine: off"
	r.Configure("")
}

// needPrograms skips a test on a machine that lacks one of them, unless CI is set.
func needPrograms(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		_, err := exec.LookPath(program)
		if err != nil && os.Getenv("CI") == "" {
			t.Skip(err)
		}
		rig.Must(t, err)
	}
}

func shellAt(step, line string) primesim.Mishap {
	return primesim.Mishap{At: step, Kind: primesim.Shell, Text: line}
}

func holdAt(step string) primesim.Mishap { return primesim.Mishap{At: step, Kind: primesim.Hold} }

// asOperator runs a script in a folder, as the machine's user.
func asOperator(r pullRig, dir, script string) {
	r.TB.Helper()
	cmd := exec.Command("sh", "-ec", asDriver+script)
	cmd.Dir = dir
	cmd.Env = r.Env
	if out, err := cmd.CombinedOutput(); err != nil {
		r.TB.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// An attempt is something that a driver tries, as a shell line that succeeds if it can.
type attempt struct{ what, line string }

// tryAll returns a script that makes the attempts in order, and prints a line about each.
func tryAll(attempts ...attempt) string {
	var script strings.Builder
	for _, a := range attempts {
		fmt.Fprintf(&script, "said=$( (%s) 2>&1 ) && echo \"can %s\" || echo \"cannot %[2]s:\" $said\n", a.line, a.what)
	}
	return script.String()
}

// wantOnly checks what a script of [tryAll] has printed: of all the attempts, just the allowed ones have succeeded.
func wantOnly(t *testing.T, printed string, attempts []attempt, allowed ...string) {
	t.Helper()
	for _, a := range attempts {
		want := "\ncannot " + a.what + ":"
		if slices.Contains(allowed, a.what) {
			want = "\ncan " + a.what + "\n"
		}
		if !strings.Contains("\n"+printed, want) {
			t.Errorf("want %q in:\n%s", strings.TrimSpace(want), printed)
		}
	}
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s has %q, want %q (%v)", path, got, want, err)
	}
}

func wantAll(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

// wantBranches checks the names of the remote's branches and tags.
func wantBranches(t *testing.T, r pullRig, want ...string) {
	t.Helper()
	listed, err := r.Origin.Git("", "for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/tags")
	if err != nil || !slices.Equal(strings.Fields(listed), want) {
		t.Errorf("the remote has %q, want %q (%v)", listed, want, err)
	}
}

func tipOf(t *testing.T, r pullRig, branch string) string {
	t.Helper()
	tip, err := r.Origin.Git("", "rev-parse", branch)
	rig.Must(t, err)
	return tip
}
