package supervisor_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"feature-factory/prime/agent"
	"feature-factory/prime/agent/sim"
	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/shown"
	"feature-factory/prime/storage"
	"feature-factory/prime/supervisor"
	"feature-factory/prime/util/files"
	"feature-factory/profiles"
)

const callerSecret = "Xk9mQ2pLw84hZt61vBn3Rc7y"

var (
	parkAtSpec   = sim.Mishap{At: "spec", Kind: sim.Park, Text: "it needs a person"}
	printsSecret = sim.Mishap{At: "spec", Kind: sim.Leak, Text: "STRIPE_KEY"}
)

func (r *rig) caller() runs.Asker {
	caller := operator
	caller.Env = append(slices.Clone(r.cfg.Settings.Environ), "STRIPE_KEY="+callerSecret)
	return caller
}

func (r *rig) startWithSecret(request string, o run.Options) string {
	r.t.Helper()
	started := r.admitted(r.Admitter.Start(r.ctx, r.caller(), submission(request, o)))
	return started.ID
}

// transcript returns a run's messages as a reader is shown them.
func (r *rig) transcript(of run.Run) string {
	r.t.Helper()
	return transcriptIn(r.t, r.View, of)
}

func transcriptIn(t *testing.T, view *supervisor.View, r run.Run) string {
	t.Helper()
	secrets := view.Secrets.ForOwnText(r, nil)
	var texts []string
	_, err := agent.ReadEntries(view.Dir.Transcript(r.ID), 0, func(e agent.Entry) bool {
		texts = append(texts, secrets.Hide(e.Text))
		return true
	})
	must(t, err)
	return strings.Join(texts, "\n")
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, part := range unwanted {
		if strings.Contains(text, part) {
			t.Errorf("%q is in %.2000q", part, text)
		}
	}
}

// inSandbox lets the driver of run 42, which is held, seem to write files.
func (h *hosted) inSandbox(files map[string]string) string {
	h.t.Helper()
	h.await(sim.Held, "42")
	sandbox := h.sandbox()
	for name, text := range files {
		must(h.t, os.WriteFile(filepath.Join(sandbox, name), []byte(text+"\n"), 0o600))
	}
	return sandbox
}

// wantStoredNowhere looks for the caller's secret in the state directory, but for Prime's transcripts and the clones.
func (r *rig) wantStoredNowhere() {
	r.t.Helper()
	must(r.t, filepath.WalkDir(r.View.Dir.Path, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && slices.Contains([]string{"sessions", "clone", "checkout"}, entry.Name()) {
			return fs.SkipDir
		}
		if data, _ := os.ReadFile(path); strings.Contains(string(data), callerSecret) { // A directory holds no bytes.
			r.t.Errorf("%s holds the secret", path)
		}
		return nil
	}))
}

func fileNamed(t *testing.T, diff storage.Diff, path string) clone.File {
	t.Helper()
	i := slices.IndexFunc(diff.Files, func(f clone.File) bool { return f.Path == path })
	if i < 0 {
		t.Fatalf("%s is not in %+v", path, diff)
	}
	return diff.Files[i]
}

func TestWorkStaysShownOnceACallersSecretIsGone(t *testing.T) {
	h := newHosted(t, hosting{Play: sim.Play{Mishaps: []sim.Mishap{holdAtSpec, printsSecret}}})
	id := h.startWithSecret("42", run.Options{})
	sandbox := h.inSandbox(map[string]string{
		"key.txt":             "key = " + callerSecret,
		"plain.txt":           "plain",
		callerSecret + ".log": "named",
	})
	must(t, h.prime.Release("42"))
	h.ends(id, run.NeedsHuman, "[redacted]")
	h.restart()

	transcript := h.transcript(h.now(id))
	contains(t, transcript, "the credential [redacted]")
	lacks(t, transcript, callerSecret, redact.Withheld)
	diff := h.changes(id, "")
	contains(t, diff.Files.Listing(), "+key = [redacted]\n", "+plain\n", " [redacted].log | +1 -0\n", "+named\n")
	lacks(t, diff.Files.Listing(), callerSecret)
	if !fileNamed(t, diff, "key.txt").Redacted || fileNamed(t, diff, "plain.txt").Redacted {
		t.Errorf("the wrong files are said to hold a secret: %+v", diff)
	}

	// What a person changes afterwards is neither shown as it was, nor unredacted.
	must(t, os.WriteFile(filepath.Join(sandbox, "key.txt"), []byte("key = "+callerSecret+"\nmore\n"), 0o600))
	diff = h.changes(id, "")
	f := fileNamed(t, diff, "key.txt")
	if !f.Withheld || f.Patch != "" || f.Added != 2 || fileNamed(t, diff, "plain.txt").Withheld {
		t.Errorf("after an edit: %+v", diff)
	}
	known, err := h.View.Storage.Diff(h.ctx, h.now(id), storage.DiffQuery{Limit: 1000, ReaderEnv: h.caller().Env})
	must(t, err)
	contains(t, known.Files.Patch(), "+key = [redacted]\n+more\n")
	h.wantStoredNowhere()

	_, err = h.Cleaner.Clean(h.ctx, run.Principal{}, id)
	must(t, err)
	if left, _ := filepath.Glob(filepath.Join(h.View.Dir.Run(id), "*.shown")); len(left) > 0 {
		t.Errorf("clean has left %q", left)
	}
}

func TestASecretThatWasNeverExposedCostsNothingOnceItIsGone(t *testing.T) {
	h := newHosted(t, hosting{Play: sim.Play{Mishaps: []sim.Mishap{parkAtSpec}, Rules: []sim.Rule{rename}}})
	id := h.startWithSecret("42", run.Options{})
	h.ends(id, run.NeedsHuman, "it needs a person")
	if record, _ := shown.Store(h.View.Dir.Run(id)).Record(); len(record.Needs()) > 0 {
		t.Errorf("its record keeps %q", record.Needs())
	}
	h.restart()
	h.resume(id)
	h.ends(id, run.Completed, "")
	revision := h.ends(h.revise(id, "Rename it"), run.Completed, "")
	lacks(t, h.transcript(h.now(id))+h.transcript(revision)+revision.Revision().Summary, redact.Withheld)
	contains(t, h.changes(revision.ID, "").Files.Patch(), "+basket")
}

func TestStoppingTheServiceDuringATaskWithholdsNothing(t *testing.T) {
	h := newHosted(t, hosting{Play: revisers(rename)})
	parent := h.opened()
	h.hold("verify")
	started := h.admitted(h.Admitter.Revise(h.ctx, h.caller(), parent, "Rename it"))
	h.at("verify", func() { h.restart() })
	h.ends(started.ID, run.Completed, "")
	contains(t, h.changes(started.ID, "").Files.Patch(), "+basket")
}

func TestARestartWithholdsNothingForATokenThatTheSessionWasNotGiven(t *testing.T) {
	const otherHostsToken = "GH_ENTERPRISE_TOKEN=9eb594a3c61349c6d419fcab0a02bb638fb01b3d"
	r := newRig(t, mishaps(holdAtSpec))
	caller := r.caller()
	caller.Env = append(caller.Env, otherHostsToken)
	started := r.admitted(r.Admitter.Start(r.ctx, caller, submission("42", run.Options{Mode: profiles.Gated})))
	r.waiting(started.ID, 1)
	r.command(started.ID, run.Answer{Decision: run.Approve})
	r.await(sim.Held, "42")
	r.restart()
	must(t, r.prime.Release("42"))
	gate := r.waiting(started.ID, 2)
	lacks(t, gate.Summary+gate.Words+r.transcript(r.now(started.ID)), redact.Withheld)
}

func TestAKeyThatIsRenewedAfterARestartReachesARunWithACallersEnvironment(t *testing.T) {
	files := &envFiles{}
	files.write(sharedEnv, "MODEL_API_KEY=expired-Xk9mQ2pL")
	r := newRig(t, mishaps(holdAtSpec), files.install)
	id := r.startWithSecret("42", run.Options{})
	r.await(sim.Held, "42")
	r.restart()
	next := func(name string) string {
		env, err := r.Admitter.Preflight.Environment(r.runs.Entry(id))
		must(t, err)
		return factory.Getenv(env, name)
	}
	r.eventually(func() bool { return next("STRIPE_KEY") == callerSecret }) // The new service has then adopted the run.
	files.write(sharedEnv, "MODEL_API_KEY=renewed-Xk9mQ2pL")
	if key := next("MODEL_API_KEY"); key != "renewed-Xk9mQ2pL" {
		t.Errorf("its next session would get %s", key)
	}
}

func TestAStockPasswordNeverGetsAnythingWithheld(t *testing.T) {
	repeats := sim.Mishap{At: "build-store", Kind: sim.Park, Text: "the password postgres is refused"}
	r := newRig(t, mishaps(printsSecret, repeats))
	caller := operator
	caller.Env = append(slices.Clone(r.cfg.Settings.Environ), "STRIPE_KEY=postgres")
	started := r.admitted(r.Admitter.Start(r.ctx, caller, submission("42", run.Options{})))
	r.ends(started.ID, run.NeedsHuman, "the credential [redacted]")
	r.restart()
	r.resume(started.ID)
	ended := r.ends(started.ID, run.NeedsHuman, "the password [redacted] is refused")
	lacks(t, r.transcript(ended), "postgres", redact.Withheld)
}

// publishSecret returns a run that has pushed its caller's secret, and written it into its story.
func (h *hosted) publishSecret() string {
	h.t.Helper()
	id := h.startWithSecret("42", run.Options{})
	sandbox := h.inSandbox(map[string]string{
		"key.txt":                              "key = " + callerSecret,
		".factory/42/" + factory.StoryArtifact: "Pay with " + callerSecret,
	})
	h.git(sandbox, "add", "key.txt")
	h.git(sandbox, "commit", "-m", "Add the key")
	must(h.t, h.prime.Release("42"))
	h.ends(id, run.Completed, "")
	return id
}

// removesKey is a reviser that comes across the secret, and repeats it wherever it can.
var removesKey = sim.Play{
	Mishaps: []sim.Mishap{holdAtSpec},
	Rules: []sim.Rule{{
		Run: `key=$(cat key.txt); git rm -q key.txt; git commit -qm "Remove $key"; echo "$key"`,
		Say: "DONE: removed " + callerSecret,
	}},
}

func TestARevisionHidesTheCallersSecretOfTheRunThatItRevises(t *testing.T) {
	for name, c := range map[string]struct {
		restart       bool
		summary, diff string
	}{
		"under the same service": {false, "removed [redacted]", "-key = [redacted]"},
		"after a restart":        {true, redact.Withheld, " key.txt | +0 -1 (not shown)"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHosted(t, hosting{Play: removesKey})
			parent := h.publishSecret()
			if c.restart {
				h.restart()
			}
			revision := h.ends(h.revise(parent, "Remove the key"), run.Completed, "")
			if !revision.Revision().Pushed || revision.Revision().Summary != c.summary {
				t.Errorf("it ended with %+v", revision.Revision())
			}
			h.told("Pay with [redacted]")
			h.nowhere(callerSecret)

			h.restart()
			_, err := h.Cleaner.Clean(h.ctx, run.Principal{}, parent)
			must(t, err)
			contains(t, h.changes(parent, "").Files.Patch(), "+key = [redacted]")
			contains(t, h.changes(revision.ID, "").Files.Listing(), c.diff)
			lacks(t, h.transcript(revision), callerSecret)
			h.wantStoredNowhere()
		})
	}
}

func TestALaterDriverCannotShowASecretThatItFindsInTheSandbox(t *testing.T) {
	leave := map[string]func(h *hosted, sandbox string){
		"an ignored file": func(h *hosted, sandbox string) {
			exclude, err := os.OpenFile(filepath.Join(sandbox, ".git/info/exclude"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
			must(h.t, err)
			defer exclude.Close()
			_, err = exclude.WriteString("\n.env\n")
			must(h.t, err)
			must(h.t, os.WriteFile(filepath.Join(sandbox, ".env"), []byte("KEY="+callerSecret), 0o600))
		},
		"a slice's worktree": func(h *hosted, sandbox string) {
			h.git(sandbox, "worktree", "add", "--quiet", "-b", "slice", ".factory/worktrees/42/pay")
			must(h.t, os.WriteFile(filepath.Join(sandbox, ".factory/worktrees/42/pay/key.txt"), []byte(callerSecret), 0o600))
		},
	}
	goOn := map[string]func(h *hosted, id string) string{
		"resumed": func(h *hosted, id string) string {
			h.resume(id)
			return id
		},
		"retried": func(h *hosted, id string) string {
			fresh := h.admitted(h.Admitter.Retry(h.ctx, operator, id, ""))
			h.briefed(fresh.ID)
			return fresh.ID
		},
	}
	for where, leave := range leave {
		for how, goOn := range goOn {
			t.Run(where+", "+how, func(t *testing.T) {
				repeats := sim.Mishap{At: "build-store", Kind: sim.Park, Text: "I found " + callerSecret}
				h := newHosted(t, hosting{Play: sim.Play{Mishaps: []sim.Mishap{holdAtSpec, parkAtSpec, heldAtPlan, repeats}}})
				id := h.startWithSecret("42", run.Options{})
				leave(h, h.inSandbox(nil))
				must(t, h.prime.Release("42"))
				h.ends(id, run.NeedsHuman, "it needs a person")
				h.restart()

				next := goOn(h, id)
				must(t, h.prime.Release("42"))
				later := h.ends(next, run.NeedsHuman, redact.Withheld)
				lacks(t, h.transcript(later), callerSecret)
				contains(t, h.transcript(h.now(id)), "it needs a person")
				h.wantStoredNowhere()
			})
		}
	}
}

func TestASessionThatEndsWithNoServiceThere(t *testing.T) {
	for name, c := range map[string]struct {
		onlyCallers bool
		reason      string
	}{
		"its values are still known": {false, "the credential [redacted]"},
		"a value is gone":            {true, redact.Withheld},
	} {
		t.Run(name, func(t *testing.T) {
			var adjust []func(*supervisor.Config)
			if !c.onlyCallers {
				adjust = append(adjust, environ("STRIPE_KEY="+callerSecret))
			}
			r := newRig(t, mishaps(holdAtSpec, printsSecret), adjust...)
			id := r.startWithSecret("42", run.Options{})
			r.await(sim.Held, "42")
			r.whileDown(func() {
				must(t, r.prime.Release("42"))
				reader := r.offline()
				defer reader.Close()
				working, err := reader.View.Runs.Get(id)
				must(t, err)
				// While the session lives, its processes tell a reader the values.
				const lastWords = "needs-human: the push was refused with the credential [redacted]"
				r.eventually(func() bool { return strings.Contains(transcriptIn(t, reader.View, working), lastWords) })
				r.prime.Close()
			})
			transcript := r.transcript(r.ends(id, run.NeedsHuman, c.reason))
			contains(t, transcript, c.reason)
			lacks(t, transcript, callerSecret)
			r.wantStoredNowhere()
		})
	}
}

func TestAGateStaysReadableIfItsSessionDiesWithNoServiceThere(t *testing.T) {
	r := newRig(t, sim.Script{})
	id := r.startWithSecret("42", run.Options{Mode: profiles.Gated})
	r.waiting(id, 1)
	r.eventually(func() bool { return files.Exists(shown.Store(r.View.Dir.Run(id)).WorkFile()) })
	want, err := r.View.Storage.Artifact(r.now(id), factory.StoryArtifact)
	must(t, err)
	r.whileDown(r.prime.Close)
	if got, err := r.View.Storage.Artifact(r.now(id), factory.StoryArtifact); got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestARunEndsAndLeaksNothingIfNothingCanBeStored(t *testing.T) {
	r := newRig(t, mishaps(holdAtSpec, printsSecret))
	id := r.startWithSecret("42", run.Options{})
	r.await(sim.Held, "42")
	pieces := filepath.Join(r.View.Dir.Run(id), "transcript.shown")
	r.whileDown(func() {
		must(t, os.RemoveAll(pieces))
		must(t, os.Mkdir(pieces, 0o700)) // After this, no write succeeds.
	})
	must(t, r.prime.Release("42"))
	ended := r.ends(id, run.NeedsHuman, "[redacted]")
	contains(t, r.transcript(ended), "the credential [redacted]")
	r.restart()
	contains(t, r.transcript(ended), redact.Withheld)
	lacks(t, r.transcript(ended), callerSecret)
}

func TestNoDriverIsPromptedUntilItsSecretsAreOnRecord(t *testing.T) {
	r := newRig(t, sim.Script{})
	r.pause()
	id := r.startWithSecret("42", run.Options{})
	record := shown.Store(r.View.Dir.Run(id)).RecordFile()
	must(t, os.MkdirAll(record, 0o700)) // After this, no write succeeds.
	r.unpause()
	r.eventually(func() bool { return strings.Contains(r.log.String(), "cannot record which secrets") })
	r.prompted()
	must(t, os.Remove(record))
	lacks(t, r.transcript(r.ends(id, run.Completed, "")), redact.Withheld)
}

func TestARequestStaysRedactedInItsRetry(t *testing.T) {
	r := newRig(t, mishaps(parkAtSpec))
	id := r.startWithSecret("Take payments.\n\nThe key is "+callerSecret, run.Options{})
	r.ends(id, run.NeedsHuman, "")
	r.restart()
	r.pause()
	fresh := r.admitted(r.Admitter.Retry(r.ctx, operator, id, ""))
	for _, id := range []string{id, fresh.ID} {
		withText, err := r.Journal().WithText(r.now(id))
		must(t, err)
		if request, _ := r.View.Secrets.Request(withText); request != "Take payments.\n\nThe key is [redacted]" {
			t.Errorf("%s has the request %q", id, request)
		}
	}
}

func TestARetriedRunShowsItsOwnArtifacts(t *testing.T) {
	r := newRig(t, sim.Script{})
	id := r.start("42", run.Options{Mode: profiles.Gated})
	r.waiting(id, 1)
	r.command(id, run.Cancel{})
	r.ends(id, run.Cancelled, "")
	want, err := r.View.Storage.Artifact(r.now(id), factory.StoryArtifact)
	must(t, err)
	fresh := r.admitted(r.Admitter.Retry(r.ctx, r.caller(), id, ""))
	r.waiting(fresh.ID, 1)
	must(t, os.WriteFile(filepath.Join(new(r.now(fresh.ID)).Build().Skill.Dir, factory.StoryArtifact), []byte(callerSecret), 0o600))
	if got, err := r.View.Storage.Artifact(r.now(id), factory.StoryArtifact); got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
