package web

import (
	"net/http"
	"os/exec"
	"strconv"
	"testing"

	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

func TestAnApprovalFromThePageHoldsForItsCommit(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	r := newRig(t, primesim.Play{Git: true, Heedless: true})
	v := r.atLastGate("Export orders as CSV")
	approve := func(seq int) answer {
		sent := filled(form{Verb: desk.Approve, Run: v.ID, Seq: seq}, "gate", "pre_pr", "seq", strconv.Itoa(seq))
		return r.request("/runs/"+v.ID, sent)
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", `echo unseen > unseen.txt; git add unseen.txt
		git -c user.name=Person -c user.email=person@example.invalid -c commit.gpgSign=false commit -qm Unseen
		git rev-parse HEAD`)
	cmd.Dir = v.Sandbox
	commit, err := cmd.Output()
	must(t, err)

	r.want(approve(3), http.StatusUnprocessableEntity, "Nothing was decided")
	r.await(v.ID, showing(4))
	r.want(r.request("/runs/"+v.ID, nil), http.StatusOK, "at commit "+string(commit[:7]), "unseen.txt")
	r.wantEvents(v.ID, run.EventAnswered, 2)
	r.want(approve(4), http.StatusOK, "approved: the pre_pr gate")
	if got := r.await(v.ID, ended); got.Outcome != run.Completed {
		t.Errorf("it ended %s: %s", got.Outcome, got.Reason)
	}
}
