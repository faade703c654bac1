package supervisor

import (
	"testing"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

var repair = sim.Rule{Run: sim.Commit("fix.txt", "2\n"), Say: "DONE: counted to two"}

func TestARedCheckIsRerunOnceAndThenRepairedUntilGreen(t *testing.T) {
	inHostedDialects(t, hosting{CI: redWithout("fix.txt"), Play: revisers(repair)}, func(t *testing.T, h *hosted) {
		got := h.ends(h.start("42", until(profiles.UntilGreen)), run.Completed, "")

		if s := got.Follow.Pull; s.Checks.Color != pull.Green || s.Head != h.tip() || s.Rounds != 1 || got.Follow.Revisions != 1 || got.Follow.Cost == 0 {
			t.Errorf("got %+v, with the branch at %s", got.Follow, h.tip())
		}
		h.told("want 2, got 3")
		h.said("Revised in " + h.tip()[:7])
		h.noProcesses()
	})
}
