//go:build realprime

package e2e

import (
	"strings"
	"testing"
)

// atLastGate drives a gated run of the real factory until its pre_pr gate is shown.
func (r *realRig) atLastGate() (askID string) {
	r.tb.Helper()
	askID = r.begin("--gated")
	for _, step := range [][2]string{{"present()", "story"}, {"plan()", "brief"}} {
		r.drive(step[0])
		r.say("Approve?")
		gate := awaitText(r.tb, r.asker, `^ff-\w{8} waiting: approve the `+step[1])
		must(r.tb, r.asker.Ack(r.ctx, gate.ID, "approve"))
		r.expect(`^approve\n`)
		r.drive("approve('" + step[1] + "')")
	}
	r.drive("implement()")
	r.say("Approve?")
	awaitText(r.tb, r.asker, `^ff-\w{8} waiting: approve the pre_pr`)
	return askID
}

// commitInSandbox has a person commit a file there, and returns the commit.
func (r *realRig) commitInSandbox() string {
	r.tb.Helper()
	out, err := r.shell("cd .factory-sandboxes/" + r.view().FactoryID +
		"; echo mine >mine.txt; git add mine.txt; git commit -qm 'Add a note'; git rev-parse HEAD")
	must(r.tb, err)
	return strings.TrimSpace(out)
}

// recoverAndPublish has the driver test a commit and present it, and a person approve that showing.
func (r *realRig) recoverAndPublish(askID, commit string) {
	r.tb.Helper()
	r.drive("recover()")
	r.say("Approve the new commit?")
	gate := awaitText(r.tb, r.asker, `(?s)waiting: approve the pre_pr.*Tested at `+commit)
	must(r.tb, r.asker.Ack(r.ctx, gate.ID, "approve"))
	r.expect(`(?s)^approve\n.*` + commit)
	r.drive("approve('pre_pr')", "push()", "complete()", "archive()")
	r.say("The pull request is open.")
	r.acked(askID, realCompletedAck)
	if !r.origin.contains(r.view().Branch, commit) {
		r.tb.Errorf("%s was not published", commit)
	}
	r.wantNothingLeft()
}

func TestRealCommitAtTheLastGateIsShownBeforeItIsPublished(t *testing.T) {
	r := servingBesideTheCLI(t)
	askID := r.atLastGate()
	id, commit := r.view().ID, r.commitInSandbox()
	captured(t, r.says(nil, "approve", id), "has moved to commit "+commit[:7])
	awaitText(t, r.asker, `(?s)waiting: approve the pre_pr.*The branch has moved.*at commit `+commit[:7])
	captured(t, r.says(nil, "diff", id), `(?s)against main, at commit `+commit[:7]+`\n.*mine\.txt`)
	r.wantNoOtherCalls()

	r.output("approve", id, commit[:7])
	r.expect(`(?s)^approve\n.*` + commit)
	r.drive("be_refused('pre_pr')") // the factory takes no approval of a commit that it has not tested
	r.recoverAndPublish(askID, commit)
}

func TestRealDriverIsToldOfACommitAfterTheApproval(t *testing.T) {
	r := servingBesideTheCLI(t)
	askID := r.atLastGate()
	r.output("approve", r.view().ID)
	r.expect(`^approve\n`)
	r.drive("approve('pre_pr')")
	commit := r.commitInSandbox()
	r.awaitWords("The feature branch has moved")
	r.recoverAndPublish(askID, commit)
	r.wantTold("The feature branch has moved", 1)
}
