package supervisor_test

import (
	"testing"

	"feature-factory/prime/admission"
	"feature-factory/prime/agent/sim"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// These tests are about what happens to a pull request between the request for a round and its end.

// failedRound returns a run that has ended with its first round, whose requests the provider rejected.
func failedRound(t *testing.T) (h *hosted, id, round string) {
	t.Helper()
	h = newHosted(t, hosting{CI: passing, Play: sim.Play{Mishaps: []sim.Mishap{{At: "revised", Kind: sim.Rejected, Times: 4}}}})
	id = h.follows(profiles.UntilMerged, awaitsMerge)
	h.site.Pull(1).Comment("maintainer", "Use cents")
	h.ends(id, run.NeedsHuman, "rejects this session's requests")
	return h, id, h.round(id, 1)
}

func TestARoundWhoseKeyIsRejectedWaitsAndIsNotRequestedAgain(t *testing.T) {
	h := newHosted(t, hosting{CI: passing, Play: sim.Play{Mishaps: []sim.Mishap{{At: "revised", Kind: sim.Unauthorized}}}})
	id := h.follows(profiles.UntilMerged, awaitsMerge)
	h.site.Pull(1).Comment("maintainer", "Use cents")
	round := h.round(id, 1)
	contains(t, h.failsToLaunch(round).Reason, "rejected the credentials")
	h.resume(round)
	h.ends(round, run.Completed, "")
	h.following(id, func(s pull.State) bool { return awaitsMerge(s) && len(s.Feedback.Open) == 0 && !s.Round.Open })
	if got := len(h.revisions(id)); got != 1 {
		t.Errorf("it had %d rounds", got)
	}
}

func TestACommentIsActedOnOnceAfterItsRoundHasFailed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		goOn   func(h *hosted, id, round string)
		rounds int
	}{
		"resume the run": {func(h *hosted, id, round string) {
			h.resume(id)
			h.round(id, 2)
			_, err := h.Admitter.Resume(h.ctx, operator, round, "")
			refused(h.t, err, "has taken the place of")
		}, 2},
		"resume the round, whose push the run then follows": {func(h *hosted, _, round string) {
			h.resume(round)
			h.ends(round, run.Completed, "")
		}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			h, id, round := failedRound(t)
			c.goOn(h, id, round)
			h.following(id, func(s pull.State) bool { return awaitsMerge(s) && len(s.Feedback.Open) == 0 && !s.Round.Open })
			if got := len(h.revisions(id)); got != c.rounds {
				t.Errorf("it had %d rounds", got)
			}
		})
	}
}

func TestARepairThatIsNoLongerNeededCostsNothing(t *testing.T) {
	h := newHosted(t, hosting{CI: unfinished})
	id := h.follows(profiles.UntilGreen, pending)
	h.pause()
	head := h.tip()
	h.site.Status(head, "deploy", "failure", "flake")
	h.site.Release()
	round := h.round(id, 1)
	h.site.Status(head, "deploy", "success", "ok")
	h.unpause()
	if r := h.ends(round, run.Completed, ""); r.Spend.Used.Turns > 0 || h.tip() != head {
		t.Errorf("it took %d turns, and the branch is at %s", r.Spend.Used.Turns, h.tip())
	}
	if s := new(h.ends(id, run.Completed, "")).PullState(); s.Round.Futile || s.Rounds > 0 {
		t.Errorf("got %+v", s)
	}
}

func TestALoweredCapHoldsARoundAtItsGate(t *testing.T) {
	editsCI := sim.Rule{Run: sim.Commit(".github/workflows/ci.yml", "on: never\n")}
	h := newHosted(t, hosting{CI: redWithout("fix.txt"), Play: revisers(editsCI)})
	round := h.round(h.start("42", until(profiles.UntilGreen)), 1)
	h.waiting(round, 1)
	h.start("42", run.Options{Budget: profiles.Budget{Cost: 0.01}})
	calls := len(h.ledger(sim.ModelCall))
	h.command(round, run.Answer{Decision: run.Changes, Text: "Leave CI alone"})
	h.ends(round, run.OutOfBudget, "")
	if len(h.ledger(sim.ModelCall)) != calls {
		t.Error("it called the model again")
	}
}

func TestARevisionAtItsGateEndsWithTheMerge(t *testing.T) {
	h := newHosted(t, hosting{CI: passing, Play: revisers(rename)})
	id := h.opened()
	h.rewrite(id, func(r *run.Run) { r.Profile.Mode = profiles.Gated })
	_, err := h.Admitter.Amend(h.ctx, operator, id, admission.Submission{Options: until(profiles.UntilMerged)})
	must(t, err)
	revision := h.revise(id, "Rename it")
	h.waiting(revision, 1)
	h.merge()
	h.ends(revision, run.Cancelled, "merged")
}

func TestTheReviewerIsAskedAboutWhatARevisionPushesAfterTheEnd(t *testing.T) {
	h := newHosted(t, hosting{CI: passing, Play: revisers(rename)})
	o := run.Options{Follow: profiles.Follow{Until: profiles.UntilGreen, Reviewer: "lead"}}
	id := h.start("42", o)
	asked := func(s pull.State) bool { return s.Review.State == pull.Asked }
	h.following(id, asked)
	h.command(id, run.Answer{Decision: run.Approve})
	h.ends(id, run.Completed, "")
	h.ends(h.revise(id, "Rename it"), run.Completed, "")
	if got := new(h.following(id, asked)).PullState().Review.Head; got != h.tip() {
		t.Errorf("its reviewer is asked about %s, not %s", got, h.tip())
	}
}
