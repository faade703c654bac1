package intake

import (
	"testing"
	"time"

	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/github/sim"
	"feature-factory/prime/run"
)

func TestAnIssueThatIsNoLongerWantedCancelsItsRun(t *testing.T) {
	r := newRig(t)
	r.Hub.SetQuietLabels(true)
	elsewhere := r.Hub.AddRepo("example/other", r.Checkout)
	for _, c := range []struct {
		withdraw func(*sim.Issue)
		reason   string
	}{
		{func(i *sim.Issue) { i.Unlabel(triager, label) }, "by github:tess: the label factory was removed"},
		{func(i *sim.Issue) { i.Close(stranger, "not_planned") }, "by github:stan: its issue was closed"},
		{func(i *sim.Issue) { i.Transfer(elsewhere) }, "by GitHub: its issue was moved or deleted"},
		{func(i *sim.Issue) { i.Delete() }, "by GitHub: its issue was moved or deleted"},
	} {
		issue, id := r.labelled(stranger)
		c.withdraw(issue)
		r.restart()
		r.poll()
		r.wantCancelled(id, c.reason)

		r.do(desk.Command{Verb: desk.Resume, Run: id}) // The operator overrules it.
		r.loseState()
		r.settle()
		r.wantState(id, run.Queued)
	}
}

func TestReopeningAnIssueStartsNothing(t *testing.T) {
	r := newRig(t)
	issue, id := r.labelled(stranger)
	issue.Close(ann, "")
	r.poll()
	r.wantCancelled(id, "closed")
	unstarted := r.open(stranger)
	unstarted.Label(ann, label)
	unstarted.Close(ann, "not_planned")

	issue.Reopen(stranger)
	unstarted.Reopen(stranger)
	r.settle()
	r.wantState(id, run.Ended)
	r.wantUntouched(unstarted)
	relabel(issue)
	r.settle()
	if got := r.runs(issue)[0]; got.State != run.Queued {
		t.Errorf("after a new label it is %s", got.State)
	}
}

func TestARunWithoutALabelIsCancelledOnlyByWhatFollowsItsAsk(t *testing.T) {
	r := newRig(t)
	issue := r.open(ann)
	issue.Label(triager, label)
	issue.Unlabel(triager, label)
	r.obeyed(issue, ann, "/factory run")
	id := r.onlyRun(issue).ID
	r.settle()
	r.wantState(id, run.Queued)

	r.cancel(id)
	issue.Label(triager, label)
	issue.Unlabel(triager, label)
	r.obeyed(issue, ann, "/factory resume")
	r.settle()
	r.wantState(id, run.Queued)

	issue.Close(bob, "")
	r.poll()
	r.wantCancelled(id, "closed")
	r.obeyed(issue, ann, "/factory run", "is closed")
}

func TestALabelThatIsRemovedBeforeItsRunIsMadeCancelsIt(t *testing.T) {
	r := newRig(t)
	issue := r.open(ann)
	r.at(-time.Minute, func() { issue.Label(ann, label) })
	r.poll()
	r.at(-30*time.Second, func() { issue.Unlabel(ann, label) })
	r.poll()
	r.wantCancelled(r.onlyRun(issue).ID, "was removed")
}

func TestLostAccessCancelsNothing(t *testing.T) {
	r := newRig(t)
	_, labelled := r.labelled(ann)
	_, commanded := r.commanded("")
	for _, rights := range []sim.Token{{NoAccess: true}, {Revoked: true}, {Without: []string{"issues=read"}}} {
		r.Hub.SetToken(token, rights)
		if r.try() == nil {
			t.Fatalf("a poll with %+v succeeded", rights)
		}
		r.wantParts(r.labelReport().Trouble, "GitHub answered")
		r.Hub.SetToken(token, sim.Token{})
		r.poll()
		if trouble := r.labelReport().Trouble; trouble != "" {
			t.Errorf("the digest still says %q", trouble)
		}
	}
	r.wantState(labelled, run.Queued)
	r.wantState(commanded, run.Queued)
}

func TestQueuedRunsAreCancelledBeforeASlotIsFreed(t *testing.T) {
	r := newWorkingRig(t, primesim.Mishap{At: "story", Kind: primesim.Hold})
	var all []*sim.Issue
	for range 4 {
		issue, _ := r.labelled(ann)
		all = append(all, issue)
	}
	r.await(r.onlyRun(all[1]).ID, run.Working)
	for _, issue := range all {
		issue.Unlabel(ann, label)
	}
	r.poll()
	for i, issue := range all {
		id := r.onlyRun(issue).ID
		r.wantCancelled(id, "was removed")
		if i >= 2 && !r.get(id).Launched.IsZero() {
			t.Errorf("run %d was launched", i)
		}
	}
}

func TestACancelThatIsReadAfterItsRunWasCancelledIsNotRefused(t *testing.T) {
	r := newRig(t)
	issue, id := r.labelled(ann)
	r.at(-time.Second, func() { issue.Comment(ann, "/factory cancel") })
	r.cancel(id) // The comment's key is not stored, as after a cancel on a full disk.
	r.settle()
	r.wantReplies(issue)
}

func TestARetryTakesAlongOnlyTheIssuesThatAreStillWanted(t *testing.T) {
	r := newRig(t)
	blocker, first := r.labelled(ann)
	wanted, unlabelled, closed := r.open(ann), r.open(ann), r.open(ann)
	all := []*sim.Issue{wanted, unlabelled, closed}
	for _, issue := range all {
		issue.BlockBy(blocker)
		issue.Label(ann, label)
	}
	r.poll()
	for _, issue := range all {
		r.until("it to wait", func() bool { return len(r.onlyRun(issue).Prerequisites.After) > 0 })
	}
	r.cancel(first)
	for _, issue := range all {
		r.await(r.onlyRun(issue).ID, run.Ended)
	}
	unlabelled.Unlabel(ann, label)
	closed.Close(ann, "not_planned")
	r.settle()
	second := wholeSecond(time.Now())
	r.until("GitHub's clock to move on", func() bool { return wholeSecond(time.Now()).After(second) })

	r.do(desk.Command{Verb: desk.Retry, Run: first})
	if end := r.await(r.onlyRun(closed).ID, run.Ended).End; !end.NoTicket {
		t.Errorf("the run of the closed issue has ended %+v", end)
	}
	r.settle()
	r.wantCancelled(r.onlyRun(unlabelled).ID, "was removed")
	r.until("its ticket to be read", func() bool { return !r.onlyRun(wanted).Prerequisites.Ticket.Unread })
	if got := r.onlyRun(wanted); got.State != run.Queued || len(got.Prerequisites.Unmerged()) != 1 {
		t.Errorf("the run that is still wanted is %s, with %+v", got.State, got.Prerequisites)
	}
}
