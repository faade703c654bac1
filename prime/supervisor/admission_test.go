package supervisor

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/factory"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

func oneSlot(c *Config) { c.MaxRuns = 1 }

func TestTheQueueKeepsItsOrderOverARestart(t *testing.T) {
	r := newRig(t, sim.Script{Plays: map[string]sim.Play{"1": {Mishaps: []sim.Mishap{holdAtSpec}}}}, oneSlot)
	var ids []string
	for n := range 4 {
		ids = append(ids, r.start(fmt.Sprint(n+1), run.Options{}))
	}
	r.await(sim.Held, "1")
	r.command(ids[1], run.Cancel{})
	r.ends(ids[1], run.Cancelled, "")
	r.whileDown(func() {})
	if last, load := r.Queue().Queued[ids[3]], r.Load(); last != (queue.Standing{Place: 2, Why: queue.NoSlot}) || load != (queue.Load{Active: 1, Queued: 2, Ready: 2, Busy: 1, Slots: 1, DayCost: load.DayCost}) {
		t.Errorf("%+v, load %+v", last, r.Load())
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
	admit := func(request string, o run.Options) (string, How) {
		got, how, err := r.Start(r.ctx, operator, order(request, o))
		if err != nil {
			return "", How(err.Error())
		}
		return got.ID, how
	}
	var all sync.WaitGroup
	for _, spelling := range []string{"42", "#42", "https://github.com/example/shop/issues/42", "42"} {
		all.Go(func() { admit(spelling, run.Options{}) })
	}
	all.Wait()
	id := r.Live()[0].ID
	expect := func(o run.Options, want string) {
		t.Helper()
		if got, how := admit("#42", o); !strings.Contains(string(how), want) || got != id && !strings.Contains(string(how), id) {
			t.Errorf("%s %s, want %s %s", got, how, id, want)
		}
	}
	expect(run.Options{}, "joined")
	expect(run.Options{Mode: profiles.Gated}, "another request, base or mode")
	must(t, r.prime.Release("42"))
	r.ends(id, run.NeedsHuman, "")
	expect(run.Options{Mode: profiles.Gated}, "Resume that run")
	expect(run.Options{Budget: profiles.Budget{Cost: 7}}, "revived")
	r.ends(id, run.NeedsHuman, "")
	expect(run.Options{}, "revived")
	if got := r.ends(id, run.Completed, ""); got.Terms.Budget.Cost != 7 {
		t.Error("the cap was lost")
	}
	expect(run.Options{}, "existing")
	first := r.ledger(sim.Prompt)[0].Text
	r.prompted(first, first, first)
}

func TestAnotherRepositorysIssueIsRefused(t *testing.T) {
	r := newRig(t, sim.Script{}, environ("GH_HOST=github.com"))
	must(t, exec.Command("git", "-C", r.repo, "remote", "set-url", "origin", "https://git.example/example/shop.git").Run())
	const url = "https://github.com/other/thing/issues/19"
	_, _, err := r.Start(r.ctx, operator, order(url, run.Options{}))
	refused(t, err, "add --repo shop")
	r.ends(r.start(url, run.Options{Repo: "~/shop"}), run.Completed, "")
}

func TestAnIdeaReachesTheDriver(t *testing.T) {
	r := newRig(t, sim.Script{})
	const text = "Support UTF-8\r\nand SHA-256 --autonomous 到货"
	first := r.ends(r.start(text, run.Options{}), run.Completed, "")
	_, path, _ := strings.Cut(r.ledger(sim.Prompt)[0].Text, "/requests/")
	if data, err := os.ReadFile(filepath.Join(r.cfg.StateDir, "requests", path)); string(data) != text {
		t.Errorf("the file holds %q, %v", data, err)
	}
	if again := r.ends(r.start(text, run.Options{Again: true}), run.Completed, ""); again.Binding.FactoryID == first.Binding.FactoryID {
		t.Error("--again kept the factory id")
	}
}

func TestARepeatedCommandTakesEffectOnce(t *testing.T) {
	r := newRig(t, mishaps(sim.Mishap{At: "spec", Kind: sim.Park, Times: sim.Forever}))
	c := operator
	c.Key = "ask-1"
	for range 2 {
		started, _, err := r.Start(r.ctx, c, order("42", run.Options{}))
		must(t, err)
		r.ends(started.ID, run.NeedsHuman, "")
	}
	c.Key = "ask-2"
	for range 2 {
		named, err := r.Named("ask-1")
		must(t, err)
		resumed, _, err := r.Resume(r.ctx, c, named[0].ID, "")
		must(t, err)
		r.ends(resumed.ID, run.NeedsHuman, "")
	}
	r.prompted(request, request)
}

func TestRefusalsStartNothing(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		run.Options
		adjust func(*Config)
	}{
		"Prime Agent was not found":        {adjust: func(c *Config) { c.Prime = "no-such-prime" }},
		"no skill at":                      {adjust: func(c *Config) { c.Skills = []string{"/no/such/skill"} }},
		"no GH_TOKEN":                      {adjust: func(c *Config) { c.Environ = nil }},
		"/gone is not in a git repository": {adjust: func(c *Config) { c.Repos = []Repo{{Path: "/gone"}} }},
		"None is served":                   {adjust: func(c *Config) { c.Repos = nil }},
		"no local branch":                  {Options: run.Options{Base: "staging"}},
		"one of these first: shop":         {Options: run.Options{Repo: "/"}},
		"careful, default, quick":          {Options: run.Options{Profile: "other"}},
		"above the profile's limit":        {Options: run.Options{Budget: profiles.Budget{Turns: 5000}}},
		"would remove the gates":           {Options: run.Options{Profile: "Careful", Mode: profiles.Autonomous}},
	} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t, sim.Script{}, func(cfg *Config) {
				if c.adjust != nil {
					c.adjust(cfg)
				}
			})
			_, _, err := r.Start(r.ctx, Asker{}, order("42", c.Options))
			if refused(t, err, want); len(r.ledger(""))+len(r.Live()) > 0 {
				t.Error("something was started")
			}
		})
	}
}

func TestARunThatReopensAfterAGateChecksItsRepositoryAgain(t *testing.T) {
	r := newRig(t, sim.Script{}, func(c *Config) { c.Rules.Release = 0 })
	id := r.start("42", run.Options{Mode: profiles.Gated})
	r.waiting(id, 1)
	r.until(id, func(got run.Run) bool { return !got.HoldsSlot() })
	must(t, os.WriteFile(filepath.Join(r.repo, ".factory.json"), []byte("{"), 0o600))
	r.whileDown(func() {})
	r.command(id, run.Answer{Decision: run.Approve})
	r.until(id, isObstructedBy(".factory.json is invalid"))
	r.prompted("/skill:feature --base main 42")
}

func TestARepeatedCancelAllSparesLaterRuns(t *testing.T) {
	r := newRig(t, mishaps(holdAtSpec))
	first, asker := r.start("1", run.Options{}), operator
	asker.Key = "lost reply"
	_, err := r.CancelAll(asker, "")
	must(t, err)
	r.ends(first, run.Cancelled, "")
	later := r.start("2", run.Options{})
	r.resume(first)

	again, err := r.CancelAll(asker, "")
	if must(t, err); len(again) != 1 || again[0].ID != first {
		t.Errorf("the second reply is about %+v", again)
	}
	for _, id := range []string{first, later} {
		if got, _ := r.Get(id); got.End.Outcome != "" {
			t.Errorf("%s is %s", id, got.End.Outcome)
		}
	}
}

func TestAnAskSentBeforeACancelAllStartsNothing(t *testing.T) {
	r := newRig(t, sim.Script{})
	late := operator
	late.Given = time.Now()
	_, err := r.CancelAll(operator, "")
	must(t, err)
	_, _, err = r.Start(r.ctx, late, order("42", run.Options{}))
	refused(t, err, "cancelled all work")
}

func TestASessionThatTheJournalHasForgottenIsEnded(t *testing.T) {
	r := newRig(t, mishaps(holdAtSpec))
	r.start("42", run.Options{})
	r.await(sim.Held, "42")
	r.whileDown(func() { must(t, os.Remove(filepath.Join(r.cfg.StateDir, "journal.db"))) })
	r.noProcesses()
}

func TestEnvironmentLayers(t *testing.T) {
	t.Parallel()
	files := map[string][]string{"shared": {"A=shared", "B=shared", "C="}, "own": {"B=own"}}
	cfg := Config{
		Environ: []string{"A=service", "B=service", "C=service"},
		EnvFile: "shared", ReadEnv: func(path string) ([]string, error) { return files[path], nil },
	}
	for want, lent := range map[string][]string{"A=shared B=own C=service": nil, "A=lent B=own C=service": {"A=lent", "B=lent"}} {
		if env, err := cfg.Environment(Repo{EnvFile: "own"}, lent); strings.Join(env, " ") != want {
			t.Errorf("got %q, %v; want %s", env, err, want)
		}
	}
}

func TestARemovedWorktreeIsStillItsRepository(t *testing.T) {
	r := newRig(t, sim.Script{})
	git := func(args ...string) { must(t, exec.Command("git", append([]string{"-C", r.repo}, args...)...).Run()) }
	worktree := filepath.Join(filepath.Dir(r.repo), "worktree")
	git("remote", "set-url", "origin", "git@github.com:example/shop.git")
	git("worktree", "add", "--detach", worktree)
	must(t, r.prime.SetScript(mishaps(holdAtSpec)))

	inWorktree := operator
	inWorktree.Dir = worktree
	first, _, err := r.Start(r.ctx, inWorktree, order("https://github.com/example/shop/issues/8", run.Options{}))
	if must(t, err); first.Repo != worktree {
		t.Errorf("an issue's link was built in %s", first.Repo)
	}
	r.await(sim.Held, "8")
	r.command(first.ID, run.Cancel{})
	r.ends(first.ID, run.Cancelled, "")
	git("worktree", "remove", "--force", worktree)

	second := r.start("8", run.Options{})
	if named, err := r.Named("8"); len(named) != 1 || named[0].ID != second {
		t.Errorf("8 names %d runs: %v", len(named), err)
	}
}

func TestIdeasWhoseKeysCollideEachGetARun(t *testing.T) {
	r := newRig(t, sim.Script{})
	must(t, r.Pause(run.Party{}, ""))
	byKey := map[string]string{}
	for i := 0; ; i++ {
		text := fmt.Sprint("Export report ", i)
		key := factory.NewIdea(text, nil, "", "").ID
		if byKey[key] == "" {
			byKey[key] = text
			continue
		}
		first, second := r.start(byKey[key], run.Options{}), r.start(text, run.Options{})
		if again := r.start(text, run.Options{}); first == second || again != second {
			t.Errorf("the runs are %s and %s, and then %s", first, second, again)
		}
		return
	}
}

func TestAnInspectionServesOnlyTheAsksThatWereGivenBeforeIt(t *testing.T) {
	b := newBacklog(t, sim.Script{})
	b.pause()
	givenNow := func() Asker {
		a := operator
		a.Given = time.Now()
		return a
	}
	first, second := givenNow(), givenNow()
	b.ask(first, "1", run.Options{})
	b.git(b.repo, "branch", "release")
	// On a slow machine the inspection may have expired.
	_, err := b.try(second, "2", run.Options{Base: "release"})
	if time.Since(first.Given) < inspectionKept {
		refused(t, err, `no local branch "release"`)
	}
	b.ask(givenNow(), "3", run.Options{Base: "release"})
}

func TestARefusalOffersModelsOfEachProvider(t *testing.T) {
	t.Parallel()
	if got := someOfEachProvider([]string{"a/1", "a/2", "a/3", "b/1"}, 3); !slices.Equal(got, []string{"a/1", "b/1", "a/2"}) {
		t.Errorf("got %q", got)
	}
}
