package supervisor_test

import (
	"strings"
	"testing"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	hubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

func (h *hosted) do(c desk.Command) desk.Reply {
	h.t.Helper()
	reply, err := desk.New(h.Supervisor).Do(h.ctx, desk.Caller{Role: desk.Operator}, c)
	must(h.t, err)
	return reply
}

// repairAsAdvised gives the command that the digest has for a run, and waits until its pull request is green and clean.
func (h *hosted) repairAsAdvised(id, want string) {
	h.t.Helper()
	needs := h.do(desk.Command{Verb: desk.Digest}).Summary.Needs
	if len(needs) != 1 || needs[0].Broken == nil || !strings.HasPrefix(needs[0].Broken.Repair, want+" "+id) {
		h.t.Fatalf("want %q for %+v", want, needs)
	}
	_, text, _ := strings.Cut(needs[0].Broken.Repair, id)
	h.do(map[string]desk.Command{
		"run --until green": {Verb: desk.Start, Text: id, Options: until(profiles.UntilGreen)},
		"resume":            {Verb: desk.Resume, Run: id, Text: text},
		"revise":            {Verb: desk.Revise, Run: id, Text: text},
	}[want])
	h.eventually(func() bool {
		s := h.do(desk.Command{Verb: desk.Digest}).Summary
		return len(s.Merges[0].Order) == 1 && s.Pulls[0].Pull.Checks == pull.Green
	})
}

func TestTheDigestsCommandRepairsAPullRequestHoweverItsRunEnded(t *testing.T) {
	t.Parallel()
	mends := sim.Rule{Run: "git merge -X ours main; " + sim.Commit("fix.txt", "2\n")}
	how := hosting{CI: redWithout("fix.txt"), Play: revisers(mends)}
	withReviewer := run.Options{Follow: profiles.Follow{Reviewer: "critic"}}
	isRead := func(s pull.State) bool { return s.Head != "" }
	cancel := func(h *hosted, id string) {
		h.command(id, run.Cancel{})
		h.ends(id, run.Cancelled, "")
	}
	t.Run("completed, and red", func(t *testing.T) {
		h := newHosted(t, how)
		h.repairAsAdvised(h.opened(), "run --until green")
	})
	t.Run("completed green, and then in conflict", func(t *testing.T) {
		h := newHosted(t, hosting{CI: passing, Play: how.Play})
		id := h.ends(h.start("42", until(profiles.UntilGreen)), run.Completed, "").ID
		h.push(branch, "README.md", "# Ours\n")
		h.push("main", "README.md", "# Theirs\n")
		h.repairAsAdvised(id, "run --until green")
	})
	t.Run("cancelled while it followed", func(t *testing.T) {
		h := newHosted(t, hosting{CI: passing, Play: how.Play})
		id := h.follows(profiles.UntilMerged, awaitsMerge)
		cancel(h, id)
		h.push(branch, "README.md", "# Ours\n")
		h.push("main", "README.md", "# Theirs\n")
		h.repairAsAdvised(id, "resume")
	})
	t.Run("stopped for a person", func(t *testing.T) {
		h := newHosted(t, hosting{CI: how.CI, Play: revisers(sim.Rule{
			Run: `if [ -e "$HOME/tried" ]; then ` + mends.Run + `; fi; touch "$HOME/tried"`,
		})})
		h.repairAsAdvised(h.ends(h.start("42", until(profiles.UntilGreen)), run.NeedsHuman, "").ID, "resume")
	})
	t.Run("following only for its reviewer", func(t *testing.T) {
		h := newHosted(t, how)
		h.repairAsAdvised(h.following(h.start("42", withReviewer), isRead).ID, "run --until green")
	})
	t.Run("cancelled while it waited for its reviewer", func(t *testing.T) {
		h := newHosted(t, how)
		id := h.following(h.start("42", withReviewer), isRead).ID
		cancel(h, id)
		h.repairAsAdvised(id, "revise")
	})
	t.Run("following, with a check that it leaves red", func(t *testing.T) {
		redOnBase := func(b hubsim.Build) []hubsim.Job {
			b.OnBase = false
			return how.CI(b)
		}
		h := newHosted(t, hosting{CI: redOnBase, Play: how.Play})
		h.repairAsAdvised(h.follows(profiles.UntilMerged, func(s pull.State) bool { return s.LeftRed }), "revise")
	})
}
