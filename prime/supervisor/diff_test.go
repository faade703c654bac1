package supervisor

import (
	"strings"
	"testing"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

func TestADiffThatWasTooLongToStoreIsReadFromTheClone(t *testing.T) {
	h := newHosted(t, hosting{CI: redWithout("z.txt"), Play: revisers(sim.Rule{Run: "mkdir -p .github/workflows; echo x > .github/workflows/ci.yml; seq 200000 > big.txt; echo last > z.txt; git add .; git commit -qm Grow"})})
	revision := h.round(h.start("42", until(profiles.UntilGreen)), 1)
	h.waiting(revision, 1)
	r, _ := h.Get(revision)
	got, source, err := h.Changes(h.ctx, r, 4<<20)
	if must(t, err); source != FromClone || got.Cut || !strings.HasSuffix(got.Patch, "+last\n") {
		t.Errorf("from %s, cut %t:\n%s", source, got.Cut, got.Stat)
	}
}

func TestARevisionsDiffOutlastsItsClone(t *testing.T) {
	h := newHosted(t, hosting{Play: revisers(sim.Rule{Run: "echo hello > greeting.txt; git add .; git commit -qm Greet; echo later > draft.txt; " + pauseAt("edit") + "; rm draft.txt"})})
	changes := func(id string, want Source, files ...string) {
		t.Helper()
		r, _ := h.Get(id)
		got, source, err := h.Changes(h.ctx, r, 1<<20)
		if must(t, err); source != want || files != nil && strings.Count(got.Patch, "diff --git") != len(files) {
			t.Errorf("from %s: %+v", source, got)
		}
		contains(t, got.Patch, files...)
	}
	id := h.opened()
	changes(id, FromBranch)
	h.hold("edit")
	revision := h.revise(id, "Greet")
	h.at("edit", func() { changes(revision, FromClone, "greeting.txt", "draft.txt") })
	h.ends(revision, run.Completed, "")
	changes(revision, FromCheck, "greeting.txt")
	_, err := h.Clean(h.ctx, operator, revision)
	must(t, err)
	changes(revision, FromCheck, "greeting.txt")
}
