package rig

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	meshsim "feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/confine/confinetest"
	"feature-factory/prime/statedir"
)

// A Rig is one user's machine: a home, a repository named shop, and a simulated Prime on PATH.
type Rig struct {
	TB     testing.TB
	Exe    string   // the program that commands run; at first it is [Binary]
	Env    []string // the environment of commands, in which the last value of a name counts
	Home   string
	Paths  config.Paths
	Repo   string // the checkout, in which commands run
	Origin Bare   // the checkout's remote
	Prime  *primesim.Sim
	Mesh   repowire.Endpoint

	// Confine is the section that [Rig.Configure] adds to config.yaml. At first it turns confinement off, so that a
	// test needs no bubblewrap, and may signal Prime's processes by their ids. See [Rig.TurnConfinementOn].
	Confine string

	Alice   *meshsim.Agent // an asker who works in Repo; only OnSimulatedMesh and OnRealMesh set her
	Service *Service       // the one that Start started last
}

// New makes a machine on which no mesh daemon answers. Like the other constructors, it starts no service.
func New(tb testing.TB, script primesim.Script) *Rig {
	tb.Helper()
	return OnMesh(tb, script, repowire.Endpoint{URL: deadEnd(tb)})
}

// deadEnd returns an address at which every request fails. It is the test's own, so that no other server can be there.
func deadEnd(tb testing.TB) string {
	tb.Helper()
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	tb.Cleanup(hangsUp.Close)
	return hangsUp.URL
}

// OnSimulatedMesh makes a machine with a simulated mesh daemon, which Alice has joined.
func OnSimulatedMesh(tb testing.TB, script primesim.Script) *Rig {
	tb.Helper()
	daemon, err := meshsim.Start(meshsim.Options{})
	Must(tb, err)
	tb.Cleanup(daemon.Stop)
	r := OnMesh(tb, script, daemon.Endpoint())
	r.Alice = r.Join("alice")
	return r
}

// OnRealMesh makes a machine with a real repowire daemon, which Alice has joined.
func OnRealMesh(tb testing.TB, script primesim.Script) *Rig {
	tb.Helper()
	r := OnMesh(tb, script, meshtest.Start(tb, meshtest.Options{}).Endpoint())
	r.Alice = r.Join("alice")
	return r
}

// OnMesh makes a machine for a mesh daemon that the test provides.
func OnMesh(tb testing.TB, script primesim.Script, mesh repowire.Endpoint) *Rig {
	tb.Helper()
	r := &Rig{TB: tb, Exe: Binary, Home: tb.TempDir(), Mesh: mesh, Confine: "confine: off"}
	repo, origin, err := primesim.NewHostedRepo(r.Home, primesim.Hosted{})
	Must(tb, err)
	r.Repo = repo
	r.Origin = Bare(origin)
	r.Prime, err = primesim.InstallBinary(filepath.Join(r.Home, "prime"), Binary, script)
	Must(tb, err)
	r.Env = append(primesim.Env(),
		"PATH="+filepath.Dir(r.Prime.Exe)+":"+os.Getenv("PATH"),
		"GIT_ALLOW_PROTOCOL=file:http", // Git reaches no host that an origin is named after.
		"https_proxy="+deadEnd(tb),     // Nor does a call to that host's API, if the test has no simulator for it.
		"REPOWIRE_DAEMON_URL="+mesh.URL,
		"REPOWIRE_AUTH_TOKEN="+mesh.Token)
	r.SetHome(r.Home)
	tb.Cleanup(r.cleanUp)
	r.mountDiskIfAsked()
	return r
}

func (r *Rig) cleanUp() {
	r.End()
	if r.TB.Failed() {
		r.showLogs()
	}
	// A child of the killed service, such as git, may still be writing, which would fail the removal of a TempDir.
	Eventually(r.TB, "the machine's files to be deleted", func() bool {
		return os.RemoveAll(r.Paths.Sockets) == nil && os.RemoveAll(r.Home) == nil
	})
}

func (r *Rig) showLogs() {
	const most = 32 << 10
	for _, path := range []string{r.LogFile(), r.Paths.Log()} {
		if log, err := os.ReadFile(path); err == nil {
			r.TB.Logf("the end of %s:\n%s", path, log[max(0, len(log)-most):])
		}
	}
}

// End leaves no process of the machine running.
func (r *Rig) End() {
	r.KillService()
	r.Prime.Close()
	r.KillGuard()
}

// Checkout returns where a run's own checkout is.
func (r *Rig) Checkout(runID string) string {
	return statedir.Dir{Path: r.Paths.State}.OwnCheckout(runID)
}

// NameOrigin gives origin the address of a host. It returns a variable that sends git to the folder all the same.
// That belongs in the env file, so that the program's own reading of the checkout still finds the host.
func (r *Rig) NameOrigin(address string) (variable string) {
	r.TB.Helper()
	file := filepath.Join(r.Home, "origin.gitconfig")
	Tool(r.TB, r.Repo, "git", "config", "--file", file, "url."+string(r.Origin)+".insteadOf", address)
	Tool(r.TB, r.Repo, "git", "config", "remote.origin.url", address)
	return "GIT_CONFIG_GLOBAL=" + file
}

// SetHome gives the program a home directory. The repository and Prime stay under r.Home.
func (r *Rig) SetHome(home string) {
	r.TB.Helper()
	paths, err := config.Locate(func(name string) string { return map[string]string{"HOME": home}[name] })
	Must(r.TB, err)
	r.Paths = paths
	r.Env = append(r.Env, "HOME="+home)
	r.Configure("")
}

// With returns the same machine, as it is in a shell that has more variables.
func (r *Rig) With(env ...string) *Rig {
	shell := *r
	shell.Env = slices.Concat(r.Env, env)
	return &shell
}

// Running returns the same machine, as it is for a user who runs another build of the program.
func (r *Rig) Running(exe string) *Rig {
	shell := r.With()
	shell.Exe = exe
	return shell
}

// WriteFile replaces a file in one step, so that a running service never reads it half written.
func (r *Rig) WriteFile(path, text string) {
	r.TB.Helper()
	Must(r.TB, os.MkdirAll(filepath.Dir(path), 0o700))
	draft := filepath.Join(r.Home, "draft-"+rand.Text())
	Must(r.TB, os.WriteFile(draft, []byte(text), 0o600))
	Must(r.TB, os.Rename(draft, path))
}

// Configure replaces config.yaml.
func (r *Rig) Configure(yaml string) {
	r.TB.Helper()
	r.WriteFile(r.Paths.Config, yaml+"\n"+r.Confine+"\n")
}

// TurnConfinementOn confines the machine's runs, and replaces config.yaml. Each of keys is a line such as "ports: [5432]".
// It skips the test if this machine cannot confine.
func (r *Rig) TurnConfinementOn(keys ...string) {
	r.TB.Helper()
	confinetest.Need(r.TB)
	keys = append(keys, "write: ["+r.Prime.Dir()+"]")
	r.Confine = "confine:\n  " + strings.Join(keys, "\n  ")
	r.Configure("")
}

// WriteEnvFile replaces the file that gives runs their variables.
func (r *Rig) WriteEnvFile(lines ...string) {
	r.TB.Helper()
	r.WriteFile(r.Paths.Env, strings.Join(lines, "\n"))
}

// Programs returns the directory that [Rig.Program] writes to.
func (r *Rig) Programs() string { return filepath.Join(r.Home, "programs") }

// Program puts a shell script first on PATH, and returns its path.
func (r *Rig) Program(name, script string) string {
	r.TB.Helper()
	Must(r.TB, os.MkdirAll(r.Programs(), 0o700))
	path := filepath.Join(r.Programs(), name)
	// Another process writes it. If this one did, a parallel test's fork could hold it open, and it could not be run.
	write := exec.Command("sh", "-c", `cat >"$0" && chmod +x "$0"`, path)
	write.Stdin = strings.NewReader("#!/bin/sh\n" + script + "\n")
	Must(r.TB, write.Run())
	r.Env = append(r.Env, "PATH="+r.Programs()+":"+filepath.Dir(r.Prime.Exe)+":"+os.Getenv("PATH"))
	return path
}

// ReplaceGH keeps doctor from asking the real GitHub whose token it has.
func (r *Rig) ReplaceGH() {
	r.TB.Helper()
	r.Program("gh", "echo simulated-bot")
}
