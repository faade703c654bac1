package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	meshsim "feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
)

var holdsAtBuild = primesim.Script{Default: rig.Meeting("build-api", primesim.Hold)}

// gitOnly returns a PATH with git and a shell, and none of this machine's agents.
func gitOnly(r *rig.Rig) string {
	r.TB.Helper()
	dir := filepath.Join(r.Home, "system")
	if os.Mkdir(dir, 0o700) == nil {
		for _, name := range []string{"git", "sh"} {
			path, err := exec.LookPath(name)
			rig.Must(r.TB, err)
			rig.Must(r.TB, os.Symlink(path, filepath.Join(dir, name)))
		}
	}
	return dir
}

// runSetup runs setup in a shell that finds no agent.
func runSetup(r *rig.Rig, args ...string) string {
	r.TB.Helper()
	return r.With("PATH=" + gitOnly(r)).Output(append([]string{"setup"}, args...)...)
}

func TestSetupAndUndo(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	rig.Must(t, os.Remove(r.Paths.Config))
	for _, step := range []struct {
		args, says string
		configured bool
	}{
		{args: "--dry-run", says: "setup would"},
		{args: "--yes", says: "repowire peer new", configured: true},
		{args: "--yes", says: "Nothing to change", configured: true},
		{args: "--undo --yes", says: "Made"},
	} {
		out := runSetup(r, strings.Fields(step.args)...)
		if _, err := os.Stat(r.Paths.Config); !strings.Contains(out, step.says) || (err == nil) != step.configured {
			t.Fatalf("setup %s: %v\n%s", step.args, err, out)
		}
	}
}

// newSetUpRig returns a machine on which doctor finds nothing wrong.
func newSetUpRig(t *testing.T, script primesim.Script, ep repowire.Endpoint) *rig.Rig {
	t.Helper()
	r := rig.OnMesh(t, script, ep)
	setUp(r)
	return r
}

// setUp installs the programs that doctor looks for, runs setup, and gives runs their token.
func setUp(r *rig.Rig) {
	r.TB.Helper()
	r.Program("node", "echo v22.1.0")
	r.ReplaceGH()
	r.With("PATH="+r.Programs()+":"+filepath.Dir(r.Prime.Exe)+":"+gitOnly(r)).Output("setup", "--yes")
	r.WriteEnvFile(primesim.Env()...)
}

// diagnose runs doctor, and returns the findings that are not ok, as "status code".
func diagnose(r *rig.Rig) (problems []string, text string) {
	r.TB.Helper()
	cmd := r.Command("doctor", "--json")
	out, _ := cmd.Output() // The exit code is checked below.
	var report struct {
		OK     bool
		Checks []struct{ Status, Code, Fix string }
	}
	rig.Must(r.TB, json.Unmarshal(out, &report))
	for _, f := range report.Checks {
		if f.Status != "ok" && f.Code != "confine.off" {
			problems = append(problems, f.Status+" "+f.Code)
		}
		if (f.Fix == "") != (f.Status == "ok") {
			r.TB.Errorf("only a problem has a fix, and each has one: %+v", f)
		}
	}
	if failed := strings.Contains(fmt.Sprint(problems), "fail"); failed == cmd.ProcessState.Success() || failed == report.OK {
		r.TB.Errorf("%v with %s", cmd.ProcessState, out)
	}
	if strings.Contains(string(out), "simulated-token") {
		r.TB.Errorf("the token shows: %s", out)
	}
	return problems, string(out)
}

// wantDiagnosis checks that doctor finds just those problems, which are joined by commas, and says that text.
func wantDiagnosis(r *rig.Rig, want, says string) {
	r.TB.Helper()
	if problems, text := diagnose(r); strings.Join(problems, ", ") != want || !strings.Contains(text, says) {
		r.TB.Fatalf("doctor found %q, want %q and %q:\n%s", problems, want, says, text)
	}
}

// revokedGH is the script of a gh whose token GitHub rejects. Its complaint quotes the token.
const revokedGH = `echo "gh: bad $GH_TOKEN (HTTP 401)" >&2; exit 1`

func TestDoctor(t *testing.T) {
	t.Parallel()
	d := meshtest.Start(t, meshtest.Options{})
	configure := func(yaml string) func(*rig.Rig) { return func(r *rig.Rig) { r.Configure(yaml) } }
	envFile := func(text string) func(*rig.Rig) { return func(r *rig.Rig) { r.WriteEnvFile(text) } }
	program := func(name, script string) func(*rig.Rig) { return func(r *rig.Rig) { r.Program(name, script) } }
	for name, c := range map[string]struct {
		script     primesim.Script
		spoil      func(*rig.Rig)
		want, says string
	}{
		"healthy":   {says: "feature-factory is free"},
		"old Prime": {script: primesim.Script{Dialect: primesim.V08}, want: "fail prime.version", says: "0.10.4 or newer"},
		"no skill":  {script: primesim.Script{NoSkill: true}, want: "fail skill"},
		"no Prime":  {spoil: configure("prime: absent"), want: "fail prime.version", says: "not found"},
		"old Node":  {spoil: program("node", "echo v20.19.0"), want: "fail node"},
		"config":    {spoil: configure("\nmax_run: 2"), want: "fail config", says: "config.yaml:2"},
		"env":       {spoil: envFile("GH_TOKEN='simulated-token"), want: "fail env", says: "env:1"},
		"shell":     {spoil: envFile(""), want: "warn env", says: "this shell"},
		"model":     {spoil: configure("profiles: {quick: {model: sim/typo}}"), want: "fail models", says: "sim/typo"},
		"identity":  {spoil: program("gh", "echo Simulated-Bot"), want: "fail token", says: "letter case"},
		"revoked":   {spoil: program("gh", revokedGH), want: "fail token"},
		"offline":   {spoil: program("gh", "echo error connecting >&2; exit 1"), want: "warn token"},
		"ignores": {
			spoil: func(r *rig.Rig) {
				_, err := r.Origin.Add("main", map[string]string{".gitignore": ""})
				rig.Must(r.TB, err)
				rig.Tool(r.TB, r.Repo, "git", "pull", "--quiet", "--ff-only")
			},
			want: "fail repo", says: ".factory/",
		},
		"base": {
			spoil: func(r *rig.Rig) { r.Configure(fmt.Sprintf("repos: [{path: %q, base: typo}]", r.Repo)) },
			want:  "fail repo", says: "was found on the origin",
		},
		"gone":      {spoil: configure("repos: [gone]"), want: "fail repo"},
		"no shell":  {spoil: func(r *rig.Rig) { rig.Must(r.TB, os.Remove(r.Paths.Shell)) }, want: "warn shell"},
		"no recipe": {spoil: func(r *rig.Rig) { r.WriteFile(r.Home+"/.repowire/config.yaml", "") }, want: "warn spawn"},
		"no mesh":   {spoil: configure("mesh: " + meshtest.New(t, meshtest.Options{}).URL), want: "fail mesh"},
		"name": {spoil: func(r *rig.Rig) {
			r.Configure("name: " + meshtest.Join(r.TB, d.Endpoint(), meshsim.AgentConfig{Name: "taken"}).Name())
		}, want: "fail mesh.name"},
		"two skills": {spoil: func(r *rig.Rig) {
			for _, dir := range []string{r.Home, r.Repo} {
				r.WriteFile(dir+"/.agents/skills/feature/SKILL.md", "---\nname: feature\ndescription: builds\n---\n")
			}
		}, want: "warn skill.duplicate"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newSetUpRig(t, c.script, d.Endpoint())
			if c.spoil != nil {
				c.spoil(r)
			}
			wantDiagnosis(r, c.want, c.says)
			r.WantNoProcesses()
			r.WantPrompts(0)
		})
	}
}

func TestDoctorFindsOrphans(t *testing.T) {
	t.Parallel()
	d := meshtest.Start(t, meshtest.Options{})
	r := newSetUpRig(t, holdsAtBuild, d.Endpoint())
	r.Start()
	id := beginHeld(r, "42")
	wantDiagnosis(r, "", "the service is feature-factory")
	r.Service.Signal(syscall.SIGKILL)
	wantDiagnosis(r, "fail runs.unwatched", id)
	r.Converse("", "service uninstall --cancel-runs", 0, id+" cancelled")
	wantDiagnosis(r, "", "none is orphaned")
}

// beginHeld starts a run, and waits until its driver is held.
func beginHeld(r *rig.Rig, ticket string) string {
	r.TB.Helper()
	id := r.Begin(ticket)
	r.Await(primesim.Held, ticket)
	return id
}

// standInForManager takes the place of systemd or launchd, and returns the unit's path.
func standInForManager(r *rig.Rig) string {
	start := fmt.Sprintf(`'%s' serve --configured >>'%s' 2>&1 </dev/null &`, rig.Binary, r.LogFile())
	r.Program("systemctl", `if [ "$2" = restart ]; then `+start+" fi")
	r.Program("launchctl", `case $1 in print) exit 113 ;; bootstrap) `+start+" ;; esac")
	if runtime.GOOS == "darwin" {
		return r.Home + "/Library/LaunchAgents/feature-factory.plist"
	}
	return r.Home + "/.config/systemd/user/feature-factory.service"
}

func TestServiceLifecycle(t *testing.T) {
	t.Parallel()
	d := meshtest.Start(t, meshtest.Options{})
	r := rig.OnMesh(t, holdsAtBuild, d.Endpoint())
	unit := standInForManager(r)
	expectUnit := func(want bool) {
		t.Helper()
		if _, err := os.Stat(unit); (err == nil) != want {
			t.Fatalf("the unit: %v", err)
		}
	}
	r.Converse("", "service stop", 0, "No service was running")

	first := r.Serve()
	id := beginHeld(r, "42")
	stopped := fmt.Sprint("Stopped the running service (pid ", first.Process.Pid)
	r.Converse("", "service install", 0, stopped, "no longer serves: "+r.Repo)
	<-first.Exited
	r.Converse("", "service stop", 0, "1 of 2 slots busy", "unwatched")
	r.Configure("repos: " + r.Repo)
	r.Converse("", "service install", 0, "serves: "+r.Repo)
	r.Release("42")
	if outcome := r.AwaitOutcome(id); outcome != "completed" || r.Count(primesim.Create) != 1 {
		t.Errorf("after three services the run ended %s, with %d sessions", outcome, r.Count(primesim.Create))
	}

	rig.AwaitPeer(t, d.Endpoint())
	asker := meshtest.Join(t, d.Endpoint(), meshsim.AgentConfig{Name: "asker"})
	asked := r.Ask(asker, "43")
	r.Await(primesim.Held, "43")
	r.Converse("", "service uninstall", 1, "still spending", "--cancel-runs or --keep-runs")
	expectUnit(true)
	r.Converse("", "service uninstall --keep-runs", 0, "unwatched", "Removed "+unit)
	if len(r.Prime.Live()) == 0 {
		t.Error("the run was not kept")
	}

	r.Converse("", "service install", 0)
	r.Converse("Y\r\n", "service uninstall", 0, "cancelled", "Removed "+unit)
	expectUnit(false)
	r.WantNoService()
	r.WantNoProcesses()
	if reply, err := asker.Wait(rig.Context(t), asked); err != nil || !strings.Contains(reply.Text, "cancelled") {
		t.Errorf("the asker got %+v, %v", reply, err)
	}
}

func TestFailedInstallLeavesAServiceAndNoUnit(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	unit := standInForManager(r)
	for _, manager := range []string{"systemctl", "launchctl"} {
		r.Program(manager, "echo Failed to connect to bus >&2; exit 1")
	}
	r.Serve()
	r.Converse("", "service install", 1, "connect to bus", "Started the service again")
	if _, err := os.Stat(unit); err == nil {
		t.Errorf("%s is left", unit)
	}
	if info := r.Info(); len(info.Repos) != 1 {
		t.Errorf("the service is %+v", info)
	}
}
