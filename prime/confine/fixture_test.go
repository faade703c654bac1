package confine_test

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/prime/confine"
	"feature-factory/prime/confine/confinetest"
)

// roleVariable makes the test binary play a small program.
const roleVariable = "CONFINE_TEST_ROLE"

func TestMain(m *testing.M) {
	var err error
	switch os.Getenv(roleVariable) {
	case "":
		os.Exit(m.Run())
	case "dial":
		_, err = net.Dial(os.Args[1], os.Args[2])
	case "parent":
		err = playParent(os.Args[1])
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// A machine is a made-up operator's home, with decoys in it, and the policy of one run.
type machine struct {
	t      testing.TB
	home   string
	run    string // run is the run's folder, which lies in the hidden state directory.
	work   string // work is the run's checkout.
	policy confine.Policy
	env    []string
}

// onMachine runs a parallel test in a real sandbox, as a user without privileges.
func onMachine(t *testing.T, test func(m *machine)) {
	t.Helper()
	t.Parallel()
	confinetest.Need(t)
	if !confinetest.RerunAsNonRoot(t) {
		test(newMachine(t))
	}
}

func newMachine(tb testing.TB) *machine {
	tb.Helper()
	m := &machine{t: tb, home: filepath.Join(scratch(tb), "h")}
	m.run = m.path("state/runs/1")
	m.work = m.path("state/runs/1/work")
	m.env = []string{"PATH=/usr/bin:/bin", "HOME=" + m.home, "GORACE=atexit_sleep_ms=0"}
	m.policy = confine.Policy{
		RealHome: m.home,
		Home:     filepath.Join(m.run, "home"),
		Temp:     filepath.Join(m.run, "tmp"),
		Caches:   m.path("state/caches"),
		Write:    []string{m.work},
		Hide:     []string{m.path("state"), m.path(".config/app/env")},
	}
	lay(tb, m.home,
		".ssh/key = decoy", ".bashrc = original", ".config/app/env = decoy", ".config/editor = public",
		"state/runs/1/work/", "state/runs/2/work/notes = decoy", "tools/readme = public")
	return m
}

// path returns a path in the operator's home.
func (m *machine) path(name string) string { return filepath.Join(m.home, name) }

// command returns a script that is not yet confined. It starts in the checkout.
func (m *machine) command(script string) *exec.Cmd {
	cmd := exec.CommandContext(m.t.Context(), "/bin/sh", "-ec", script)
	cmd.Dir = m.work
	cmd.Env = m.env
	return cmd
}

func (m *machine) wrap(cmd *exec.Cmd) *exec.Cmd {
	m.t.Helper()
	must(m.t, m.policy.Wrap(cmd))
	return cmd
}

// allows requires a confined script to succeed, and returns its output.
func (m *machine) allows(script string) string {
	m.t.Helper()
	return succeed(m.t, m.wrap(m.command(script)))
}

// denies requires a confined script to start, and then to fail.
func (m *machine) denies(script string) {
	m.t.Helper()
	output, err := m.wrap(m.command("echo started; " + script)).CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited || !strings.HasPrefix(string(output), "started\n") {
		m.t.Errorf("%s: got %v, want it to start and fail:\n%s", script, err, output)
	}
}

// holds requires a file outside the sandbox to have this text.
func (m *machine) holds(path, want string) {
	m.t.Helper()
	if got, err := os.ReadFile(path); err != nil || strings.TrimSpace(string(got)) != want {
		m.t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

// dial returns a script that connects to a listener. It copies the test binary into the checkout, to do that.
func (m *machine) dial(listener net.Listener) string {
	m.t.Helper()
	binary, err := os.ReadFile("/proc/self/exe")
	must(m.t, err)
	// Another process writes the copy, since a file cannot be run while a child of this one has inherited it open.
	install := m.command("cat >dial; chmod +x dial")
	install.Stdin = bytes.NewReader(binary)
	succeed(m.t, install)
	return fmt.Sprintf("%s=dial ./dial %s %s", roleVariable, listener.Addr().Network(), listener.Addr())
}

func (m *machine) listen(network, address string) net.Listener {
	m.t.Helper()
	listener, err := net.Listen(network, address)
	must(m.t, err)
	m.t.Cleanup(func() { listener.Close() })
	return listener
}

// scratch returns an empty folder, whose path has no link in it and is short enough for a socket.
func scratch(tb testing.TB) string {
	tb.Helper()
	dir, err := os.MkdirTemp("", "") //nolint:usetesting // TempDir puts the test's long name in the path
	must(tb, err)
	tb.Cleanup(func() { os.RemoveAll(dir) })
	dir, err = filepath.EvalSymlinks(dir)
	must(tb, err)
	return dir
}

// lay makes files in a folder. Each is "folder/", "link -> target", "file = text" or "program* = text", and the text may
// be left out. In a target or a text, ~ stands for the folder.
func lay(tb testing.TB, dir string, files ...string) {
	tb.Helper()
	for _, file := range files {
		name, text, _ := strings.Cut(strings.ReplaceAll(file, "~", dir), " = ")
		name, target, isLink := strings.Cut(name, " -> ")
		name, isProgram := strings.CutSuffix(name, "*")
		path := filepath.Join(dir, name)
		must(tb, os.MkdirAll(filepath.Dir(path), 0o700))
		switch {
		case isLink:
			must(tb, os.Symlink(target, path))
		case strings.HasSuffix(name, "/"):
			must(tb, os.MkdirAll(path, 0o700))
		case isProgram:
			must(tb, os.WriteFile(path, []byte(text+"\n"), 0o700))
		default:
			must(tb, os.WriteFile(path, []byte(text+"\n"), 0o600))
		}
	}
}

// lack skips a test that needs something which this machine lacks. In CI it fails the test.
func lack(tb testing.TB, what string) {
	tb.Helper()
	if os.Getenv("CI") != "" {
		tb.Fatal("it needs " + what)
	}
	tb.Skip("it needs " + what)
}

func succeed(tb testing.TB, cmd *exec.Cmd) string {
	tb.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		tb.Fatalf("%s: %v\n%s", cmd.Args[len(cmd.Args)-1], err, output)
	}
	return strings.TrimSpace(string(output))
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
