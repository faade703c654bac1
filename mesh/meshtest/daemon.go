// Package meshtest runs the real repowire for tests: its daemon, its MCP server,
// and a proxy that fails as networks do.
//
// Everything runs on loopback, under a scratch home and a clean environment, and
// ends with the test that started it. The program is the one that REPOWIRE_BIN
// names, else the one that make test installs. A test that needs it is skipped
// under -short, and if it is missing, unless the variable CI is set.
package meshtest

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"feature-factory/mesh/repowire"
	"feature-factory/mesh/repowire/sim"
)

// patience bounds every wait. It is long because test machines are loaded.
const patience = 3 * time.Minute

// Options configure a Daemon.
type Options struct {
	// Token is the daemon's auth_token. 0.17's own MCP server cannot present one.
	Token string
	// Config holds more keys for the daemon section of config.yaml, such as
	// "peer_reap_ttl_seconds" or "spawn".
	Config map[string]any
	// Env holds more variables, as NAME=value, for repowire's processes.
	Env []string
}

// A Daemon is a real repowire daemon. Parallel subtests may share one, so long
// as none stops it and their peers have different names.
type Daemon struct {
	URL  string
	Home string // It has .repowire/config.yaml, which names this daemon.

	t      testing.TB
	opts   Options
	port   int
	cmd    *exec.Cmd
	exited chan struct{}
}

// Bin returns the path of the repowire program, or skips the test.
func Bin(tb testing.TB) string {
	tb.Helper()
	if testing.Short() {
		tb.Skip("it needs the real repowire")
	}
	root, err := os.Getwd()
	must(tb, err)
	for ; root != filepath.Dir(root); root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			break
		}
	}
	bin, err := exec.LookPath(cmp.Or(os.Getenv("REPOWIRE_BIN"), filepath.Join(root, ".tools/repowire/bin/repowire")))
	if err != nil {
		const missing = "no repowire to test against: %v\nRun `make test`, which installs it, or set REPOWIRE_BIN."
		if os.Getenv("CI") != "" || os.Getenv("REPOWIRE_BIN") != "" {
			tb.Fatalf(missing, err)
		}
		tb.Skipf(missing, err)
	}
	return bin
}

// New prepares a daemon without starting it: Restart does.
func New(tb testing.TB, opts Options) *Daemon {
	tb.Helper()
	addr := reservePort(tb)
	d := &Daemon{URL: "http://" + addr.String(), Home: tb.TempDir(), t: tb, opts: opts, port: addr.Port}

	section := map[string]any{"host": "127.0.0.1", "port": d.port}
	if opts.Token != "" {
		section["auth_token"] = opts.Token
	}
	maps.Copy(section, opts.Config)
	config, err := yaml.Marshal(map[string]any{"daemon": section})
	must(tb, err)
	must(tb, os.Mkdir(filepath.Join(d.Home, ".repowire"), 0o700))
	must(tb, os.WriteFile(filepath.Join(d.Home, ".repowire", "config.yaml"), config, 0o600))
	tb.Cleanup(func() {
		d.Kill()
		if tb.Failed() {
			log, _ := os.ReadFile(d.logPath()) // There is none if it never started.
			tb.Logf("the end of repowire's log:\n%s", log[max(0, len(log)-2000):])
		}
	})
	return d
}

// Start runs a daemon on a free port and waits until it is healthy.
func Start(tb testing.TB, opts Options) *Daemon {
	tb.Helper()
	d := New(tb, opts)
	d.Restart()
	return d
}

// Endpoint says how to reach d.
func (d *Daemon) Endpoint() repowire.Endpoint {
	return repowire.Endpoint{URL: d.URL, Token: d.opts.Token}
}

// Env returns a whole environment in which programs find d, and find neither
// the user's daemon nor the user's tmux.
func (d *Daemon) Env() []string {
	return append([]string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + d.Home,
		"TMUX_TMPDIR=" + d.Home,
		"LANG=C.UTF-8",
		"REPOWIRE_DAEMON_URL=" + d.URL,
	}, d.opts.Env...)
}

// Stop ends the daemon cleanly, if it runs.
func (d *Daemon) Stop() { d.end(syscall.SIGTERM) }

// Kill ends the daemon as kill -9 does, if it runs.
func (d *Daemon) Kill() { d.end(syscall.SIGKILL) }

func (d *Daemon) end(sig os.Signal) {
	if d.cmd == nil {
		return
	}
	_ = d.cmd.Process.Signal(sig) // It may have exited already.
	select {
	case <-d.exited:
	case <-time.After(patience):
		d.t.Errorf("repowire outlived %v", sig)
		_ = d.cmd.Process.Kill()
		<-d.exited
	}
	d.cmd = nil
}

// Restart stops the daemon if it runs, and starts it on the same port and home.
// A clean stop of 0.17 lasts until its long polls end.
func (d *Daemon) Restart() {
	d.t.Helper()
	d.Stop()
	log, err := os.OpenFile(d.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(d.t, err)
	defer log.Close()
	cmd := exec.Command(Bin(d.t), "serve", "--host", "127.0.0.1", "--port", strconv.Itoa(d.port), "--no-install-hooks")
	cmd.Env = d.Env()
	cmd.Dir = d.Home
	cmd.Stdout = log
	cmd.Stderr = log
	must(d.t, cmd.Start())
	exited := make(chan struct{})
	d.cmd = cmd
	d.exited = exited
	go func() {
		defer close(exited)
		_ = cmd.Wait() // Its log says why.
	}()
	Eventually(d.t, "repowire to be healthy", func() bool {
		select {
		case <-exited:
			d.t.Fatalf("repowire exited at its start: %v", cmd.ProcessState)
		default:
		}
		ctx, cancel := context.WithTimeout(d.t.Context(), time.Second)
		defer cancel()
		return sim.Call(ctx, d.Endpoint(), http.MethodGet, "/health", nil, nil) == nil
	})
}

func (d *Daemon) logPath() string { return filepath.Join(d.Home, "daemon.log") }
