package repowire_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	"feature-factory/mesh/repowire/sim"
)

func TestReceive(t *testing.T) {
	t.Parallel()
	onBoth(t, scenarios{
		"ask": func(w world) {
			s, _ := w.join()
			alice := w.agent(sim.AgentConfig{})
			file, err := s.Upload(w.ctx, "spec é.md", []byte("# Spec"))
			check(w, err)
			equal(w, "size", file.Size, 6)
			prior := s.asked(alice, "first")
			const text = "Add <b>CSV</b> & \"more\"\r\n↳ my own arrow"
			got := s.asked(alice, text, sim.ReplyTo(prior.ID), sim.Attach(file))
			want := repowire.Message{
				Kind: repowire.Ask, ID: got.ID, From: alice.Name(), Text: text, ReplyTo: prior.ID,
				Attachments: []repowire.Attachment{file}, Sent: got.Sent,
			}
			equal(w, "difference", cmp.Diff(want, got), "")
			w.fails(s.Ack(w.ctx, prior.ID, "too late"), repowire.ErrClosed)
		},
		"notifies keep their order": func(w world) {
			s, self := w.join()
			alice := w.agent(sim.AgentConfig{})
			for i := range 10 {
				check(w, alice.Notify(w.ctx, self.Name, strconv.Itoa(i)))
			}
			for i := range 10 {
				m := s.next()
				equal(w, "message", string(m.Kind)+m.Text, "notify"+strconv.Itoa(i))
			}
		},
		"broadcast": func(w world) {
			s, _ := w.join()
			check(w, w.agent(sim.AgentConfig{}).Broadcast(w.ctx, "hello all"))
			equal(w, "text", take(w, "a broadcast", s.broadcasts).Text, "hello all")
		},
		"oversized ask": func(w world) {
			w.skipIfShort("it sends megabytes")
			s, self := w.join()
			alice := w.agent(sim.AgentConfig{})
			text := strings.Repeat("日本語 <\"quoted\">\n", 1<<16)
			m := s.asked(alice, text)
			isCut := func(s string) bool { return strings.HasPrefix(text, s) && len(s) <= 1<<20 && len(s) > 1<<20-4 }
			equal(w, "cut to 1 MiB", isCut(m.Text), true)
			equal(w, "rejoins", len(s.joins), 0)
			w.leave(s, self.ID)
			s = w.start(s.cfg)
			equal(w, "cut to 1 MiB in a replay", isCut(s.next().Text), true)
			check(w, s.Ack(w.ctx, m.ID, "refused"))
		},
		"receipts": func(w world) {
			s, self := w.join()
			alice := w.agent(sim.AgentConfig{})
			// The daemon goes on without a receipt that a loaded machine makes late.
			meshtest.Eventually(w, "an injected receipt", func() bool {
				var out struct {
					Hook struct{ Status string } `json:"hook_delivery"`
				}
				w.post("/notify", object{"from_peer": alice.ID(), "to_peer": self.ID, "text": "hello"}, &out)
				s.next()
				return out.Hook.Status == "injected"
			})
			meshtest.Eventually(w, "a rejected ask", func() bool {
				_, err := alice.Ask(w.ctx, self.ID, "reject")
				return sim.Status(err) == http.StatusServiceUnavailable
			})
			deaf := w.agent(sim.AgentConfig{Receipt: "failed"})
			meshtest.Eventually(w, "a failed notify", func() bool {
				_, err := s.Notify(w.ctx, deaf.ID(), "hello")
				return err != nil && strings.Contains(err.Error(), "receipt says failed")
			})
		},
		"withdrawals need authority": func(w world) {
			s, self := w.join()
			for role, want := range map[string]bool{"agent": false, "orchestrator": true} {
				a := w.agent(sim.AgentConfig{Role: role})
				check(w, a.Notify(w.ctx, self.ID, "[ask #ask-1 from @x cancelled by @"+a.Name()+": no need]"))
				_, ok := s.next().Withdrawn()
				equal(w, "withdrawn by an "+role, ok, want)
			}
		},
		"askers who share a name": func(w world) {
			s, _ := w.join()
			name := unique("twin")
			twins := []*sim.Agent{
				w.agent(sim.AgentConfig{Name: name, Circle: "one"}),
				w.agent(sim.AgentConfig{Name: name, Circle: "two", Backend: "codex"}),
			}
			_, err := s.Lookup(w.ctx, name)
			w.fails(err, repowire.ErrAmbiguous)
			_, err = s.Notify(w.ctx, name, "which?")
			w.fails(err, repowire.ErrAmbiguous)
			for _, twin := range twins {
				m := s.asked(twin, "who am I?")
				p, err := s.Asker(w.ctx, m)
				if meshtest.Call(w, w.Endpoint, http.MethodGet, "/traces/"+m.ID, nil, nil) == http.StatusNotFound {
					w.fails(err, repowire.ErrAmbiguous) // The early Go daemon traces no asks.
					continue
				}
				check(w, err)
				equal(w, "asker", p.ID, twin.ID())
			}
			for _, from := range []string{"nobody", "", "..", "a b?c#d", twins[0].ID() + "/doctor"} {
				_, err = s.Asker(w.ctx, repowire.Message{From: from})
				w.fails(err, repowire.ErrNotFound)
			}
		},
	})
}

func TestCurrentDialect(t *testing.T) {
	t.Parallel()
	play(t, func(t *testing.T) daemon { t.Helper(); return simulated(t, sim.Options{Pull: true}) }, scenarios{
		"pull mode": func(w world) {
			s, self := w.join()
			person := w.agent(sim.AgentConfig{Role: "human"})
			_, err := s.Notify(w.ctx, person.ID(), "hello")
			check(w, err)
			equal(w, "a stub for others", strings.HasPrefix(w.frame(person).Text, "[message msg-"), true)
			equal(w, "text after opting out", s.asked(person, "pushed").Text, "pushed")

			w.post("/peers/"+self.ID+"/message-delivery", object{"mode": "pull"}, nil)
			m := s.asked(person, "pulled", sim.Attach(repowire.Attachment{ID: "a1"}))
			want := repowire.Message{
				Kind: repowire.Ask, ID: m.ID, From: person.Name(), Text: "pulled", Human: true,
				Attachments: []repowire.Attachment{{ID: "a1"}}, Sent: m.Sent,
			}
			equal(w, "difference", cmp.Diff(want, m), "")
		},
		"operator": func(w world) {
			s, _ := w.join()
			alice, bob := w.agent(sim.AgentConfig{}), w.agent(sim.AgentConfig{})
			for want, withdraw := range map[error]func(id string) error{
				repowire.ErrClosed: func(id string) error { return w.sim.Cancel(w.ctx, id, "not needed") },
				repowire.ErrMoved:  func(id string) error { return w.sim.Reassign(w.ctx, id, bob.Name(), "better placed") },
			} {
				m := s.asked(alice, "build it")
				check(w, withdraw(m.ID))
				id, _ := s.next().Withdrawn()
				equal(w, "withdrawn ask", id, m.ID)
				w.fails(s.Ack(w.ctx, m.ID, "done"), want)
			}
		},
		"declined gate": func(w world) {
			s, _ := w.join()
			alice := w.agent(sim.AgentConfig{})
			id, err := s.Ask(w.ctx, repowire.Question{To: alice.ID(), Text: "Merge?"})
			check(w, err)
			w.post("/decline", object{"correlation_id": id, "from_peer": alice.ID(), "reason": "not mine"}, nil)
			reply, err := s.Wait(w.ctx, id)
			check(w, err)
			equal(w, "reason", reply.Reason, "declined")
		},
	})
}

func TestRealAskers(t *testing.T) {
	t.Parallel()
	d := meshtest.Start(t, meshtest.Options{})
	play(t, func(*testing.T) daemon { return daemon{Endpoint: d.Endpoint()} }, scenarios{
		"query": func(w world) {
			s, self := w.join()
			answered := make(chan error, 1)
			var out struct{ Text string }
			go func() {
				answered <- sim.Call(w.ctx, w.Endpoint, http.MethodPost, "/query", object{
					"to_peer": self.Name, "text": "status?", "timeout": 60,
				}, &out)
			}()
			m := s.next()
			equal(w, "text", m.Text, "status?")
			equal(w, "blocking", m.Blocking, true)
			check(w, s.Ack(w.ctx, m.ID, "idle"))
			check(w, take(w, "the answer", answered))
			equal(w, "answer", out.Text, "idle")
		},
		"repowire mcp": func(w world) {
			s, self := w.join()
			agent := d.MCP(w, w.folder("shop"))
			socket := agent.Socket(w)
			id, err := agent.Ask(w.ctx, self.Name, "add login")
			check(w, err)
			asker, err := s.Asker(w.ctx, s.next())
			check(w, err)
			equal(w, "asker", asker.ID, agent.Peer.ID)
			_, err = s.Notify(w.ctx, asker.ID, "started")
			check(w, err)
			equal(w, "notify", w.frame(socket).Text, "started")
			check(w, s.Ack(w.ctx, id, "done"))
			reply, err := agent.Wait(w.ctx, id)
			check(w, err)
			equal(w, "reply", reply.Text, "done")

			_, err = agent.Call(w.ctx, "kill_peer", object{"peer_identifier": self.Name})
			check(w, err)
			w.fails(take(w, "the end", s.ended), repowire.ErrKilled)
		},
	})
}
