package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

// cloneProject commits the source as it now stands, and clones that by URL.
func cloneProject(t *testing.T) (clone, commit string) {
	t.Helper()
	origin, clone := t.TempDir(), t.TempDir()
	rig.Tool(t, rig.Root, "cp", "-R",
		"Makefile", "LICENSE", ".gitignore", "go.mod", "go.sum", "cmd", "mesh", "prime", "profiles", "skills", "docs", origin)
	rig.Tool(t, origin, "git", "init", "-q")
	rig.Tool(t, origin, "git", "add", ".")
	rig.Tool(t, origin, "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "maintenance.auto=false",
		"commit", "-qm", "Release")
	rig.Tool(t, clone, "git", "clone", "-q", "file://"+origin, ".")
	return clone, rig.Tool(t, clone, "git", "rev-parse", "--short=12", "HEAD")
}

func TestInstalledFarFromTheCheckout(t *testing.T) {
	t.Parallel()
	clone, commit := cloneProject(t)
	var plugin struct{ Version string }
	data, err := os.ReadFile(rig.Root + "/.claude-plugin/plugin.json")
	rig.Must(t, err)
	rig.Must(t, json.Unmarshal(data, &plugin))

	prefix := filepath.Join(t.TempDir(), "my tools")
	out := rig.Tool(t, clone, "make", "-s", "install", "PREFIX="+prefix)
	if !strings.Contains(out, prefix+"/bin is not on PATH") {
		t.Errorf("make install said: %s", out)
	}

	platform := runtime.GOOS + "-" + runtime.GOARCH
	name := fmt.Sprintf("feature-factory-%s-%s", plugin.Version, platform)
	rig.Tool(t, clone, "make", "dist", "PLATFORMS="+platform)
	data, err = os.ReadFile(filepath.Join(clone, "dist", name+".tar.gz"))
	rig.Must(t, err)
	if sums := rig.Tool(t, clone, "cat", "dist/SHA256SUMS"); sums != fmt.Sprintf("%x  %s.tar.gz", sha256.Sum256(data), name) {
		t.Errorf("checksums: %s", sums)
	}
	unpacked := t.TempDir()
	rig.Tool(t, unpacked, "tar", "-xzf", filepath.Join(clone, "dist", name+".tar.gz"))
	rig.Must(t, os.RemoveAll(clone))

	for how, exe := range map[string]string{
		"installed": filepath.Join(prefix, "bin", "feature-factory"),
		"unpacked":  filepath.Join(unpacked, name, "feature-factory"),
	} {
		t.Run(how, func(t *testing.T) {
			r := rig.New(t, primesim.Script{})
			installed := r.Running(exe)
			want := fmt.Sprintf("feature-factory %s (commit %s)\n", plugin.Version, commit)
			if got := installed.Output("version"); got != want {
				t.Errorf("version: %s; want %s", got, want)
			}
			rig.Match(t, installed.With("TMPDIR="+t.TempDir()).Output("demo", "--pace", "10ms"), "completed: https://")

			service := installed.Serve()
			rig.Match(t, installed.Output("run", "42"), "completed: https://")

			// A program of another version can stop the service too.
			rig.Match(t, r.Output("service", "stop"), fmt.Sprint("pid ", service.Process.Pid))
			<-service.Exited
			if !service.ProcessState.Success() {
				t.Errorf("the service ended with %v", service.ProcessState)
			}
		})
	}
}

func TestDeepHome(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	home := filepath.Join(r.Home, strings.Repeat("a very deep home directory/", 12))
	rig.Must(t, os.MkdirAll(home, 0o700))
	r.SetHome(home)
	r.Env = append(r.Env, "TMPDIR="+home)
	r.Serve()
	if outcome := r.AwaitOutcome(r.Begin("42")); outcome != "completed" {
		t.Errorf("the run ended %s", outcome)
	}
}
