package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/doctor"
	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	meshsim "feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/run"
)

var holdsAtBuild = primesim.Script{Default: primesim.Play{Mishaps: []primesim.Mishap{{At: "build-api", Kind: primesim.Hold}}}}

// programs returns the directory of the stand-ins.
func (r *rig) programs() string { return filepath.Join(r.home, "programs") }

// program puts a shell script first on PATH.
func (r *rig) program(name, script string) {
	r.tb.Helper()
	must(r.tb, os.MkdirAll(r.programs(), 0o700))
	// Written by another process, or a parallel test's fork could hold it open and make it unrunnable.
	write := exec.Command("sh", "-c", `cat >"$0" && chmod +x "$0"`, filepath.Join(r.programs(), name))
	write.Stdin = strings.NewReader("#!/bin/sh\n" + script + "\n")
	must(r.tb, write.Run())
	r.env = append(r.env, "PATH="+r.programs()+":"+filepath.Dir(r.prime.Exe)+":"+os.Getenv("PATH"))
}

// gitOnly returns a PATH with git and a shell, and none of this machine's agents.
func (r *rig) gitOnly() string {
	r.tb.Helper()
	dir := filepath.Join(r.home, "system")
	if os.Mkdir(dir, 0o700) == nil {
		for _, name := range []string{"git", "sh"} {
			path, err := exec.LookPath(name)
			must(r.tb, cmp.Or(err, os.Symlink(path, filepath.Join(dir, name))))
		}
	}
	return dir
}

// runSetup runs setup in a shell that finds no agent.
func (r *rig) runSetup(args ...string) string {
	r.tb.Helper()
	return r.with("PATH=" + r.gitOnly()).output(append([]string{"setup"}, args...)...)
}

// converse runs a command that must exit with code and print each of want.
func (r *rig) converse(input, args string, code int, want ...string) {
	r.tb.Helper()
	cmd := r.command(strings.Fields(args)...)
	cmd.Stdin = strings.NewReader(input)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || slices.ContainsFunc(want, func(s string) bool { return !strings.Contains(string(out), s) }) {
		r.tb.Fatalf("%s: %v, want %d and %q:\n%s", args, cmd.ProcessState, code, want, out)
	}
}

func TestSetupAndUndo(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Script{}, repowire.Endpoint{})
	for _, step := range []struct {
		args, says string
		configured bool
	}{
		{"--dry-run", "setup would", false},
		{"--yes", "repowire peer new", true},
		{"--yes", "Nothing to change", true},
		{"--undo --yes", "Made", false},
	} {
		out := r.runSetup(strings.Fields(step.args)...)
		if _, err := os.Stat(r.paths.Config); !strings.Contains(out, step.says) || (err == nil) != step.configured {
			t.Fatalf("setup %s: %v\n%s", step.args, err, out)
		}
	}
}

// newPatient returns a machine on which doctor finds nothing wrong but the mesh.
func newPatient(t *testing.T, script primesim.Script, ep repowire.Endpoint) *rig {
	t.Helper()
	r := newRig(t, script, ep)
	r.program("node", "echo v22.1.0")
	r.program("gh", "echo simulated-bot")
	r.with("PATH="+r.programs()+":"+filepath.Dir(r.prime.Exe)+":"+r.gitOnly()).output("setup", "--yes")
	must(t, os.WriteFile(r.paths.Env, []byte(strings.Join(primesim.Env(), "\n")), 0o600))
	return r
}

// diagnose runs doctor, and returns the findings that are not ok, as "status code".
func (r *rig) diagnose() (problems []string, text string) {
	r.tb.Helper()
	cmd := r.command("doctor", "--json")
	out, _ := cmd.Output()
	var report doctor.Report
	must(r.tb, json.Unmarshal(out, &report))
	for _, f := range report.Findings {
		if f.Status != doctor.OK {
			problems = append(problems, fmt.Sprint(f.Status, " ", f.Code))
		}
		if (f.Fix == "") != (f.Status == doctor.OK) {
			r.tb.Errorf("only a problem has a fix, and each has one: %+v", f)
		}
	}
	if failed := strings.Contains(fmt.Sprint(problems), "fail"); failed == cmd.ProcessState.Success() || failed == report.OK {
		r.tb.Errorf("%v with %s", cmd.ProcessState, out)
	}
	if strings.Contains(string(out), "simulated-token") {
		r.tb.Errorf("the token shows: %s", out)
	}
	return problems, string(out)
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	d := meshtest.Start(t, meshtest.Options{})
	write := func(r *rig, path, text string) {
		must(r.tb, os.MkdirAll(filepath.Dir(path), 0o700))
		must(r.tb, os.WriteFile(path, []byte(text), 0o600))
	}
	for name, c := range map[string]struct {
		script     primesim.Script
		spoil      func(*rig)
		want, says string
	}{
		"healthy":   {says: "feature-factory is free"},
		"old Prime": {script: primesim.Script{Dialect: primesim.V08}, want: "fail prime.version", says: "0.10.4 or newer"},
		"no skill":  {script: primesim.Script{NoSkill: true}, want: "fail skill"},
		"no Prime":  {spoil: func(r *rig) { r.configure("prime: absent") }, want: "fail prime.version", says: "not found"},
		"old Node":  {spoil: func(r *rig) { r.program("node", "echo v20.19.0") }, want: "fail node"},
		"config":    {spoil: func(r *rig) { r.configure("\nmax_run: 2") }, want: "fail config", says: "config.yaml:2"},
		"env":       {spoil: func(r *rig) { write(r, r.paths.Env, "GH_TOKEN='simulated-token") }, want: "fail env", says: "env:1"},
		"shell":     {spoil: func(r *rig) { write(r, r.paths.Env, "") }, want: "warn env", says: "this shell"},
		"model":     {spoil: func(r *rig) { r.configure("profiles: {quick: {model: sim/typo}}") }, want: "fail models", says: "sim/typo"},
		"identity":  {spoil: func(r *rig) { r.program("gh", "echo Simulated-Bot") }, want: "fail token", says: "letter case"},
		"revoked":   {spoil: func(r *rig) { r.program("gh", `echo "gh: bad $GH_TOKEN (HTTP 401)" >&2; exit 1`) }, want: "fail token"},
		"offline":   {spoil: func(r *rig) { r.program("gh", "echo error connecting >&2; exit 1") }, want: "warn token"},
		"ignores":   {spoil: func(r *rig) { write(r, r.repo+"/.gitignore", "") }, want: "fail repo", says: ".factory/"},
		"gone":      {spoil: func(r *rig) { r.configure("repos: [gone]") }, want: "fail repo"},
		"no shell":  {spoil: func(r *rig) { must(r.tb, os.Remove(r.paths.Shell)) }, want: "warn shell"},
		"no recipe": {spoil: func(r *rig) { write(r, r.home+"/.repowire/config.yaml", "") }, want: "warn spawn"},
		"no mesh":   {spoil: func(r *rig) { r.configure("mesh: " + meshtest.New(r.tb, meshtest.Options{}).URL) }, want: "fail mesh"},
		"name": {spoil: func(r *rig) {
			r.configure("name: " + meshtest.Join(r.tb, d.Endpoint(), meshsim.AgentConfig{Name: "taken"}).Name())
		}, want: "fail mesh.name"},
		"two skills": {spoil: func(r *rig) {
			for _, dir := range []string{r.home, r.repo} {
				write(r, dir+"/.agents/skills/feature/SKILL.md", "---\nname: feature\ndescription: builds\n---\n")
			}
		}, want: "warn skill.duplicate"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newPatient(t, c.script, d.Endpoint())
			if c.spoil != nil {
				c.spoil(r)
			}
			if problems, text := r.diagnose(); strings.Join(problems, ", ") != c.want || !strings.Contains(text, c.says) {
				t.Errorf("found %q, want %q and %q:\n%s", problems, c.want, c.says, text)
			}
			r.wantNoProcesses()
			r.wantPrompts(0)
		})
	}
}

func TestDoctorFindsOrphans(t *testing.T) {
	t.Parallel()
	d := meshtest.Start(t, meshtest.Options{})
	r := newPatient(t, holdsAtBuild, d.Endpoint())
	expect := func(want, says string) {
		t.Helper()
		if problems, text := r.diagnose(); strings.Join(problems, ", ") != want || !strings.Contains(text, says) {
			t.Fatalf("found %q, want %q and %q:\n%s", problems, want, says, text)
		}
	}
	s := r.serve()
	awaitPeer(t, d.Endpoint())
	id := r.beginHeld("42")
	expect("", "the service is feature-factory")
	s.signal(syscall.SIGKILL)
	expect("fail runs.unwatched", id)
	r.converse("", "service uninstall --cancel-runs", 0, id+" cancelled")
	expect("", "none is orphaned")
}

// beginHeld starts a run, and waits until its driver is held.
func (r *rig) beginHeld(ticket string) string {
	r.tb.Helper()
	id := r.begin(ticket)
	_, err := r.prime.Await(patient(r.tb), primesim.Is(primesim.Held, ticket))
	must(r.tb, err)
	return id
}

// standInForManager takes the place of systemd or launchd, and returns the unit's path.
func (r *rig) standInForManager() string {
	start := fmt.Sprintf(`'%s' serve --configured >>'%s' 2>&1 </dev/null &`, binary, r.logFile())
	r.program("systemctl", `if [ "$2" = restart ]; then `+start+" fi")
	r.program("launchctl", `case $1 in print) exit 113 ;; bootstrap) `+start+" ;; esac")
	if runtime.GOOS == "darwin" {
		return r.home + "/Library/LaunchAgents/feature-factory.plist"
	}
	return r.home + "/.config/systemd/user/feature-factory.service"
}

func TestServiceLifecycle(t *testing.T) {
	t.Parallel()
	d := meshtest.Start(t, meshtest.Options{})
	r := newRig(t, holdsAtBuild, d.Endpoint())
	unit := r.standInForManager()
	expectUnit := func(want bool) {
		t.Helper()
		if _, err := os.Stat(unit); (err == nil) != want {
			t.Fatalf("the unit: %v", err)
		}
	}
	r.converse("", "service stop", 0, "No service was running")

	first := r.serve()
	id := r.beginHeld("42")
	r.converse("", "service install", 0, fmt.Sprint("Stopped the running service (pid ", first.Process.Pid), "no longer serves: "+r.repo)
	<-first.exited
	r.converse("", "service stop", 0, "1 of 2 slots busy", "unwatched")
	r.configure("repos: " + r.repo)
	r.converse("", "service install", 0, "serves: "+r.repo)
	must(t, r.prime.Release("42"))
	if outcome := r.outcomeOf(id); outcome != run.Completed || r.counted(primesim.Create) != 1 {
		t.Errorf("after three services the run ended %s, with %d sessions", outcome, r.counted(primesim.Create))
	}

	awaitPeer(t, d.Endpoint())
	asker := meshtest.Join(t, d.Endpoint(), meshsim.AgentConfig{Name: "asker"})
	asked, err := asker.Ask(patient(t), "feature-factory", "43")
	must(t, err)
	_, err = r.prime.Await(patient(t), primesim.Is(primesim.Held, "43"))
	must(t, err)
	r.converse("", "service uninstall", 1, "still spending", "--cancel-runs or --keep-runs")
	expectUnit(true)
	r.converse("", "service uninstall --keep-runs", 0, "unwatched", "Removed "+unit)
	if len(r.prime.Live()) == 0 {
		t.Error("the run was not kept")
	}

	r.converse("", "service install", 0)
	r.converse("Y\r\n", "service uninstall", 0, "cancelled", "Removed "+unit)
	expectUnit(false)
	if _, err := r.client().Info(t.Context()); err == nil {
		t.Error("the service remains")
	}
	r.wantNoProcesses()
	if reply, err := asker.Wait(patient(t), asked); err != nil || !strings.Contains(reply.Text, "cancelled") {
		t.Errorf("the asker got %+v, %v", reply, err)
	}
}

func TestFailedInstallLeavesAServiceAndNoUnit(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Script{}, repowire.Endpoint{})
	unit := r.standInForManager()
	for _, manager := range []string{"systemctl", "launchctl"} {
		r.program(manager, "echo Failed to connect to bus >&2; exit 1")
	}
	r.serve()
	r.converse("", "service install", 1, "connect to bus", "Started the service again")
	info, err := r.client().Info(t.Context())
	if _, missing := os.Stat(unit); missing == nil || err != nil || len(info.Repos) != 1 {
		t.Errorf("unit: %v; service: %+v, %v", missing, info, err)
	}
}
