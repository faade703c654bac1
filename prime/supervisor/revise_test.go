package supervisor

import (
	"os"
	"testing"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/run"
)

var rename = sim.Rule{Run: sim.Commit("name.txt", "basket\n"), Say: "All set.\nDONE: renamed cart to basket"}

func TestARevisionIsPushedAndReportedInOneComment(t *testing.T) {
	inHostedDialects(t, hosting{Play: revisers(rename)}, func(t *testing.T, h *hosted) {
		parent := h.opened()
		before := h.tip()
		got := h.ends(h.revise(parent, "Rename cart to basket"), run.Completed, "")

		v := got.Revision
		if got.Kind != run.KindRevision || got.Parent != parent || !v.Pushed || !v.Verified || v.Head != h.tip() || v.Summary != "renamed cart to basket" {
			t.Errorf("got %+v of %s, with the branch at %s", v, got.Parent, h.tip())
		}
		if built := h.git(h.origin, "rev-parse", branch+"^"); built != before {
			t.Errorf("it builds on %s, want %s", built, before)
		}
		h.said("Revised in " + v.Head[:7] + " (1 file changed, 1 insertion(+)): renamed cart to basket")
		contains(t, h.told("## Task\nRename cart to basket")[0], "## What the pull request is for\n> ", "> src/42/")
		if _, err := os.Stat(h.CloneDir(got.ID)); err == nil {
			t.Error("its clone is left")
		}
		h.noProcesses()
	})
}
