package service

import (
	"encoding/xml"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the golden units")

// The stand-ins log their arguments. launchctl knows whether the job is loaded,
// and like the real one it lets the job linger after a first bootout. With ENDED
// set, the service has ended, and that is what it logged.
var standIns = map[string]string{
	"systemctl": `if [ "$2" = show ]; then [ "$ENDED" ] && echo auto-restart || echo running; exit; fi
echo "$*" >>"$FAKE/calls"
if [ "$2" = "$FAIL" ]; then echo "Failed to connect to bus" >&2; exit 1; fi`,
	"journalctl": `echo "$ENDED"`,
	"launchctl": `read -r state <"$FAKE/state"
case $1:$state in
print:) exit 113 ;;
print:*) [ "$ENDED" ] && echo "last exit code = 1" || echo "last exit code = (never exited)"; exit 0 ;;
bootstrap:) echo loaded >"$FAKE/state" ;;
bootstrap:*) exit 5 ;;
bootout:loaded) echo ending >"$FAKE/state" ;;
bootout:*) : >"$FAKE/state"; exit 36 ;;
esac
echo "$*" >>"$FAKE/calls"`,
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// setup returns a service in a scratch home, and a function that returns the new calls to its manager.
// It writes programs and then runs them, so no test that calls it may be parallel with one that forks.
func setup(t *testing.T, goos string, env map[string]string) (*Service, func() string) {
	t.Helper()
	dir := t.TempDir()
	for name, script := range standIns {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	}
	must(t, os.WriteFile(filepath.Join(dir, "state"), nil, 0o600))
	t.Setenv("PATH", dir)
	t.Setenv("FAKE", dir)
	s, err := New(goos, func(name string) string {
		if name == "HOME" {
			return dir
		}
		return env[name]
	})
	must(t, err)
	s.paths.Sockets = filepath.Join(dir, "sockets")
	return s, func() string {
		calls, _ := os.ReadFile(filepath.Join(dir, "calls"))
		_ = os.Remove(filepath.Join(dir, "calls"))
		return strings.NewReplacer(s.File, "FILE", domain(), "gui", "\n", "; ").Replace(strings.TrimSpace(string(calls)))
	}
}

func TestLifecycle(t *testing.T) {
	const (
		enable  = "--user enable FILE; --user daemon-reload; --user restart feature-factory.service"
		stop    = "--user stop feature-factory.service"
		load    = "enable gui/feature-factory; bootstrap gui FILE"
		bootout = "bootout gui/feature-factory"
	)
	for goos, want := range map[string][]string{
		"linux":  {enable, enable, stop, stop + "; --user disable feature-factory.service; --user daemon-reload"},
		"darwin": {load, bootout + "; " + load, bootout, ""},
	} {
		t.Run(goos, func(t *testing.T) {
			s, calls := setup(t, goos, nil)
			install := func() error {
				_, err := s.Install(t.Context(), "/bin/feature-factory")
				return err
			}
			stop := func() error { return s.Stop(t.Context()) }
			uninstall := func() error { return s.Uninstall(t.Context()) }
			var got []string
			for _, step := range []func() error{install, install, stop, uninstall} {
				must(t, step())
				got = append(got, calls())
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
			if err := s.Uninstall(t.Context()); !errors.Is(err, ErrNotInstalled) || calls() != "" {
				t.Errorf("a second uninstall: %v", err)
			}
		})
	}
}

func TestUnitStaysWhileTheServiceMayRun(t *testing.T) {
	s, _ := setup(t, "linux", nil)
	_, err := s.Install(t.Context(), "/bin/feature-factory")
	must(t, err)
	t.Setenv("FAIL", "stop")
	if err := s.Uninstall(t.Context()); err == nil || !strings.Contains(err.Error(), "connect to bus") || !s.installed() {
		t.Errorf("got %v, installed %v", err, s.installed())
	}
}

func TestUnitHoldsPlacesAndNoSecret(t *testing.T) {
	s, _ := setup(t, "linux", map[string]string{
		"PATH": "/a:.::/b", "REPOWIRE_DAEMON__PORT": "9000",
		"HTTP_PROXY": "http://proxy.invalid", "HTTPS_PROXY": "http://me:s3cret@proxy.invalid",
		"GH_TOKEN": "s3cret", "REPOWIRE_AUTH_TOKEN": "s3cret", "REPOWIRE_DAEMON_URL": "http://me:s3cret@127.0.0.1",
	})
	notes, err := s.Install(t.Context(), "/bin/feature-factory")
	must(t, err)
	data, err := os.ReadFile(s.File)
	must(t, err)
	const want = "ExecStart=/bin/feature-factory serve --configured --wait\nEnvironment=HTTP_PROXY=http://proxy.invalid\n" +
		"Environment=PATH=/a:/b\nEnvironment=REPOWIRE_DAEMON__PORT=9000\n#"
	if !strings.Contains(string(data), want) || strings.Contains(fmt.Sprint(string(data), notes), "s3cret") {
		t.Errorf("unit:\n%s", data)
	}
	if !slices.EqualFunc(notes, []string{"HTTPS_PROXY", "REPOWIRE_DAEMON_URL", "token", "enable-linger"}, strings.Contains) {
		t.Errorf("notes: %q", notes)
	}
}

func TestInstallRefusesUnusablePaths(t *testing.T) {
	s, calls := setup(t, "linux", nil)
	for _, binary := range []string{"bin/feature-factory", "/bin/a\nb"} {
		if _, err := s.Install(t.Context(), binary); err == nil || s.installed() || calls() != "" {
			t.Errorf("%q: %v", binary, err)
		}
	}
}

const oddName = `R&D's "100%h" $HOME <a\b>`

func TestGoldenUnits(t *testing.T) {
	t.Parallel()
	command := []string{"/opt/" + oddName + "/feature-factory", "serve", "--configured"}
	env := []variable{{"PATH", "/usr/bin:/opt/" + oddName}, {"XDG_STATE_HOME", "/state"}}
	for name, m := range map[string]manager{unit: systemd{}, label + ".plist": launchd{"/state/service.log"}} {
		got := m.render(command, env)
		path := filepath.Join("testdata", name)
		if *update {
			must(t, os.WriteFile(path, got, 0o644))
		}
		want, err := os.ReadFile(path)
		must(t, err)
		if diff := cmp.Diff(string(want), string(got)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}

	var plist struct {
		Arguments []string `xml:"dict>array>string"`
	}
	must(t, xml.Unmarshal(launchd{}.render(command, env), &plist))
	if !slices.Equal(plist.Arguments, command) {
		t.Errorf("the property list runs %q", plist.Arguments)
	}
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs systemd-analyze")
	}
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip(err)
	}
	for _, name := range []string{"plain", "a space; 100%h é", oddName} {
		dir := t.TempDir()
		binary, file := filepath.Join(dir, name), filepath.Join(dir, unit)
		must(t, os.WriteFile(binary, []byte("#!/bin/sh\n"), 0o700))
		must(t, os.WriteFile(file, systemd{}.render([]string{binary, "serve"}, []variable{{"PATH", binary}}), 0o644))
		// verify reads files only, and the scratch directories keep it from the user's own.
		cmd := exec.CommandContext(t.Context(), "systemd-analyze", "--user", "verify", file)
		cmd.Env = []string{"HOME=" + dir, "XDG_RUNTIME_DIR=" + t.TempDir()}
		if out, err := cmd.CombinedOutput(); strings.Contains(string(out), unit) {
			t.Errorf("%s: %s", name, out)
		} else if err != nil {
			t.Skipf("systemd-analyze does not work here: %s", out)
		}
	}
}

func TestWatchQuotesTheLogOfAServiceThatEnded(t *testing.T) {
	for _, goos := range []string{"linux", "darwin"} {
		t.Run(goos, func(t *testing.T) {
			s, _ := setup(t, goos, nil)
			must(t, s.paths.Prepare())
			must(t, os.WriteFile(s.paths.Log(), []byte("earlier\n"), 0o600))
			_, err := s.Install(t.Context(), "/bin/feature-factory")
			must(t, err)
			if s.manager.failed(t.Context()) {
				t.Error("a running service counts as failed")
			}
			t.Setenv("ENDED", "the journal is spoilt")
			must(t, os.WriteFile(s.paths.Log(), []byte("earlier\nthe journal is spoilt\nthe journal is spoilt\n"), 0o600))
			err = s.Watch(t.Context())
			if err == nil || err.Error() != "the service ended as it started: the journal is spoilt" {
				t.Errorf("got %v", err)
			}
		})
	}
}
