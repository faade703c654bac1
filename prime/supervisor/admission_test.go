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

	"feature-factory/prime/agent/sim"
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
	if last, _ := r.Get(ids[3]); r.Place(last) != 2 || r.Load() != (Load{Active: 1, Queued: 2, Busy: 1, Slots: 1}) {
		t.Errorf("place %d, load %+v", r.Place(last), r.Load())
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

func TestASharedFailureHoldsTheQueue(t *testing.T) {
	script := sim.Script{Plays: map[string]sim.Play{"1": {Mishaps: []sim.Mishap{holdAtSpec, {At: "spec", Kind: sim.Unauthorized}}}}}
	r := newRig(t, script, oneSlot)
	first := r.start("1", run.Options{})
	var queued []string
	for _, ticket := range []string{"2", "3"} {
		started, _, err := r.Start(r.ctx, Caller{Party: run.Party{Name: "other"}}, order(ticket, run.Options{}))
		must(t, err)
		queued = append(queued, started.ID)
	}
	must(t, r.prime.Release("1"))
	r.ends(first, run.Failed, "credentials")
	r.whileDown(func() {})
	for i, want := range []int{1, 0} {
		if events, err := r.Events(queued[i], 0); err != nil || len(events) != want || r.Load().Queued != 2 {
			t.Errorf("run %d has the events %v, want %d; load %+v", i, events, want, r.Load())
		}
	}

	_, err := r.ResumeAll(r.ctx, Caller{Party: run.Party{Name: "stranger"}}, "")
	refused(t, err, "none of the held runs is yours")
	_, err = r.ResumeAll(r.ctx, operator, "")
	must(t, err)
	for _, id := range append(queued, first) {
		r.ends(id, run.Completed, "")
	}
}

func TestOneBadRunCannotHoldTheQueueForEver(t *testing.T) {
	r := newRig(t, mishaps(sim.Mishap{At: "spec", Kind: sim.Unauthorized, Times: sim.Forever}))
	id := r.start("42", run.Options{})
	if r.ends(id, run.Failed, "credentials"); r.Held() == "" {
		t.Fatal("the queue is not held")
	}
	r.resume(id, "")
	if r.ends(id, run.Failed, "credentials"); r.Held() != "" {
		t.Fatal("the queue is held again")
	}
}

func TestTheSameWorkHasOneRun(t *testing.T) {
	r := newRig(t, mishaps(holdAtSpec, sim.Mishap{At: "spec", Kind: sim.Park, Times: 2}))
	meet := func(request string, o run.Options) (string, Admission) {
		got, how, err := r.Start(r.ctx, operator, order(request, o))
		if err != nil {
			return "", Admission(err.Error())
		}
		return got.ID, how
	}
	var all sync.WaitGroup
	for _, spelling := range []string{"42", "#42", "https://github.com/example/shop/issues/42", "42"} {
		all.Go(func() { meet(spelling, run.Options{}) })
	}
	all.Wait()
	id := r.Live(operator)[0].ID
	expect := func(o run.Options, want string) {
		t.Helper()
		if got, how := meet("#42", o); !strings.Contains(string(how), want) || got != id && !strings.Contains(string(how), id) {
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
	if got := r.ends(id, run.Completed, ""); got.Profile.Budget.Cost != 7 {
		t.Error("the cap was lost")
	}
	expect(run.Options{}, "existing")
	first := r.ledger(sim.Prompt)[0].Text
	r.prompted(first, first, first)
}

func TestAnotherRepositorysIssueIsRefused(t *testing.T) {
	r := newRig(t, sim.Script{})
	must(t, exec.Command("git", "-C", r.repo, "remote", "set-url", "origin", "git@github.com:example/shop.git").Run())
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
	if again := r.ends(r.start(text, run.Options{Again: true}), run.Completed, ""); again.FactoryID == first.FactoryID {
		t.Error("--again kept the factory id")
	}
}

func TestARepeatedCommandTakesEffectOnce(t *testing.T) {
	r := newRig(t, mishaps(sim.Mishap{At: "spec", Kind: sim.Park, Times: sim.Forever}))
	c := Caller{Local: true, Key: "ask-1"}
	for range 2 {
		started, _, err := r.Start(r.ctx, c, order("42", run.Options{}))
		must(t, err)
		r.ends(started.ID, run.NeedsHuman, "")
	}
	c.Key = "ask-2"
	for range 2 {
		resumed, err := r.Resume(r.ctx, c, "ask-1", "")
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
			_, _, err := r.Start(r.ctx, Caller{}, order("42", c.Options))
			if refused(t, err, want); len(r.ledger(""))+len(r.Live(operator)) > 0 {
				t.Error("something was started")
			}
		})
	}
}

func TestWhatOnlyPrimeKnowsIsRefusedBeforeAnyModelCall(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		script      sim.Script
		model, file string
	}{
		`no "feature" skill`:             {script: sim.Script{NoSkill: true}},
		"driver's model other/driver":    {model: "other/driver"},
		"driver's model sim/unknown":     {model: "sim/unknown"},
		"specialists' model sim/unknown": {file: `{"profiles":{"builder":{"model":"sim/unknown"}}}`},
	} {
		t.Run(want, func(t *testing.T) {
			inDialects(t, c.script, func(t *testing.T, r *rig) {
				must(t, os.MkdirAll(filepath.Join(r.repo, ".prime/agent"), 0o700))
				must(t, os.WriteFile(filepath.Join(r.repo, ".prime/agent/feature-factory.json"), []byte(c.file), 0o600))
				if got := r.ends(r.start("42", run.Options{}), run.Failed, want); !got.End.Refused || r.Held() != "" {
					t.Errorf("%+v, held: %q", got.End, r.Held())
				}
				r.prompted()
				r.noProcesses()
			}, func(cfg *Config) {
				cfg.Profiles[profiles.Default] = profiles.Profile{Model: c.model}.Or(cfg.Profiles[profiles.Default])
			})
		})
	}
}

func TestWhoMayDoWhat(t *testing.T) {
	r := newRig(t, mishaps(holdAtSpec))
	private, err := sim.NewRepo(filepath.Join(filepath.Dir(r.repo), "private")) // removed only once its run has been stopped
	must(t, err)
	asker := Caller{Party: run.Party{Name: "shop-codex", ID: "1", Circle: "dev"}}
	_, _, err = r.Start(r.ctx, asker, order("42", run.Options{Repo: private}))
	refused(t, err, "there is no repository")
	_, err = r.Find(asker, r.start("43", run.Options{Repo: private}))
	refused(t, err, "there is no run")

	_, _, err = r.Start(r.ctx, asker, order("42", run.Options{}))
	must(t, err)
	for name, c := range map[string]struct {
		Caller
		may bool
	}{
		"under a new id":    {Caller{Party: run.Party{Name: "shop-codex", ID: "2", Circle: "dev"}}, true},
		"a person":          {Caller{Party: run.Party{Name: "telegram"}, Human: true}, true},
		"a namesake":        {Caller{Party: run.Party{Name: "shop-codex", ID: "3", Circle: "ops"}}, false},
		"another in circle": {Caller{Party: run.Party{Name: "docs-pi", ID: "4", Circle: "dev"}}, false},
	} {
		if _, err := r.Command(c.Caller, "#42", run.Steer{Text: "use cents"}); (err == nil) != c.may {
			t.Errorf("%s: %v", name, err)
		}
	}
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
