package confine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"feature-factory/prime/refusal"
)

func needLinux(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("it needs Linux")
	}
}

// fakeProgram writes a script into an empty folder, and returns its path. A test that calls it must not be parallel,
// since a file cannot be run while another test's child has inherited it open.
func fakeProgram(t *testing.T, name, script string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestProbeNamesTheMissingPackage(t *testing.T) {
	needLinux(t)
	t.Setenv("PATH", t.TempDir())
	if err := Probe(t.Context()); !refusal.Is(err) || !strings.Contains(err.Error(), "apt install bubblewrap") {
		t.Errorf("got %v, want a refusal that names the package", err)
	}
}

func TestProbeQuotesBubblewrapAndGivesARemedy(t *testing.T) {
	needLinux(t)
	const complaint = "bwrap: setting up uid map: Permission denied"
	t.Setenv("PATH", filepath.Dir(fakeProgram(t, "bwrap", "echo '"+complaint+"' >&2; exit 1")))
	err := Probe(t.Context())
	if got, ok := errors.AsType[*refusal.Error](err); !ok || got.Cause != "The sandbox cannot start: "+complaint || got.Fix == "" {
		t.Errorf("got %v, want the complaint and a remedy", err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Probe(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled probe gave %v, which is no fault of the machine", err)
	}
}

func TestEachCauseHasItsRemedy(t *testing.T) {
	t.Parallel()
	needLinux(t)
	for _, c := range []struct{ complaint, setting, value, want string }{
		{"bwrap: Unknown option --new-session", "", "", "too old"},
		{"bwrap: No space left on device", "user/max_user_namespaces", "0", "sysctl user.max_user_namespaces="},
		{"bwrap: No permissions", "kernel/unprivileged_userns_clone", "0", "sysctl kernel.unprivileged_userns_clone=1"},
		{"bwrap: Permission denied", "kernel/apparmor_restrict_unprivileged_userns", "1", "apparmor_parser -r"},
		{"bwrap: Operation not permitted", "kernel/apparmor_restrict_unprivileged_userns", "0", "container's security options"},
	} {
		settings := map[string]string{c.setting: c.value}
		if got := remedy(c.complaint, func(name string) string { return settings[name] }); !strings.Contains(got, c.want) {
			t.Errorf("%s with %v: got %q, want %q in it", c.complaint, settings, got, c.want)
		}
	}
}
