package peer_test

import (
	"os/exec"
	"testing"

	"feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
)

// commitAtGate has a person commit in a run's sandbox, and returns the start of the commit's id.
func (s *service) commitAtGate(name string) string {
	s.Helper()
	r := s.run(name)
	cmd := exec.CommandContext(s.ctx, "sh", "-ec", `
		git -c user.name=Person -c user.email=person@example.invalid -c commit.gpgSign=false commit -q --allow-empty -m Unseen
		git rev-parse HEAD`)
	cmd.Dir = r.Sandbox()
	out, err := cmd.Output()
	s.check(err)
	return string(out[:7])
}

func TestAnApprovalHoldsForItsCommit(t *testing.T) {
	t.Parallel()
	// moved returns an ask whose last gate has been asked again for a person's commit, and that commit.
	moved := func(w world) (a agent, id string, again sim.Frame, commit string) {
		s, a := w.serve(primesim.Play{Git: true, Heedless: true})
		id = a.ask("--gated #1")
		a.ack(a.asked("the story?"), "approve")
		a.ack(a.asked("the brief?"), "approve")
		old := a.asked("the pre_pr?")
		commit = s.commitAtGate("1")
		a.says("approve #1", "refused:", "Nothing was decided")
		again = a.asked("the pre_pr?", "at commit "+commit)
		for _, bare := range []string{"approve", "lgtm", "approve #1", "approve 1 pre_pr"} {
			a.says(bare, "refused:", "approve "+s.run("1").ID+" "+commit)
		}
		a.reply(a.ask("approve", sim.ReplyTo(old.ID)), "refused:", "Nothing was decided")
		equal(w, "decisions", s.decisions("pre_pr"), 0)
		return a, id, again, commit
	}
	onRepowire(t, scenarios{
		"by a reply to the new showing": func(w world) {
			a, id, again, _ := moved(w)
			a.ack(again, "approve")
			a.reply(id, "completed")
		},
		"by its name": func(w world) {
			a, id, _, commit := moved(w)
			a.says("approve #1 "+commit, "approved: the pre_pr gate")
			a.reply(id, "completed")
		},
	})
}

func TestACommandForTwoRunsIsRefused(t *testing.T) {
	t.Parallel()
	onRepowire(t, scenarios{"and a colon makes it text": func(w world) {
		s, a := w.serve(mishap("spec", primesim.Hold))
		a.ask("#1, #2")
		s.await(primesim.Held, "1")
		s.await(primesim.Held, "2")
		a.says(`revise 1 2 "merge main"`, "refused: revise takes one run", "revise 1: 2")
		a.says("steer #1 2 use cents", "refused: steer takes one run")
		a.says("steer #1: 2 columns are enough", "steered")
		w.until("the words to reach the driver", func() bool { return s.prompts("\n\n2 columns are enough") == 1 })
	}})
}
