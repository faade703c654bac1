package e2e

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/cmd/feature-factory/control"
	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/guard"
)

// The program under test, and the version that it reports.
var binary, version string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "ff-e2e-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = build(dir)
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

func build(dir string) error {
	binary = filepath.Join(dir, "feature-factory")
	cmd := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w -X main.commit=e2e", "-o", binary, "..")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build: %w\n%s", err, out)
	}
	out, err := exec.Command(binary, "version").Output()
	version = strings.TrimSpace(strings.TrimPrefix(string(out), "feature-factory "))
	return err
}

// A rig is one user's machine: a home, a repository named shop, and a simulated Prime on PATH.
type rig struct {
	tb     testing.TB
	home   string
	repo   string
	origin bare
	env    []string
	paths  config.Paths
	prime  *primesim.Sim
}

// newRig makes a machine whose mesh is at ep. With the zero ep it has none.
func newRig(tb testing.TB, script primesim.Script, ep repowire.Endpoint) *rig {
	tb.Helper()
	r := &rig{tb: tb, home: tb.TempDir()}
	repo, origin, err := primesim.NewHostedRepo(r.home, primesim.Hosted{})
	must(tb, err)
	r.repo, r.origin = repo, bare(origin)
	r.prime, err = primesim.InstallBinary(filepath.Join(r.home, "prime"), binary, script)
	must(tb, err)
	r.env = append(primesim.Env(), "HOME="+r.home, "PATH="+filepath.Dir(r.prime.Exe)+":"+os.Getenv("PATH"),
		"REPOWIRE_DAEMON_URL="+cmp.Or(ep.URL, "http://127.0.0.1:1"), "REPOWIRE_AUTH_TOKEN="+ep.Token)
	r.paths, err = config.Locate(func(name string) string { return map[string]string{"HOME": r.home}[name] })
	must(tb, err)
	tb.Cleanup(func() {
		r.end()
		os.RemoveAll(r.paths.Sockets)
	})
	return r
}

// end leaves no process of the machine running.
func (r *rig) end() {
	r.stopService()
	r.prime.Close()
	r.killGuard()
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// patient returns a context that turns a hang into a failure.
func patient(tb testing.TB) context.Context {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), 3*time.Minute)
	tb.Cleanup(cancel)
	return ctx
}

func (r *rig) configure(yaml string) {
	r.tb.Helper()
	must(r.tb, os.MkdirAll(filepath.Dir(r.paths.Config), 0o700))
	must(r.tb, os.WriteFile(r.paths.Config, []byte(yaml), 0o600))
}

// command returns the program, to be run in the repository.
func (r *rig) command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Dir, cmd.Env = r.repo, r.env
	return cmd
}

// output runs a command that must succeed.
func (r *rig) output(args ...string) string {
	r.tb.Helper()
	var stderr bytes.Buffer
	cmd := r.command(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		r.tb.Fatalf("feature-factory %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

// client returns a client of the service that never starts one.
func (r *rig) client() *control.Client {
	return &control.Client{Socket: r.paths.Control(), Version: version, Role: desk.Operator, Dir: r.repo}
}

// A service is a running `feature-factory serve`.
type service struct {
	*exec.Cmd
	exited chan struct{}
}

func (r *rig) logFile() string { return filepath.Join(r.home, "serve.log") }

// serve starts the service, and returns once it answers on its socket.
func (r *rig) serve(args ...string) *service {
	r.tb.Helper()
	log, err := os.OpenFile(r.logFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(r.tb, err)
	defer log.Close()
	return r.serveTo(log, args...)
}

// serveTo is serve with the service's output going to log. As under a shell, the
// service leads a process group.
func (r *rig) serveTo(log *os.File, args ...string) *service {
	r.tb.Helper()
	s := &service{r.command(append([]string{"serve"}, args...)...), make(chan struct{})}
	s.Stdout, s.Stderr, s.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	must(r.tb, s.Start())
	go func() {
		_ = s.Wait() // tests read s.ProcessState
		close(s.exited)
	}()
	r.tb.Cleanup(func() { s.signal(syscall.SIGKILL) })
	waiter := r.client()
	waiter.Start = func() error { return nil } // it is starting already
	if _, err := waiter.Info(patient(r.tb)); err != nil {
		text, _ := os.ReadFile(r.logFile())
		r.tb.Fatalf("%v\n%s", err, text)
	}
	return s
}

// signal sends sig, and waits until the service has exited.
func (s *service) signal(sig syscall.Signal) {
	_ = s.Process.Signal(sig) // fails only if it has exited already
	<-s.exited
}

// stopService ends a service that a command started by itself.
func (r *rig) stopService() {
	if info, err := r.client().Info(context.Background()); err == nil {
		_ = syscall.Kill(info.PID, syscall.SIGKILL)
	}
}

// guardPID returns the guard's process id, or 0 if none is running.
func (r *rig) guardPID() int { return guard.At(r.paths.State).PID() }

// killGuard returns the id of the guard once it is dead, or 0 if there was none.
func (r *rig) killGuard() int {
	r.tb.Helper()
	pid := r.guardPID()
	if pid != 0 {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may just have exited
		meshtest.Eventually(r.tb, "the guard to die", func() bool { return r.guardPID() != pid })
	}
	return pid
}

// awaitPeer waits until the factory is on the mesh under its exact name.
func awaitPeer(tb testing.TB, ep repowire.Endpoint) {
	tb.Helper()
	meshtest.Eventually(tb, "feature-factory to join", func() bool {
		_, peers, _ := repowire.Probe(tb.Context(), ep)
		for _, p := range peers {
			if p.Name == "feature-factory" && p.Connected && p.Description != "" {
				return true
			}
		}
		return false
	})
}
