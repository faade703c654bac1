package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type env map[string]string

func locate(t *testing.T, e env) Paths {
	t.Helper()
	p, err := Locate(func(name string) string { return e[name] })
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestLocate(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		env           env
		config, state string
	}{
		{env{"HOME": "/h"}, "/h/.config/feature-factory", "/h/.local/state/feature-factory"},
		{env{"HOME": "/h/", "XDG_STATE_HOME": "relative"}, "/h/.config/feature-factory", "/h/.local/state/feature-factory"},
		{env{"XDG_CONFIG_HOME": "/c", "XDG_STATE_HOME": "/s"}, "/c/feature-factory", "/s/feature-factory"},
	} {
		want := Paths{tt.config + "/config.yaml", tt.config + "/env", tt.state + "/shell.json", tt.state, tt.state + "/sockets"}
		if got := locate(t, tt.env); got != want {
			t.Errorf("%v: got %v, want %v", tt.env, got, want)
		}
	}
	if _, err := Locate(func(string) string { return "" }); err == nil {
		t.Error("found paths without a home")
	}
}

func TestSocketsFitAndDependOnStateAlone(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for depth := 1; depth < 200; depth++ {
		home := "/" + strings.Repeat("d", depth)
		p := locate(t, env{"HOME": home})
		if len(p.Sockets+"/ff-12345678-1000.sock") > 103 || len(p.Control()) > 103 || seen[p.Sockets] {
			t.Fatalf("%s is too long, or shared", p.Sockets)
		}
		seen[p.Sockets] = true
		other := locate(t, env{"HOME": "/x", "XDG_STATE_HOME": home + "/.local/state/", "TMPDIR": "/t", "XDG_RUNTIME_DIR": "/r"})
		if other.Sockets != p.Sockets {
			t.Fatalf("%s and %s for one state directory", p.Sockets, other.Sockets)
		}
	}
}

func TestPrepare(t *testing.T) {
	t.Parallel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, target := t.TempDir(), t.TempDir()
	p := Paths{State: filepath.Join(dir, "a", "state"), Sockets: filepath.Join(dir, "link")}
	must(os.Chmod(target, 0o755))
	must(os.Symlink(target, p.Sockets))

	must(p.Prepare())
	for _, path := range []string{p.State, target} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}

	must(os.Chmod(dir, 0o777))
	if err := p.Prepare(); err == nil || !strings.Contains(err.Error(), "symbolic link") {
		t.Errorf("a link in a shared directory: %v", err)
	}
}

func TestPrepareRefusesAnotherUsersDirectory(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := Paths{State: dir, Sockets: dir}
	if os.Chown(p.State, os.Getuid()+1, -1) != nil {
		t.Skip("only root can give a directory away")
	}
	if err := p.Prepare(); err == nil || !strings.Contains(err.Error(), "belongs to user") {
		t.Errorf("another user's directory: %v", err)
	}
}
