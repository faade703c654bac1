package e2e

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

func TestARunFromAHookInAWorktree(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	r.Env = append(r.Env, "GIT_SSH_COMMAND=false")
	hooks := filepath.Dir(r.Program("post-commit", rig.Binary+" run SHOP-42"))
	cmd := exec.Command("sh", "-ec", `git worktree add -qb topic ../topic; cd ../topic
		git -c core.hooksPath="$0" -c user.name=Test -c user.email=test@example.invalid commit -q --allow-empty -m Hook`, hooks)
	cmd.Dir = r.Repo
	cmd.Env = r.Env
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "completed") {
		t.Fatalf("%v: %s", err, out)
	}

	// The same ticket in the main checkout is the same work, which is done.
	id := r.Begin("--repo " + r.Repo + " SHOP-42")
	if runs := r.List(); len(runs) != 1 || runs[0].ID != id || runs[0].Outcome != "completed" {
		t.Errorf("the main checkout was given %s, and the runs are %+v", id, runs)
	}
	r.WantPrompts(1)

	// The worker has both the hook's environment and that of the service that the hook started.
	worker, err := r.Prime.Await(rig.Context(t), func(e primesim.Entry) bool { return e.Kind == primesim.WorkerStart })
	rig.Must(t, err)
	isWardens := regexp.MustCompile(`^GIT_CONFIG_(GLOBAL|COUNT|KEY_|VALUE_)`)
	git := slices.DeleteFunc(worker.Env, func(name string) bool {
		return !strings.HasPrefix(name, "GIT_") || isWardens.MatchString(name)
	})
	slices.Sort(git)
	if !slices.Equal(git, []string{"GIT_ALLOW_PROTOCOL", "GIT_SSH_COMMAND"}) {
		t.Errorf("the run has %q", git)
	}
}

func TestTextThatIsNotUTF8IsRefused(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	const latin1 = "Add a caf\xe9"
	for _, c := range []struct {
		args  []string
		stdin string
		exit  int
	}{
		{[]string{"run", latin1}, "", 3},
		{[]string{"run", "-"}, latin1, 3},
		{[]string{"run", "-"}, "\ufeff" + latin1, 3},
		{[]string{"run", "-"}, "A\x00d\x00d\x00", 3},
		{[]string{"steer", "42", latin1}, "", 3},
		{[]string{"changes", "42", "-"}, latin1, 3},
		{[]string{"resume", "42", latin1}, "", 3},
		{[]string{"launch", "--", latin1}, "", 1},
	} {
		cmd := r.Command(c.args...)
		cmd.Stdin = strings.NewReader(c.stdin)
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != c.exit || !strings.Contains(string(out), "is not UTF-8 text") {
			t.Errorf("%q with %q: %v: %s", c.args, c.stdin, err, out)
		}
	}
}
