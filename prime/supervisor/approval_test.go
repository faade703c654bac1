package supervisor_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
	"feature-factory/prime/supervisor"
	"feature-factory/profiles"
)

// atLastGate returns a gated run at its third showing, which is of pre_pr, and the commit that it shows.
func (h *hosted) atLastGate() (id, commit string) {
	h.t.Helper()
	id = h.start("42", run.Options{Mode: profiles.Gated})
	for seq := 1; seq < 3; seq++ {
		h.waiting(id, seq)
		must(h.t, h.approve(id, 0, ""))
	}
	h.waiting(id, 3)
	commit = h.git(h.sandbox(), "rev-parse", "HEAD")
	h.shows(id, 3, commit)
	return id, commit
}

// sandbox returns that of ticket 42, which has had only one run. The service may be down.
func (h *hosted) sandbox() string {
	h.t.Helper()
	found, err := filepath.Glob(factory.SandboxPath(h.View.Dir.OwnCheckout("*"), "42"))
	if len(found) != 1 {
		h.t.Fatalf("42 has the sandboxes %q: %v", found, err)
	}
	return found[0]
}

// commitIn has a person commit a new file in a clone, and returns the commit.
func (h *hosted) commitIn(dir, file string) string {
	h.t.Helper()
	h.put(filepath.Join(dir, file))
	h.git(dir, "add", file)
	h.git(dir, "commit", "-m", "Add "+file)
	return h.git(dir, "rev-parse", "HEAD")
}

func (h *hosted) approve(id string, seq int, commit string) error {
	_, err := h.Commands.Approve(h.ctx, operator, id, run.Answer{Decision: run.Approve, Seq: seq}, commit)
	return err
}

// shows waits for a showing, and checks that it is of that commit and says so.
func (h *hosted) shows(id string, seq int, commit string, parts ...string) {
	h.t.Helper()
	wait := h.waiting(id, seq)
	if wait.Commit != commit {
		h.t.Fatalf("showing %d is of %q, want %s", seq, wait.Commit, commit)
	}
	contains(h.t, wait.Summary, append(parts, "ommit "+commit[:7])...)
}

// approvalsSent checks how many approvals of the last gate have reached the driver.
func (h *hosted) approvalsSent(want int) {
	h.t.Helper()
	if got := strings.Count(strings.Join(h.briefs(), "\n"), "It holds for commit"); got != want {
		h.t.Errorf("the driver got %d approvals, want %d: %q", got, want, h.briefs())
	}
}

func (h *hosted) awaitPrompt(opening string) {
	h.t.Helper()
	_, err := h.prime.Await(h.ctx, func(e sim.Entry) bool { return e.Kind == sim.Prompt && strings.HasPrefix(e.Text, opening) })
	must(h.t, err)
}

func TestACommitAtTheLastGateIsShownBeforeItIsPublished(t *testing.T) {
	h := newHosted(t, hosting{})
	id, shown := h.atLastGate()
	moved := h.commitIn(h.sandbox(), "unseen.txt")
	refused(t, h.approve(id, 3, ""), "Nothing was decided")
	h.shows(id, 4, moved, "The branch has moved")
	for range 2 {
		refused(t, h.approve(id, 0, ""), "approve "+id+" "+moved[:7])
	}
	refused(t, h.approve(id, 3, ""), "was not for what")
	refused(t, h.approve(id, 0, shown[:7]), "shows commit "+moved[:7])
	h.approvalsSent(0)
	h.stillAt("")

	// The feature skill takes no approval of a commit that it has not validated, so its driver presents the gate once more.
	must(t, h.approve(id, 0, strings.ToUpper(moved[:9])))
	h.shows(id, 5, moved)
	must(t, h.approve(id, 0, ""))
	h.ends(id, run.Completed, "")
	h.stillAt(moved)
}

func TestAnApprovalThatWaitsForASlotHoldsOnlyForItsCommit(t *testing.T) {
	h := newHosted(t, hosting{Play: sim.Play{Heedless: true}}, func(c *supervisor.Config) { c.Rules.Release = time.Millisecond })
	id, _ := h.atLastGate()
	h.until(id, func(r run.Run) bool { return !r.HoldsSlot() })
	h.whileDown(func() {
		h.cfg.Settings.MaxRuns = 1
		h.cfg.Rules.Release = time.Hour
	})
	other := h.withHeldSlot()
	h.shows(id, 4, h.commitIn(h.sandbox(), "first.txt")) // That takes no slot.
	must(t, h.approve(id, 4, ""))
	if r := h.now(id); r.State != run.Queued {
		t.Fatalf("it is %s", r.State)
	}
	moved := h.commitIn(h.sandbox(), "second.txt")
	h.command(other, run.Cancel{})
	h.shows(id, 5, moved)
	h.approvalsSent(0)
	must(t, h.approve(id, 5, ""))
	h.ends(id, run.Completed, "")
	h.stillAt(moved)
}

// withHeldSlot returns a run that holds a slot until it is cancelled.
func (h *hosted) withHeldSlot() string {
	h.t.Helper()
	id := h.start("43", run.Options{Mode: profiles.Gated})
	h.waiting(id, 1)
	return id
}

func TestADriverIsToldOfACommitAfterTheApproval(t *testing.T) {
	working := sim.Mishap{At: "pr", Kind: sim.Children}
	t.Parallel()
	for name, mishaps := range map[string][]sim.Mishap{"at work": {working}, "parked": {{At: "pr", Kind: sim.Park}, working}} {
		t.Run(name, func(t *testing.T) {
			h := newHosted(t, hosting{Play: sim.Play{Mishaps: mishaps}})
			id, _ := h.atLastGate()
			must(t, h.approve(id, 0, ""))
			var moved string
			if name == "parked" {
				h.ends(id, run.NeedsHuman, "")
				moved = h.commitIn(h.sandbox(), "unseen.txt")
				h.resume(id)
			} else {
				h.await(sim.Held, "42")
				moved = h.commitIn(h.sandbox(), "unseen.txt")
			}
			h.awaitPrompt("The feature branch has moved")
			must(t, h.prime.Release("42"))
			h.shows(id, 4, moved)
			h.stillAt("")
			refused(t, h.approve(id, 0, ""), "has moved to commit "+moved[:7])
			must(t, h.approve(id, 4, ""))
			must(t, h.prime.Release("42")) // If the notice came first, the child has yet to be waited for.
			h.ends(id, run.Completed, "")
			h.stillAt(moved)
		})
	}
}

var holdBeforePush = []sim.Mishap{{At: "pr", Kind: sim.Hold}}

// publishUnwatched approves the last gate, and lets the driver go on to its last words while no service runs.
func (h *hosted) publishUnwatched(id string, before, after func()) {
	h.t.Helper()
	must(h.t, h.approve(id, 0, ""))
	held := h.await(sim.Held, "42")
	h.whileDown(func() {
		before()
		must(h.t, h.prime.Release("42"))
		_, err := h.prime.Await(h.ctx, func(e sim.Entry) bool { return e.Kind == sim.Idle && e.Time.After(held.Time) })
		must(h.t, err)
		after()
	})
}

func TestACommitThatIsPushedBeforeItIsShownPassesForNoApprovedOne(t *testing.T) {
	t.Parallel()
	t.Run("the driver presents the gate again", func(t *testing.T) {
		h := newHosted(t, hosting{Play: sim.Play{Mishaps: holdBeforePush}})
		id, _ := h.atLastGate()
		var moved string
		h.publishUnwatched(id, func() { moved = h.commitIn(h.sandbox(), "unseen.txt") }, func() {})
		h.shows(id, 4, moved, "may be on the remote already")
		must(t, h.approve(id, 4, ""))
		h.ends(id, run.Completed, "")
	})
	t.Run("the driver completes the run", func(t *testing.T) {
		h := newHosted(t, hosting{Play: sim.Play{Mishaps: holdBeforePush, Heedless: true}})
		id, shown := h.atLastGate()
		var moved string
		h.publishUnwatched(id, func() {
			moved = h.commitIn(h.sandbox(), "unseen.txt")
			h.git(h.sandbox(), "push", h.origin, branch) // An unconfined driver can get round its warden.
		}, func() {})
		got := h.ends(id, run.Failed, "published at commit "+moved[:7]+", although the pre_pr gate was approved for "+shown[:7])
		if !got.End.Ungated || got.PullRef().URL == "" {
			t.Errorf("it ended with %+v and the link %q", got.End, got.PullRef().URL)
		}
	})
}

func TestWorkOnTheBranchAfterTheRunFailsNoRun(t *testing.T) {
	h := newHosted(t, hosting{Play: sim.Play{Mishaps: holdBeforePush}})
	id, shown := h.atLastGate()
	checkout := h.View.Dir.OwnCheckout(id)
	h.publishUnwatched(id, func() {}, func() {
		h.git(checkout, "switch", branch)
		h.commitIn(checkout, "later.txt")
	})
	h.ends(id, run.Completed, "")
	h.stillAt(shown)
}

// forgetCommit makes a waiting run's record what it was before gates had commits.
func forgetCommit(r *run.Run) {
	r.Wait.Commit = ""
	r.Wait.Summary = ""
	if r.IsRevision() {
		runtest.Edit(r, func(v *run.Revision) { v.Committed = false })
		return
	}
	runtest.Edit(r, func(f *run.Feature) {
		f.Skill.Head = factory.Head{}
		f.Gates = run.Gates{Approved: f.Gates.Approved}
	})
}

func TestAGateThatWasStoredWithoutItsCommit(t *testing.T) {
	t.Parallel()
	t.Run("carries on", func(t *testing.T) {
		h := newHosted(t, hosting{})
		id, shown := h.atLastGate()
		h.rewrite(id, forgetCommit)
		must(t, h.approve(id, 3, ""))
		h.ends(id, run.Completed, "")
		h.stillAt(shown)
	})
	t.Run("is shown again if its branch has moved", func(t *testing.T) {
		h := newHosted(t, hosting{})
		id, _ := h.atLastGate()
		var moved string
		h.rewrite(id, func(r *run.Run) {
			forgetCommit(r)
			moved = h.commitIn(h.sandbox(), "unseen.txt")
		})
		h.shows(id, 4, moved)
		refused(t, h.approve(id, 0, ""), "has moved")
	})
	t.Run("carries on at a push", func(t *testing.T) {
		h := newHosted(t, hosting{Play: revisers(rename)})
		id, _, shown := h.atPushGate()
		h.rewrite(id, forgetCommit)
		must(t, h.approve(id, 0, ""))
		h.ends(id, run.Completed, "")
		h.stillAt(shown)
	})
}

// atPushGate returns a revision at its first showing, with its clone and the commit that it shows.
func (h *hosted) atPushGate() (id, work, commit string) {
	h.t.Helper()
	parent := h.opened()
	h.rewrite(parent, func(r *run.Run) { r.Profile.Mode = profiles.Gated })
	id = h.revise(parent, "Rename it")
	h.waiting(id, 1)
	work = filepath.Join(h.View.Dir.Clone(id), "work")
	commit = h.git(work, "rev-parse", "HEAD")
	h.shows(id, 1, commit)
	return id, work, commit
}

func TestACommitAtThePushGateIsShownVerifiedAndPushed(t *testing.T) {
	h := newHosted(t, hosting{Hosted: sim.Hosted{Verify: `git rev-parse HEAD >> "$HOME/verified"`}, Play: revisers(rename)})
	id, work, shown := h.atPushGate()
	before := h.tip()
	scratch := filepath.Join(work, "scratch.txt")
	h.put(scratch)
	moved := h.commitIn(work, "mine.txt")
	refused(t, h.approve(id, 1, ""), "Nothing was decided")
	h.shows(id, 2, moved, "2 files changed", "Add mine.txt", "verified once it is approved")
	r := h.now(id)
	diff, err := h.View.Storage.Artifact(r, run.DiffArtifact)
	must(t, err)
	contains(t, diff, "mine.txt")
	refused(t, h.approve(id, 0, ""), "approve "+id+" "+moved[:7])

	must(t, h.approve(id, 0, moved))
	h.ends(id, run.NeedsHuman, "not the driver's doing")
	h.stand(true, scratch)
	h.stillAt(before)

	h.git(work, "clean", "-qf")
	h.resume(id)
	h.ends(id, run.Completed, "")
	h.stillAt(moved)
	h.stand(false, h.View.Dir.Clone(id))
	h.told("Rename it")
	contains(t, h.read("verified"), shown+"\n"+moved)
}

func TestAnApprovedPushThatWaitsForASlotHoldsOnlyForItsCommit(t *testing.T) {
	h := newHosted(t, hosting{Play: revisers(rename)}, func(c *supervisor.Config) { c.Settings.MaxRuns = 1 })
	id, work, _ := h.atPushGate()
	before := h.tip()
	other := h.withHeldSlot()
	must(t, h.approve(id, 0, ""))
	h.git(work, "commit", "--amend", "-m", "The same diff in other words")
	h.command(other, run.Cancel{})
	h.shows(id, 2, h.git(work, "rev-parse", "HEAD"))
	h.stillAt(before)
}

func TestAMergeOfWhatOthersHavePushedIsShownToo(t *testing.T) {
	h := newHosted(t, hosting{Play: revisers(rename)})
	id, work, _ := h.atPushGate()
	theirs := h.push(branch, "theirs.txt", "mine\n")
	must(t, h.approve(id, 0, ""))
	h.waiting(id, 2)
	merge := h.git(work, "rev-parse", "HEAD")
	h.shows(id, 2, merge, "1 file changed")
	h.stillAt(theirs)
	must(t, h.approve(id, 2, ""))
	h.ends(id, run.Completed, "")
	h.stillAt(merge)
}

func TestThePushGateStaysOpenWhileAPersonRedoesTheCommits(t *testing.T) {
	h := newHosted(t, hosting{Play: revisers(rename)})
	id, work, shown := h.atPushGate()
	for i, step := range []struct{ commit, summary string }{
		{shown + "~", "pushes nothing"}, {shown + "~2", "cannot be pushed"}, {shown, "pushes commit"},
	} {
		h.git(work, "reset", "--hard", step.commit)
		h.shows(id, 2+i, h.git(work, "rev-parse", "HEAD"), step.summary)
	}
	must(t, h.approve(id, 4, ""))
	h.ends(id, run.Completed, "")
	h.stillAt(shown)
}

func TestWhoeverAsksForChangesNeedNotNameTheirCommit(t *testing.T) {
	h := newHosted(t, hosting{Play: revisers(renameAgain, rename)})
	id, _, _ := h.atPushGate()
	h.command(id, run.Answer{Decision: run.Changes, Text: "Call it trolley"})
	h.waiting(id, 2)
	_, err := h.Commands.Approve(h.ctx, operator, id, run.Answer{By: run.Principal{Name: "lead"}, Decision: run.Approve}, "")
	refused(t, err, "has moved")
	must(t, h.approve(id, 0, ""))
	h.ends(id, run.Completed, "")
}

func TestARepeatedApprovalOfACommitTakesEffectOnce(t *testing.T) {
	h := newHosted(t, hosting{Play: revisers(rename)})
	id, _, shown := h.atPushGate()
	keyed := operator
	keyed.Key = "approval"
	for range 2 {
		_, err := h.Commands.Approve(h.ctx, keyed, id, run.Answer{Decision: run.Approve}, shown)
		must(t, err)
		h.ends(id, run.Completed, "")
	}
	refused(t, h.approve(id, 0, shown), "no gate that shows a commit")
}
