package report_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"feature-factory/cmd/feature-factory/tracker/report"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/github"
	"feature-factory/prime/github/sim"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

var (
	gated      = run.Options{Mode: profiles.Gated}
	untilGreen = run.Options{Follow: profiles.Follow{Until: profiles.UntilGreen}}
)

func (r *rig) pause() { r.do(operator, desk.Command{Verb: desk.Pause, Text: "PRIVATE"}) }

func (r *rig) cancel(id string) {
	r.Helper()
	r.do(operator, desk.Command{Verb: desk.Cancel, Run: id})
	r.await(id, run.Ended)
}

func TestAGatedRunFromItsQuestionToItsPullRequest(t *testing.T) {
	question := primesim.Mishap{At: "story", Kind: primesim.Question, Text: "Shall @ann get CSV?"}
	r := newRig(t, "factory", primesim.Play{Mishaps: []primesim.Mishap{question}}).start()
	j := r.ask(gated)
	r.comment(j, "has a question", "> Shall @\u200bann get CSV?", "`/factory steer <answer>`")
	r.do(operator, desk.Command{Verb: desk.Steer, Run: j.id, Text: "Yes"})

	client := (&github.Hub{Unpaced: true}).Repo(r.Hub.URL, origin, "intake-0123456789")
	for _, gate := range []string{"story", "brief", "pre_pr"} {
		shown := r.comment(j, "`"+gate+"` gate", "The artifact", "`/factory changes <what>`")
		waiting := r.await(j.id, run.Waiting)
		if id, err := client.Said(r.ctx, j.Number, report.WaitKey(waiting)); err != nil || id != shown.ID {
			t.Fatalf("its key leads to comment %d (%v), want %d", id, err, shown.ID)
		}
		r.comment(j, isStatus, "`"+gate+"` gate")
		r.start()
		r.do(operator, desk.Command{Verb: desk.Approve, Run: j.id})
	}
	p := r.pullOf(j.id)
	r.settle()

	r.wantComments(j, 6)
	r.comment(j, "has completed", "- [x] Pull request", "Cost: $0.")
	r.comment(j, "has completed", fmt.Sprint("/pull/", p.Number), "`/factory revise <text>`")
	if body := r.footer(p, "`"+j.id+"`, which the operator asked for. Cost: $0."); strings.Count(body, "Closes") > 1 {
		t.Errorf("the footer closes an issue that the driver knew of:\n%s", body)
	}
	if leaks := having(j, r.Dir); len(leaks) > 0 || r.log.String() != "" {
		t.Errorf("local paths: %+v; log: %s", leaks, r.log.String())
	}
}

func TestEditsKeepTheirGapOverRestarts(t *testing.T) {
	r := newRig(t, "factory", primesim.Play{Pace: 30 * time.Millisecond})
	r.gap = 400 * time.Millisecond
	r.start()
	j := r.askForSnapshot(writer("ann"), untilGreen)
	for n := 1; n <= 2; n++ {
		r.until("an edit", func() bool { return len(r.requests(isEdit)) >= n })
		r.start()
	}
	p := r.pullOf(j.id)
	r.settle()

	r.wantComments(j, 2)
	r.comment(j, isStatus, "has completed", "its checks are green", "Asked for by `ann`")
	r.footer(p, fmt.Sprintf("Closes #%d\n\nMade by feature-factory's run `%s`, which `ann` asked for. Cost: ", j.Number, j.id))
	edits := r.requests(isEdit)
	for i := 1; i < len(edits); i++ {
		if between := edits[i].At.Sub(edits[i-1].At); between < r.gap {
			t.Errorf("%s came %v after %s", edits[i].Path, between, edits[i-1].Path)
		}
	}
}

func TestEachAttemptHasOneResultWhateverGoesDown(t *testing.T) {
	r := newRig(t, "factory", primesim.Play{}).start()
	r.pause()
	resume := func(id string) { r.do(operator, desk.Command{Verb: desk.Resume, Run: id}) }

	r.stop()
	j := r.ask(run.Options{})
	r.cancel(j.id)
	r.Hub.LoseReply()
	r.start().settle()
	r.wantComments(j, 2)

	resume(j.id)
	r.comment(j, isStatus, "paused the queue")
	r.Hub.SetOutage(true)
	r.cancel(j.id)
	r.until("a failure", func() bool { return len(r.requests(func(q sim.Request) bool { return q.Status >= 500 })) > 0 })
	r.start()
	r.Hub.SetOutage(false)
	r.settle()
	r.wantComments(j, 3)

	r.crashOnStore.Store(true)
	resume(j.id)
	r.cancel(j.id)
	r.until("the third result", func() bool { return len(having(j, "/factory resume")) == 3 })
	r.stop()
	r.crashOnStore.Store(false)
	r.start().settle()
	r.wantComments(j, 4)
	if got := having(j, isStatus); len(got) != 1 || !strings.Contains(got[0].Body, "was cancelled") {
		t.Errorf("its status is %+v", got)
	}
	if leaks := having(j, "PRIVATE"); len(leaks) > 0 {
		t.Errorf("the pause's reason is in %+v", leaks)
	}
}

func TestAWaitingRunCostsNothingAndKeepsItsStatus(t *testing.T) {
	r := newRig(t, "factory", primesim.Play{}).start()
	r.stop()
	j := r.ask(gated)
	r.await(j.id, run.Waiting)
	r.do(operator, desk.Command{Verb: desk.Approve, Run: j.id})
	r.await(j.id, run.Waiting)
	r.start()
	r.comment(j, "`brief` gate", "The artifact")
	status := r.comment(j, isStatus, "`brief` gate")
	r.refreshes(3)
	r.wantComments(j, 2) // The story gate was answered before it could be posted.

	isCounted := func(q sim.Request) bool { return isReporters(q) && q.Counted }
	counted, stores := len(r.requests(isCounted)), r.stores.Load()
	r.refreshes(2)
	if more := r.requests(isCounted)[counted:]; len(more) > 0 || r.stores.Load() != stores {
		t.Errorf("it has cost %+v, and %d writes to the journal", more, r.stores.Load()-stores)
	}

	j.DeleteComment(status.ID)
	r.comment(j, isStatus)
	r.cancel(j.id)
}

func TestWithoutALabelOnlyASnapshotsIssueIsClosed(t *testing.T) {
	r := newRig(t, "", primesim.Play{}).start()
	idea := r.do(operator, desk.Command{Verb: desk.Start, Text: "Export the orders table as CSV"}).Admissions[0].Run
	plain := r.pullOf(idea)
	if stores := r.stores.Load(); stores != 1 {
		t.Errorf("it has written to the journal %d times, want only at its first start", stores)
	}

	r.stop()
	j := r.askForSnapshot(operator, run.Options{})
	p := r.pullOf(j.id)
	before := p.Body()
	r.start().settle()
	want := fmt.Sprintf("-->\nCloses #%d\n<!--", j.Number)
	if body := p.Body(); !strings.HasPrefix(body, before) || !strings.Contains(body, want) {
		t.Errorf("the body is:\n%s", body)
	}
	r.wantComments(j, 0)
	if strings.Contains(plain.Body(), "feature-factory") || r.clients.Load() != 0 || len(r.requests(isEdit)) != 1 {
		t.Errorf("it has made %d clients, and the edits %+v", r.clients.Load(), r.requests(isEdit))
	}
}

func TestTurningALabelOnLeavesEndedRunsAlone(t *testing.T) {
	r := newRig(t, "", primesim.Play{}).start()
	r.pause()
	seen := r.askForSnapshot(operator, run.Options{})
	r.cancel(seen.id)
	r.crashOnStore.Store(true)
	r.stop()
	r.crashOnStore.Store(false)
	unseen, live := r.askForSnapshot(operator, run.Options{}), r.askForSnapshot(operator, run.Options{})
	r.cancel(unseen.id)

	r.setLabel("factory")
	r.start().comment(live, isStatus, "is queued, first in line")
	r.cancel(live.id)
	r.settle()
	r.wantComments(live, 2)
	r.wantComments(seen, 0)
	r.wantComments(unseen, 0)
}

func TestARevisionIsReportedOnItsPullRequest(t *testing.T) {
	r := newRig(t, "factory", primesim.Play{}).start()
	cmd := desk.Command{Verb: desk.Start, Text: "Export the orders table as CSV", Options: gated}
	parent := r.do(operator, cmd).Admissions[0].Run
	for range 3 {
		r.await(parent, run.Waiting)
		r.do(operator, desk.Command{Verb: desk.Approve, Run: parent})
	}
	p := r.pullOf(parent)
	r.footer(p, "which the operator asked for")
	revise := func(caller desk.Caller) string {
		id := r.do(caller, desk.Command{Verb: desk.Revise, Run: parent, Text: "Rename the flag"}).Admissions[0].Run
		commit := r.await(id, run.Waiting).Wait.Commit
		r.comment(p, "Revision `"+id+"` waits at the `push` gate", "`/factory approve "+commit[:7]+"`", "> diff --git")
		return id
	}

	pushed := revise(writer("ann"))
	r.do(operator, desk.Command{Verb: desk.Approve, Run: pushed})
	r.await(pushed, run.Ended)
	r.footer(p, "with 1 revision.")
	r.cancel(revise(operator))
	cancelled := revise(writer("ann"))
	r.cancel(cancelled)
	r.settle()

	r.footer(p, "with 3 revisions.")
	r.comment(p, "Revised in ")
	r.comment(p, "`"+cancelled+"` was cancelled", "`/factory revise <text>`")
	r.wantComments(p, 5) // Those two, and the three gates.
}

func TestADeniedWriteIsLoggedOnceAndHoldsUpNoOther(t *testing.T) {
	r := newRig(t, "factory", primesim.Play{}).start()
	r.pause()
	r.stop()
	gone, other := r.ask(run.Options{}), r.ask(run.Options{})
	gone.Delete()
	r.Hub.SetToken(reporterToken, sim.Token{FineGrained: true, Without: []string{"issues=write", "pull_requests=write"}})
	began := time.Now()
	r.start()
	isDenied := func(q sim.Request) bool { return isReporters(q) && q.Status == http.StatusForbidden }
	r.until("a second try", func() bool { return len(r.requests(isDenied)) >= 2 })
	if took := time.Since(began); took < 5*r.gap {
		t.Errorf("it was tried again within %v", took)
	}

	r.Hub.SetToken(reporterToken, sim.Token{})
	r.cancel(gone.id)
	r.cancel(other.id)
	r.comment(other, isStatus, "was cancelled")
	r.comment(other, "/factory resume")
	for _, id := range []string{gone.id, other.id} {
		if n := strings.Count(r.log.String(), id); n != 1 {
			t.Errorf("%s is logged %d times:\n%s", id, n, r.log.String())
		}
	}
}
