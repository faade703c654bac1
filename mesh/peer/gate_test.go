package peer_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/run"
)

// decisions counts the answers that reached a driver at a gate.
func (s *service) decisions(gate string) int { return s.prompts("on the " + gate + " gate") }

func TestGates(t *testing.T) {
	t.Parallel()
	onRepowire(t, scenarios{
		"by ack, by reply_to and by a fresh ask": core(func(w world) {
			s, a := w.serve(primesim.Play{})
			id := a.ask("--gated #1")
			story := a.asked("waiting: approve the story?", "Reply approve, changes: <what>, or stop")
			equal(w, "an agent gets choices", story.Question != nil, false)
			var attached []byte
			w.call(http.MethodGet, "/attachments/"+story.Attachments[0].ID, nil, &attached)
			written, err := os.ReadFile(filepath.Join(new(s.run("1")).Build().Skill.Dir, "artifacts/story.md"))
			w.check(err)
			equal(w, "the attachment", string(attached), string(written))
			a.ack(story, "LGTM, approved")

			a.reply(a.ask("approve #1", sim.ReplyTo(a.asked("the brief?", "Slices: ").ID)), "approved: the brief gate")
			a.next("ask", func(text string) bool { return strings.Contains(text, "the pre_pr?") })
			a.says("approve "+runID(story.Text)+" pre_pr", "approved: the pre_pr gate")
			a.reply(id, "completed")
			for _, gate := range []string{"story", "brief", "pre_pr"} {
				equal(w, "decisions at "+gate, s.decisions(gate), 1)
			}
		}),
		"changes, then stop": func(w world) {
			s, a := w.serve(primesim.Play{})
			id := a.ask("--gated #1")
			a.ack(a.asked("the story?"), "changes: cover refunds too")
			again := a.asked("the story?")
			equal(w, "changes", s.prompts("changes: cover refunds too"), 1)
			a.ack(again, "stop")
			a.reply(id, "cancelled: stopped at the story gate")
		},
		"a bare approve": func(w world) {
			s, a := w.serve(primesim.Play{})
			a.ask("--gated #1")
			second := a.ask("--gated #2")
			a.asked("the story?")
			a.asked("the story?")
			a.says("approve", "refused: 2 runs are waiting")
			a.says("cancel 2")
			a.reply(second, "cancelled")
			s.agent(sim.AgentConfig{}).says("approve", "nothing started:")
			a.says("approve", s.run("1").ID+" approved: the story gate")
			a.asked("the brief?")
			equal(w, "decisions", s.decisions("story"), 1)
		},
		"a repeated bare approve is not for another run": func(w world) {
			s, a := w.serve(primesim.Play{Mishaps: []primesim.Mishap{{At: "spec", Kind: primesim.Hold}}})
			a.ask("--gated #1")
			a.ask("--gated #2")
			a.asked("the story?")
			a.asked("the story?")
			a.says("approve #1", "approved")
			a.says("approve", "refused: that may repeat", "approve "+s.run("2").ID)
		},
		"people hear of a gate that cannot be delivered": func(w world) {
			s := w.prepare(primesim.Play{})
			s.peer.Pace.Inbox = 0
			s.policy.ReportTo = []string{unique("lead")}
			lead := s.start().agent(sim.AgentConfig{Name: s.policy.ReportTo[0]})
			s.agent(sim.AgentConfig{NoSocket: true}).ask("--gated #1")
			w.has(lead.hears("cannot be reached"), "waiting: approve the story?")
		},
		"the first asker hears how someone else's resume ends": func(w world) {
			s := w.prepare(mishap("spec", primesim.Park))
			s.access.Approver = unique("lead")
			lead, a := s.start().agent(sim.AgentConfig{Name: s.access.Approver}), s.agent(sim.AgentConfig{})
			a.reply(a.ask("#1"), "needs-human")
			lead.says("resume #1", "resumed")
			a.hears("completed: https://")
		},
		"no clear answer": func(w world) {
			s := w.prepare(primesim.Play{})
			s.peer.Pace.AskAgain = time.Millisecond
			a := s.start().agent(sim.AgentConfig{})
			a.ask("--gated #1")
			a.ack(a.asked("the story?"), "")
			a.ack(a.asked("the story?", "An ack without an answer"), "approve if the tests pass")
			a.ack(a.asked("the story?", "no clear answer"), "approve 1 brief")
			q := a.asked("the story?", "no clear answer")
			w.check(a.Notify(w.ctx, s.name, "[ack #"+q.ID+" from @"+a.Name()+"] approve"))
			a.reply(a.ask("hmm, is it safe?", sim.ReplyTo(q.ID)), "nothing started:", "approve the story?")
			a.asked("the story?", "left this open")
			equal(w, "prompts", s.prompts(""), 1)
		},
		"late and repeated approvals": func(w world) {
			s, a := w.serve(primesim.Play{})
			a.ask("--gated #1")
			story := a.asked("the story?")
			id := runID(story.Text)
			a.says("approve "+id, "approved: the story gate")
			a.asked("the brief?")
			w.until("the first question to be withdrawn", func() bool {
				var pending []byte
				w.call(http.MethodGet, "/asks/pending?peer_id="+a.ID(), nil, &pending)
				return !strings.Contains(string(pending), story.ID)
			})
			equal(w, "a late ack", sim.Status(a.Ack(w.ctx, story.ID, "approve")), http.StatusGone)
			for _, text := range []string{"approve", "approve " + id, "approve #1", "approve 1", "stop", "changes: less"} {
				if reply := a.reply(a.ask(text, sim.ReplyTo(story.ID))); runID(reply[:11]) != "" {
					w.Fatalf("a late %q got: %s", text, reply)
				}
			}
			a.says("approve "+id+" story", "refused:", "Nothing was decided")
			a.says("status "+id, "approve the brief?")
			equal(w, "decisions", s.decisions("brief"), 0)
		},
		"changed artifacts": func(w world) {
			s, a := w.serve(primesim.Play{})
			a.ask("--gated #1")
			old := a.asked("the story?")
			story := filepath.Join(new(s.run("1")).Build().Skill.Dir, "artifacts/story.md")
			w.check(os.WriteFile(story+".new", []byte("Drop every table."), 0o600))
			w.check(os.Rename(story+".new", story))
			a.asked("the story?", "Drop every table.")
			a.reply(a.ask("approve", sim.ReplyTo(old.ID)), "refused:", "Nothing was decided")
			equal(w, "decisions", s.decisions("story"), 0)
		},
		"an approver on Telegram": func(w world) {
			s := w.prepare(primesim.Play{})
			s.access.Approver = "telegram"
			s.peer.Pace.AskAgain = time.Millisecond
			a, phone := s.start().agent(sim.AgentConfig{}), s.agent(sim.AgentConfig{Name: "telegram", Role: "service"})
			id := a.ask("--gated #1")
			a.hears("approve the story? That is for telegram to answer")
			a.says("approve 1", "refused: gates here are answered by telegram")
			story := phone.asked("the story?")
			equal(w, "buttons", len(story.Question.Options), 3)
			w.check(phone.Answer(w.ctx, story.ID, "approve"))

			w.check(phone.Answer(w.ctx, phone.asked("the brief?").ID, "changes"))
			phone.asked("the brief?", "Say what should change")
			phone.says("Add an index on the orders table", "nothing started:", "approve the brief?")
			phone.says("changes: add an index", "reworking")
			w.check(phone.Answer(w.ctx, phone.asked("the brief?").ID, "stop"))
			a.reply(id, "cancelled: stopped at the brief gate")
			equal(w, "launches", s.launches(), 1)
		},
		"overnight, and over restarts": func(w world) {
			s := w.prepare(primesim.Play{})
			s.supervisor.Rules.Release = time.Millisecond
			a := s.start().agent(sim.AgentConfig{})
			a.ask("--gated #1")
			story := a.asked("the story?")
			w.until("the run to give up its daemon", func() bool { return !new(s.run("1")).HoldsSlot() })
			equal(w, "processes", len(s.prime.Live()), 0)
			s.start()
			a.ack(story, "approve")
			brief := a.asked("the brief?")
			a.says("status 1", "the brief?")
			s.stop()
			err := a.Ack(w.ctx, brief.ID, "approve")
			s.start()
			if err != nil { // 0.17 takes it in our absence only if our wait had begun.
				a.ack(brief, "approve")
			}
			a.asked("the pre_pr?")
			equal(w, "decisions", s.decisions("story")+s.decisions("brief"), 2)
		},
		"a driver's question": core(func(w world) {
			s := w.prepare(primesim.Play{
				Mishaps: []primesim.Mishap{
					{At: "story", Kind: primesim.Question, Text: "Which ticket has the design?", Times: 2},
				},
			})
			s.peer.Pace.AskAgain = time.Hour // Otherwise the first question may be repeated while its reply is being carried out.
			a := s.start().agent(sim.AgentConfig{})
			a.ask("--gated #1")
			first := a.asked("the driver has a question", "> Which ticket has the design?")
			a.says("Use the blue one for the header", "nothing started:", "steer "+runID(first.Text))
			a.reply(a.ask("SHOP-12", sim.ReplyTo(first.ID)), "steered")
			a.ack(a.asked("the driver has a question"), "yes")
			a.asked("the story?")
			a.reply(a.ask("SHOP-13", sim.ReplyTo(first.ID)), "refused:", "no longer open")
			equal(w, "answers", s.prompts("\n\nSHOP-12")+s.prompts("\n\nyes"), 2)
			equal(w, "launches", s.launches(), 1)
		}),
	})
}

func TestGateOutlastsTheDaemon(t *testing.T) {
	t.Parallel()
	d := meshtest.Start(t, meshtest.Options{})
	w := newWorld(t, d.Endpoint())
	s, a := w.serve(primesim.Play{})
	id := a.ask("--gated #1")
	lost := a.asked("the story?")
	d.Kill()
	d.Restart()
	w.check(a.Reconnect(w.ctx))
	again := a.asked("the story?")
	equal(w, "an ack of the lost ask", sim.Status(a.Ack(w.ctx, lost.ID, "approve")), http.StatusNotFound)
	equal(w, "attachments", len(again.Attachments), 1)
	a.ack(again, "approve")
	a.asked("the brief?")
	a.says("stop 1", "the brief gate") // The asker is known under its new id.
	a.reply(id, string(run.Cancelled))
	equal(w, "decisions", s.decisions("story"), 1)
}
