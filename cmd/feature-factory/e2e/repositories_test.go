package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/repowire"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

func TestARunFromAHookInAWorktree(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Script{}, repowire.Endpoint{})
	r.env = append(r.env, "GIT_SSH_COMMAND=false")
	hooks := t.TempDir()
	must(t, os.WriteFile(filepath.Join(hooks, "post-commit"), []byte(binary+" run SHOP-42\n"), 0o700))
	cmd := exec.Command("sh", "-ec", `git worktree add -qb topic ../topic; cd ../topic
		git -c core.hooksPath="$0" -c user.name=Test -c user.email=test@example.invalid commit -q --allow-empty -m Hook`, hooks)
	cmd.Dir, cmd.Env = r.repo, r.env
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "completed") {
		t.Fatalf("%v: %s", err, out)
	}

	reply, err := r.client().Do(patient(t), ask.ReadRequest("--repo "+r.repo+" SHOP-42", run.Options{}).Command)
	if must(t, err); reply.Admissions[0].How != "existing" {
		t.Errorf("in the main checkout it is %s", reply.Admissions[0].How)
	}
	if reply, err = r.client().Do(patient(t), desk.Command{Verb: desk.List}); err != nil || len(reply.Runs) != 1 {
		t.Errorf("%d runs, %v", len(reply.Runs), err)
	}
	// The worker has both the hook's environment and that of the service that the hook started.
	worker, err := r.prime.Await(patient(t), func(e primesim.Entry) bool { return e.Kind == primesim.WorkerStart })
	must(t, err)
	if git := slices.DeleteFunc(worker.Env, func(name string) bool { return !strings.HasPrefix(name, "GIT_") }); !slices.Equal(git, []string{"GIT_SSH_COMMAND"}) {
		t.Errorf("the run has %q", git)
	}
}

func TestTextThatIsNotUTF8IsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Script{}, repowire.Endpoint{})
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
		cmd := r.command(c.args...)
		cmd.Stdin = strings.NewReader(c.stdin)
		if out, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != c.exit || !strings.Contains(string(out), "is not UTF-8 text") {
			t.Errorf("%q with %q: %v: %s", c.args, c.stdin, err, out)
		}
	}
}
