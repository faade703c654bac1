package supervisor_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/factory"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/profiles"
)

func (b *backlog) retry(id, text string) run.Run {
	b.t.Helper()
	r := b.admitted(b.Admitter.Retry(b.ctx, operator, id, text))
	return r
}

// heard returns all that the last driver has been told besides the request.
func (b *backlog) heard() (text string) {
	for _, e := range b.ledger(sim.Prompt) {
		text += e.Text
		if strings.HasPrefix(e.Text, "/skill:feature") {
			text = ""
		}
	}
	return text
}

// briefed waits until a run's driver has been given a message besides the request.
func (r *rig) briefed(id string) {
	r.t.Helper()
	_, err := r.prime.Await(r.ctx, func(e sim.Entry) bool {
		return e.Kind == sim.Prompt && e.SessionFile == r.View.Dir.Transcript(id) && !strings.HasPrefix(e.Text, "/skill:feature")
	})
	must(r.t, err)
}

// heldAtPlan keeps the simulated driver of a retry, which takes no time, from ending before its message reaches it.
var heldAtPlan = sim.Mishap{At: "plan", Kind: sim.Hold}

// completes lets a retry of 42 run to its end, once it has been given its message.
func (b *backlog) completes(id string) {
	b.t.Helper()
	b.briefed(id)
	must(b.t, b.prime.Release("42"))
	b.ends(id, run.Completed, "")
}

func endsAtSpec(kind sim.Trouble) sim.Script {
	trouble := []sim.Mishap{{At: "spec", Kind: kind, Text: "the tax rule is unclear"}, heldAtPlan}
	return sim.Script{Default: sim.Play{Git: true, Mishaps: trouble}}
}

func TestRetryStartsAfreshAndTellsTheDriverWhyAndTheUsersWords(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script  sim.Script
		outcome run.Outcome
		reason  string
	}{
		"blocked": {endsAtSpec(sim.EndBlocked), run.Blocked, "the tax rule is unclear"},
		"partial": {endsAtSpec(sim.EndPartial), run.Partial, "the tax rule is unclear"},
		"parked":  {endsAtSpec(sim.Park), run.NeedsHuman, "the tax rule is unclear"},
		"failed":  {endsAtSpec(sim.BrokenState), run.Failed, "cannot read"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBacklog(t, c.script)
			old := b.ends(b.start("42", run.Options{}), c.outcome, c.reason)
			fresh := b.retry(old.ID, "Use 19 percent")
			b.completes(fresh.ID)
			kept := factory.SandboxPath(old.FactoryRoot(), "42")
			contains(t, b.heard(), "that run ended "+string(c.outcome), c.reason, "Use 19 percent")
			b.began("42", "42")
			if _, err := os.Stat(filepath.Join(kept, ".factory", "42", "run.json")); err != nil || fresh.Build().RetryOf != old.ID {
				t.Errorf("%s retries %q, and of the old sandbox: %v", fresh.ID, fresh.Build().RetryOf, err)
			}
			_, err := b.Admitter.Resume(b.ctx, operator, old.ID, "")
			refused(t, err, "result "+fresh.ID)
			_, err = b.Admitter.Retry(b.ctx, operator, old.ID, "")
			refused(t, err, "has been retried as "+fresh.ID)
			_, err = b.Admitter.Retry(b.ctx, operator, fresh.ID, "")
			refused(t, err, "has a pull request")
		})
	}
}

func TestRetryAfterAFailedBootstrap(t *testing.T) {
	recording, err := filepath.Abs("../agent/sim/testdata/factory/bootstrap-failed.jsonl")
	must(t, err)
	b := newBacklog(t, sim.Script{Default: sim.Play{Recording: recording}})
	old := b.ends(b.start("42", run.Options{}), run.Failed, "")
	must(t, b.prime.SetScript(mishaps(heldAtStory)))
	b.completes(b.retry(old.ID, "").ID)
	contains(t, b.heard(), "that run ended failed")
	if _, err := os.Stat(filepath.Join(factory.SandboxPath(old.FactoryRoot(), "42"), ".gitignore")); err != nil {
		t.Error(err)
	}
}

func TestRetryOfARunThatWasStoppedAtAGateKeepsItsGates(t *testing.T) {
	b := newBacklog(t, sim.Script{})
	id := b.start("42", run.Options{Mode: "gated"})
	b.waiting(id, 1)
	_, err := b.Admitter.Retry(b.ctx, operator, id, "")
	refused(t, err, "is still waiting")
	b.command(id, run.Answer{Decision: run.Stop, Text: "too broad"})
	b.ends(id, run.Cancelled, "too broad")
	must(t, b.prime.SetScript(mishaps(heldAtStory)))
	fresh := b.retry(id, "").ID
	b.briefed(fresh)
	must(t, b.prime.Release("42"))
	if wait := b.waiting(fresh, 1); wait.Gate != "story" {
		t.Errorf("it waits at %+v", wait)
	}
	contains(t, b.heard(), "too broad")
}

func TestARetryHasItsOwnCheckoutOfThePresentBaseAndLeavesTheOldSandboxWhole(t *testing.T) {
	b := newHostedBacklog(t)
	b.play("42", sim.Mishap{At: "spec", Kind: sim.EndBlocked}, heldAtPlan)
	old := b.ends(b.start("42", run.Options{}), run.Blocked, "")
	b.commitIn(old.Sandbox(), "mine.txt")
	b.put(filepath.Join(old.Sandbox(), "draft.go"))
	before := b.everyByteIn(old.FactoryRoot())
	newer := b.pushCommit("main")

	keyed := operator
	keyed.Key = "the retry"
	fresh := b.admitted(b.Admitter.Retry(b.ctx, keyed, old.ID, ""))
	b.await(sim.Held, "42")
	b.restart()
	if repeated := b.admitted(b.Admitter.Retry(b.ctx, keyed, old.ID, "")); repeated.ID != fresh.ID {
		t.Errorf("the repeated command gave %s", repeated.ID)
	}
	b.completes(fresh.ID)
	b.builtOn(fresh.ID, newer)
	b.began("42", "42")
	contains(t, b.heard(), old.Sandbox())
	contains(t, b.changes(old.ID, "").Files.Patch(), "mine.txt", "draft.go")
	b.unchanged(old.FactoryRoot(), before)
}

func TestRetryTwiceKeepsEachSandboxAndLosesNoWords(t *testing.T) {
	script := endsAtSpec(sim.EndBlocked)
	script.Default.Mishaps[0].Times = 2
	b := newBacklog(t, script)
	ask := submission("42", run.Options{})
	ask.Text = "Mind the cents"
	ask.Attachments = []string{"/inbox/rates.csv"}
	first := b.admitted(b.Admitter.Start(b.ctx, operator, ask))
	b.until(first.ID, func(run.Run) bool { return false })
	second := b.until(b.retry(first.ID, "").ID, func(run.Run) bool { return false })

	b.pause()
	unstarted := b.retry(second.ID, "Use 19 percent").ID
	b.command(unstarted, run.Cancel{})
	last := b.retry(unstarted, "And round up").ID
	b.resumeAll()
	b.briefed(last)
	contains(t, b.heard(), "Mind the cents", "/inbox/rates.csv", "the tax rule is unclear", "Use 19 percent", "And round up")
	for _, id := range []string{first.ID, second.ID} {
		b.git(new(b.now(id)).Sandbox(), "rev-parse", "feature/42")
	}
}

func TestOnlyTheLatestRunOfATicketIsRetried(t *testing.T) {
	b := newBacklog(t, mishaps(heldAtStory))
	b.pause()
	older := b.start("42", run.Options{})
	b.command(older, run.Cancel{})
	b.ends(older, run.Cancelled, "")
	newer := b.start("42", run.Options{})
	b.command(newer, run.Cancel{})
	_, err := b.Admitter.Retry(b.ctx, operator, older, "")
	refused(t, err, newer)
	b.ends(newer, run.Cancelled, "")
	b.resume(older)
	_, err = b.Admitter.Retry(b.ctx, operator, newer, "")
	refused(t, err, older)
}

func gateAll(s *settings.Settings) {
	s.Profiles = profiles.Builtin()
	s.Profiles[profiles.Default] = profiles.Profile{Mode: profiles.Gated}.Or(s.Profiles[profiles.Default])
}

func TestARetryHasTheGatesThatItsProfileHasGained(t *testing.T) {
	b := newBacklog(t, endsAtSpec(sim.EndBlocked))
	old := b.ends(b.start("42", run.Options{}), run.Blocked, "")
	b.edit(gateAll)
	b.pause()
	fresh := b.retry(old.ID, "")
	if again, err := b.try(operator, "42", run.Options{}); fresh.Profile.Mode != profiles.Gated || again != fresh.ID {
		t.Errorf("it is %s, and the same ask again gives %q, %v", fresh.Profile.Mode, again, err)
	}
}

func TestARevisionHasTheGateThatItsProfileHasGained(t *testing.T) {
	b := newHostedBacklog(t)
	id := b.follows(profiles.UntilMerged, func(s pull.State) bool { return s.Head != "" })
	b.pause()
	queued := b.revise(id, "Rename it")
	b.edit(gateAll)
	later := b.revise(id, "Test it")
	b.until(queued, func(r run.Run) bool { return r.Profile.Limit.Mode == profiles.Gated })
	b.command(queued, run.Cancel{})
	b.command(later, run.Cancel{})
	b.site.Pull(1).Comment("maintainer", "Rename the flag")
	b.round(id, 3)
	for i, r := range b.revisions(id) {
		if r.Profile.Mode != profiles.Gated {
			t.Errorf("revision %d is %s", i+1, r.Profile.Mode)
		}
	}
}

func TestNothingThatWasSentBeforeACancelAllSetsWorkGoing(t *testing.T) {
	b := newBacklog(t, sim.Script{})
	b.pause()
	id := b.start("42", run.Options{})
	late := operator
	late.Given = b.clock.Now()
	_, err := b.Commands.CancelAll(operator, "")
	must(t, err)
	b.ends(id, run.Cancelled, "")
	_, err = b.Admitter.Retry(b.ctx, late, id, "")
	refused(t, err, "cancelled all work since")
	_, err = b.Admitter.Resume(b.ctx, late, id, "")
	refused(t, err, "cancelled all work since")
}

func TestARoundHasTheCapThatItsProfileHasBeenLoweredTo(t *testing.T) {
	b := newHostedBacklog(t)
	id := b.follows(profiles.UntilMerged, func(s pull.State) bool { return s.Head != "" })
	b.pause()
	b.edit(func(s *settings.Settings) {
		s.Profiles = profiles.Builtin()
		s.Profiles[profiles.Default] = profiles.Profile{Budget: profiles.Budget{Cost: 5}}.Or(s.Profiles[profiles.Default])
	})
	b.site.Pull(1).Comment("maintainer", "Rename the flag")
	if r, err := b.runs.Get(b.round(id, 1)); err != nil || r.Profile.Budget.Cost != 5 {
		t.Errorf("its caps are %+v, %v", r.Profile.Budget, err)
	}
}
