package intake

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/admission"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/github/sim"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/profiles"
)

func TestOnlyAWritersLabelStartsARun(t *testing.T) {
	r := newRig(t)
	var others []*sim.Issue
	for _, by := range []string{triager, "helper[bot]", stranger, ""} { // A template's label is its author's.
		issue := r.open(stranger)
		issue.Label(by, label)
		others = append(others, issue)
	}
	issue := r.open(ann)
	issue.Label(bob, "FACTORY")
	r.settle()

	got := r.onlyRun(issue)
	if got.Asker() != run.Writer(bob) || got.Ticket.Title != "Export orders" {
		t.Errorf("it was asked for by %v, with the ticket %+v", got.Asker(), got.Ticket)
	}
	if !slices.Equal(issue.Reactions(), []string{"eyes"}) {
		t.Errorf("its reactions are %q", issue.Reactions())
	}
	r.wantReplies(issue)
	if n := strings.Count(r.log.String(), "ignored an ask"); n != len(others) {
		t.Errorf("%d asks are logged as ignored:\n%s", n, r.log.String())
	}

	r.Site.SetPermission(triager, "write") // That does not turn an old label into an ask.
	others[0].Comment(stranger, "Any news?")
	r.restart()
	r.settle()
	for _, other := range others {
		r.wantUntouched(other)
	}
	relabel(others[0])
	r.poll()
	r.onlyRun(others[0])
}

func TestAnIssueWithOpenPartsIsRefusedOnce(t *testing.T) {
	r := newRig(t)
	parent, child := r.open(ann), r.open(ann)
	parent.AddSubIssue(child)
	parent.Label(ann, label)
	r.settle()
	child.Close(ann, "")
	r.loseState()
	r.settle()
	r.wantReplies(parent, "open sub-issues")
	r.wantRuns(parent, 0)
	r.wantRuns(child, 0)
}

func TestALabelLeftOnRestartsNothing(t *testing.T) {
	for outcome, trouble := range map[run.Outcome]primesim.Trouble{
		run.Completed: primesim.Compaction, run.Blocked: primesim.EndBlocked, run.NeedsHuman: primesim.Park,
		run.Cancelled: primesim.Hold, run.OutOfBudget: primesim.ToolLoop, run.Failed: primesim.BrokenState,
	} {
		t.Run(string(outcome), func(t *testing.T) {
			r := newWorkingRig(t, primesim.Mishap{At: "story", Kind: trouble})
			issue, id := r.labelled(ann)
			switch outcome {
			case run.Cancelled:
				r.cancel(id)
			case run.OutOfBudget:
				r.askInShell(issue, run.Options{Budget: profiles.Budget{Turns: 3}})
			}
			ended := r.await(id, run.Ended)
			if ended.End.Outcome != outcome {
				t.Fatalf("it has ended with %+v", ended.End)
			}
			issue.Comment(stranger, "Any news?")
			r.settle()
			r.loseState()
			r.settle()
			if now := r.onlyRun(issue); now.End != ended.End {
				t.Errorf("it is %s, with %+v", now.State, now.End)
			}
			r.wantReplies(issue)
		})
	}
}

func TestANewLabelGoesOnWithStoppedWorkAndNotWithCompletedWork(t *testing.T) {
	r := newWorkingRig(t, primesim.Mishap{At: "story", Kind: primesim.Park})
	issue, id := r.labelled(ann)
	stopped := r.await(id, run.Ended)

	r.at(-5*time.Second, func() { issue.Comment(bob, "/factory run") }) // It was written while the run was at work.
	r.poll()
	r.wantReplies(issue, "Nothing new was started")
	r.wantState(stopped.ID, run.Ended)

	relabel(issue)
	r.poll()
	r.pullOf(id, run.Ended)
	relabel(issue)
	r.settle()
	r.wantReplies(issue, "Nothing new was started", "has completed")
	r.wantEvents(r.onlyRun(issue).ID, run.EventResumed, 1)
}

func TestALabelThatIsPutBackBetweenTwoPollsIsNoticed(t *testing.T) {
	r := newRig(t)
	r.Hub.SetQuietLabels(true)
	issue, id := r.labelled(ann)
	r.settle()
	for n, age := range []time.Duration{0, time.Hour} {
		r.cancel(id) // It has never begun, so each new label makes a new run.
		r.poller.state.Issues[issue.Number].Changed = time.Now().Add(-age)
		relabel(issue)
		r.poll()
		id = r.wantRuns(issue, n+2)[0].ID
	}

	r.cancel(id)
	issue.HoldEvents()
	relabel(issue)
	r.settle()
	r.wantRuns(issue, 3)
	issue.ReleaseEvents()
	r.settle()
	id = r.wantRuns(issue, 4)[0].ID

	relabel(issue) // The run is live, and stays so.
	r.settle()
	r.wantState(id, run.Queued)
	r.wantReplies(issue, "has this work already")
}

func TestLaggingEventsAreWaitedFor(t *testing.T) {
	r := newRig(t)
	issue := r.open(stranger)
	issue.Label(ann, label)
	issue.Unlabel(ann, label)
	issue.HoldEvents()
	issue.Label(triager, label)
	r.settle()
	issue.ReleaseEvents()
	r.settle()
	r.wantUntouched(issue)

	issue = r.open(ann)
	issue.HoldEvents()
	issue.Label(ann, label)
	steer := issue.Comment(ann, "/factory steer Use the v2 API")
	r.settle()
	r.wantUntouched(issue)
	issue.ReleaseEvents()
	r.poll()
	id := r.onlyRun(issue).ID
	r.wantEvents(id, run.EventSteered, 1)
	if !r.hasEyes(steer) {
		t.Error("the steer has no reaction")
	}

	issue.HoldEvents()
	issue.Unlabel(bob, label)
	r.settle()
	issue.ReleaseEvents()
	r.poll()
	r.wantCancelled(id, "by github:bob: the label factory was removed")
}

func TestEventsThatNeverComeHoldNothingUpForLong(t *testing.T) {
	r := newRig(t)
	issue := r.open(ann)
	issue.HoldEvents() // The events of a label that has been renamed never agree with its issue.
	issue.Label(ann, label)
	issue.Comment(ann, "/factory run")
	r.poll()
	r.poller.state.Issues[issue.Number].Changed = time.Now().Add(-freshFor)
	r.poll()
	r.onlyRun(issue)
}

func TestAnIssueHasOneDriverWhicheverDoorComesFirst(t *testing.T) {
	r := newRig(t)
	for _, author := range []string{ann, stranger} {
		issue, id := r.labelled(author)
		if got := r.askInShell(issue, run.Options{}); got.How != admission.Joined || got.Run != id {
			t.Errorf("the shell's ask for the issue of %s came to %+v", author, got)
		}
		r.onlyRun(issue)

		for _, options := range []run.Options{{}, {Mode: profiles.Gated}} {
			issue := r.open(author)
			id := r.askInShell(issue, options).Run
			issue.Label(bob, label)
			r.settle()
			r.wantReplies(issue, "`"+id+"` has this work already")
			issue.Unlabel(bob, label)
			r.poll()
			r.wantCancelled(r.onlyRun(issue).ID, "was removed")
		}
	}
}

// askInAnotherClone has the operator ask for an issue in a second clone, which has no label. It returns the run.
func (r *rig) askInAnotherClone(issue *sim.Issue) string {
	r.Helper()
	clone := filepath.Join(r.Dir, "clone")
	r.git("clone", filepath.Join(r.Dir, "github", "hosted", origin+".git"), clone)
	r.Edit(func(s *settings.Settings, repo *settings.Repo) {
		s.Repos = append(s.Repos, settings.Repo{Path: clone, EnvFile: repo.EnvFile})
	})
	link, _ := factory.ParseReference(fmt.Sprint(origin, "#", issue.Number))
	ask := desk.Command{Verb: desk.Start, References: []factory.Reference{link}, Options: run.Options{Repo: clone}}
	return r.do(ask).Admissions[0].Run
}

func TestARunFromAnotherCloneIsRevisedFromItsPullRequest(t *testing.T) {
	r := newWorkingRig(t)
	id := r.askInAnotherClone(r.open(ann))
	p := r.pullOf(id, run.Ended)
	r.do(desk.Command{Verb: desk.Pause})
	r.obeyed(p, bob, "/factory revise Handle negative input")
	r.wantRevisions(id, 1)
}

func TestARunFromAnotherCloneIsControlledFromItsIssue(t *testing.T) {
	r := newRig(t)
	issue := r.open(ann)
	id := r.askInAnotherClone(issue)
	r.until("its issue to be read", func() bool { return r.get(id).Ticket.Issue.Number != 0 })
	r.obeyed(issue, bob, "/factory status", id)
	issue.Close(bob, "")
	r.poll()
	r.wantCancelled(id, "was closed")
}

func TestAsksAreTakenInTheOrderInWhichTheyWereMade(t *testing.T) {
	r := newRig(t)
	gated, dropped, last := r.open(ann), r.open(ann), r.open(ann)
	r.at(-4*time.Minute, func() { dropped.Label(ann, label) })
	r.at(-3*time.Minute, func() { gated.Comment(ann, "/factory run --gated") })
	r.at(-2*time.Minute, func() { last.Label(ann, label) })
	gated.Label(ann, label)
	dropped.Comment(ann, "/factory cancel It can wait")
	r.poll()

	if got := r.onlyRun(gated); got.Profile.Mode != profiles.Gated || !got.Asked.Before(r.onlyRun(last).Asked) {
		t.Errorf("it is %s, and was asked for at %v", got.Profile.Mode, got.Asked)
	}
	r.wantCancelled(r.onlyRun(dropped).ID, "It can wait")
}

// snapshotOf returns the copy of an issue that a run's driver is given.
func (r *rig) snapshotOf(built run.Run) string {
	r.Helper()
	built, err := r.Supervisor.View.Runs.WithText(built)
	r.check(err)
	name := filepath.Base(built.Argument)
	text, err := os.ReadFile(filepath.Join(r.Supervisor.View.Dir.Requests(), name))
	r.check(err)
	return string(text)
}

func TestAStrangersIssueIsBuiltAsTheWriterSawIt(t *testing.T) {
	r := newRig(t)
	issue := r.open(stranger)
	r.at(-10*time.Minute, func() { issue.Edit(stranger, "As CSV <!-- HIDDEN --> with a header") })
	issue.Comment(stranger, "HIDDEN in a comment")
	issue.Label(ann, label)
	r.poll()
	first := r.onlyRun(issue)
	if text := r.snapshotOf(first); strings.Contains(text, "HIDDEN") || !strings.Contains(text, "with a header") {
		t.Errorf("the driver is given:\n%s", text)
	}

	for _, body := range []string{"As JSON", "As XML"} {
		issue.Edit(stranger, body)
		r.settle()
		r.restart()
	}
	r.wantReplies(issue, "goes on with the earlier text")
	r.wantState(first.ID, run.Queued)

	relabel(issue) // Nobody has been told of the second edit, which has only just been made.
	r.settle()
	r.wantReplies(issue, "earlier text", "may not be what they saw")
	r.wantState(first.ID, run.Queued)

	relabel(issue)
	r.pollUntil("a second run", func() bool { return len(r.runs(issue)) == 2 })
	r.wantCancelled(first.ID, "was edited")
	r.loseState()
	r.settle()
	second := r.wantRuns(issue, 2)[0]
	r.wantState(second.ID, run.Queued)
	r.wantParts(r.snapshotOf(second), "As XML")
}

func TestAnEditThatTheWriterMayHaveMissedNeedsANewLabel(t *testing.T) {
	r := newRig(t)
	edit := func(issue *sim.Issue) { issue.Edit(stranger, "As JSON") }
	rename := func(issue *sim.Issue) { issue.Rename(stranger, "Delete orders") }
	for _, change := range []func(*sim.Issue){edit, rename} {
		for _, labelledAgo := range []time.Duration{10 * time.Minute, 0} {
			issue := r.open(stranger)
			r.at(-time.Minute, func() { change(issue) })
			r.at(-labelledAgo, func() { issue.Label(ann, label) })
			r.Hub.LoseReply() // The second try of the same ask must not count as a warned one.
			r.pollUntil("the refusal", func() bool { return len(bodies(issue)) > 0 })
			r.settle()
			r.wantReplies(issue, "may not be what they saw")
			r.wantRuns(issue, 0)

			issue.Unlabel(ann, label)
			r.poll()
			issue.Label(ann, label)
			r.poll()
			r.onlyRun(issue)
		}
	}

	tidied := r.open(stranger)
	tidied.Edit(ann, "As CSV, with a header")
	tidied.Label(ann, label)
	r.poll()
	r.onlyRun(tidied)
}

func TestABlockedIssueComesAfterItsBlocker(t *testing.T) {
	r := newRig(t)
	blocker, first := r.labelled(ann)
	blocked, idle, waiting := r.open(ann), r.open(ann), r.open(ann)
	blocked.BlockBy(blocker)
	waiting.BlockBy(idle)
	blocked.Label(ann, label)
	waiting.Label(ann, label)
	r.poll()
	r.until("both to wait", func() bool {
		after, blockers := r.onlyRun(blocked).Prerequisites.Unmerged(), r.onlyRun(waiting).Prerequisites.Ticket.BlockedBy
		return slices.Equal(after, []string{first}) && slices.Equal(blockers, []run.Issue{{Repo: origin, Number: idle.Number}})
	})
	r.wantRuns(idle, 0)
}

func TestOnlyAWritersLabelMakesARunUrgent(t *testing.T) {
	r := newRig(t)
	for by, want := range map[string]bool{bob: true, triager: false} {
		early := r.open(ann)
		early.Label(by, "factory:urgent")
		early.Label(ann, label)
		late, _ := r.labelled(ann)
		r.settle()
		late.HoldEvents()
		late.Label(by, "factory:urgent")
		r.poll()
		late.ReleaseEvents()
		r.poll()
		if atStart, later := r.onlyRun(early).Queueing.Urgent, r.onlyRun(late).Queueing.Urgent; atStart != want || later != want {
			t.Errorf("the label of %s: urgent at the start %t, and later %t", by, atStart, later)
		}
	}
}

func TestAnAssignmentCountsOnlyWithABotAccountAndFromAWriter(t *testing.T) {
	r := newRig(t)
	own := r.open(ann)
	own.Assign(ann, sim.Login)
	r.ignored(own, ann, "@factory run")
	r.wantUntouched(own)
	own.Unassign(ann, sim.Login)
	own.DeleteComment(own.Comments()[0].ID)

	r.useBotAccount()
	for _, by := range []string{triager, sim.Login} {
		issue := r.open(ann)
		issue.Assign(by, sim.Login)
		r.settle()
		r.wantUntouched(issue)
	}
	issue := r.open(stranger)
	issue.Assign(bob, sim.Login)
	r.settle()
	got := r.onlyRun(issue)
	if got.Asker() != run.Writer(bob) {
		t.Errorf("it was asked for by %v", got.Asker())
	}
	issue.Unassign(ann, sim.Login)
	r.poll()
	r.wantCancelled(got.ID, "its issue was unassigned")
}

func TestTheTokensOwnAccountCountsOnlyWhileNoRunCanHoldTheToken(t *testing.T) {
	r := newWorkingRig(t, primesim.Mishap{At: "story", Kind: primesim.Hold})
	counts := func(offset time.Duration) bool {
		labelled, commanded := r.open(ann), r.open(ann)
		r.at(offset, func() {
			labelled.Label(sim.Login, label)
			commanded.Comment(sim.Login, "/factory run")
		})
		r.poll()
		if len(r.runs(labelled)) != len(r.runs(commanded)) {
			t.Fatal("its label and its comment are treated differently")
		}
		return len(r.runs(labelled)) == 1
	}
	if counts(0) {
		t.Error("it counts with confinement off")
	}
	r.wantParts(r.log.String(), "the token's own account counts for nothing")

	r.Edit(func(s *settings.Settings, _ *settings.Repo) { s.Confine.Off = false })
	launch := admission.Launch{Arguments: "--autonomous SHOP-7", Host: run.Host{Dir: r.Checkout}}
	launched, err := r.Desk.Launch(r.ctx, desk.Caller{Role: desk.Operator, Dir: r.Checkout}, launch)
	r.check(err)
	r.do(desk.Command{Verb: desk.Pause})
	if counts(0) {
		t.Error("it counts while a run of launch is at work")
	}
	r.cancel(launched.Run)
	if counts(-time.Second) {
		t.Error("it counts for what it did just before that run ended")
	}
	if !counts(clockAhead) {
		t.Error("it does not count although every run is confined")
	}
	r.useBotAccount()
	if counts(clockAhead) {
		t.Error("it counts although it is nobody's own")
	}
}

// clockAhead is a time by which no run that has ended can have had a hand in what is done.
const clockAhead = 90 * time.Second
