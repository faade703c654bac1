package supervisor_test

import (
	"os"
	"path/filepath"
	"testing"

	"feature-factory/prime/run"
)

func TestAnApprovalWaitsUntilTheWardenCanBeToldOfIt(t *testing.T) {
	h := newHosted(t, hosting{})
	id, commit := h.atLastGate()
	permit := filepath.Join(h.View.Dir.Warden(id), "permit.json")
	must(t, os.Remove(permit))
	must(t, os.Mkdir(permit, 0o700))
	must(t, h.approve(id, 0, ""))
	held := h.until(id, func(r run.Run) bool { return r.State == run.Queued || r.State == run.Ended })
	contains(t, held.LaunchFailure.Reason, "tell the warden")
	h.approvalsSent(0)

	must(t, os.Remove(permit))
	h.resume(id)
	h.ends(id, run.Completed, "")
	contains(t, h.git(h.origin, "rev-parse", branch), commit)
}

func TestACompletedRunKeepsNoCopyOfWhatItHasRelayed(t *testing.T) {
	h := newHosted(t, hosting{})
	id := h.opened()
	folder := filepath.Join(h.View.Dir.Warden(id), "gateway")
	h.stand(false, filepath.Join(folder, "origin.git"))
	h.stand(true, filepath.Join(folder, "gateway.json")) // It shows which branch its revisions may push.
}

func TestARevisionOfABranchThatItsParentHasOnlyNamedEnds(t *testing.T) {
	h := newHosted(t, hosting{})
	parent := h.opened()
	before := h.tip()
	record := filepath.Join(h.View.Dir.Warden(parent), "gateway", "gateway.json")
	must(t, os.WriteFile(record, []byte(`{"secret":"made-up","branch":"another"}`), 0o600))
	id := h.revise(parent, "Rename it")
	got := h.until(id, func(r run.Run) bool { return r.State == run.Ended })
	contains(t, got.End.Reason, "has not pushed that branch")
	h.stillAt(before)
}
