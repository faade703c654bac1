package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/redact"
)

// wantStoredNowhere checks the service's log and all its files, but for Prime's transcripts and the runs' checkouts.
func wantStoredNowhere(r *rig.Rig, secret string) {
	r.TB.Helper()
	for _, root := range []string{r.Paths.State, r.LogFile()} {
		rig.Must(r.TB, filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
			if filepath.Base(path) == "checkout" {
				return fs.SkipDir
			}
			data, _ := os.ReadFile(path) // A directory holds no bytes.
			if strings.Contains(string(data), secret) && filepath.Base(filepath.Dir(path)) != "sessions" {
				r.TB.Errorf("%s holds %s", path, secret)
			}
			return nil
		}))
	}
}

// wantLeakHidden checks each way of reading the run 42, whose driver has printed the secret.
func wantLeakHidden(r *rig.Rig, secret string) {
	r.TB.Helper()
	for _, args := range [][]string{{"logs", "42"}, {"logs", "42", "--json"}, {"result", "42"}, {"status", "42"}} {
		if out := r.Output(args...); strings.Contains(out, secret) || !strings.Contains(out, "the credential [redacted]") {
			r.TB.Errorf("%s:\n%s", args, out)
		}
	}
}

var leakPassword = primesim.Mishap{At: "spec", Kind: primesim.Leak, Text: "DB_PASSWORD"}

func TestHidingLeavesAResultWhole(t *testing.T) {
	t.Parallel()
	park := primesim.Mishap{At: "build-store", Kind: primesim.Park, Text: "github refused example in /srv/example/db"}
	r := rig.New(t, primesim.Script{Plays: map[string]primesim.Play{"2": {Mishaps: []primesim.Mishap{park}}}})
	r.WriteEnvFile("AUTH_PROVIDER=github", "POSTGRES_PASSWORD=example",
		"A_SECRET=feature/1", "B_SECRET=prime-agent", "C_SECRET=blocked", "D_SECRET=autonomous", "E_SECRET=factory")
	r.Output("run", "1")
	if v := r.Printed("result", "1", "--json"); v.PRURL != "https://github.com/example/shop/pull/7" || v.Branch != "feature/1" {
		t.Errorf("%+v", v)
	}
	r.Says("run", "2")
	v := r.Printed("result", "2", "--json")
	if v.Reason != "github refused [redacted] in /srv/example/db" || !strings.Contains(v.Remedy, " grant-retry 2 store ") {
		t.Errorf("%+v", v)
	}
}

func TestASecretStaysHiddenAfterItsRun(t *testing.T) {
	t.Parallel()
	const secret = "hunter22"
	const password = "DB_PASSWORD=" + secret
	for name, give := range map[string]func(*rig.Rig){
		"run":    func(r *rig.Rig) { r.With(password).Says("run", "42") },
		"launch": func(r *rig.Rig) { r.With(password).Says("launch", "--", "--autonomous", "42") },
		"resume": func(r *rig.Rig) {
			parksFirst := primesim.Play{Mishaps: []primesim.Mishap{{At: "story", Kind: primesim.Park}, leakPassword}}
			rig.Must(r.TB, r.Prime.SetScript(primesim.Script{Default: parksFirst}))
			r.Says("run", "42")
			r.With(password).Says("resume", "42")
		},
		"rotated": func(r *rig.Rig) {
			r.WriteEnvFile(password)
			r.Says("run", "42")
			r.WriteEnvFile("DB_PASSWORD=another1")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rigMeeting(t, leakPassword)
			service := r.Serve()
			give(r)
			r.Says("watch", "42")
			wantLeakHidden(r, secret)
			service.Signal(syscall.SIGKILL)
			wantLeakHidden(r, secret)
			r.Serve()
			wantLeakHidden(r, secret)
			wantStoredNowhere(r, secret)
		})
	}
}

func TestASecretPrintedUnwatchedIsWithheldAfterAReboot(t *testing.T) {
	t.Parallel()
	const secret = "Xk9-mQ2pL"
	r := rigMeeting(t, primesim.Mishap{At: "spec", Kind: primesim.Hold}, leakPassword)
	service := r.Serve()
	r.With("DB_PASSWORD="+secret).Says("run", "--detach", "42")
	r.Await(primesim.Held, "42")
	service.Signal(syscall.SIGKILL)
	r.Release("42")
	rig.Eventually(t, "the driver to print it", func() bool {
		return strings.Contains(r.Output("logs", "42"), "needs-human: the push")
	})
	r.Prime.Close() // Now no process knows the secret.

	r.Serve()
	r.Says("watch", "42")
	for _, args := range [][]string{{"logs", "42"}, {"logs", "42", "--json"}, {"result", "42"}, {"status", "42"}} {
		if out := r.Says(args...); strings.Contains(out, secret) || !strings.Contains(out, redact.Withheld) {
			r.TB.Errorf("%s:\n%s", args, out)
		}
	}
	if out := r.Says("logs", "42"); strings.Count(out, "This file has them all, with any secrets: ") != 1 {
		t.Errorf("logs does not say once where the rest is:\n%s", out)
	}
	if out := r.With("DB_PASSWORD="+secret).Says("logs", "42"); !strings.Contains(out, "the credential [redacted]") {
		t.Errorf("a shell that has the value is shown:\n%s", out)
	}
	wantStoredNowhere(r, secret)
}

// The release of journal version 3 is the last that stored fingerprints of secrets.
func TestAnUpgradeKeepsSecretsHiddenAndDeletesTheirFingerprints(t *testing.T) {
	t.Parallel()
	const secret = "Xk9-mQ2pL"
	r := rigMeeting(t, leakPassword)
	rig.Must(t, os.Remove(r.Paths.Config)) // The released program refuses the key confine.
	released := r.Running(rig.Release3.Program(t))
	out := released.With("DB_PASSWORD="+secret).Says("run", "42") // This starts a service of its own version.
	released.Output("service", "stop")
	fingerprints := filepath.Join(r.Paths.State, "runs", rig.RunID.FindString(out), "fingerprints.jsonl")
	if _, err := os.Stat(fingerprints); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	wantLeakHidden(r, secret)
	r.Serve()
	rig.Eventually(t, "the fingerprints to be deleted", func() bool {
		_, err := os.Stat(fingerprints)
		return err != nil
	})
	wantLeakHidden(r, secret)
	wantStoredNowhere(r, secret)
}

func TestASecretOfTheCallerIsHiddenInAnArtifactAfterItsRun(t *testing.T) {
	t.Parallel()
	r := rigMeeting(t)
	service := r.Serve()
	r.With("DB_PASSWORD=hunter22").Says("run", "--detach", "--gated", "42")
	c := connectMCP(r)
	id := c.follow(r.Status("42").ID, 0, func(out toolResult) bool { return out.Wait != nil }).ID
	r.WriteFile(filepath.Join(r.Status(id).Sandbox, ".factory/42/artifacts/story.md"), "Log in with hunter22.")
	r.Output("cancel", id)
	c.follow(id, 0, toolResult.ended)
	service.Signal(syscall.SIGKILL)
	r.Serve()
	got, err := c.read("feature-factory://runs/" + id + "/gate/artifacts/story.md")
	if err != nil || !strings.Contains(got, "Log in with [redacted].") {
		t.Errorf("%q, %v", got, err)
	}
}

func TestACredentialInAnAskGoesNoFurther(t *testing.T) {
	t.Parallel()
	const token = "S3cr3tT0ken"
	const issue = "github.com/example/shop/issues/78"
	const link = "https://me:" + token + "@" + issue
	r := rigMeeting(t, holdInBuild)
	r.Serve()
	said := r.Output("run", "--detach", "--repo", "shop", link)
	id := r.Status("78").ID
	for _, same := range []string{"https://" + issue, "https://" + token + "@" + issue, "https://" + issue + "?token=" + token} {
		out := r.Output("run", "--detach", "--repo", "shop", same)
		said += out
		if !strings.HasPrefix(out, id) {
			t.Errorf("%s is other work than %s: %s", same, id, out)
		}
	}
	said += r.Output("steer", link, "Compare with", link)
	said += r.Output("run", "--detach", "Mirror the labels of "+link)
	said += r.Output("launch", "--", "--autonomous", "Copy", link)
	for _, refused := range [][]string{
		{"run", "--repo", link, "1"}, {"run", "--max-turns", link, "1"}, {"run", "--base", link, "1"},
		{"status", link + "9"}, {"logs", "1", link}, {"changes", id, link}, {"launch", "--", "--max-retries", link, "1"},
	} {
		said += r.Says(refused...)
	}
	c := connectMCP(r)
	said += fmt.Sprint(c.call("steer_run", toolArgs{"run": link, "text": "See " + link}))
	said += fmt.Sprint(c.try("start_run", toolArgs{"request": "1", "mode": link}, nil))
	said += r.Output("list") + r.Output("list", "--json") + r.Output("result", id) + r.Output("logs", id)

	ledger := r.Ledger()
	leaked := strings.Contains(strings.ToLower(said+fmt.Sprint(ledger)), strings.ToLower(token))
	if leaked || !strings.Contains(said, "Mirror the labels of https://"+issue) {
		t.Error(said, ledger)
	}
	wantStoredNowhere(r, token)
}
