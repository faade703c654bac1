package pool_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/pool/pgtest"
)

func TestRunsWorkOnThroughACrashOfTheDatabase(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	p := rig.NewPool(t, server, held, githubsim.Options{})
	front, mini := startPair(p, "")
	ask := front.Ask(front.Alice, "#1")
	mini.Await(primesim.Held, "1")
	doomed := beginOn(p, mini, "", "2")
	offered := front.Begin("#3")
	awaitOffer(p, offered)

	server.Crash()
	mini.Release("1")
	awaitSaying(front, "status", "database")
	front.Converse("", "steer 2 Hurry", 3, "cut off from the pool", "nothing was done")
	for _, id := range []string{doomed, offered} {
		if r := front.Printed("cancel", "--json", id); !r.CancelPending {
			t.Errorf("a cancel that nobody can have heard shows as %+v", r)
		}
	}
	later := front.Begin("#4")
	mini.Release("4")
	wantOutcome(mini, "1", "completed") // Its own shell knows that.
	front.Service.Signal(syscall.SIGKILL)
	front.Rig.Start()

	server.Restart()
	rig.AwaitAck(t, front.Alice, ask, completed)
	wantOutcome(front, doomed, "cancelled")
	wantOutcome(front, offered, "cancelled")
	wantOutcome(front, later, "completed")
	mini.WantTidy()
}

func TestMembersFinishAndClaimWhileTheFrontIsDown(t *testing.T) {
	p := newPool(t, held)
	front, mini := startPair(p, "max_runs: 1")
	first := front.Ask(front.Alice, "#1")
	mini.Await(primesim.Held, "1")
	second := front.Ask(front.Alice, "#2")
	rig.AwaitText(t, front.Alice, `queued: .*"#2`)
	third := front.Begin("#3")
	fourth := front.Begin("#4")
	awaitOffer(p, fourth)
	front.Service.Signal(syscall.SIGTERM)

	front.Output("cancel", third) // With no service, this goes straight to the database.
	mini.Release("1")
	mini.Await(primesim.Held, "2")
	mini.Converse("", "run --detach 9", 3, "front")
	mini.Converse("", "steer 2 Hurry", 0)
	mini.Release("2")
	mini.Await(primesim.Held, "4")
	mini.Converse("", "cancel "+fourth, 0)

	front.Start()
	rig.AwaitAck(t, front.Alice, first, completed)
	rig.AwaitAck(t, front.Alice, second, completed)
	wantOutcome(front, third, "cancelled")
	wantOutcome(front, fourth, "cancelled")
	if built := prompted(mini); slices.Contains(built, "3") {
		t.Errorf("the member has built %q", built)
	}
}

func TestASilentMachineIsNamedAndHearsItsCancelLater(t *testing.T) {
	p := newPool(t, held)
	front, mini := startPair(p, "")
	id := beginOn(p, mini, "", "1")
	front.Converse("", "machine forget mini", 3, "it is not gone")
	front.Output("machine", "resume", "front")

	mini.Link.Cut()
	front.Converse("", "steer 1 Hurry", 3, "the machine mini does not answer", "nothing was done")
	awaitState(front, "mini", "silent")
	if again := front.Begin("#1"); again != id {
		t.Errorf("the same work has got a second run, %s", again)
	}
	if r := front.Printed("cancel", "--json", id); !r.CancelPending || !r.Silent || r.State != "working" {
		t.Errorf("the cancelled run shows as %+v", r)
	}

	mini.Link.Heal()
	wantOutcome(front, id, "cancelled")
	if strings.Contains(front.Output("logs", id), "Hurry") {
		t.Error("a steer that was refused has arrived all the same")
	}
	front.WantPrompts(0)
}

func TestTheRunsOfAForgottenMachineGoOnElsewhere(t *testing.T) {
	p := newPool(t, held)
	front, mini := startPair(p, "")
	mini.Release("1")
	published := wantOutcome(front, front.Begin("#1"), "completed")
	ask := front.Ask(front.Alice, "#2")
	mini.Await(primesim.Held, "2")
	lost := front.AwaitState("2", "working").ID

	mini.Link.Cut()
	awaitState(front, "mini", "silent")
	front.Output("machine", "forget", "MINI")
	rig.AwaitAck(t, front.Alice, ask, `(?s)failed.*its machine, mini, was forgotten`)
	front.Converse("", "resume "+lost, 3, "retry "+lost)
	front.Converse("", "diff "+lost, 3, "has been forgotten")

	mini.Link.Heal()
	wantOutcome(mini, lost, "cancelled")
	mini.WantNoProcesses()
	mini.Converse("", "status", 0, "forgotten")

	front.Output("machine", "resume", "front")
	front.Release("2")
	if r := front.Printed("retry", "--json", lost); r.Outcome != "completed" || r.Machine != "front" {
		t.Errorf("the retry is %+v", r)
	}
	if r := front.Printed("revise", "--json", published.ID, "Add a note"); r.Outcome != "completed" {
		t.Errorf("the revision of a pull request that the front has inherited is %+v", r)
	}
	wantOutcome(front, lost, "failed")
}

func TestAnEmptiedDatabaseIsFilledAgainAndStartsNothingUntilResumed(t *testing.T) {
	p := newPool(t, held)
	front, mini := startPair(p, "max_runs: 1")
	working := beginOn(p, mini, "", "1")
	queued := front.Begin("#2")

	conn := connect(p)
	rig.Eventually(t, "the schema to be dropped", func() bool { // That can deadlock with a machine's own statement.
		_, err := conn.Exec(t.Context(), `DROP SCHEMA feature_factory CASCADE`)
		return err == nil
	})
	awaitSaying(front, "status", "knows less")
	awaitState(front, "mini", "ready")
	mini.Release("1")
	wantOutcome(front, working, "completed")
	front.WantPrompts(0)

	mini.Release("2")
	front.Release("2")
	front.Output("resume", "all")
	wantOutcome(front, queued, "completed")
}
