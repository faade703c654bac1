package supervisor_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/agent/sim"
	hubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// read returns a file that a run's commands have written in their home.
func (h *hosted) read(name string) string {
	h.t.Helper()
	data, err := os.ReadFile(filepath.Join(h.home, name))
	must(h.t, err)
	return string(data)
}

// keepsClone checks that a revision completes, and that its clone stays for that reason until it is cleaned by name.
func (h *hosted) keepsClone(id, why string, inspect func(work string)) {
	h.t.Helper()
	got := h.ends(id, run.Completed, "")
	kept := got.Revision().Kept
	contains(h.t, kept.Why, why)
	if kept.Dir != h.View.Dir.WorkDir(got) {
		h.t.Fatalf("it kept %+v", kept)
	}
	all, err := h.Cleaner.CleanAll(h.ctx, run.Principal{}, func(r run.Run) bool { return r.ID == id })
	last := id[len(id)-1:]
	h.decisions(all, err)("clone "+last+" unsaved", "transcript "+last+" recent")
	inspect(kept.Dir)
	_, err = h.Cleaner.Clean(h.ctx, run.Principal{}, id)
	must(h.t, err)
	h.stand(false, h.View.Dir.Clone(id))
}

func TestACompletedRevisionKeepsWhatAPersonLeftAtItsGate(t *testing.T) {
	h := newHosted(t, hosting{Play: revisers(rename)})
	id, work, shown := h.atPushGate()
	h.git(work, "switch", "--detach")
	own := h.commitIn(work, "mine.txt")
	h.put(filepath.Join(work, "notes.txt"))
	must(t, h.approve(id, 0, ""))
	h.keepsClone(id, "a commit that exists nowhere else", func(work string) {
		contains(t, h.git(work, "log", "--format=%H"), own)
		h.stand(true, filepath.Join(work, "notes.txt"))
	})
	h.stillAt(shown)
}

func TestACompletedRevisionKeepsWhatAPersonLeftWhileSettlingItsConflict(t *testing.T) {
	h := newHosted(t, hosting{Play: revisers(rename)})
	id := h.revising("verify")
	h.at("verify", func() { h.push(branch, "name.txt", "trolley\n") })
	work := h.View.Dir.WorkDir(h.ends(id, run.NeedsHuman, "conflicts with this revision"))
	h.git(work, "branch", "before-the-merge")
	h.put(filepath.Join(work, "notes.txt"))
	h.git(work, "stash", "--include-untracked")
	h.git(work, "pull", "--no-rebase", "--no-edit", "--strategy-option=ours", h.origin, branch)
	h.resume(id)
	h.keepsClone(id, "a stash and the branch before-the-merge", func(work string) {
		contains(t, h.git(work, "stash", "show", "--include-untracked"), "notes.txt")
		h.stillAt(h.git(work, "rev-parse", "HEAD"))
	})
}

func TestADriverThatClearsAPersonsWorkAwayLosesNone(t *testing.T) {
	sweep := sim.Rule{When: "trolley", Run: "git clean -qfd; " + sim.Commit("name.txt", "trolley\n")}
	t.Parallel()
	for name, handOver := range map[string]func(h *hosted, id, notes string){
		"at the gate": func(h *hosted, id, notes string) {
			h.put(notes)
			h.command(id, run.Answer{Decision: run.Changes, Text: "Call it trolley"})
		},
		"before a resume": func(h *hosted, id, notes string) {
			h.command(id, run.Cancel{})
			h.ends(id, run.Cancelled, "")
			h.put(notes)
			_, err := h.Admitter.Resume(h.ctx, operator, id, "Call it trolley")
			must(h.t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHosted(t, hosting{Play: revisers(sweep, rename)})
			id, work, _ := h.atPushGate()
			handOver(h, id, filepath.Join(work, "notes.txt"))
			h.waiting(id, 2)
			must(t, h.approve(id, 2, ""))
			h.keepsClone(id, "refs/kept", func(work string) {
				contains(t, h.git(work, "log", "--stat", "--glob=refs/kept"), "notes.txt")
			})
		})
	}
}

func TestACloneThatAPersonHasEmptiedGoesWithCleanAll(t *testing.T) {
	h := newHosted(t, hosting{Play: revisers(rename)})
	id, work, _ := h.atPushGate()
	h.put(filepath.Join(work, "notes.txt"))
	must(t, h.approve(id, 0, ""))
	contains(t, new(h.ends(id, run.Completed, "")).Revision().Kept.Why, "notes.txt")
	h.git(work, "clean", "-qf")
	_, err := h.Cleaner.CleanAll(h.ctx, run.Principal{}, everyRun)
	must(t, err)
	h.stand(false, h.View.Dir.Clone(id))
}

func TestCleanAllSparesWorkThatGitStatusHides(t *testing.T) {
	h := newHosted(t, hosting{})
	nested := new(h.leave("1", "blocked", 0)).Build().Skill.Dir
	hidden := filepath.Join(h.repo, ".factory-sandboxes", "2")
	h.leave("2", "blocked", 0)
	h.git(h.repo, "init", "--quiet", nested)
	h.commitIn(nested, "mine.txt")
	h.git(hidden, "update-index", "--skip-worktree", "README.md")
	h.put(filepath.Join(hidden, "README.md"))
	all, err := h.Cleaner.CleanAll(h.ctx, run.Principal{}, everyRun)
	h.decisions(all, err)("sandbox 1 unsaved", "sandbox 2 unsaved", "transcript 1 recent", "transcript 2 recent")
}

func TestARevisionWaitsForATokenThatHasExpired(t *testing.T) {
	h := newHosted(t, hosting{}, func(cfg *supervisor.Config) { cfg.Rules.FreeTry = 50 * time.Millisecond })
	token := strings.TrimPrefix(sim.Env()[0], "GH_TOKEN=")
	id := h.revising("verify")
	h.at("verify", func() { h.hub.SetToken(token, hubsim.Token{Revoked: true}) })
	held := h.until(id, func(r run.Run) bool { return r.LaunchFailure.Reason != "" })
	contains(t, held.LaunchFailure.Reason, "the token may not read")

	h.hub.SetToken(token, hubsim.Token{})
	if got := h.ends(id, run.Completed, ""); !got.Revision().Pushed || got.Session().Count != 1 || h.View.Queue.Load().Held != "" {
		t.Errorf("got %+v after %d sessions, and the load %+v", got.Revision(), got.Session().Count, h.View.Queue.Load())
	}
}
