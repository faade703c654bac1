package pool_test

import (
	"fmt"
	"os"
	"path/filepath"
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
	doomed := beginOn(p, mini, "2")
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
	id := beginOn(p, mini, "1")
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
	working := beginOn(p, mini, "1")
	queued := front.Begin("#2")

	emptyDatabase(p)
	awaitState(front, "mini", "ready")
	mini.Release("1")
	wantOutcome(front, working, "completed")
	front.WantPrompts(0)

	mini.Release("2")
	front.Release("2")
	front.Output("resume", "all")
	wantOutcome(front, queued, "completed")
}

func TestAMemberWhoseJournalHasLostARunEndsIt(t *testing.T) {
	p := newPool(t, held)
	front, mini := startPair(p, "")
	journal := mini.Paths.StateDir().Journal()
	mini.Service.Signal(syscall.SIGTERM)
	backup, err := os.ReadFile(journal)
	rig.Must(t, err)
	mini.Start()
	id := beginOn(p, mini, "1")

	mini.Service.Signal(syscall.SIGTERM)
	rig.Must(t, os.WriteFile(journal, backup, 0o600))
	mini.Start()
	if r := wantOutcome(front, id, "failed"); !strings.Contains(r.Reason, "the journal of its machine, mini, has lost it") {
		t.Errorf("it has failed because %s", r.Reason)
	}
	mini.WantNoProcesses()

	front.Release("1")
	mini.Release("1")
	retry := front.Printed("retry", "--detach", "--json", id)
	front.Output("resume", "all")
	wantOutcome(front, retry.ID, "completed")
}

func TestAMachineThatTheDatabaseHasLostCanStillBeForgotten(t *testing.T) {
	p := newPool(t, held)
	front, mini := startPair(p, "")
	id := beginOn(p, mini, "1")
	mini.Link.Cut()
	emptyDatabase(p)

	awaitSaying(front, "machine forget mini", "mini is forgotten")
	wantOutcome(front, id, "failed")
	mini.Link.Heal()
	rig.Eventually(t, "the forgotten machine to end its driver", func() bool {
		return strings.Contains(mini.Says("status", id), "failed")
	})
	if log := mini.Log(); strings.Contains(log, "cancel it on one of the two") {
		t.Errorf("it has left the run to a person:\n%s", log)
	}
}

func TestANewFrontTakesTheOldOnesPlaceWithAllRuns(t *testing.T) {
	p := newPool(t, held)
	old := p.Front
	old.Start()
	old.Release("1")
	past := wantOutcome(old, old.Begin("#1"), "completed")
	lost := beginOn(p, old, "2")
	old.Output("machine", "drain", "front")
	queued := old.Begin("#3")
	awaitOffer(p, queued)
	old.Link.Cut()

	// No member is there to forget the old front, so the new one must be able to, though it may not join.
	heir := p.Add("heir")
	told := filepath.Join(heir.Home, "told")
	heir.Rig.Configure(fmt.Sprintf("pool: {url: %q, machine: heir, front: true}\non_event: cat >>%s", heir.Link.URL, told))
	heir.Service = heir.Serve()
	heir.Release("3")
	awaitState(heir, "front", "silent")
	heir.Output("machine", "forget", "front")
	awaitSaying(heir, "list", past.ID, lost, queued)
	wantOutcome(heir, lost, "failed")
	wantOutcome(heir, queued, "completed")
	rig.Eventually(t, "the new results to be told", func() bool {
		text, _ := os.ReadFile(told) // It may not be there yet.
		if strings.Contains(string(text), past.ID) {
			t.Fatalf("an old result was told again:\n%s", text)
		}
		return strings.Contains(string(text), lost) && strings.Contains(string(text), queued)
	})

	old.Link.Heal()
	wantOutcome(old, lost, "cancelled")
	old.Converse("", "run 4", 3, "forgotten")

	// An emptied database no longer knows that it was forgotten.
	heir.Link.Cut()
	dropSchema(p)
	old.Service.Signal(syscall.SIGTERM)
	old.Service = old.Serve()
	awaitSaying(old, "status", "forgotten")
	heir.Link.Heal()
	awaitState(heir, "heir", "ready")
}

func TestAPauseWithoutAServiceIsNotGivenAgainLater(t *testing.T) {
	p := newPool(t, primesim.Script{})
	front, mini := startPair(p, "")
	mini.Service.Signal(syscall.SIGTERM)
	mini.Converse("", "status 9", 3, "without its service it knows no others")
	mini.Output("pause")
	awaitSaying(front, "status", "paused")
	front.Output("resume", "all")
	conn := connect(p)
	rig.Eventually(t, "the pause to end", func() bool {
		return conn.QueryRow(t.Context(), `SELECT FROM pool WHERE paused = ''`).Scan() == nil
	})

	mini.Start()
	wantOutcome(front, front.Begin("#1"), "completed")
}
