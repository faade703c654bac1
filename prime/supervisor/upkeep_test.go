package supervisor_test

import (
	"net/http"
	"os"
	"slices"
	"testing"

	"feature-factory/prime/agent/sim"
	hubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/journal"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
)

func TestAfterTheRunsHaveEndedAStackIsKeptUntilItIsMerged(t *testing.T) {
	t.Parallel()
	methods := map[string]hubsim.Method{"merge": hubsim.MergeCommit, "squash": hubsim.Squash, "rebase": hubsim.Rebase}
	for name, method := range methods {
		t.Run(name, func(t *testing.T) {
			c := newChain(t, onlyForMain(passing))
			lower, upper := c.pair("")
			if got := c.color(upper); got != pull.Untested { // It was tested in the moment in which it went into main.
				t.Errorf("while it is stacked, it is %s", got)
			}
			free := c.atNoCost()
			first := c.pullOf(upper).Head()
			c.push("feature/1", "note.txt", "by a person\n")
			c.standsOn(upper, lower)

			c.push("main", "other.txt", "other work\n")
			c.whileDown(func() { c.mergePull(1, method) })
			c.standsAlone(upper)
			c.showsOwnWork(upper)
			c.git(c.origin, "merge-base", "--is-ancestor", first, "feature/2")
			if got := c.color(upper); got != pull.Green {
				t.Errorf("on main, it is %s", got)
			}
			c.delivers(upper, "two")
			free()
		})
	}
}

func TestChecksFromTheOldBaseAreNeverGreen(t *testing.T) {
	c := newChain(t, func(b hubsim.Build) []hubsim.Job {
		return []hubsim.Job{{Name: "test", Held: b.Branch == "feature/2" && b.Base == "main"}}
	})
	lower, upper := c.pair("--until merged")
	c.following(upper, awaitsMerge)
	if got := c.color(upper); got != pull.Green {
		t.Errorf("on the branch below, it is %s", got)
	}
	ended, first := c.now(upper), c.pullOf(lower)
	ended.State = run.Ended
	c.whileDown(func() {
		_, err := first.MergeAndDelete(hubsim.MergeCommit)
		must(t, err)
		f := c.offline()
		defer f.Close()
		for _, state := range f.View.Pulls.States(c.ctx, []run.Run{ended}, nil) {
			if state.Base != "main" || state.Checks.Color != pull.NoChecks {
				t.Errorf("without the service, it is %+v", state)
			}
		}
	})
	c.following(upper, func(s pull.State) bool {
		if s.Base == "main" && s.Checks.Color == pull.Green {
			t.Errorf("it is green on %s", s.Head)
		}
		return s.Base == "main" && len(s.Checks.Running) > 0
	})
	c.site.Release()
	c.following(upper, func(s pull.State) bool { return s.Checks.Color == pull.Green })
}

func TestACrashBetweenAPushAndItsRecordPushesNothingTwice(t *testing.T) {
	c := newChain(t, nil)
	lower, upper := c.pair("")
	before := c.now(upper).Stack
	c.squash(lower)
	c.standsAlone(upper)
	pushed := c.pullOf(upper).Head()

	// This is all that is stored before the push.
	before.Base = "main"
	before.Stale = before.Kept.Own.Head
	before.Kept.Below = run.Position{}
	c.whileDown(func() {
		c.editStored(upper, func(r *run.Run) { r.Stack = before })
		j, err := journal.Open(c.View.Dir.Journal())
		must(t, err)
		defer j.Close()
		must(t, j.SetSetting("stacks", []string{upper}))
	})
	c.standsAlone(upper)
	if head := c.pullOf(upper).Head(); head != pushed {
		t.Errorf("the head has moved from %s to %s", pushed, head)
	}
}

func TestAHeadThatLagsBehindTheUpkeepGetsNoRepair(t *testing.T) {
	c := newChain(t, onlyForMain(passing))
	lower, upper := c.pair("--until green")
	c.following(upper, isUntested)
	free := c.atNoCost()
	c.pullOf(upper).Lag(1000)
	c.squash(lower)
	c.awaits(upper, func(r run.Run) bool { return r.Stack.Base == "main" && r.Stack.Kept.Own.Head != r.Stack.Stale })
	c.pollsAgain(upper)
	c.pullOf(upper).Lag(0)
	if got := c.ends(upper, run.Completed, ""); got.Follower().Revisions > 0 {
		t.Errorf("got %+v", got.Follower())
	}
	c.delivers(upper, "two")
	free()
}

// squashAndOverlap merges the lower pull request, and then changes on main a line that the upper one changes too.
func (c chain) squashAndOverlap() {
	c.t.Helper()
	c.whileDown(func() {
		c.mergePull(1, hubsim.Squash)
		c.push("main", "cart.txt", "uno\n")
	})
}

func TestAFollowerRepairsAConflictAfterASquash(t *testing.T) {
	c := newChain(t, onlyForMain(passing))
	_, upper := c.pair("--until green")
	c.squashAndOverlap()
	c.ends(upper, run.Completed, "")
	c.told("conflicts with its base")
	c.showsOwnWork(upper)
	c.delivers(upper, "two")
}

func TestAFollowerRepairsAConflictWithARevisionOfTheOneBelow(t *testing.T) {
	c := newChain(t, onlyForMain(passing))
	lower, upper := c.pair("--until merged")
	must(t, c.prime.SetScript(sim.Script{Default: revisers(sim.Rule{Run: "git merge -X ours feature/1"})}))
	c.push("feature/1", "cart.txt", "uno\n")
	c.following(upper, afterRound(1))
	c.following(upper, isUntested)
	c.standsOn(upper, lower)
	c.squash(lower)
	c.delivers(upper, "two")
	c.told("conflicts with its base")
}

func TestABranchThatAPersonHasRewrittenIsMergedAfresh(t *testing.T) {
	c := newChain(t, onlyForMain(passing))
	lower, upper := c.pair("")
	first := c.pullOf(upper).Head()
	c.push("feature/1", "note.txt", "below\n")
	c.standsOn(upper, lower)
	c.whileDown(func() {
		c.git(c.origin, "update-ref", "refs/heads/feature/2", first)
		c.push("feature/2", "note.txt", "above\n")
	})
	c.awaits(upper, func(r run.Run) bool { return slices.Equal(r.Stack.Conflicts, []string{"note.txt"}) })
}

func TestABranchThatWasRewrittenDuringTroubleIsMergedAfresh(t *testing.T) {
	c := newChain(t, onlyForMain(passing))
	lower, upper := c.pair("")
	first := c.pullOf(upper).Head()
	c.push("feature/1", "note.txt", "below\n")
	c.standsOn(upper, lower)
	c.pullOf(upper).SetAutoMerge(true)
	c.whileDown(func() {
		c.git(c.origin, "update-ref", "refs/heads/feature/2", first)
		c.push("feature/2", "note.txt", "above\n")
	})
	c.troubled(upper, "auto-merge")
	c.passes(upper)
	c.pullOf(upper).SetAutoMerge(false)
	c.awaits(upper, func(r run.Run) bool { return slices.Equal(r.Stack.Conflicts, []string{"note.txt"}) })
}

func TestAConflictThatNobodyFollowsComesWithTheCommandThatRepairsIt(t *testing.T) {
	c := newChain(t, onlyForMain(passing))
	_, upper := c.pair("")
	c.squashAndOverlap()
	c.awaits(upper, func(r run.Run) bool { return len(r.Stack.Conflicts) > 0 })
	if s := c.view(upper).Stack; s.Base != "main" || !slices.Equal(s.Conflicts, []string{"cart.txt"}) {
		t.Errorf("it shows %+v", s)
	}
	c.told()

	c.run("--until green " + upper)
	c.ends(upper, run.Completed, "")
	c.told("conflicts with its base")
	c.delivers(upper, "two")
}

func TestALinkWhoseBranchBelowGoesWhileItIsBuiltPublishesIntoTheTrunk(t *testing.T) {
	c := newChain(t, onlyForMain(passing))
	c.script("2", heldAtPlan)
	ids := c.links("--stack --until green 1 2")
	c.await(sim.Held, "2")
	_, err := c.pullOf(ids[0]).MergeAndDelete(hubsim.Squash)
	must(t, err)
	must(t, c.prime.Release("2"))
	c.ends(ids[1], run.Completed, "")
	c.showsOwnWork(ids[1])
	c.delivers(ids[1], "two")
	c.told()
}

func TestALinkThatTheDeletionOfItsBaseHasClosedIsReopened(t *testing.T) {
	c := newChain(t, onlyForMain(passing))
	lower, upper := c.pair("--until green")
	first := c.pullOf(lower)
	c.whileDown(func() {
		c.mergePull(1, hubsim.Squash)
		must(t, first.DeleteBranch())
	})
	c.ends(upper, run.Completed, "")
	c.delivers(upper, "two")
	if left := c.git(c.origin, "branch", "--list", "feature/1"); left != "" {
		t.Errorf("%s is back", left)
	}
	c.told()
}

func TestALinkThatAPersonHasClosedStaysClosed(t *testing.T) {
	c := newChain(t, passing)
	lower, upper := c.pair("--until merged")
	c.pullOf(upper).Close()
	c.ends(upper, run.Cancelled, "closed without a merge")
	c.squash(lower)
	c.awaits(upper, func(r run.Run) bool { return r.Stack.Kept.Below.Status == pull.Merged })
	if c.pullOf(upper).IsOpen() {
		t.Error("it was reopened")
	}
	c.pullOf(upper).Reopen()
	c.awaits(upper, func(r run.Run) bool { return r.Stack.Base != "feature/1" })
	c.delivers(upper, "two")
}

func TestWhenTheOneBelowIsClosedAPersonIsToldWhatToDo(t *testing.T) {
	c := newChain(t, onlyForMain(passing))
	lower, upper := c.pair("--until green")
	c.pullOf(lower).Close()
	c.troubled(upper, "was closed without a merge", "Reopen that one", "set this one's base to main")
	third := c.ask(operator, "3", run.Options{Stack: true}, upper)
	c.pollsAgain(upper)
	if r := c.now(third); r.State != run.Queued || !r.Prerequisites.AwaitsOthers() {
		t.Errorf("the next is %s, with %+v", r.State, r.Prerequisites)
	}

	c.pullOf(lower).Reopen()
	c.standsOn(upper, lower)
	c.standsOn(third, upper)
}

func TestAPersonsOwnBaseEndsTheUpkeepAndItsOldChecks(t *testing.T) {
	c := newChain(t, passing)
	_, upper := c.pair("")
	head := c.pullOf(upper).Head()
	must(t, c.pullOf(upper).Retarget("main"))
	c.standsAlone(upper)
	if got := c.color(upper); got != pull.NoChecks || c.pullOf(upper).Head() != head {
		t.Errorf("it is %s on %s, and was on %s", got, c.pullOf(upper).Head(), head)
	}
	c.push("feature/2", "note.txt", "by a person\n")
	if got := c.color(upper); got != pull.Green {
		t.Errorf("after a push, it is %s", got)
	}
	c.delivers(upper, "two")
}

func TestNothingIsPushedToALinkThatWouldBeMergedForIt(t *testing.T) {
	c := newChain(t, passing)
	lower, upper := c.pair("")
	p := c.pullOf(upper)
	head := p.Head()
	p.SetAutoMerge(true)
	_, err := c.pullOf(lower).MergeAndDelete(hubsim.Squash)
	must(t, err)
	c.troubled(upper, "auto-merge is enabled on it")
	if got := c.color(upper); got == pull.Green || p.Head() != head {
		t.Errorf("it is %s on %s, and was on %s", got, p.Head(), head)
	}
	p.SetAutoMerge(false)
	c.delivers(upper, "two")
}

func TestALinkThatIsMergedIntoTheOneBelowIsCarriedByThat(t *testing.T) {
	c := newChain(t, nil)
	ids := c.links("--stack 1 2 3")
	c.standsOn(ids[1], ids[0])
	c.standsOn(ids[2], ids[1])
	middle := c.pullOf(ids[1])
	c.whileDown(func() {
		c.mergePull(middle.Number, hubsim.Squash)
		must(t, middle.DeleteBranch())
	})
	c.standsOn(ids[2], ids[0])
	c.squash(ids[0])
	c.delivers(ids[2], "three")
}

func TestALinkThatIsMergedIntoAMergedBranchIsStranded(t *testing.T) {
	c := newChain(t, passing)
	ids := c.links("--stack --until merged 1 2 3")
	c.standsOn(ids[1], ids[0])
	c.standsOn(ids[2], ids[1])
	c.whileDown(func() {
		c.mergePull(1, hubsim.Squash)
		c.mergePull(2, hubsim.Squash)
	})
	c.ends(ids[1], run.NeedsHuman, "open a pull request from feature/1 into main")
	c.troubled(ids[2], "its work has gone no further", "set this one's base to main")
	contains(t, c.git(c.origin, "ls-tree", "-r", "--name-only", "feature/3"), "src/2/")
	c.ends(c.after("7", ids[1]), run.Blocked, "its work has gone no further")
}

func TestAQuietStackCostsNoCountedRequestAndNoGit(t *testing.T) {
	c := newChain(t, passing)
	_, upper := c.pair("")
	c.passes(upper)
	scratch := c.View.Dir.Mirror(c.repo) + ".stacks"
	must(t, os.RemoveAll(scratch))
	before := len(c.hub.Requests())
	c.passes(upper)
	costly := func(r hubsim.Request) bool { return r.Counted || r.Method != http.MethodGet }
	if asked := c.hub.Requests()[before:]; slices.ContainsFunc(asked, costly) {
		t.Errorf("GitHub got %+v", asked)
	}
	if _, err := os.Stat(scratch); err == nil {
		t.Error("git has been run")
	}
}
