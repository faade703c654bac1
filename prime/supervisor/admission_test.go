package supervisor_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"feature-factory/prime/admission"
	"feature-factory/prime/agent/sim"
	"feature-factory/prime/factory"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/settings"
	"feature-factory/prime/supervisor"
	"feature-factory/profiles"
)

func oneSlot(c *supervisor.Config) { c.Settings.MaxRuns = 1 }

func TestTheQueueKeepsItsOrderOverARestart(t *testing.T) {
	r := newRig(t, sim.Script{Plays: map[string]sim.Play{"1": {Mishaps: []sim.Mishap{holdAtSpec}}}}, oneSlot)
	var ids []string
	for n := range 4 {
		ids = append(ids, r.start(fmt.Sprint(n+1), run.Options{}))
	}
	r.await(sim.Held, "1")
	r.command(ids[1], run.Cancel{})
	r.ends(ids[1], run.Cancelled, "")
	r.restart()
	if last := r.View.Queue.Plan().Queued[ids[3]]; last != (queue.Position{Place: 2, Why: queue.NoSlot}) {
		t.Errorf("the last run stands at %+v", last)
	}
	load := r.View.Queue.Load()
	if load != (queue.Load{Active: 1, Queued: 2, Ready: 2, Busy: 1, Slots: 1, DayCost: load.DayCost}) {
		t.Errorf("the load is %+v", load)
	}
	must(t, r.prime.Release("1"))
	r.ends(ids[3], run.Completed, "")

	var got []string
	for _, e := range r.ledger("") {
		switch e.Kind {
		case sim.Prompt:
			got = append(got, e.Text[len(e.Text)-1:])
		case sim.Shutdown:
			got = append(got, "end")
		}
	}
	if want := []string{"1", "end", "3", "end", "4", "end"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheSameWorkHasOneRun(t *testing.T) {
	r := newRig(t, mishaps(holdAtSpec, sim.Mishap{At: "spec", Kind: sim.Park, Times: 2}))
	var all sync.WaitGroup
	for _, spelling := range []string{"42", "#42", "https://github.com/example/shop/issues/42", "42"} {
		all.Go(func() {
			if _, err := r.Admitter.Start(r.ctx, operator, submission(spelling, run.Options{})); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	id := r.runs.Live()[0].ID
	expect := func(o run.Options, want admission.How) {
		t.Helper()
		if got, err := r.Admitter.Start(r.ctx, operator, submission("#42", o)); got.How != want || got.Run.ID != id {
			t.Errorf("%s was %s (%v), want %s to be %s", got.Run.ID, got.How, err, id, want)
		}
	}
	refusesGates := func(why string) {
		t.Helper()
		_, err := r.Admitter.Start(r.ctx, operator, submission("#42", run.Options{Mode: profiles.Gated}))
		refused(t, err, why)
		refused(t, err, id)
	}
	expect(run.Options{}, admission.Joined)
	refusesGates("another request, base or mode")
	must(t, r.prime.Release("42"))
	r.ends(id, run.NeedsHuman, "")
	refusesGates("Resume that run")
	expect(run.Options{Budget: profiles.Budget{Cost: 7}}, admission.Revived)
	r.ends(id, run.NeedsHuman, "")
	expect(run.Options{}, admission.Revived)
	if got := r.ends(id, run.Completed, ""); got.Profile.Budget.Cost != 7 {
		t.Error("the cap was lost")
	}
	expect(run.Options{}, admission.Existing)
	first := r.ledger(sim.Prompt)[0].Text
	r.prompted(first, first, first)
}

func TestAnotherRepositorysIssueIsRefused(t *testing.T) {
	r := newRig(t, sim.Script{}, environ("GH_HOST=github.com"))
	r.nameOrigin("https://git.example/example/shop.git")
	const url = "https://github.com/other/thing/issues/19"
	_, err := r.Admitter.Start(r.ctx, operator, submission(url, run.Options{}))
	refused(t, err, "add --repo shop")
	r.ends(r.start(url, run.Options{Repo: "~/shop"}), run.Completed, "")
}

func TestAnIdeaReachesTheDriver(t *testing.T) {
	r := newRig(t, sim.Script{})
	const text = "Support UTF-8\r\nand SHA-256 --autonomous 到货"
	first := r.ends(r.start(text, run.Options{}), run.Completed, "")
	_, path, _ := strings.Cut(r.ledger(sim.Prompt)[0].Text, "/requests/")
	if data, err := os.ReadFile(filepath.Join(r.View.Dir.Path, "requests", path)); string(data) != text {
		t.Errorf("the file holds %q, %v", data, err)
	}
	again := r.ends(r.start(text, run.Options{Again: true}), run.Completed, "")
	if again.Build().FactoryID == first.Build().FactoryID {
		t.Error("--again kept the factory id")
	}
}

func TestARepeatedCommandTakesEffectOnce(t *testing.T) {
	r := newRig(t, mishaps(sim.Mishap{At: "spec", Kind: sim.Park, Times: sim.Forever}))
	c := operator
	c.Key = "ask-1"
	for range 2 {
		started := r.admitted(r.Admitter.Start(r.ctx, c, submission("42", run.Options{})))
		r.ends(started.ID, run.NeedsHuman, "")
	}
	c.Key = "ask-2"
	for range 2 {
		named, err := r.runs.Named("ask-1")
		must(t, err)
		resumed := r.admitted(r.Admitter.Resume(r.ctx, c, named[0].ID, ""))
		r.ends(resumed.ID, run.NeedsHuman, "")
	}
	r.prompted(request, request)
}

func TestRefusalsStartNothing(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		run.Options
		adjust func(*supervisor.Config)
	}{
		"Prime Agent was not found": {adjust: func(c *supervisor.Config) { c.Settings.Prime = "no-such-prime" }},
		"no skill at": {adjust: func(c *supervisor.Config) {
			c.Settings.Skills = []string{"/no/such/skill"}
		}},
		"no GH_TOKEN": {adjust: func(c *supervisor.Config) { c.Settings.Environ = nil }},
		"/gone is not in a git repository": {adjust: func(c *supervisor.Config) {
			c.Settings.Repos = []settings.Repo{{Path: "/gone"}}
		}},
		"None is served":            {adjust: func(c *supervisor.Config) { c.Settings.Repos = nil }},
		`no branch "staging"`:       {Options: run.Options{Base: "staging"}},
		"one of these first: shop":  {Options: run.Options{Repo: "/"}},
		"careful, default, quick":   {Options: run.Options{Profile: "other"}},
		"above the profile's limit": {Options: run.Options{Budget: profiles.Budget{Turns: 5000}}},
		"would remove the gates":    {Options: run.Options{Profile: "Careful", Mode: profiles.Autonomous}},
	} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t, sim.Script{}, func(cfg *supervisor.Config) {
				if c.adjust != nil {
					c.adjust(cfg)
				}
			})
			_, err := r.Admitter.Start(r.ctx, runs.Asker{}, submission("42", c.Options))
			refused(t, err, want)
			if len(r.ledger(""))+len(r.runs.Live()) > 0 {
				t.Error("something was started")
			}
		})
	}
}

func TestARunThatReopensAfterAGateNeedsNeitherOriginNorTheUsersFiles(t *testing.T) {
	r := newRig(t, sim.Script{}, func(c *supervisor.Config) { c.Rules.Release = 0 })
	id := r.start("42", run.Options{Mode: profiles.Gated})
	r.waiting(id, 1)
	r.until(id, func(got run.Run) bool { return !got.HoldsSlot() })
	r.shell("echo { > .factory.json; mv ../shop.git ../away")
	r.restart()
	r.command(id, run.Answer{Decision: run.Approve})
	r.waiting(id, 2)
}

func TestARepeatedCancelAllSparesLaterRuns(t *testing.T) {
	r := newRig(t, mishaps(holdAtSpec))
	first := r.start("1", run.Options{})
	asker := operator
	asker.Key = "lost reply"
	_, err := r.Commands.CancelAll(asker, "")
	must(t, err)
	r.ends(first, run.Cancelled, "")
	later := r.start("2", run.Options{})
	r.resume(first)

	again, err := r.Commands.CancelAll(asker, "")
	must(t, err)
	if len(again) != 1 || again[0].ID != first {
		t.Errorf("the second reply is about %+v", again)
	}
	for _, id := range []string{first, later} {
		if got := r.now(id); got.End.Outcome != "" {
			t.Errorf("%s is %s", id, got.End.Outcome)
		}
	}
}

func TestAnAskSentBeforeACancelAllStartsNothing(t *testing.T) {
	r := newRig(t, sim.Script{})
	late := operator
	late.Given = r.clock.Now()
	_, err := r.Commands.CancelAll(operator, "")
	must(t, err)
	_, err = r.Admitter.Start(r.ctx, late, submission("42", run.Options{}))
	refused(t, err, "cancelled all work")
}

func TestASessionThatTheJournalHasForgottenIsEnded(t *testing.T) {
	r := newRig(t, mishaps(holdAtSpec))
	r.start("42", run.Options{})
	r.await(sim.Held, "42")
	r.whileDown(func() { must(t, os.Remove(filepath.Join(r.View.Dir.Path, "journal.db"))) })
	r.noProcesses()
}

func TestARemovedWorktreeIsStillItsRepository(t *testing.T) {
	r := newRig(t, sim.Script{}, environ("GH_HOST=github.com"))
	git := func(args ...string) { must(t, exec.Command("git", append([]string{"-C", r.repo}, args...)...).Run()) }
	worktree := filepath.Join(filepath.Dir(r.repo), "worktree")
	r.nameOrigin("git@git.example:example/shop.git")
	git("worktree", "add", "--detach", worktree)
	must(t, r.prime.SetScript(mishaps(holdAtSpec)))

	inWorktree := operator
	inWorktree.Dir = worktree
	first := r.admits(inWorktree, "https://git.example/example/shop/issues/8", admission.Created)
	if first.Repo != worktree {
		t.Errorf("an issue's link was built in %s", first.Repo)
	}
	r.await(sim.Held, "8")
	r.command(first.ID, run.Cancel{})
	r.ends(first.ID, run.Cancelled, "")
	git("worktree", "remove", "--force", worktree)

	second := r.start("8", run.Options{})
	if named, err := r.runs.Named("8"); len(named) != 1 || named[0].ID != second {
		t.Errorf("8 names %d runs: %v", len(named), err)
	}
}

func TestIdeasWhoseKeysCollideEachGetARun(t *testing.T) {
	r := newRig(t, sim.Script{})
	r.pause()
	byKey := map[string]string{}
	for i := 0; ; i++ {
		text := fmt.Sprint("Export report ", i)
		key := factory.NewIdea(text, nil, "", "").ID
		if byKey[key] == "" {
			byKey[key] = text
			continue
		}
		first := r.start(byKey[key], run.Options{})
		second := r.start(text, run.Options{})
		if again := r.start(text, run.Options{}); first == second || again != second {
			t.Errorf("the runs are %s and %s, and then %s", first, second, again)
		}
		return
	}
}
