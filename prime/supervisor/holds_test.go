package supervisor_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/admission"
	"feature-factory/prime/agent/sim"
	hubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
	"feature-factory/prime/runs"
	"feature-factory/prime/settings"
	"feature-factory/prime/supervisor"
	"feature-factory/profiles"
)

// failsToLaunch waits until a run's launch has failed, and has given up its slot for it.
func (r *rig) failsToLaunch(id string) run.LaunchFailure {
	r.t.Helper()
	got := r.until(id, func(r run.Run) bool { return r.LaunchFailure.Reason != "" && !r.LaunchFailure.Due && !r.HoldsSlot() })
	if got.State != run.Queued {
		r.t.Fatalf("its launch did not fail, but it ended: %+v", got.End)
	}
	return got.LaunchFailure
}

func quickTries(cfg *supervisor.Config) { cfg.Rules.FreeTry = 20 * time.Millisecond }

// always makes every first call of a model go wrong in that way.
func always(kind sim.Trouble, text string) sim.Script {
	return mishaps(sim.Mishap{At: "init", Kind: kind, Text: text, Times: sim.Forever})
}

func (b *backlog) askAll(a runs.Asker, tickets ...string) (ids []string) {
	b.t.Helper()
	b.pause()
	for _, ticket := range tickets {
		ids = append(ids, b.ask(a, ticket, run.Options{}))
	}
	b.unpause()
	return ids
}

// tried returns the tickets whose drivers have been prompted.
func (r *rig) tried() (tickets []string) {
	for _, e := range r.ledger(sim.Prompt) {
		ticket, ok := strings.CutPrefix(e.Text, "/skill:feature --autonomous --base main ")
		if ok && !slices.Contains(tickets, ticket) {
			tickets = append(tickets, ticket)
		}
	}
	return tickets
}

func TestARejectedKeyHoldsOnlyItsRepositoryAndEndsNoRun(t *testing.T) {
	files := &envFiles{}
	files.write("/config/shop.env", "MODEL_API_KEY=expired-Xk9mQ2pL")
	other, err := sim.NewRepo(t.TempDir())
	must(t, err)
	rejected := sim.Play{Mishaps: []sim.Mishap{{At: "init", Kind: sim.Unauthorized, Times: sim.Forever}}}
	script := sim.Script{Plays: map[string]sim.Play{"1": rejected, "2": rejected}}
	b := newBacklog(t, script, oneSlot, files.install, func(cfg *supervisor.Config) {
		cfg.Settings.Repos = []settings.Repo{
			{Path: cfg.Settings.Repos[0].Path, Name: "shop", EnvFile: "/config/shop.env"},
			{Path: other, Name: "billing"},
		}
	})
	b.pause()
	first := b.ask(member("alice"), "1", run.Options{Repo: "shop"})
	second := b.ask(member("alice"), "2", run.Options{Repo: "shop"})
	elsewhere := b.ask(member("alice"), "3", run.Options{Repo: "billing"})
	b.unpause()

	b.ends(elsewhere, run.Completed, "")
	b.failsToLaunch(first)
	b.until(second, func(r run.Run) bool { return r.Queueing.Told != "" })
	contains(t, b.View.Queue.Plan().Queued[second].Hold, "in shop", "rejected the credentials", "/config/shop.env")
	if tried := b.tried(); !slices.Equal(tried, []string{"1", "3"}) {
		t.Errorf("these were tried: %v", tried)
	}

	must(t, b.prime.SetScript(sim.Script{}))
	files.write("/config/shop.env", "MODEL_API_KEY=renewed-Xk9mQ2pL")
	b.ends(first, run.Completed, "")
	b.ends(second, run.Completed, "")
	if told := b.alerts(first, second, elsewhere); len(told) != 1 {
		t.Errorf("their asker was told %q", told)
	}
}

func TestALaunchFailureIsTriedAgainUntilItIsMended(t *testing.T) {
	t.Parallel()
	for want, script := range map[string]sim.Script{
		`no "feature" skill`:       {NoSkill: true},
		"rejected the credentials": always(sim.Unauthorized, ""),
		"usage limit":              always(sim.ProviderError, "400 You have reached your specified API usage limits"),
		"keeps failing":            always(sim.ProviderError, "529 overloaded"),
		"never calls the model":    always(sim.Keyless, ""),
	} {
		for _, dialect := range dialects {
			t.Run(want+" on "+string(dialect), func(t *testing.T) {
				script := script
				script.Dialect = dialect
				b := newBacklog(t, script, oneSlot, quickTries, func(cfg *supervisor.Config) { cfg.Rules.ProviderOutage = 0 })
				ids := b.askAll(member("alice"), "1", "2")
				triedAgain := func(r run.Run) bool { return r.LaunchFailure.Tried.After(r.LaunchFailure.Since) }
				if want == "never calls the model" {
					b.whileDown(func() { b.cfg.Rules.Delivery = 500 * time.Millisecond })
					b.until(ids[0], triedAgain)
					b.whileDown(func() { b.cfg.Rules.Delivery = patience }) // A driver that works may be slow.
				}
				again := b.until(ids[0], triedAgain)
				contains(t, again.LaunchFailure.Reason, want)
				if held := b.stands(ids[1], queue.Held); held.Session().Count > 0 || again.Spend.Used.Cost > 0 {
					t.Errorf("the second has had %d sessions, and the first has cost $%v",
						held.Session().Count, again.Spend.Used.Cost)
				}

				must(t, b.prime.SetScript(sim.Script{Dialect: script.Dialect}))
				for _, id := range ids {
					b.ends(id, run.Completed, "")
				}
				if told := b.alerts(ids...); len(told) != 1 {
					t.Errorf("their asker was told %q", told)
				}
			})
		}
	}
}

func TestAModelThatPrimeLacksHoldsOnlyTheRunsThatWouldUseIt(t *testing.T) {
	b := newBacklog(t, sim.Script{}, oneSlot, func(cfg *supervisor.Config) {
		cfg.Settings.Profiles["odd"] = profiles.Profile{Model: "sim/unknown"}.Or(cfg.Settings.Profiles[profiles.Default])
	})
	odd := b.start("1", run.Options{Profile: "odd"})
	contains(t, b.failsToLaunch(odd).Reason, "driver's model sim/unknown")
	b.ends(b.start("2", run.Options{}), run.Completed, "")

	b.edit(func(s *settings.Settings) {
		s.Profiles = profiles.Builtin()
		s.Profiles["odd"] = s.Profiles[profiles.Default]
	})
	b.ends(odd, run.Completed, "")
}

func TestASpecialistsModelThatPrimeLacksCostsNoModelCall(t *testing.T) {
	r := newRig(t, sim.Script{})
	pins := filepath.Join(r.repo, ".prime/agent/feature-factory.json")
	must(t, os.MkdirAll(filepath.Dir(pins), 0o700))
	must(t, os.WriteFile(pins, []byte(`{"profiles":{"builder":{"model":"sim/unknown"}}}`), 0o600))
	id := r.start("42", run.Options{})
	contains(t, r.failsToLaunch(id).Reason, "specialists' model sim/unknown")
	r.prompted()
	r.noProcesses()

	must(t, os.Remove(pins))
	r.resume(id)
	r.ends(id, run.Completed, "")
}

func TestARunThatIsParkedOnItsGitHubTokenGoesOnWhenThatIsReplaced(t *testing.T) {
	files := &envFiles{}
	parks := sim.Mishap{At: "story", Kind: sim.Park, Text: "publishing identity mismatch: the token is another account's"}
	script := sim.Script{Plays: map[string]sim.Play{"1": {Mishaps: []sim.Mishap{parks}}}}
	b := newBacklog(t, script, oneSlot, quickTries, files.install)
	ids := b.askAll(member("alice"), "1", "2")
	if failure := b.failsToLaunch(ids[0]); !failure.Paid || !strings.Contains(failure.Reason, "another account's") {
		t.Errorf("its launch failure is %+v", failure)
	}
	b.stands(ids[1], queue.Held)

	files.write(sharedEnv, "GH_TOKEN=ghp_"+strings.Repeat("a1B2", 9))
	for _, id := range ids {
		b.ends(id, run.Completed, "")
	}
	events, err := b.runs.Events(ids[0], 0)
	must(t, err)
	if starts := slices.DeleteFunc(events, func(e run.Event) bool { return e.Type != run.EventStarted }); len(starts) != 1 {
		t.Errorf("it was said to start %d times", len(starts))
	}
}

const notFound = "Provider rejected the request (not_found_error, 404): no such model"

func TestThreeRunsThatFailAlikeHoldThoseThatWouldFollowAndNoneIsLost(t *testing.T) {
	b := newBacklog(t, always(sim.ProviderError, notFound), oneSlot, quickTries)
	ids := b.askAll(member("alice"), "1", "2", "3", "4", "5", "6")
	b.until(ids[2], func(r run.Run) bool { return r.LaunchFailure.Tried.After(r.LaunchFailure.Since) })
	b.stands(ids[5], queue.Held)
	contains(t, b.View.Queue.Load().Held, "in shop", "no such model")
	if tried := b.tried(); !slices.Equal(tried, []string{"1", "2", "3"}) {
		t.Errorf("these were tried: %v", tried)
	}

	must(t, b.prime.SetScript(sim.Script{}))
	for _, id := range ids {
		b.ends(id, run.Completed, "")
	}
	if told := b.alerts(ids...); len(slices.DeleteFunc(told, func(text string) bool { return text == "" })) != 1 {
		t.Errorf("their asker was told %q", told)
	}
}

func TestAFailureThatOtherRunsGetPastEndsOnlyItsOwnRun(t *testing.T) {
	t.Parallel()
	for _, at := range []string{"init", "build-api"} {
		t.Run(at, func(t *testing.T) {
			own := sim.Play{Mishaps: []sim.Mishap{{At: at, Kind: sim.ProviderError, Text: notFound, Times: sim.Forever}}}
			b := newBacklog(t, sim.Script{Plays: map[string]sim.Play{"1": own}}, oneSlot)
			ids := b.askAll(operator, "1", "2", "3")
			b.ends(ids[0], run.Failed, "no such model")
			b.ends(ids[1], run.Completed, "")
			b.ends(ids[2], run.Completed, "")
		})
	}
}

// refusing is a driver that refuses every request, which costs a model call each time.
var refusing = always(sim.EndTurn, "factory config entry 'resolve' failed with exit status 1; no session or run created.")

func TestThreeRunsThatFailAlikeAtACostEndAndHoldThoseThatWouldFollow(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		pause     time.Duration
		mend      func(*backlog)
		completed int // counted from the last
	}{
		"by itself":  {20 * time.Millisecond, func(*backlog) {}, 3},
		"resume all": {time.Hour, (*backlog).resumeAll, 6},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBacklog(t, refusing, oneSlot, func(cfg *supervisor.Config) { cfg.Rules.PaidTry = c.pause })
			ids := b.askAll(member("alice"), "1", "2", "3", "4", "5", "6")
			for _, id := range ids[:3] {
				b.ends(id, run.Failed, "'resolve' failed")
			}
			b.until(ids[3], func(r run.Run) bool { return r.LaunchFailure.Paid && (c.pause == time.Hour || r.Session().Count > 2) })
			b.stands(ids[5], queue.Held)
			if tried := b.tried(); slices.Contains(tried, "5") || slices.Contains(tried, "6") {
				t.Errorf("these were tried: %v", tried)
			}

			must(t, b.prime.SetScript(sim.Script{}))
			c.mend(b)
			for _, id := range ids[len(ids)-c.completed:] {
				b.ends(id, run.Completed, "")
			}
		})
	}
}

func TestAHoldForFailuresOutlivesARestartAndTheRunThatCarriesIt(t *testing.T) {
	b := newBacklog(t, refusing, oneSlot)
	ids := b.askAll(operator, "1", "2", "3", "4", "5", "6")
	b.failsToLaunch(ids[3])
	b.pause() // Without the pause, the next service would try it at once, since its environment may differ.
	b.restart()
	b.command(ids[3], run.Cancel{})
	if failure := b.failsToLaunch(ids[4]); !failure.Unforeseen {
		t.Errorf("the next run's launch failure is %+v", failure)
	}
	b.stands(ids[5], queue.Held)
}

func TestOneRunsOwnTroubleDoesNotHoldOthersForEver(t *testing.T) {
	own := sim.Play{Mishaps: []sim.Mishap{{At: "init", Kind: sim.Unauthorized, Times: sim.Forever}}}
	b := newBacklog(t, sim.Script{Plays: map[string]sim.Play{"1": own}}, oneSlot, quickTries, func(cfg *supervisor.Config) {
		cfg.Rules.SecondOpinion = 50 * time.Millisecond
	})
	ids := b.askAll(operator, "1", "2", "3")
	b.ends(ids[1], run.Completed, "")
	b.ends(ids[2], run.Completed, "")
	if got := b.until(ids[0], func(r run.Run) bool { return r.LaunchFailure.Alone }); got.State == run.Ended {
		t.Errorf("it ended: %+v", got.End)
	}
}

func TestResumeAllIsRepeatedSafely(t *testing.T) {
	b := newBacklog(t, refusing, oneSlot)
	ids := b.askAll(operator, "1", "2", "3")
	b.ends(ids[2], run.Failed, "'resolve' failed")
	must(t, b.prime.SetScript(sim.Script{}))
	asker := operator
	asker.Key = "lost reply"
	for range 2 {
		resumed, err := b.Admitter.ResumeAll(b.ctx, asker, admission.ResumeAll{Unpause: true})
		if err != nil || len(resumed) != 3 {
			t.Fatalf("resumed %d runs: %v", len(resumed), err)
		}
	}
	for _, id := range ids {
		b.ends(id, run.Completed, "")
	}
}

// ownTrouble returns a script in which the first model call of each of those tickets goes wrong, and no other's.
func ownTrouble(kind sim.Trouble, texts map[string]string) sim.Script {
	script := sim.Script{Plays: map[string]sim.Play{}}
	for ticket, text := range texts {
		script.Plays[ticket] = always(kind, text).Default
	}
	return script
}

func TestOneRunsOwnTroubleDoesNotHoldOthersForEverBesideAnothers(t *testing.T) {
	script := ownTrouble(sim.Unauthorized, map[string]string{"1": "", "3": ""})
	b := newBacklog(t, script, oneSlot, quickTries, func(cfg *supervisor.Config) {
		cfg.Rules.SecondOpinion = 50 * time.Millisecond
	})
	first := b.askAll(operator, "1", "2")
	b.ends(first[1], run.Completed, "")
	b.until(first[0], func(r run.Run) bool { return r.LaunchFailure.Alone })
	b.ends(b.askAll(operator, "3", "4")[1], run.Completed, "")
}

func TestRunsThatFailUnalikeDoNotWaitForEachOther(t *testing.T) {
	reasons := map[string]string{"1": "400 prompt is too long", "2": "400 the image is not valid"}
	b := newBacklog(t, ownTrouble(sim.ProviderError, reasons), oneSlot, quickTries)
	ids := b.askAll(operator, "1", "2")
	b.ends(ids[0], run.Failed, "prompt is too long")
	b.ends(ids[1], run.Failed, "the image is not valid")
}

func TestAnEditOfTheModelReachesTheRunsThatHaveMetItsFailure(t *testing.T) {
	b := newBacklog(t, always(sim.ProviderError, notFound), oneSlot)
	ids := b.askAll(operator, "1", "2", "3", "4")
	b.stands(ids[3], queue.Held)
	b.failsToLaunch(ids[2])

	must(t, b.prime.SetScript(sim.Script{}))
	b.edit(func(s *settings.Settings) {
		s.Profiles = profiles.Builtin()
		s.Profiles[profiles.Default] = profiles.Profile{Model: "sim/specialist"}.Or(s.Profiles[profiles.Default])
	})
	for _, id := range ids {
		if got := b.ends(id, run.Completed, "").Profile.Model; got != "sim/specialist" {
			t.Errorf("%s has worked with the model %q", id, got)
		}
	}
}

func TestTriesUseUpNoneOfARunsTime(t *testing.T) {
	b := newBacklog(t, always(sim.Unauthorized, ""), quickTries)
	id := b.start("1", run.Options{})
	first := b.until(id, func(r run.Run) bool { return r.LaunchFailure.Reason != "" })
	later := b.until(id, func(r run.Run) bool { return r.Session().Count > first.Session().Count+2 })
	if later.Spend.Used.Time != first.Spend.Used.Time {
		t.Errorf("it had used %v, and after some tries %v", first.Spend.Used.Time, later.Spend.Used.Time)
	}
}

// rechecks waits until the queue has been checked several times.
func (f *envFiles) rechecks(r *rig) {
	r.t.Helper()
	since := f.reads.Load()
	r.eventually(func() bool { return f.reads.Load() >= since+50 })
}

func TestARevisionThatIsHeldBeforeItHasASessionWaitsOutItsPause(t *testing.T) {
	files := &envFiles{}
	b := newHostedBacklog(t, files.install)
	parent := b.opened()
	b.pause()
	id := b.revise(parent, "Call it basket")
	b.hub.SetToken(token, hubsim.Token{Revoked: true})
	b.unpause()

	first := b.until(id, func(r run.Run) bool { return r.LaunchFailure.Reason != "" })
	files.rechecks(b.rig)
	if got := b.failsToLaunch(id); !got.Tried.Equal(first.LaunchFailure.Since) {
		t.Errorf("with a pause of an hour, it was tried again after %v", got.Tried.Sub(got.Since))
	}
}

func TestATryThatBeganBeforeAnotherRunWorkedIsNotItsLast(t *testing.T) {
	files := &envFiles{}
	b := newBacklog(t, always(sim.ProviderError, notFound), oneSlot, files.install)
	ids := b.askAll(operator, "1", "2", "3", "4")
	b.failsToLaunch(ids[2])

	// The next try is stopped short of its failure, and another run gets a reply meanwhile.
	fails := sim.Mishap{At: "init", Kind: sim.ProviderError, Text: notFound, Times: sim.Forever}
	must(t, b.prime.SetScript(mishaps(sim.Mishap{At: "init", Kind: sim.Hold}, fails)))
	files.write(sharedEnv, "EDITED=1")
	b.await(sim.Held, "1")
	other := b.now(ids[3])
	runtest.Edit(&other, func(f *run.Feature) { f.Driver.Session = run.Session{Opened: b.clock.Now(), Proof: run.Replied} })
	b.Admitter.Holds.NoteProgress(&other)
	files.rechecks(b.rig)
	must(t, b.prime.SetScript(sim.Script{}))
	must(t, b.prime.Release("1"))
	for _, id := range ids {
		b.ends(id, run.Completed, "")
	}
}

func TestTheAskerHearsThatARoundIsHeld(t *testing.T) {
	h := newHosted(t, hosting{CI: passing, Play: sim.Play{Mishaps: []sim.Mishap{{At: "revised", Kind: sim.Unauthorized}}}})
	id := h.follows(profiles.UntilMerged, awaitsMerge)
	h.site.Pull(1).Comment("maintainer", "Use cents")
	round := h.round(id, 1)
	h.until(round, func(r run.Run) bool { return r.Queueing.Told != "" })
	contains(t, strings.Join(h.alerts(id), "\n"), "rejected the credentials") // Nobody follows the round itself.
}

func TestResumeAllAcceptsNoOtherIdentityForAnEndedRun(t *testing.T) {
	files := &envFiles{}
	b := newBacklog(t, refusing, oneSlot, files.install)
	ids := b.askAll(member("alice"), "1", "2", "3")
	admitted := b.ends(ids[2], run.Failed, "'resolve' failed").Identity
	must(t, b.prime.SetScript(sim.Script{}))

	files.write(sharedEnv, "FACTORY_PUBLISHING_IDENTITY=someone-else")
	caller := operator
	caller.Env = []string{"FACTORY_PUBLISHING_IDENTITY=the-operator"}
	_, err := b.Admitter.ResumeAll(b.ctx, caller, admission.ResumeAll{Unpause: true})
	must(t, err)
	contains(t, b.stands(ids[0], queue.Setup).Prerequisites.PreflightFailure, "would now publish as someone-else")

	files.write(sharedEnv)
	for _, id := range ids {
		if got := b.ends(id, run.Completed, "").Identity; got != admitted {
			t.Errorf("it was admitted as %+v, and ran as %+v", admitted, got)
		}
	}
}
