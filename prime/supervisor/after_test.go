package supervisor_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"feature-factory/prime/agent/sim"
	hubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/journal"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// hindered waits until a run says that something stands in its way.
func (b *backlog) hindered(id string, want ...string) {
	b.t.Helper()
	contains(b.t, b.stands(id, queue.Base).Prerequisites.PreflightFailure, want...)
}

// builtOn checks that the branch which a run has published contains a commit.
func (b *backlog) builtOn(id, commit string) {
	b.t.Helper()
	r := b.ends(id, run.Completed, "")
	b.git(b.origin, "merge-base", "--is-ancestor", commit, r.PullRef().Branch)
}

// polled waits until GitHub has been asked again, and its answer has been acted on.
func (b *backlog) polled() {
	b.t.Helper()
	until := len(b.hub.Requests()) + 2
	must(b.t, b.hub.Wait(b.ctx, func() bool { return len(b.hub.Requests()) >= until }))
}

func TestAfterHoldsARunWithNoSlotAndThenBuildsOnTheMerge(t *testing.T) {
	b := newHostedBacklog(t, oneSlot, byURL)
	b.pause()
	first := b.start("1", run.Options{})
	second := b.after("2", first)
	third := b.ask(operator, "3", ahead, second)
	free := b.start("4", run.Options{})
	b.resumeAll()
	b.ends(free, run.Completed, "")
	b.restart()
	b.polled()
	b.stands(second, queue.After)
	b.began("1", "4")

	b.builtOn(second, b.mergePull(1, hubsim.MergeCommit))
	b.stands(third, queue.After)
	var squashed string
	b.whileDown(func() { squashed = b.mergePull(3, hubsim.Squash) })
	b.builtOn(third, squashed)
	b.happened(run.EventCannotStart, 0, second, third)
}

func TestAfterAMergeARunStartsWithNobodyPulling(t *testing.T) {
	b := newHostedBacklog(t)
	before := b.everyByteIn(b.repo)
	id := b.after("43", b.opened())
	b.builtOn(id, b.mergePull(1, hubsim.Squash))
	b.happened(run.EventCannotStart, 0, id)
	b.unchanged(b.repo, before)
}

func TestAfterAClosedPullRequestTheRunDoesNotStart(t *testing.T) {
	b := newHostedBacklog(t)
	first := b.opened()
	id := b.after("43", first)
	b.site.Pull(1).Close()
	if end := b.ends(id, run.Blocked, "the pull request of "+first+" was closed without a merge").End; end.Closed != first {
		t.Errorf("it ended with %+v", end)
	}
	_, err := b.try(operator, "44", run.Options{}, first)
	refused(t, err, "First reopen it")
	_, err = b.Admitter.Resume(b.ctx, operator, id, "")
	refused(t, err, "First reopen it")
	b.began("42")
}

func TestAfterARunThatEndsWithoutAPullRequestTheChainBlocksAndFollowsItsRetry(t *testing.T) {
	b := newHostedBacklog(t, byURL)
	b.play("1", heldAtStory, sim.Mishap{At: "spec", Kind: sim.EndBlocked}, heldAtPlan)
	first := b.start("1", run.Options{})
	second := b.after("2", first)
	third := b.after("3", second)
	must(t, b.prime.Release("1"))
	b.ends(second, run.Blocked, first+" ended blocked, without a pull request")
	b.ends(third, run.Blocked, "it was not started, because "+second)
	_, err := b.Admitter.Resume(b.ctx, operator, second, "")
	refused(t, err, "First resume or retry that run")
	_, err = b.try(operator, "4", run.Options{}, first)
	refused(t, err, "without a pull request")

	b.pause()
	retried := b.retry(first, "").ID
	b.stands(third, queue.After)
	_, err = b.try(operator, "1", run.Options{}, second)
	refused(t, err, "would have it wait for itself")
	b.resumeAll()
	b.briefed(retried)
	must(t, b.prime.Release("1"))
	b.ends(retried, run.Completed, "")
	b.builtOn(second, b.mergePull(1, hubsim.Squash))
	b.began("1", "1", "2")
}

func TestAfterWaitsForARunThatIsHeld(t *testing.T) {
	b := newHostedBacklog(t, byURL)
	b.play("1", heldAtStory, sim.Mishap{At: "spec", Kind: sim.Unauthorized})
	first := b.start("1", run.Options{})
	second := b.after("2", first)
	must(t, b.prime.Release("1"))
	b.stands(first, queue.Held)
	b.stands(second, queue.After)
	must(t, b.View.Planner.Dependencies.Check(b.ctx, []string{first}))
	b.resumeAll()
	b.ends(first, run.Completed, "")
	b.builtOn(second, b.mergePull(1, hubsim.Squash))
}

func TestAfterAMergeIntoAnotherBranchWaitsUntilTheBaseHasIt(t *testing.T) {
	b := newHostedBacklog(t, byURL)
	b.pushCommit("release")
	id := b.ask(operator, "43", run.Options{Base: "release"}, b.opened())
	merge := b.mergePull(1, hubsim.Squash)
	b.hindered(id, "origin's release lacks the merge", merge[:7])
	b.git(b.origin, "update-ref", "refs/heads/release", merge)
	b.builtOn(id, merge)
}

func TestAfterRefusesUnknownRunsCyclesAndWorkThatHasBegun(t *testing.T) {
	b := newHostedBacklog(t)
	b.play("9", heldAtStory)
	b.start("9", run.Options{})
	b.await(sim.Held, "9")
	b.pause()
	first := b.start("1", run.Options{})
	third := b.after("3", b.after("2", first))
	for _, c := range []struct{ request, after, want string }{
		{"1", first, "wait for itself"}, {"1", third, "wait for itself"}, {"9", first, "has begun"},
	} {
		_, err := b.try(operator, c.request, run.Options{}, c.after)
		refused(t, err, c.want)
	}
	if _, err := b.try(operator, "4", run.Options{}, "ff-00000000"); !errors.Is(err, journal.ErrNotFound) {
		t.Errorf("got %v for an unknown run", err)
	}
	_, err := b.try(member("docs"), "3", run.Options{}, first)
	refused(t, err, "may move it in the queue")
	if r := b.stands(first, queue.Paused); len(r.Prerequisites.After) > 0 || b.View.Queue.Load().Queued != 3 {
		t.Errorf("a refusal has left %+v and %+v", r.Prerequisites, b.View.Queue.Load())
	}
}

func TestAfterAMergeInAnotherRepositoryNeedsNothingOfTheBase(t *testing.T) {
	b := newHostedBacklog(t)
	first := b.opened()
	checkout, origin, err := sim.NewHostedRepo(t.TempDir(), sim.Hosted{Name: "api"})
	must(t, err)
	b.hub.AddRepo("example/api", origin)
	id := b.ask(operator, "7", run.Options{Repo: checkout}, first)
	b.polled()
	b.stands(id, queue.After)
	b.mergePull(1, hubsim.Squash)
	b.ends(id, run.Completed, "")
}

func TestAfterSitsOutAnOutageAndSaysOnceThatTheTokenIsRefused(t *testing.T) {
	b := newHostedBacklog(t, byURL)
	first := b.opened()
	b.hub.SetToken(token, hubsim.Token{NoAccess: true})
	id := b.after("43", first)
	blind := b.until(id, func(r run.Run) bool { return r.Prerequisites.Trouble != "" })
	contains(t, blind.Prerequisites.Trouble, first+" cannot be read")
	b.polled()
	b.hub.SetOutage(true)
	b.hub.SetToken(token, hubsim.Token{})
	merge := b.mergePull(1, hubsim.Squash)
	b.polled()
	b.stands(id, queue.After)
	b.hub.SetOutage(false)
	b.builtOn(id, merge)
	b.happened(run.EventCannotStart, 1, id)
}

func TestManyRunsAfterOneCostFewRequests(t *testing.T) {
	b := newHostedBacklog(t, func(c *supervisor.Config) {
		c.Rules.Pull.Active = time.Hour
		c.Rules.Pull.Quiet = time.Hour
	})
	first := b.opened()
	var ids []string
	for ticket := range 20 {
		ids = append(ids, b.after(fmt.Sprint(100+ticket), first))
	}
	var before int
	b.whileDown(func() {
		b.mergePull(1, hubsim.Squash)
		b.git(b.origin, "update-ref", "refs/heads/main", "main~") // No run is to start, and make requests of its own.
		before = len(b.hub.Requests())
	})
	for _, id := range ids {
		b.stands(id, queue.Base)
	}
	if requests := b.hub.Requests()[before:]; len(requests) > 2 { // A request that the last service gave up may arrive late.
		t.Errorf("%d requests: %v", len(requests), requests)
	}
	b.began("42")
}

func TestCancelAllEndsAChainAsCancelled(t *testing.T) {
	b := newHostedBacklog(t)
	b.pause()
	chain := []string{b.start("1", run.Options{})}
	for _, ticket := range []string{"2", "3", "4", "5", "6"} {
		chain = append(chain, b.after(ticket, chain[len(chain)-1]))
	}
	b.cancelSlowly(chain...)
}

func TestAfterFollowsWorkThatIsAskedForAgain(t *testing.T) {
	b := newHostedBacklog(t, byURL)
	b.pause()
	first := b.start("1", run.Options{})
	second := b.after("2", first)
	b.command(first, run.Cancel{})
	b.ends(second, run.Blocked, first)
	again := b.start("1", run.Options{})
	b.resumeAll()
	b.ends(again, run.Completed, "")
	b.stands(second, queue.After)
}

func TestNoRunComesToWaitForItself(t *testing.T) {
	b := newHostedBacklog(t, byURL)
	b.pause()
	first := b.start("Export orders", run.Options{})
	again := b.ask(operator, "Export orders", run.Options{Again: true}, first)
	b.command(first, run.Cancel{})
	b.ends(again, run.Blocked, "which itself waits for this run")
}
