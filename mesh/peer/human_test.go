package peer_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/run"
)

// A person is the current daemon's human peer, who is called ada.
type person struct {
	world
	d    *sim.Daemon
	read map[string]int // It counts the items with each text that have been read.
}

// types sends a new message from Telegram.
func (p person) types(s *service, text string) {
	p.Helper()
	p.call(http.MethodPost, "/ask", sim.Frame{From: "telegram", To: s.name, Text: text}, nil)
}

// reads waits for the next item in the inbox that holds part.
func (p person) reads(part string) sim.Frame {
	p.Helper()
	n := p.read[part]
	p.until("an item with "+part, func() bool { return len(inbox(p.d, part)) > n })
	p.read[part]++
	return inbox(p.d, part)[n]
}

func (p person) presses(item sim.Frame, option string) {
	p.Helper()
	p.call(http.MethodPost, "/answer", object{"correlation_id": item.ID, "from_peer": "ada", "option_id": option}, nil)
}

func (p person) replies(item sim.Frame, text string) error {
	return sim.Call(p.ctx, p.mesh, http.MethodPost, "/ack", object{
		"correlation_id": item.ID, "from_peer": "ada", "message": text,
	}, nil)
}

func TestHuman(t *testing.T) {
	t.Parallel()
	var running sync.WaitGroup
	for name, scenario := range map[string]func(world, person){
		"asks under a surface's name in allow": func(w world, ada person) {
			s := w.prepare(primesim.Play{})
			s.access.Peers = []string{"Telegram"}
			s.policy.ReportTo = []string{"slack"}
			ada.types(s.start(), "#1")
			ada.reads("started:")
			ada.reads(" completed: ")
			s.agent(sim.AgentConfig{Name: "human"}).says("list", "refused: human is not among")
			s.awaitSettled()
			equal(w, "results", len(inbox(ada.d, " completed: ")), 1)
		},
		"gets nothing of an agent with the same name": func(w world, ada person) {
			s := w.prepare(primesim.Play{}).start()
			a := s.agent(sim.AgentConfig{Name: "ada"})
			id := a.ask("#1")
			a.hears("started:")
			a.once(id)
			equal(w, "items", len(ada.d.Inbox()), 0)
		},
		"is not let in by another's name in allow": func(w world, ada person) {
			s := w.prepare(primesim.Play{})
			s.access.Peers = []string{"alice"}
			ada.types(s.start(), "#1")
			ada.reads("refused: ada is not among")
		},
		"approves as telegram": func(w world, ada person) {
			s := w.prepare(primesim.Play{})
			s.access.Approver = "telegram"
			s.access.Peers = []string{"alice"}
			s.peer.Pace.AskAgain = time.Millisecond
			s.agent(sim.AgentConfig{Name: "telegram", Role: "service"}) // This is the bot, not the person.
			a := s.start().agent(sim.AgentConfig{Name: "alice"})
			id := a.ask("--gated #1")
			story := ada.reads("approve the story?")
			equal(w, "attachments", len(story.Attachments), 1)
			equal(w, "a typed reply to buttons", sim.Status(ada.replies(story, "changes: less")), http.StatusUnprocessableEntity)
			w.has(story.Text, "Choose an option.")
			equal(w, "invitations to type a reply", len(inbox(ada.d, "\nReply approve")), 0)

			ada.presses(story, "changes")
			w.check(ada.replies(ada.reads("Say what should change"), "hmm"))
			w.check(ada.replies(ada.reads("no clear answer"), "changes: cover refunds"))
			w.until("the changes", func() bool { return s.prompts("changes: cover refunds") == 1 })
			ada.read["approve the story?"] = 3
			ada.presses(ada.reads("approve the story?"), "approve")

			ada.reads("approve the brief?")
			ada.types(s, "approve")
			ada.presses(ada.reads("approve the pre_pr?"), "approve")
			a.reply(id, " completed: ")
		},
		"is asked once over a restart": func(w world, ada person) {
			s := w.prepare(primesim.Play{})
			s.access.Approver = "ada"
			s.start().agent(sim.AgentConfig{}).ask("--gated #1")
			story := ada.reads("approve the story?")
			s.awaitQuestion(story.ID)
			s.start()
			ada.presses(story, "approve")
			ada.reads("approve the brief?")
			equal(w, "questions", len(inbox(ada.d, "approve the story?")), 1)
		},
		"gets one copy under all names": func(w world, ada person) {
			s := w.prepare(held)
			s.policy.ReportTo = []string{"telegram", "slack", "ada", "lead"}
			s.peer.Pace.Inbox = 0
			a := s.start().agent(sim.AgentConfig{})
			id := a.begin("")
			w.check(a.Disconnect(w.ctx))
			s.end()
			ada.reads(" completed: ")
			s.awaitInboxState(`"inboxed":true`)
			s.agent(sim.AgentConfig{Name: "lead"}).hears(" completed: ")
			w.check(a.Reconnect(w.ctx))
			a.once(id)
			equal(w, "copies", len(inbox(ada.d, " completed: ")), 1)
		},
		"gets the result of an asker who is away": func(w world, ada person) {
			s := w.prepare(held)
			s.peer.Pace.Inbox = 0
			a, namesake := s.start().agent(sim.AgentConfig{}), s.agent(sim.AgentConfig{Name: "human"})
			a.begin("")
			w.check(a.Disconnect(w.ctx))
			s.end()
			w.has(ada.reads("who is away").Text, " completed: ")
			equal(w, "messages to an agent named human", len(namesake.Received()), 0)
		},
		"hears once of a gate that cannot be put": func(w world, ada person) {
			s := w.prepare(primesim.Play{})
			s.policy.ReportTo = []string{"telegram"}
			s.peer.Pace.Inbox = 0
			a := s.start().agent(sim.AgentConfig{NoSocket: true})
			a.ask("--gated #1")
			s.awaitState("1", run.Waiting)
			ada.reads("cannot be reached")
			ada.types(s, "stop 1")
			s.awaitState("1", run.Ended)
			s.awaitSettled()
			equal(w, "warnings", len(inbox(ada.d, "cannot be reached")), 1)
		},
	} {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				d := simulated(t, sim.Options{Human: "ada"})
				w := newWorld(t, d.Endpoint())
				scenario(w, person{w, d, map[string]int{}})
			})
		})
	}
	running.Wait()
}
