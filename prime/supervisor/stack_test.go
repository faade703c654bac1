package supervisor_test

import (
	"strings"
	"testing"

	"feature-factory/prime/admission"
	"feature-factory/prime/agent/sim"
	hubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/supervisor"
	"feature-factory/profiles"
)

// These tests are about when a stacked run starts. Those of upkeep_test.go are about what becomes of its pull request.

func TestALinkStartsOnGreenOrUntestedButNotOnRed(t *testing.T) {
	c := newChain(t, onlyForMain(redWithout("fix.txt")))
	c.hold("verify")
	ids := c.links("--stack --until green 1 2 3")
	c.at("verify", func() { // The first is red, and is being repaired.
		c.pollsAgain(ids[0])
		c.waitsToStack(ids[1], ids[0])
	})
	c.ends(ids[0], run.Completed, "")
	c.following(ids[2], isUntested)
	c.standsOn(ids[1], ids[0])
	c.standsOn(ids[2], ids[1])
	if v := c.view(ids[1]); v.Pull.Checks != pull.Untested || v.Stack.PRURL != c.view(ids[0]).PRURL {
		t.Errorf("the second shows %+v and %+v", v.Pull, v.Stack)
	}

	free := c.atNoCost()
	for i, id := range ids[1:] {
		c.squash(ids[i])
		got := new(c.ends(id, run.Completed, "")).PullState()
		if got.Checks.Color != pull.Green || got.Base != "main" || got.Head != c.pullOf(id).Head() {
			t.Errorf("link %d has ended with %+v", i+2, got)
		}
		c.showsOwnWork(id)
	}
	c.delivers(ids[2], "three")
	free()
}

func TestALinkStartsOnOneThatIsFollowedUntilItsMerge(t *testing.T) {
	t.Parallel()
	for name, ci := range map[string]func(hubsim.Build) []hubsim.Job{"green": passing, "without CI": nil} {
		t.Run(name, func(t *testing.T) {
			c := newChain(t, ci, func(c *supervisor.Config) { c.Rules.Pull.Appear = c.Rules.Pull.Settle })
			lower, upper := c.pair("--until merged")
			free := c.atNoCost()
			c.squash(lower)
			c.delivers(upper, "two")
			c.ends(upper, run.Completed, "")
			free()
		})
	}
}

func TestAStackedRunShowsItsOwnWorkAndIsThePlainRunsWork(t *testing.T) {
	c := newChain(t, nil)
	_, upper := c.pair("")
	if patch := c.changes(upper, "").Files.Patch(); strings.Contains(patch, "src/1/") || !strings.Contains(patch, "-one\n+two") {
		t.Errorf("its diff is\n%s", patch)
	}
	if again := c.run("2").Admissions[0]; again.Run != upper || again.How != admission.Existing {
		t.Errorf("a plain ask gave %+v", again)
	}
	c.prompted("/skill:feature --autonomous --base main 1", "/skill:feature --autonomous --base main 2")
}

func TestAProfileStacksButChainsNoBatch(t *testing.T) {
	c := newChain(t, nil)
	c.edit(func(s *settings.Settings) {
		s.Profiles = profiles.Builtin()
		s.Profiles[profiles.Default] = profiles.Profile{Stack: profiles.On}.Or(s.Profiles[profiles.Default])
	})
	c.pause()
	batch := c.links("1 7")
	if after := c.now(batch[1]).Prerequisites.After; len(after) > 0 {
		t.Errorf("the second comes after %+v", after)
	}
	c.command(batch[1], run.Cancel{})
	upper := c.after("2", batch[0])
	c.resumeAll()
	c.standsOn(upper, batch[0])
}

func TestAWaitingRunIsStackedByAmendment(t *testing.T) {
	c := newChain(t, nil)
	lower := c.ends(c.start("1", run.Options{}), run.Completed, "").ID
	upper := c.after("2", lower)
	c.polled()
	c.stands(upper, queue.After)
	_, err := c.try(member("docs"), "2", run.Options{Stack: true})
	refused(t, err, "may move it in the queue")
	if changed := c.run("--stack " + upper).Admissions[0].Changed; !changed.Stacked {
		t.Errorf("it has changed %+v", changed)
	}
	c.standsOn(upper, lower)
}

func TestAChainBeginsOnAnothersRunAndEndsAtARefusedLink(t *testing.T) {
	c := newChain(t, nil)
	c.script("7", heldAtStory)
	c.start("7", run.Options{})
	c.await(sim.Held, "7")
	c.pause()
	theirs := c.ask(member("api"), "1", run.Options{})
	if joined := c.ask(member("docs"), "1", run.Options{Stack: true}); joined != theirs {
		t.Errorf("the same work is %s and %s", theirs, joined)
	}
	c.cameTo(c.run("--stack 1 2 7 3"), "1 joined", "2 created", "7 this work is ", "3 it was to be stacked on 7, which was refused")
}

func TestARunAfterTwoWaitsUntilOneIsLeftAndThatHasTheOthersMerge(t *testing.T) {
	c := newChain(t, nil)
	ids := c.links("1 7")
	for _, id := range ids {
		c.ends(id, run.Completed, "")
	}
	upper := c.ask(operator, "2", run.Options{Stack: true}, ids...)
	c.passes(ids[0])
	c.waitsToStack(upper, ids...)

	merge := c.squash(ids[1])
	c.builtOn(upper, merge)
	c.standsOn(upper, ids[0])
	c.showsOwnWork(ids[0])
}

func TestARunForAnotherTrunkIsNotStacked(t *testing.T) {
	c := newChain(t, nil)
	c.pushCommit("release")
	lower := c.ends(c.start("1", run.Options{}), run.Completed, "").ID
	upper := c.ask(operator, "7", run.Options{Stack: true, Base: "release"}, lower)
	c.passes(lower)
	c.stands(upper, queue.After)
	merge := c.squash(lower)
	c.git(c.origin, "update-ref", "refs/heads/release", merge)
	c.builtOn(upper, merge)
}

func TestARunIsNotStackedOnAPullRequestFromAFork(t *testing.T) {
	c := newChain(t, nil)
	lower := c.ends(c.start("1", run.Options{}), run.Completed, "").ID
	c.pullOf(lower).DeleteFork()
	upper := c.ask(operator, "2", run.Options{Stack: true}, lower)
	c.passes(lower)
	c.stands(upper, queue.After)
	c.builtOn(upper, c.squash(lower))
	if stack := c.now(upper).Stack; stack.On != "" {
		t.Errorf("it has %+v", stack)
	}
}

func TestARunThatIsQueuedWhenTheBranchBelowGoesStartsOnTheTrunk(t *testing.T) {
	c := newChain(t, nil)
	lower := c.ends(c.start("1", run.Options{}), run.Completed, "").ID
	c.pause()
	upper := c.ask(operator, "2", run.Options{Stack: true}, lower)
	c.stands(upper, queue.Paused)
	merge, err := c.pullOf(lower).MergeAndDelete(hubsim.Squash)
	must(t, err)
	c.resumeAll()
	c.builtOn(upper, merge)
	c.delivers(upper, "two")
}

func TestAGatedLinkGivesUpItsSlotAndComesBack(t *testing.T) {
	c := newChain(t, nil, func(c *supervisor.Config) { c.Rules.Release = 0 })
	lower := c.ends(c.start("1", run.Options{}), run.Completed, "").ID
	upper := c.ask(operator, "2", run.Options{Stack: true, Mode: profiles.Gated}, lower)
	c.waiting(upper, 1)
	c.until(upper, func(r run.Run) bool { return !r.HoldsSlot() })
	_, err := c.request(atTheShell, "--after none "+upper)
	refused(t, err, "has begun on the branch of "+lower)

	// What becomes of the run below no longer decides whether this one may work.
	c.pullOf(lower).Close()
	c.whileDown(func() { c.cfg.Rules.Release = patience })
	c.command(upper, run.Answer{Decision: run.Approve, Seq: 1})
	c.waiting(upper, 2)
	c.command(upper, run.Cancel{})
	c.ends(upper, run.Cancelled, "")
	c.resume(upper)
	c.pullOf(lower).Reopen()
	for seq := 3; ; seq++ {
		r := c.until(upper, func(r run.Run) bool { return r.State == run.Waiting && r.Wait.Seq >= seq })
		if r.State == run.Ended {
			break
		}
		c.command(upper, run.Answer{Decision: run.Approve, Seq: r.Wait.Seq})
	}
	c.ends(upper, run.Completed, "")
	c.standsOn(upper, lower)
}
