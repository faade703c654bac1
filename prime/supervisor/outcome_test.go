package supervisor_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/admission"
	"feature-factory/prime/agent/sim"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/supervisor"
	"feature-factory/profiles"
)

func TestARunGoesStraightThrough(t *testing.T) {
	inDialects(t, mishaps(sim.Mishap{At: "verify", Kind: sim.Background}), func(t *testing.T, r *rig) {
		got := r.ends(r.start("42", run.Options{}), run.Completed, "")
		published := got.PullRef().URL != "" && got.Sandbox() == ""
		counted := got.Spend.Used.Turns == len(r.ledger(sim.ModelCall)) && got.Spend.Used.Cost > 0
		if !published || !counted {
			t.Errorf("%+v", got)
		}
		r.prompted(request)
		r.noProcesses()
		for _, name := range r.ledger(sim.WorkerStart)[0].Env {
			if name == "TMUX" || strings.HasPrefix(name, "REPOWIRE_") {
				t.Errorf("the run was given %s", name)
			}
		}
	}, func(c *supervisor.Config) {
		c.Settings.Environ = append(c.Settings.Environ, "TMUX=x", "REPOWIRE_AUTH_TOKEN=x")
	})
}

func TestRecordingsGiveTheirTrueOutcome(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		recording, ticket string
		mode              profiles.Mode
		outcome           run.Outcome
		reason            string
	}{
		{"autonomous-completed", "SHOP-42", "", run.Completed, ""},
		{"blocked", "SHOP-46", "", run.Blocked, "slice api was rejected"},
		{"bootstrap-failed", "SHOP-48", "", run.Failed, "has no run.json"},
		{"completed-without-pr", "SHOP-53", "", run.Failed, "no pull request"},
		{"dead-driver", "SHOP-49", "", run.Failed, "no further after 3 nudges"},
		{"headless-parked-resumed", "SHOP-44", profiles.Headless, run.NeedsHuman, "reached a human gate"},
		{"parked-no-token", "SHOP-45", "", "", "publishing identity unobservable"}, // This run waits, and does not end.
		{"two-runs-one-repo", "SHOP-50", "", run.NeedsHuman, "AC1 and AC2"},
		{"interactive-stop", "SHOP-43", profiles.Gated, run.Cancelled, "stopped at the story gate"},
	} {
		t.Run(c.recording, func(t *testing.T) {
			path, err := filepath.Abs("../agent/sim/testdata/factory/" + c.recording + ".jsonl")
			must(t, err)
			r := newRig(t, sim.Script{Default: sim.Play{Recording: path}})
			id := r.start(c.ticket, run.Options{Mode: c.mode})
			if c.outcome == "" {
				contains(t, r.failsToLaunch(id).Reason, c.reason)
				r.noProcesses()
				return
			}
			if c.mode == profiles.Gated {
				r.waiting(id, 1)
				r.command(id, run.Answer{Decision: run.Stop})
			}
			r.ends(id, c.outcome, c.reason)
			if c.mode == profiles.Headless {
				// The recorded operator's approvals are played by the driver, which nobody has answered.
				// The resume has no words, since this driver could park again before they reached it.
				r.resume(id)
				r.ends(id, run.Failed, "the story gate was approved without an answer")
			}
			r.noProcesses()
		})
	}
}

func TestTroubleGivesItsTrueOutcome(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		sim.Mishap
		outcome run.Outcome
		reason  string
		prompts []string
	}{
		{sim.Mishap{At: "spec", Kind: sim.EndTurn}, run.Completed, "", []string{request, nudge}},
		{
			sim.Mishap{At: "spec", Kind: sim.EndTurn, Times: sim.Forever, Text: "I give up."},
			run.Failed, "I give up.", []string{request, nudge, nudge, nudge},
		},
		{
			sim.Mishap{At: "init", Kind: sim.EndTurn, Text: "resolve failed; no session or run created."},
			run.Failed, "resolve failed", []string{request},
		},
		{sim.Mishap{At: "spec", Kind: sim.ProviderError, Times: 2}, run.Completed, "", []string{request, nudge, nudge}},
		{sim.Mishap{At: "verify", Kind: sim.ReleaseLock}, run.Blocked, "released the run", []string{request}},
		{sim.Mishap{At: "build-ui", Kind: sim.EndPartial}, run.Partial, "", []string{request}},
		{sim.Mishap{At: "spec", Kind: sim.BrokenState}, run.Failed, "it is broken", []string{request}},
		{sim.Mishap{At: "spec", Kind: sim.NewerState}, run.Failed, "version 2", []string{request}},
		{sim.Mishap{At: "spec", Kind: sim.HugeState}, run.Failed, "over the limit", []string{request}},
		{sim.Mishap{At: "archive", Kind: sim.HalfArchive}, run.Completed, "", []string{request}},
	} {
		t.Run(string(c.Kind), func(t *testing.T) {
			r := newRig(t, mishaps(c.Mishap))
			r.ends(r.start("42", run.Options{}), c.outcome, c.reason)
			r.prompted(c.prompts...)
			r.noProcesses()
		})
	}
}

func TestBudgetsStopAToolLoop(t *testing.T) {
	t.Parallel()
	for reason, budget := range map[string]profiles.Budget{
		"30 turns":     {Turns: 30},
		"30000 tokens": {Tokens: 30_000},
		"$0.10":        {Cost: 0.1},
		"time of 1s":   {Time: time.Second},
	} {
		t.Run(reason, func(t *testing.T) {
			script := mishaps(sim.Mishap{At: "spec", Kind: sim.Compaction}, sim.Mishap{At: "spec", Kind: sim.ToolLoop})
			script.Default.Pace = 20 * time.Millisecond
			r := newRig(t, script)
			id := r.start("42", run.Options{})
			r.await(sim.Struck, "42")
			r.command(id, run.LowerCaps{Caps: budget}) // The caps are lowered only now, since a slow start would use the time up.
			r.restart()
			if got := r.ends(id, run.OutOfBudget, reason); !got.Resumable() {
				t.Error("it cannot be resumed")
			}
			r.noProcesses()
		})
	}
}

func TestASecretReachesNoJournalOrLog(t *testing.T) {
	const secret = "given-and-never-stored"
	r := newRig(t, mishaps(sim.Mishap{At: "spec", Kind: sim.Hold}, sim.Mishap{At: "spec", Kind: sim.Leak, Text: "SHOP_SECRET"}))
	caller := runs.Asker{Local: true, Env: append(slices.Clone(r.cfg.Settings.Environ), "SHOP_SECRET="+secret)}
	started := r.admitted(r.Admitter.Start(r.ctx, caller, submission("42", run.Options{})))
	r.await(sim.Held, "42")
	r.restart() // After this, only the run's own processes know the secret.
	must(t, r.prime.Release("42"))
	got := r.ends(started.ID, run.NeedsHuman, "[redacted]")

	must(t, r.Close())
	must(t, filepath.WalkDir(r.View.Dir.Path, func(path string, _ fs.DirEntry, err error) error {
		if path == got.FactoryRoot() { // The driver has written the secret into the feature skill's files.
			return fs.SkipDir
		}
		data, _ := os.ReadFile(path) // A directory has nothing to show.
		if has := strings.Contains(string(data), secret); has != (path == r.View.Dir.Transcript(got.ID)) {
			t.Errorf("%s holds the secret: %v", path, has)
		}
		return err
	}))
	info, err := os.Stat(r.View.Dir.Run(got.ID))
	if err != nil || info.Mode().Perm() != 0o700 || strings.Contains(r.log.String(), secret) {
		t.Errorf("its directory is open to others, or the log holds the secret: %v", err)
	}
}

func TestARunIsFoundUnderAnIDThatTheResolverChose(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		sim.Mishap
		outcome run.Outcome
	}{
		"by its lock":              {sim.Mishap{At: "spec", Kind: sim.Compaction}, run.Completed},
		"parked between two polls": {sim.Mishap{At: "story", Kind: sim.Park}, run.NeedsHuman},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, mishaps(c.Mishap))
			mispredicted := admission.Submission{Reference: factory.Reference{Text: "42", ID: "predicted-1"}}
			started := r.admitted(r.Admitter.Start(r.ctx, operator, mispredicted))
			if got := r.ends(started.ID, c.outcome, ""); got.Build().FactoryID != "42" {
				t.Errorf("factory id %q", got.Build().FactoryID)
			}
		})
	}
}

func TestAGateThatChangesAfterItsSlotIsGivenUpIsAskedAgain(t *testing.T) {
	r := newRig(t, sim.Script{}, func(c *supervisor.Config) { c.Rules.Release = 0 })
	id := r.start("42", run.Options{Mode: profiles.Gated})
	first := r.waiting(id, 1)
	r.await(sim.Shutdown, "")
	got := r.now(id)
	must(t, os.WriteFile(filepath.Join(got.Build().Skill.Dir, "artifacts/story.md"), []byte("Edited."), 0o600))
	if second := r.waiting(id, 2); second.Digest == first.Digest || second.Summary != "Edited." {
		t.Errorf("%+v", second)
	}
}

func TestGatesAndQuestions(t *testing.T) {
	script := mishaps(sim.Mishap{At: "build-api", Kind: sim.Question, Text: "Cents or euros?"})
	inDialects(t, script, func(t *testing.T, r *rig) {
		id := r.start("42", run.Options{Mode: profiles.Gated})
		wait := r.waiting(id, 1)
		if wait.Gate != "story" || wait.Summary == "" || !strings.HasPrefix(wait.Words, "The story is ready.") {
			t.Fatalf("%+v", wait)
		}
		r.command(id, run.Answer{Decision: run.Changes, Text: "only paid orders"})
		r.waiting(id, 2)
		r.command(id, run.Answer{Decision: run.Approve, Gate: "story"})
		r.waiting(id, 3)
		_, err := r.Commands.Apply(operator, id, run.Answer{Decision: run.Approve, Gate: "story"})
		refused(t, err, "not for what")

		// With every wait over its limit, the run gives up its daemon and is reopened for each answer.
		r.cfg.Rules.Release = 0
		r.restart()
		r.until(id, func(got run.Run) bool { return got.Link() != run.Linked })
		r.command(id, run.Answer{Decision: run.Approve})
		if wait := r.waiting(id, 4); wait.Gate != "" || wait.Words != "Cents or euros?" {
			t.Fatalf("%+v", wait)
		}
		r.command(id, run.Steer{Text: "cents", Seq: 4})
		r.waiting(id, 5)
		r.command(id, run.Answer{Decision: run.Approve})
		r.ends(id, run.Completed, "")
		r.prompted("/skill:feature --base main 42", "changes: only paid orders", "approve", "approve",
			nudge, "A message about this run", "approve")
		r.noProcesses()
	})
}

func TestAGatedDriverThatOnlyPausesAsksNobody(t *testing.T) {
	inDialects(t, mishaps(sim.Mishap{At: "story", Kind: sim.EndTurn}), func(t *testing.T, r *rig) {
		if wait := r.waiting(r.start("42", run.Options{Mode: profiles.Gated}), 1); wait.Gate != "story" {
			t.Errorf("%+v", wait)
		}
		r.prompted("/skill:feature", nudge)
	})
}

func TestADriverIsLeftToWaitForItsCommand(t *testing.T) {
	r := newRig(t, mishaps(
		sim.Mishap{At: "verify", Kind: sim.Command, For: 500 * time.Millisecond},
		sim.Mishap{At: "remove", Kind: sim.Command, For: 500 * time.Millisecond},
	))
	if got := r.ends(r.start("42", run.Options{}), run.Completed, ""); got.Sandbox() != "" {
		t.Error("it was cut off before it had removed its sandbox")
	}
	r.prompted(request)
}

func TestAServerHoldsUpNoGateAndNoEnd(t *testing.T) {
	script := mishaps(sim.Mishap{At: "story", Kind: sim.Server}, sim.Mishap{At: "seed", Kind: sim.EndTurn})
	r := newRig(t, script, func(c *supervisor.Config) {
		c.Rules.Grace = 0
		c.Rules.Linger = time.Hour
	})
	id := r.start("42", run.Options{Mode: profiles.Gated})
	for i, gate := range factory.Gates {
		r.waiting(id, i+1)
		r.command(id, run.Answer{Decision: run.Approve, Gate: gate})
	}
	r.ends(id, run.Completed, "")
	r.prompted("/skill:feature", "approve", "approve", nudge, "approve")
}

func TestOnlyWhatEveryRunWouldMeetHoldsTheQueue(t *testing.T) {
	t.Parallel()
	failing := func(text string) sim.Mishap { return sim.Mishap{Kind: sim.ProviderError, Text: text} }
	for name, c := range map[string]struct {
		sim.Mishap
		reason string
		held   bool
	}{
		"a 403":       {sim.Mishap{Kind: sim.Rejected}, "rejects this session's requests", false},
		"an overflow": {failing("Provider rejected the request (invalid_request_error, 400): too long"), "too long", false},

		"a 429 that mentions a plan": {failing("429 check your plan and billing details"), "keeps failing", true},
		"a cause that is redacted":   {failing("400 your credit balance is too low"), "credentials: 400 your [redacted]", true},
		"no key and no message":      {sim.Mishap{Kind: sim.Keyless}, "no usable key", true},
	} {
		t.Run(name, func(t *testing.T) {
			c.At = "spec"
			c.Times = sim.Forever
			inDialects(t, mishaps(c.Mishap), func(t *testing.T, r *rig) {
				id := r.start("42", run.Options{})
				if c.held {
					contains(t, r.failsToLaunch(id).Reason, c.reason)
					return
				}
				r.ends(id, run.Failed, c.reason)
				if r.View.Queue.Load().Held != "" {
					t.Errorf("the queue is held for %q", r.View.Queue.Load().Held)
				}
			}, func(cfg *supervisor.Config) {
				cfg.Rules.ProviderOutage = 100 * time.Millisecond
				if c.Kind == sim.Keyless { // Any other driver may just be slow.
					cfg.Rules.Delivery = 500 * time.Millisecond
				}
				cfg.Settings.Environ = append(cfg.Settings.Environ, "ODD_PASSWORD=credit balance is too low")
			})
		})
	}
}

func TestBookkeepingPutsOffNoRetry(t *testing.T) {
	r := newRig(t, mishaps(sim.Mishap{At: "spec", Kind: sim.Bookkeeping}, sim.Mishap{At: "spec", Kind: sim.ProviderError}),
		func(c *supervisor.Config) { c.Rules.ProviderRetry = 500 * time.Millisecond })
	r.ends(r.start("42", run.Options{}), run.Completed, "")
	r.prompted(request, nudge)
}
