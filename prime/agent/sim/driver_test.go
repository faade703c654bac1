package sim_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/prime/agent/sim"
)

func TestRunLeavesBranchAndArchive(t *testing.T) {
	t.Parallel()
	r := setup(t, sim.Script{Default: sim.Play{Git: true}})
	r.contains(r.say("/skill:feature --autonomous --base main https://github.com/example/shop/issues/42"), completed)
	r.contains(r.read(r.repo, ".factory/42/run.json"), `"status":"completed"`)
	r.contains(r.read(r.repo, ".factory/42/factory.lock"), "prime-agent:"+r.call("get_state").Data["sessionId"].(string))
	sandboxes, err := os.ReadDir(filepath.Join(r.repo, ".factory-sandboxes"))
	r.check(err)
	r.equal(len(sandboxes), 0)
	commits, err := exec.Command("git", "-C", r.repo, "rev-list", "--count", "origin/HEAD..feature/42").Output()
	r.check(err)
	r.equal(string(commits), "3\n")
	r.equal(strings.Count(r.read(r.file), `"role":"assistant"`), r.count(sim.Is(sim.ModelCall, "42")))
	r.equal(r.count(wasted), 0)
}

func TestReleaseTakesOneStep(t *testing.T) {
	t.Parallel()
	r := setup(t, sim.Script{Plays: map[string]sim.Play{"42": mishaps(sim.Mishap{Kind: sim.Hold})}})
	r.prompt(request)
	for step := range strings.FieldsSeq(`init claim story story-gate spec plan brief brief-gate seed build-store merge-store
		build-api merge-api build-ui merge-ui verify validate pre_pr pre_pr-gate pr complete archive remove`) {
		r.equal(r.next(sim.Held).Step, step)
		r.check(r.Release("42"))
	}
	r.contains(r.next(sim.Idle).Text, completed)
}

func TestRequests(t *testing.T) {
	t.Parallel()
	r := setup(t, sim.Script{})
	for args, want := range map[string]string{
		"--autonomous #7":                     "Run 7 is completed",
		"--autonomous Support UTF-8":          "Run utf-8 is completed",
		"--autonomous Café\nmenu, top 10!":    "Run cafe-menu-top-10 is completed",
		"--max-retries 2 --headless SHOP-9":   "Run shop-9 is needs-human: headless run reached a human gate",
		"UTF-8 and SHA-256":                   "ambiguous ticket keys: utf-8, sha-256; no session or run created.",
		"导出":                                  "cannot derive a canonical run id; no session or run created.",
		"--autonomous --headless x":           "conflicting mode flags",
		"--base":                              "missing value for --base; no run created.",
		"--base nowhere x":                    "no local branch nowhere; no run created.",
		"--max-retries 0 x":                   "--max-retries must be a positive integer; no run created.",
		"--autonomous":                        "missing /feature request; no run created.",
		"--max-retries 1 --max-retries 2 foo": "repeated --max-retries; no run created.",
	} {
		r.contains(r.say("/skill:feature "+args), want)
	}
}

func TestGates(t *testing.T) {
	t.Parallel()
	r := setup(t, sim.Script{})
	r.contains(r.say("/skill:feature 42"), "The story is ready")
	r.contains(r.say("changes: mention refunds"), "The story is ready")
	r.contains(r.read(r.repo, live, "artifacts/story.md"), "mention refunds")
	r.call("kill")
	r.create(object{})
	r.contains(r.say("approve\nThis answers the story gate."), "The brief is ready")
	r.equal(r.count(wasted), 0)

	r.contains(r.say("looks fine, I suppose"), "The brief is ready")
	r.equal(r.count(func(e sim.Entry) bool { return e.Waste == "waiting" }), 2) // These are the prompt and its call.
	r.contains(r.say("stop"), "stopped at the brief gate")
}

func TestSecondDriver(t *testing.T) {
	t.Parallel()
	r := setup(t, sim.Script{Default: holdAtSeed})
	r.prompt(request)
	r.next(sim.Held)
	r.file += "2"
	r.create(object{})
	r.contains(r.say(request), "is held by session")
	r.equal(r.count(sim.Is(sim.SecondDriver, "42")), 1)
}

func TestMishaps(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	const nudge = "go on"
	for _, c := range []struct {
		sim.Mishap
		words string
		cure  string // The run completes after this prompt, if after any.
	}{
		{sim.Mishap{Kind: sim.EndTurn}, "pause", nudge},
		{sim.Mishap{Kind: sim.Question}, "?", nudge},
		{sim.Mishap{Kind: sim.ProviderError}, "500", nudge},
		{sim.Mishap{Kind: sim.HalfArchive, At: "archive"}, "interrupted", nudge},
		{sim.Mishap{Kind: sim.Park, Text: "who owns this?"}, "needs-human: who owns this?", request},
		{sim.Mishap{Kind: sim.Leak}, "simulated-token", request},
		{sim.Mishap{Kind: sim.ReleaseLock}, "repository-verify-exhausted", request},
		{sim.Mishap{Kind: sim.EndBlocked}, "is blocked", ""},
		{sim.Mishap{Kind: sim.EndPartial}, "is partial", ""},
		{sim.Mishap{Kind: sim.BrokenState}, "cannot read run.json", ""},
		{sim.Mishap{Kind: sim.NewerState}, "cannot read run.json", ""},
		{sim.Mishap{Kind: sim.EndTurn, Times: sim.Forever}, "pause", ""},
		{sim.Mishap{Kind: sim.Compaction}, completed, ""},
		{sim.Mishap{Kind: sim.CrashSupervisor}, completed, ""},
	} {
		t.Run(string(c.Kind), func(t *testing.T) {
			t.Parallel()
			if c.At == "" {
				c.At = "merge-api"
			}
			r := setup(t, sim.Script{Default: mishaps(c.Mishap)})
			r.prompt(request)
			r.contains(r.next(sim.Idle).Text, c.words)
			r.equal(r.count(sim.Is(sim.Struck, "42")), 1)
			if c.cure != nudge && c.words != completed {
				r.contains(r.say(nudge), c.words)
			}
			if c.cure != "" {
				r.contains(r.say(c.cure), completed)
			}
		})
	}
}

func TestCrashStrikesOnceAcrossRestarts(t *testing.T) {
	t.Parallel()
	play := mishaps(sim.Mishap{At: "spec", Kind: sim.Background}, sim.Mishap{At: "seed", Kind: sim.CrashWorker})
	r := setup(t, sim.Script{Default: play})
	r.prompt(request)
	r.next(sim.Prompt)
	r.next(sim.WorkerStart)
	r.contains(r.say("go on"), completed)
	r.call("shutdown")
	left, err := r.Await(r.ctx, sim.Is(sim.BackgroundStart, "42"))
	r.check(err)
	r.until(func() bool { return len(r.Live()) == 1 })
	r.equal(r.Live(), []int{left.PID})
}

func TestExpiredKeyRefusesPrompts(t *testing.T) {
	t.Parallel()
	r := setup(t, sim.Script{Default: mishaps(sim.Mishap{At: "seed", Kind: sim.Unauthorized})})
	r.contains(r.say(request), "401")
	r.contains(r.prompt("go on").Error, "No API key found for sim")
}

func TestEscapingArtifacts(t *testing.T) {
	t.Parallel()
	r := setup(t, sim.Script{Default: mishaps(
		sim.Mishap{At: "story-wait", Kind: sim.EscapeLink, Text: "private"},
		sim.Mishap{At: "brief-wait", Kind: sim.EscapePath})})
	r.say("/skill:feature 42")
	r.equal(r.read(r.repo, live, "artifacts/story.md"), "private")
	r.say("approve")
	r.contains(r.read(r.repo, live, "run.json"), `"artifact":"../../../../../prime/outside.md"`)
}

func TestRecordings(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	const parked, story = "needs-human: headless run", "The story is ready"
	// Each conversation has the driver's words, then a prompt and the driver's next words, and so on.
	for name, talk := range map[string][]string{
		"autonomous-completed":    {completed},
		"blocked":                 {"is blocked", request, "is blocked"},
		"bootstrap-failed":        {"'bootstrap' failed"},
		"completed-without-pr":    {"is completed: draft-pr-recorded"},
		"dead-driver":             {"nothing more", "go on", "nothing more"},
		"headless-parked-resumed": {parked, "go on", parked, request, parked, request, parked, request, completed},
		"interactive-changes": {
			story, "hm", story, "changes: x", story, "approve", "brief", "approve", "branch", "approve", completed,
		},
		"interactive-stop":  {story, "stop", "stopped at the story gate"},
		"parked-no-token":   {"needs-human: publishing identity"},
		"two-runs-one-repo": {"needs-human: criteria"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path, err := filepath.Abs("testdata/factory/" + name + ".jsonl")
			r := setup(t, sim.Script{Default: sim.Play{Recording: path}})
			r.check(err)
			r.contains(r.say(request), talk[0])
			for i := 1; i < len(talk); i += 2 {
				r.contains(r.say(talk[i]), talk[i+1])
			}
		})
	}
}
