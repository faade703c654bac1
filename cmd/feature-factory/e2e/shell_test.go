package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/mesh/meshtest"
	primesim "feature-factory/prime/agent/sim"
)

// hidePrime leaves Prime on the PATH of the returned shell only. As with nvm, it
// is a script there, which needs another program from the same folder.
func hidePrime(r *rig.Rig) (interactive *rig.Rig) {
	r.TB.Helper()
	r.Program("interpreter", `exec '`+r.Prime.Exe+`' "$@"`)
	r.Program("prime-agent", `echo "$HTTPS_PROXY $NODE_EXTRA_CA_CERTS" >"$HOME/seen"; exec interpreter "$@"`)
	r.Env = append(r.Env, "PATH="+gitOnly(r))
	return r.With("PATH="+r.Programs()+":"+gitOnly(r), "HTTPS_PROXY=http://proxy.invalid", "NODE_EXTRA_CA_CERTS=/corp.pem")
}

func TestRunsGetTheShellOfSetup(t *testing.T) {
	t.Parallel()
	for how, start := range map[string]func(*rig.Rig) (id string){
		"serve": func(r *rig.Rig) string {
			r.Serve()
			return r.Begin("42")
		},
		"run": func(r *rig.Rig) string {
			r.Output("run", "42")
			return "42"
		},
		"mcp": func(r *rig.Rig) string {
			connectMCP(r).call("start_run", toolArgs{"request": "42"})
			return "42"
		},
		"install": func(r *rig.Rig) string {
			login := r.Env
			standInForManager(r)
			// The manager must be on a PATH that lacks Prime.
			for _, manager := range []string{"systemctl", "launchctl"} {
				rig.Must(r.TB, os.Rename(filepath.Join(r.Programs(), manager), filepath.Join(gitOnly(r), manager)))
			}
			r.Env = login
			r.Output("service", "install")
			return r.Begin("42")
		},
	} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, primesim.Script{})
			hidePrime(r).Output("setup", "--yes")
			r.WriteEnvFile(primesim.Env()...)
			outcome := r.AwaitOutcome(start(r))
			seen, _ := os.ReadFile(filepath.Join(r.Home, "seen")) // It is missing if Prime never ran.
			if outcome != "completed" || string(seen) != "http://proxy.invalid /corp.pem\n" {
				t.Errorf("the run ended %s, and Prime saw %q", outcome, seen)
			}
		})
	}
}

func TestARunningServiceFollowsSetupAndDoctorJudgesIt(t *testing.T) {
	t.Parallel()
	d := meshtest.Start(t, meshtest.Options{})
	r := newSetUpRig(t, primesim.Script{}, d.Endpoint())
	runSetup(r, "--yes")
	r.Program("tmux", "") // Doctor only looks for it.
	user := hidePrime(r)
	wantDiagnosis(user, "warn shell", "this shell's prime-agent")

	r.Start()
	wantDiagnosis(user, "warn shell, fail node, fail token, fail prime.version", "in a shell that finds it")

	user.Output("setup", "--yes")
	wantDiagnosis(r, "", r.Programs()+"/prime-agent")
	wantDiagnosis(user.With("ALL_PROXY=me:s3cret@proxy.invalid"), "warn shell", "Put ALL_PROXY in")
	if outcome := r.AwaitOutcome(r.Begin("42")); outcome != "completed" {
		t.Errorf("the run ended %s", outcome)
	}

	user.Output("setup", "--undo", "--yes")
	user.Converse("", "run 43", 3, "Prime Agent was not found")
}

func TestDoctorJudgesASecretThatOnlyTheServiceHas(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	setUp(r)
	r.WriteEnvFile()
	r.Program("gh", revokedGH)
	r.Serve()
	_, text := diagnose(r.With("GH_TOKEN="))
	if !strings.Contains(text, "bad [redacted]") || !strings.Contains(text, "the shell that started the service") {
		t.Errorf("doctor said:\n%s", text)
	}
}
