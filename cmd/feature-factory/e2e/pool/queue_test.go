package pool_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
)

func TestOneQueueKeepsItsOrderAndItsPause(t *testing.T) {
	p := newPool(t, held)
	front, mini := startPair(p, "max_runs: 1")
	first := beginOn(p, mini, "1")
	for _, request := range []string{"#2", "#3", "#4", "--after 1 #5"} {
		front.Begin(request)
	}
	front.Output("urgent", "4")
	front.Output("cancel", "3")
	mini.Output("pause")

	mini.Release("1")
	done := wantOutcome(front, first, "completed")
	if why := front.Status("4").WhyQueued; why != "paused" {
		t.Errorf("the next run waits for %q", why)
	}
	for _, issue := range []string{"2", "4", "5"} {
		mini.Release(issue)
	}
	front.Output("resume", "all")
	wantOutcome(front, "2", "completed")
	if why := front.Status("5").WhyQueued; why != "after" {
		t.Errorf("the run after the first waits for %q", why)
	}
	_, err := p.Pull(t, done.PRURL).Merge(githubsim.Squash)
	rig.Must(t, err)
	wantOutcome(front, "5", "completed")
	if order := prompted(mini); !slices.Equal(order, []string{"1", "4", "2", "5"}) {
		t.Errorf("the runs began in the order %q", order)
	}
}

func TestAMachineTakesOnlyWorkWhoseTagsItHasAndUnderTheFrontsProfile(t *testing.T) {
	p := newPool(t, primesim.Script{})
	front, mini := p.Front, p.Add("mini")
	front.Configure("profiles: {mac: {needs: macos, max_cost: 150}}")
	front.Start()
	mini.Start()

	front.Converse("", "profiles", 0, "mac needs a machine with the tags: macos")
	ask := front.Ask(front.Alice, "--profile mac #7")
	rig.AwaitText(t, front.Alice, `no machine has the tag macos`)
	front.Converse("", "digest", 0, "no machine has the tag macos")
	front.Exchange(front.Alice, "#8", `completed`)

	mini.Configure("", "macos")
	rig.AwaitAck(t, front.Alice, ask, `completed`)
	if r := front.Status("7"); r.Machine != "mini" || r.Budget.Cost != 150 {
		t.Errorf("it was built on %q, with a cap of $%v", r.Machine, r.Budget.Cost)
	}
}

func TestAMachineAtFaultStopsClaiming(t *testing.T) {
	rejected := primesim.Script{Default: primesim.Play{Mishaps: []primesim.Mishap{
		{At: "init", Kind: primesim.Unauthorized, Times: primesim.Forever},
	}}}
	p := newPool(t, primesim.Script{})
	front, mini := startPair(p, "max_runs: 1")
	rig.Must(t, mini.Prime.SetScript(rejected))
	for _, issue := range []string{"#1", "#2", "#3"} {
		front.Begin(issue)
	}
	rig.Eventually(t, "the rest to say why nobody takes them", func() bool {
		return strings.Contains(front.Status("3").PreflightFailure, "mini has a fault, in shop on mini, the model provider rejected")
	})

	front.Output("machine", "resume", "front")
	for _, issue := range []string{"2", "3"} {
		if r := wantOutcome(front, issue, "completed"); r.Machine != "front" {
			t.Errorf("%s was built on %q", issue, r.Machine)
		}
	}
	rig.Must(t, mini.Prime.SetScript(primesim.Script{}))
	front.Output("resume", "all")
	if r := wantOutcome(front, "1", "completed"); r.Machine != "mini" {
		t.Errorf("the run that had begun has moved to %q", r.Machine)
	}
}

func TestAStackSpansMachinesAndEachKeepsItsOwnBranch(t *testing.T) {
	note := primesim.Rule{Run: primesim.Commit("note.txt", "revised\n")}
	p := newPool(t, primesim.Script{Default: primesim.Play{Publish: true, Rules: []primesim.Rule{note}}})
	front, mini, other := p.Front, p.Add("mini"), p.Add("other")
	front.Configure("profiles: {a: {needs: a}, b: {needs: b}}")
	mini.Configure("", "a")
	other.Configure("", "b")
	for _, m := range []*rig.Machine{front, mini, other} {
		m.Start()
	}

	front.Begin("--profile a #1")
	front.Begin("--profile b --stack --after 1 #2")
	below, above := wantOutcome(front, "1", "completed"), wantOutcome(front, "2", "completed")
	if below.Machine != "mini" || above.Machine != "other" {
		t.Fatalf("they were built on %q and %q", below.Machine, above.Machine)
	}
	rig.Eventually(t, "the second to go into the first", func() bool { return p.Pull(t, above.PRURL).Base() == "feature/1" })
	revised := front.Printed("revise", "--json", "1", "Add a note").Revision.Pushed
	rig.Eventually(t, "the upper branch to take the revision in", func() bool { return front.Origin.Contains("feature/2", revised) })
	awaitSaying(front, "result 2", "brought it up to date")
	if !strings.Contains(other.Log(), "brought it up to date") {
		t.Error("the owner of the upper branch has not done its upkeep")
	}
}

func TestARetryOnAMemberBringsBackWhatWaitedOnTheFront(t *testing.T) {
	p := newPool(t, primesim.Script{Plays: map[string]primesim.Play{"1": {Mishaps: []primesim.Mishap{
		{At: "story", Kind: primesim.Hold}, {At: "seed", Kind: primesim.EndBlocked},
	}}}})
	front, mini := startPair(p, "")
	first := beginOn(p, mini, "1")
	second := front.Begin("--after 1 #2")
	mini.Release("1")
	wantOutcome(front, first, "blocked")
	wantOutcome(front, second, "blocked")
	front.Converse("", "run 1", 3, "left its work on mini", "retry "+first)

	rig.Must(t, mini.Prime.SetScript(held))
	retry := front.Printed("retry", "--detach", "--json", first)
	if r := front.Status(second); retry.RetryOf != first || r.State != "queued" {
		t.Errorf("the retry is of %q, and the run after it is %s", retry.RetryOf, r.State)
	}
	mini.Release("1")
	if r := wantOutcome(front, retry.ID, "completed"); r.Machine != "mini" {
		t.Errorf("the retry was built on %q, away from the sandbox that it is told of", r.Machine)
	}
}

func TestAMemberThatCannotStoreAClaimTakesNoOther(t *testing.T) {
	p := newPool(t, primesim.Script{})
	front, mini := startPair(p, "")
	obstacle := mini.Paths.StateDir().Requests()
	mini.WriteFile(obstacle, "This file keeps the folder from being made.")

	first := front.Begin("Export the orders as UTF-8")
	second := front.Begin("Export the invoices as UTF-8")
	awaitSaying(front, "status "+second, "mini has a fault, it cannot store what it has claimed")
	front.Output("machine", "resume", "front")
	if r := wantOutcome(front, second, "completed"); r.Machine != "front" {
		t.Errorf("the second was built on %q", r.Machine)
	}
	if r := front.Printed("cancel", "--json", first); !r.CancelPending {
		t.Errorf("the cancel of the first is not kept: %+v", r)
	}
	rig.Must(t, os.Remove(obstacle))
	wantOutcome(front, first, "cancelled")
}

func TestARetryIsRefusedOnceAnotherMachineHasBuiltItsTicket(t *testing.T) {
	p := newPool(t, held)
	front, mini := startPair(p, "")
	first := beginOn(p, mini, "1")
	front.Output("cancel", first)
	wantOutcome(front, first, "cancelled")
	front.Output("clean", first)
	front.Output("machine", "drain", "mini")
	front.Output("machine", "resume", "front")
	front.Release("1")
	second := wantOutcome(front, front.Begin("#1"), "completed")

	front.Converse("", "retry "+first, 3, "has been asked for again", second.ID)
}
