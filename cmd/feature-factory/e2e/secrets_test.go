package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/redact"
)

// says returns all that a command prints, whether or not it succeeds. Only that command gets the extra variables.
func (r *rig) says(extra []string, args ...string) string {
	cmd := r.command(args...)
	cmd.Env = slices.Concat(cmd.Env, extra)
	out, _ := cmd.CombinedOutput() // callers judge by what it said
	return string(out)
}

func (r *rig) writeEnvFile(lines ...string) {
	r.tb.Helper()
	must(r.tb, os.MkdirAll(filepath.Dir(r.paths.Env), 0o700))
	must(r.tb, os.WriteFile(r.paths.Env, []byte(strings.Join(lines, "\n")), 0o600))
}

func (r *rig) viewOf(name string) (v desk.View) {
	r.tb.Helper()
	must(r.tb, json.Unmarshal([]byte(r.output("result", name, "--json")), &v))
	return v
}

// wantStoredNowhere checks the service's log and all its files, but for Prime's transcripts.
func (r *rig) wantStoredNowhere(secret string) {
	r.tb.Helper()
	for _, root := range []string{r.paths.State, r.logFile()} {
		must(r.tb, filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
			data, _ := os.ReadFile(path) // a directory holds no bytes
			if strings.Contains(string(data), secret) && filepath.Base(filepath.Dir(path)) != "sessions" {
				r.tb.Errorf("%s holds %s", path, secret)
			}
			return nil
		}))
	}
}

// wantLeakHidden checks each way of reading the run 42, whose driver has printed the secret.
func (r *rig) wantLeakHidden(secret string) {
	r.tb.Helper()
	for _, args := range [][]string{{"logs", "42"}, {"logs", "42", "--json"}, {"result", "42"}, {"status", "42"}} {
		if out := r.output(args...); strings.Contains(out, secret) || !strings.Contains(out, "the credential [redacted]") {
			r.tb.Errorf("%s:\n%s", args, out)
		}
	}
}

var leakPassword = primesim.Mishap{At: "spec", Kind: primesim.Leak, Text: "DB_PASSWORD"}

func TestHidingLeavesAResultWhole(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Script{Plays: map[string]primesim.Play{
		"2": {Mishaps: []primesim.Mishap{{At: "build-store", Kind: primesim.Park, Text: "github refused example in /srv/example/db"}}},
	}}, repowire.Endpoint{})
	r.writeEnvFile("AUTH_PROVIDER=github", "POSTGRES_PASSWORD=example", "A_SECRET=feature/1", "B_SECRET=prime-agent", "C_SECRET=blocked",
		"D_SECRET=autonomous", "E_SECRET=factory")
	r.output("run", "1")
	if v := r.viewOf("1"); v.PRURL != "https://github.com/example/shop/pull/7" || v.Branch != "feature/1" {
		t.Errorf("%+v", v)
	}
	r.says(nil, "run", "2")
	if v := r.viewOf("2"); v.Reason != "github refused [redacted] in /srv/example/db" || !strings.Contains(v.Remedy, " grant-retry 2 store ") {
		t.Errorf("%+v", v)
	}
}

func TestASecretStaysHiddenAfterItsRun(t *testing.T) {
	t.Parallel()
	const secret = "hunter22"
	lent := []string{"DB_PASSWORD=" + secret}
	for name, give := range map[string]func(*rig){
		"run":    func(r *rig) { r.says(lent, "run", "42") },
		"launch": func(r *rig) { r.says(lent, "launch", "--", "--autonomous", "42") },
		"resume": func(r *rig) {
			must(r.tb, r.prime.SetScript(primesim.Script{Default: primesim.Play{Mishaps: []primesim.Mishap{{At: "story", Kind: primesim.Park}, leakPassword}}}))
			r.says(nil, "run", "42")
			r.says(lent, "resume", "42")
		},
		"rotated": func(r *rig) {
			r.writeEnvFile(lent...)
			r.says(nil, "run", "42")
			r.writeEnvFile("DB_PASSWORD=another1")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := mcpRig(t, leakPassword)
			service := r.serve()
			give(r)
			r.says(nil, "watch", "42")
			r.wantLeakHidden(secret)
			service.signal(syscall.SIGKILL)
			r.wantLeakHidden(secret)
			r.serve()
			r.wantLeakHidden(secret)
			r.wantStoredNowhere(secret)
		})
	}
}

func TestASecretPrintedUnwatchedIsWithheldAfterAReboot(t *testing.T) {
	t.Parallel()
	const secret = "Xk9-mQ2pL"
	r := mcpRig(t, primesim.Mishap{At: "spec", Kind: primesim.Hold}, leakPassword)
	service := r.serve()
	r.says([]string{"DB_PASSWORD=" + secret}, "run", "--detach", "42")
	_, err := r.prime.Await(patient(t), primesim.Is(primesim.Held, "42"))
	must(t, err)
	service.signal(syscall.SIGKILL)
	must(t, r.prime.Release("42"))
	meshtest.Eventually(t, "the driver to print it", func() bool { return strings.Contains(r.output("logs", "42"), "needs-human: the push") })
	r.prime.Close() // no process knows the secret any more

	r.serve()
	r.says(nil, "watch", "42")
	for _, args := range [][]string{{"logs", "42"}, {"logs", "42", "--json"}, {"result", "42"}, {"status", "42"}} {
		if out := r.says(nil, args...); strings.Contains(out, secret) || !strings.Contains(out, redact.Withheld) {
			r.tb.Errorf("%s:\n%s", args, out)
		}
	}
	if out := r.says(nil, "logs", "42"); strings.Count(out, "This file has them all, with any secrets: ") != 1 {
		t.Errorf("logs does not say once where the rest is:\n%s", out)
	}
	if out := r.says([]string{"DB_PASSWORD=" + secret}, "logs", "42"); !strings.Contains(out, "the credential [redacted]") {
		t.Errorf("a shell that has the value is shown:\n%s", out)
	}
	r.wantStoredNowhere(secret)
}

// withFingerprints is the last release that stored fingerprints of secrets.
const withFingerprints = "1f6c83d"

func TestAnUpgradeKeepsSecretsHiddenAndDeletesTheirFingerprints(t *testing.T) {
	t.Parallel()
	if exec.Command("git", "-C", projectRoot, "cat-file", "-e", withFingerprints+"^{commit}").Run() != nil {
		t.Skip("the repository's history lacks the released commit")
	}
	dir := t.TempDir()
	tool(t, projectRoot, "git", "archive", "--output", filepath.Join(dir, "source.tar"), withFingerprints)
	tool(t, dir, "tar", "-xf", "source.tar")
	tool(t, dir, "env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-o", "released", "./cmd/feature-factory")

	const secret = "Xk9-mQ2pL"
	r := mcpRig(t, leakPassword)
	released := func(args ...string) *exec.Cmd {
		cmd := r.command(args...)
		cmd.Path = filepath.Join(dir, "released")
		return cmd
	}
	lend := released("run", "42") // which starts a service of its own version
	lend.Env = append(lend.Env, "DB_PASSWORD="+secret)
	out, _ := lend.CombinedOutput() // the run needs a person
	must(t, released("service", "stop").Run())
	fingerprints := filepath.Join(r.paths.State, "runs", runID.FindString(string(out)), "fingerprints.jsonl")
	if _, err := os.Stat(fingerprints); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	r.wantLeakHidden(secret)
	r.serve()
	meshtest.Eventually(t, "the fingerprints to be deleted", func() bool {
		_, err := os.Stat(fingerprints)
		return err != nil
	})
	r.wantLeakHidden(secret)
	r.wantStoredNowhere(secret)
}

func TestALentSecretIsHiddenInAnArtifactAfterItsRun(t *testing.T) {
	t.Parallel()
	r := mcpRig(t)
	service := r.serve()
	r.says([]string{"DB_PASSWORD=hunter22"}, "run", "--detach", "--gated", "42")
	c := r.mcpClient(mcpProtocol)
	id := c.follow(r.viewOf("42").ID, 0, func(out toolResult) bool { return out.Wait != nil }).ID
	must(t, os.WriteFile(filepath.Join(r.viewOf(id).Sandbox, ".factory/42/artifacts/story.md"), []byte("Log in with hunter22."), 0o600))
	r.output("cancel", id)
	c.follow(id, 0, toolResult.ended)
	service.signal(syscall.SIGKILL)
	r.serve()
	if got, err := c.read("feature-factory://runs/" + id + "/gate/artifacts/story.md"); err != nil || !strings.Contains(got, "Log in with [redacted].") {
		t.Errorf("%q, %v", got, err)
	}
}

func TestACredentialInAnAskGoesNoFurther(t *testing.T) {
	t.Parallel()
	const token, issue = "S3cr3tT0ken", "github.com/example/shop/issues/78"
	const link = "https://me:" + token + "@" + issue
	r := mcpRig(t, holdInBuild)
	r.serve()
	said := r.output("run", "--detach", "--repo", "shop", link)
	id := r.viewOf("78").ID
	for _, same := range []string{"https://" + issue, "https://" + token + "@" + issue, "https://" + issue + "?token=" + token} {
		out := r.output("run", "--detach", "--repo", "shop", same)
		if said += out; !strings.HasPrefix(out, id) {
			t.Errorf("%s is other work than %s: %s", same, id, out)
		}
	}
	said += r.output("steer", link, "Compare with", link)
	said += r.output("run", "--detach", "Mirror the labels of "+link)
	said += r.output("launch", "--", "--autonomous", "Copy", link)
	for _, refused := range [][]string{
		{"run", "--repo", link, "1"}, {"run", "--max-turns", link, "1"}, {"run", "--base", link, "1"},
		{"status", link + "9"}, {"logs", "1", link}, {"changes", id, link}, {"launch", "--", "--max-retries", link, "1"},
	} {
		said += r.says(nil, refused...)
	}
	c := r.mcpClient(mcpProtocol)
	said += fmt.Sprint(c.call("steer_run", toolArgs{"run": link, "text": "See " + link}), c.try("start_run", toolArgs{"request": "1", "mode": link}, nil))
	said += r.output("list") + r.output("list", "--json") + r.output("result", id) + r.output("logs", id)

	ledger, err := r.prime.Ledger()
	must(t, err)
	if strings.Contains(strings.ToLower(said+fmt.Sprint(ledger)), strings.ToLower(token)) || !strings.Contains(said, "Mirror the labels of https://"+issue) {
		t.Error(said, ledger)
	}
	r.wantStoredNowhere(token)
}
