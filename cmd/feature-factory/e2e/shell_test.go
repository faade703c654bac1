package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/run"
)

// with returns the machine as it is in a shell that has more variables.
func (r *rig) with(env ...string) *rig {
	shell := *r
	shell.env = slices.Concat(r.env, env)
	return &shell
}

// hidePrime leaves Prime on the PATH of the returned shell only. As with nvm, it
// is a script there, which needs another program from the same folder.
func (r *rig) hidePrime() (interactive *rig) {
	r.tb.Helper()
	r.program("interpreter", `exec '`+r.prime.Exe+`' "$@"`)
	r.program("prime-agent", `echo "$HTTPS_PROXY $NODE_EXTRA_CA_CERTS" >"$HOME/seen"; exec interpreter "$@"`)
	r.env = append(r.env, "PATH="+r.gitOnly())
	return r.with("PATH="+r.programs()+":"+r.gitOnly(), "HTTPS_PROXY=http://proxy.invalid", "NODE_EXTRA_CA_CERTS=/corp.pem")
}

func TestRunsGetTheShellOfSetup(t *testing.T) {
	t.Parallel()
	for how, start := range map[string]func(*rig) (id string){
		"serve": func(r *rig) string { r.serve(); return r.begin("42") },
		"run":   func(r *rig) string { r.output("run", "42"); return "42" },
		"mcp": func(r *rig) string {
			r.mcpClient(mcpProtocol).call("start_run", toolArgs{"request": "42"})
			return "42"
		},
		"install": func(r *rig) string {
			login := r.env
			r.standInForManager()
			for _, manager := range []string{"systemctl", "launchctl"} { // out of the folder that has Prime
				must(r.tb, os.Rename(filepath.Join(r.programs(), manager), filepath.Join(r.gitOnly(), manager)))
			}
			r.env = login
			r.output("service", "install")
			return r.begin("42")
		},
	} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, primesim.Script{}, repowire.Endpoint{})
			r.hidePrime().output("setup", "--yes")
			must(t, os.WriteFile(r.paths.Env, []byte(strings.Join(primesim.Env(), "\n")), 0o600))
			outcome := r.outcomeOf(start(r))
			if seen, _ := os.ReadFile(filepath.Join(r.home, "seen")); outcome != run.Completed || string(seen) != "http://proxy.invalid /corp.pem\n" {
				t.Errorf("the run ended %s, and Prime saw %q", outcome, seen)
			}
		})
	}
}

func TestARunningServiceFollowsSetupAndDoctorJudgesIt(t *testing.T) {
	t.Parallel()
	d := meshtest.Start(t, meshtest.Options{})
	r := newPatient(t, primesim.Script{}, d.Endpoint())
	r.runSetup("--yes")   // in a shell that finds nothing
	r.program("tmux", "") // which only a spawn needs
	user := r.hidePrime()
	expect := func(shell *rig, want, says string) {
		t.Helper()
		if problems, text := shell.diagnose(); strings.Join(problems, ", ") != want || !strings.Contains(text, says) {
			t.Fatalf("found %q, want %q and %q:\n%s", problems, want, says, text)
		}
	}
	expect(user, "warn shell", "this shell's prime-agent")

	r.serve()
	awaitPeer(t, d.Endpoint())
	expect(user, "warn shell, fail node, fail token, fail prime.version", "in a shell that finds it")

	user.output("setup", "--yes")
	expect(r, "", r.programs()+"/prime-agent")
	expect(user.with("ALL_PROXY=me:s3cret@proxy.invalid"), "warn shell", "Put ALL_PROXY in")
	if outcome := r.outcomeOf(r.begin("42")); outcome != run.Completed {
		t.Errorf("the run ended %s", outcome)
	}

	user.output("setup", "--undo", "--yes")
	user.converse("", "run 43", 3, "Prime Agent was not found")
}

func TestDoctorJudgesASecretThatOnlyTheServiceHas(t *testing.T) {
	t.Parallel()
	r := newPatient(t, primesim.Script{}, repowire.Endpoint{})
	must(t, os.WriteFile(r.paths.Env, nil, 0o600))
	r.program("gh", `echo "gh: bad $GH_TOKEN (HTTP 401)" >&2; exit 1`)
	r.serve()
	if _, text := r.with("GH_TOKEN=").diagnose(); !strings.Contains(text, "bad [redacted]") || !strings.Contains(text, "the shell that started the service") {
		t.Errorf("doctor said:\n%s", text)
	}
}
