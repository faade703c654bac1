package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

const projectRoot = "../../.."

// tool runs a program that must succeed.
func tool(t testing.TB, dir string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "MAKEFLAGS=")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", command, err, out)
	}
	return strings.TrimSpace(string(out))
}

// cloneProject commits the source as it now stands, and clones that by URL.
func cloneProject(t *testing.T) (clone, commit string) {
	t.Helper()
	origin, clone := t.TempDir(), t.TempDir()
	tool(t, projectRoot, "cp", "-R", "Makefile", "LICENSE", ".gitignore", "go.mod", "go.sum", "cmd", "mesh", "prime", "profiles", "skills", "docs", origin)
	tool(t, origin, "git", "init", "-q")
	tool(t, origin, "git", "add", ".")
	tool(t, origin, "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "maintenance.auto=false", "commit", "-qm", "Release")
	tool(t, clone, "git", "clone", "-q", "file://"+origin, ".")
	return clone, tool(t, clone, "git", "rev-parse", "--short=12", "HEAD")
}

// begin starts a run through the service's socket.
func (r *rig) begin(request string) string {
	r.tb.Helper()
	reply, err := r.client().Do(patient(r.tb), ask.ReadRequest(request, run.Options{}).Command)
	must(r.tb, err)
	return reply.Runs[0].ID
}

// outcomeOf waits for a run to end.
func (r *rig) outcomeOf(id string) run.Outcome {
	r.tb.Helper()
	var v desk.View
	client := r.client()
	meshtest.Eventually(r.tb, id+" to end", func() bool {
		reply, err := client.Do(r.tb.Context(), desk.Command{Verb: desk.Status, Run: id})
		must(r.tb, err)
		v = reply.Runs[0]
		return v.State == run.Ended
	})
	return v.Outcome
}

func TestInstalledFarFromTheCheckout(t *testing.T) {
	t.Parallel()
	clone, commit := cloneProject(t)
	var plugin struct{ Version string }
	data, err := os.ReadFile(projectRoot + "/.claude-plugin/plugin.json")
	must(t, err)
	must(t, json.Unmarshal(data, &plugin))

	prefix := filepath.Join(t.TempDir(), "my tools")
	if out := tool(t, clone, "make", "-s", "install", "PREFIX="+prefix); !strings.Contains(out, prefix+"/bin is not on PATH") {
		t.Errorf("make install said: %s", out)
	}

	platform, unpacked := runtime.GOOS+"-"+runtime.GOARCH, t.TempDir()
	name := fmt.Sprintf("feature-factory-%s-%s", plugin.Version, platform)
	tool(t, clone, "make", "dist", "PLATFORMS="+platform)
	data, err = os.ReadFile(filepath.Join(clone, "dist", name+".tar.gz"))
	must(t, err)
	if sums := tool(t, clone, "cat", "dist/SHA256SUMS"); sums != fmt.Sprintf("%x  %s.tar.gz", sha256.Sum256(data), name) {
		t.Errorf("checksums: %s", sums)
	}
	tool(t, unpacked, "tar", "-xzf", filepath.Join(clone, "dist", name+".tar.gz"))
	must(t, os.RemoveAll(clone))

	for how, exe := range map[string]string{"installed": prefix + "/bin/feature-factory", "unpacked": filepath.Join(unpacked, name, "feature-factory")} {
		t.Run(how, func(t *testing.T) {
			r := newRig(t, primesim.Script{}, repowire.Endpoint{})
			command := func(args ...string) *exec.Cmd {
				cmd := r.command(args...)
				cmd.Path = exe
				return cmd
			}
			built := fmt.Sprintf("%s (commit %s)", plugin.Version, commit)
			if out, err := command("version").Output(); err != nil || string(out) != "feature-factory "+built+"\n" {
				t.Errorf("version: %s, %v; want %s", out, err, built)
			}
			if out, err := command("demo", "--pace", "10ms").CombinedOutput(); err != nil || !strings.Contains(string(out), "completed: https://") {
				t.Errorf("demo: %v\n%s", err, out)
			}

			serve := command("serve")
			must(t, serve.Start())
			t.Cleanup(func() { _, _ = serve.Process.Kill(), serve.Wait() })
			client := r.client()
			client.Version, client.Start = built, func() error { return nil }
			_, err := client.Do(patient(t), ask.Read("42", "").Command)
			must(t, err)
			_, err = r.prime.Await(patient(t), primesim.Is(primesim.Shutdown, ""))
			must(t, err)
			if reply, err := client.Do(patient(t), ask.Read("status 42", "").Command); err != nil || reply.Runs[0].PRURL == "" {
				t.Errorf("got %+v, %v", reply, err)
			}

			// The client under test is of another version.
			if out := r.output("service", "stop"); !strings.Contains(out, fmt.Sprint("pid ", serve.Process.Pid)) || serve.Wait() != nil {
				t.Errorf("service stop: %v\n%s", serve.ProcessState, out)
			}
		})
	}
}

func TestDeepHome(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Script{}, repowire.Endpoint{})
	home := filepath.Join(r.home, strings.Repeat("a very deep home directory/", 12))
	must(t, os.MkdirAll(home, 0o700))
	r.moveHome(home)
	r.env = append(r.env, "TMPDIR="+home)
	r.serve()
	if outcome := r.outcomeOf(r.begin("42")); outcome != run.Completed {
		t.Errorf("the run ended %s", outcome)
	}
}
