//go:build realprime

package realprime

import (
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
)

// gateSteps are the steps of the driver that lead to each gate.
var gateSteps = []struct{ step, gate string }{{"present()", "story"}, {"plan()", "brief"}, {"implement()", "pre_pr"}}

// atLastGate drives a gated run of the real feature skill until its pre_pr gate is shown.
func (r *realRig) atLastGate() (askID string) {
	r.TB.Helper()
	askID = r.begin("--gated")
	r.passEarlyGates()
	r.drive("implement()")
	r.say("Approve?")
	rig.AwaitText(r.TB, r.asker, `^ff-\w{8} waiting: approve the pre_pr`)
	return askID
}

// passEarlyGates drives a gated run that has just begun until the asker has approved its story and its brief.
func (r *realRig) passEarlyGates() {
	r.TB.Helper()
	for _, c := range gateSteps[:2] {
		r.drive(c.step)
		r.say("Approve?")
		rig.Approve(r.TB, r.asker, rig.AwaitText(r.TB, r.asker, `^ff-\w{8} waiting: approve the `+c.gate))
		r.expect(`^approve\n`)
		r.drive("approve('" + c.gate + "')")
	}
}

// commitInSandbox has a person commit a file there, and returns the commit.
func (r *realRig) commitInSandbox() string {
	r.TB.Helper()
	out, err := r.shell("cd " + r.view().Sandbox +
		"; echo mine >mine.txt; git add mine.txt; git commit -qm 'Add a note'; git rev-parse HEAD")
	rig.Must(r.TB, err)
	return strings.TrimSpace(out)
}

// recoverAndPublish has the driver test a commit and present it, and a person approve that showing.
func (r *realRig) recoverAndPublish(askID, commit string) {
	r.TB.Helper()
	r.drive("recover()")
	r.say("Approve the new commit?")
	gate := rig.AwaitText(r.TB, r.asker, `(?s)waiting: approve the pre_pr.*Tested at `+commit)
	rig.Approve(r.TB, r.asker, gate)
	r.expect(`(?s)^approve\n.*` + commit)
	r.drive("approve('pre_pr')", "push()", "complete()", "archive()")
	r.say("The pull request is open.")
	r.acked(askID, realCompletedAck)
	if !r.Origin.Contains(r.view().Branch, commit) {
		r.TB.Errorf("%s was not published", commit)
	}
	r.wantNothingLeft()
}

func TestRealCommitAtTheLastGateIsShownBeforeItIsPublished(t *testing.T) {
	r := servingBesideTheCLI(t)
	askID := r.atLastGate()
	id := r.view().ID
	commit := r.commitInSandbox()
	rig.Match(t, r.Says("approve", id), "has moved to commit "+commit[:7])
	rig.AwaitText(t, r.asker, `(?s)waiting: approve the pre_pr.*The branch has moved.*at commit `+commit[:7])
	rig.Match(t, r.Says("diff", id), `(?s)against main, at commit `+commit[:7]+`\n.*mine\.txt`)
	r.wantNoOtherCalls()

	r.Output("approve", id, commit[:7])
	r.expect(`(?s)^approve\n.*` + commit)
	r.drive("fail_to('approve', 'pre_pr')") // The feature skill takes no approval of a commit that it has not tested.
	r.recoverAndPublish(askID, commit)
}

func TestRealDriverIsToldOfACommitAfterTheApproval(t *testing.T) {
	r := servingBesideTheCLI(t)
	askID := r.atLastGate()
	r.Output("approve", r.view().ID)
	r.expect(`^approve\n`)
	r.drive("approve('pre_pr')")
	commit := r.commitInSandbox()
	r.awaitWords("The feature branch has moved")
	r.recoverAndPublish(askID, commit)
	r.wantTold("The feature branch has moved", 1)
}
