package supervisor_test

import (
	"slices"
	"strings"
	"testing"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/clone"
	"feature-factory/prime/run"
	"feature-factory/prime/storage"
	"feature-factory/prime/workspace"
	"feature-factory/profiles"
)

func (h *hosted) changes(id, path string) storage.Diff {
	h.t.Helper()
	r, err := h.runs.Get(id)
	must(h.t, err)
	diff, err := h.View.Storage.Diff(h.ctx, r, storage.DiffQuery{Path: path, Limit: 1 << 20})
	must(h.t, err)
	return diff
}

func TestThePushGateShowsEveryFileOfAHugeDiff(t *testing.T) {
	const grow = `seq -f 'package %g of the lock file, at some version' 30000 > a.lock; mkdir src
		for n in $(seq 350); do seq -f "line %g of $n" 50 > src/$n.go; done; git add .; git commit -qm Grow`
	const totals = "351 files changed, 47500 insertions(+)"
	h := newHosted(t, hosting{Play: revisers(sim.Rule{Run: grow})})
	parent := h.opened()
	h.rewrite(parent, func(r *run.Run) { r.Profile.Mode = profiles.Gated })
	id := h.revise(parent, "Grow")
	contains(t, h.waiting(id, 1).Summary, totals)

	r := h.now(id)
	artifact, err := h.View.Storage.Artifact(r, run.DiffArtifact)
	must(t, err)
	if !strings.HasPrefix(artifact, totals+"\nThe patch is cut") {
		t.Errorf("the artifact begins %.200q", artifact)
	}
	contains(t, artifact, " a.lock | +30000 -0 (cut)\n", " src/99.go | +50 -0\n", "+line 50 of 99\n")

	whole := func() {
		t.Helper()
		got := h.changes(id, "")
		if got.Source != workspace.FromCheck || got.Totals.String() != totals || len(got.Files) != 351 ||
			!slices.Equal(got.Files.Cut(), []string{"a.lock"}) {
			t.Errorf("from %s, %s in %d files, of which %q are cut", got.Source, got.Totals, len(got.Files), got.Files.Cut())
		}
	}
	whole()
	got := h.changes(id, "a.lock")
	if got.Source != workspace.FromClone || got.Totals.Added != 30000 || len(got.Files.Patch()) < 1_000_000 {
		t.Errorf("one file that was stored cut is from %s, with %s", got.Source, got.Totals)
	}
	h.command(id, run.Answer{Decision: run.Approve})
	h.ends(id, run.Completed, "")
	whole()
}

func TestARevisionsDiffOutlastsItsClone(t *testing.T) {
	greet := "echo hello > greeting.txt; git add .; git commit -qm Greet; " +
		"echo later > draft.txt; " + pauseAt("edit") + "; rm draft.txt"
	h := newHosted(t, hosting{Play: revisers(sim.Rule{Run: greet})})
	changes := func(id string, want workspace.Source, files ...string) {
		t.Helper()
		got := h.changes(id, "")
		if got.Source != want || files != nil && len(got.Files) != len(files) {
			t.Errorf("got %+v", got)
		}
		contains(t, got.Files.Patch(), files...)
	}
	id := h.opened()
	changes(id, workspace.FromBranch)
	h.hold("edit")
	revision := h.revise(id, "Greet")
	h.at("edit", func() { changes(revision, workspace.FromClone, "greeting.txt", "draft.txt") })
	h.ends(revision, run.Completed, "")
	changes(revision, workspace.FromCheck, "greeting.txt")
	_, err := h.Cleaner.Clean(h.ctx, run.Principal{}, revision)
	must(t, err)
	changes(revision, workspace.FromCheck, "greeting.txt")
}

func TestADiffAtAGateNamesItsCommit(t *testing.T) {
	t.Parallel()
	t.Run("pre_pr", func(t *testing.T) {
		h := newHosted(t, hosting{})
		id, shown := h.atLastGate()
		before := h.changes(id, "")
		moved := h.commitIn(h.sandbox(), "mine.txt")
		if after := h.changes(id, ""); before.Commit != shown || after.Commit != moved {
			t.Errorf("the diffs are of %q and %q, want %s and %s", before.Commit, after.Commit, shown, moved)
		}
	})
	t.Run("push", func(t *testing.T) {
		h := newHosted(t, hosting{Play: revisers(rename)})
		id, _, shown := h.atPushGate()
		if got := h.changes(id, "").Commit; got != shown {
			t.Errorf("the diff is of %q, want %s", got, shown)
		}
	})
}

func TestADiffHasWhatTheDriverHasCommittedOnItsOwnBase(t *testing.T) {
	const commit = "echo unseen >early.txt; git add early.txt; " +
		"git -c user.name=Driver -c user.email=d@example.invalid commit -qm Early"
	play := sim.Play{Git: true, Mishaps: []sim.Mishap{{At: "init", Kind: sim.Shell, Text: commit}, holdAtSpec}}
	r := newRig(t, sim.Script{Default: play})
	id := r.start("42", run.Options{})
	r.await(sim.Held, "42")
	r.until(id, func(now run.Run) bool { return now.Sandbox() != "" })
	comparisons, err := r.View.Workspace.Comparisons(r.now(id))
	must(t, err)
	var paths []string
	must(t, comparisons[0].Diff(r.ctx, func(f clone.File) { paths = append(paths, f.Path) }))
	if !slices.Contains(paths, "early.txt") {
		t.Errorf("the diff has only %q", paths)
	}
}
