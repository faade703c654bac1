package peer_test

import (
	"database/sql"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	"feature-factory/mesh/repowire/sim"
	"feature-factory/prime/admission"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/run"
)

// begin asks for run 1, and returns once it is held at work.
func (a agent) begin(options string) string {
	a.s.Helper()
	id := a.ask(options + " #1")
	a.hears("started:")
	a.s.await(primesim.Held, "1")
	return id
}

// end lets run 1 complete.
func (s *service) end() {
	s.Helper()
	s.release("1")
	s.awaitState("1", run.Ended)
}

// once requires exactly one copy of the result of run 1, from one driver.
func (a agent) once(id string) {
	a.s.Helper()
	a.reply(id, " completed: ")
	equal(a.s.world, "results", a.count(" completed: "), 1)
	equal(a.s.world, "launches", a.s.launches(), 1)
}

// faults are what the asker and the ask can suffer on any daemon.
var faults = scenarios{
	"the asker is offline": core(func(w world) {
		s, a := w.serve(held)
		id := a.begin("--notify all")
		a.hears("working: build")
		w.check(a.Disconnect(w.ctx))
		before := len(a.Received())
		s.end()
		s.awaitInboxState(`"by":"frame"`)
		s.stop()
		// The daemon would replay its queue now, and forget it even if the asker died reading.
		visitor := meshtest.Join(w, w.mesh, sim.AgentConfig{Name: a.Name(), PeerID: a.ID()})
		w.check(visitor.Disconnect(w.ctx))
		s.start()
		w.check(a.Reconnect(w.ctx))
		a.once(id)
		stale := slices.DeleteFunc(a.Received()[before:], func(f sim.Frame) bool {
			return !strings.Contains(f.Text, " working: ")
		})
		if len(stale) > 1 { // One may have been on its way.
			w.Errorf("stale status: %v", stale)
		}
	}),
	"the asker has waited": func(w world) {
		s, a := w.serve(held)
		id := a.begin("")
		_, _, err := a.Poll(w.ctx, id)
		w.check(err)
		s.end()
		w.has(a.hears(" completed: "), "result "+id)
		equal(w, "pointers", a.count(" completed: "), 1)
		reply, err := a.Wait(w.ctx, id)
		w.check(err)
		w.has(reply.Text, " completed: ", "full report")
	},
	"someone else closes the ask": func(w world) {
		s, a := w.serve(held)
		id := a.begin("")
		w.check(s.agent(sim.AgentConfig{}).Ack(w.ctx, id, ""))
		s.end()
		a.once(id)
	},
	"the asker drops as its result is sent": func(w world) {
		s := w.prepare(held)
		a := s.agent(sim.AgentConfig{})
		drop := sync.OnceFunc(func() { w.check(a.Disconnect(w.ctx)) })
		s.intercept(http.MethodPost+" /ack", drop)
		s.start()
		id := a.begin("")
		s.end()
		s.awaitInboxState(`"queued_for"`)
		w.check(a.Reconnect(w.ctx))
		a.once(id)
	},
	"the ask is a choice": func(w world) {
		_, a := w.serve(held)
		a.reply(a.ask("list", sim.Choices(repowire.Choice{ID: "ok", Title: "OK"})), "no runs yet")
	},
	"the run ends while the service is down": func(w world) {
		s, a := w.serve(held)
		id := a.begin("--notify all")
		s.stop()
		s.release("1")
		s.await(primesim.Idle, "1")
		s.start() // The daemon hands it the open ask again.
		a.once(id)
		equal(w, "starts", a.count("started:"), 1)
	},
	"status is rejected": func(w world) {
		s := w.prepare(primesim.Play{}).start()
		a := s.agent(sim.AgentConfig{Receipt: "rejected"})
		a.ask("--notify all #1")
		equal(w, "outcome", s.awaitState("1", run.Ended).End.Outcome, run.Completed)
	},
	"our name is taken": func(w world) {
		s := w.prepare(held)
		squatter, a := s.agent(sim.AgentConfig{Name: s.name}), s.agent(sim.AgentConfig{})
		s.launch()
		var self string
		w.until("the service to join", func() bool { return s.journal.Setting("mesh.peer_id", &self) == nil && self != "" })
		id, err := a.Ask(w.ctx, self, "#1")
		w.check(err)
		s.await(primesim.Held, "1")
		s.end()
		a.reply(id, " completed: ")
		equal(w, "the holder of the name", w.lookup(s.name).ID, squatter.ID())
	},
	"a half-open socket": func(w world) {
		s := w.prepare(held)
		proxy := meshtest.StartProxy(w, w.mesh.URL)
		s.peer.Find = func() (repowire.Endpoint, error) { return repowire.Endpoint{URL: proxy.URL}, nil }
		a := s.start().agent(sim.AgentConfig{})
		id := a.begin("")
		proxy.Freeze()
		unheard := a.ask("status 1")
		s.end()
		a.reply(unheard, s.run("1").ID)
		a.reply(id, " completed: ")
		equal(w, "results", a.count("[ack #"+id), 1)
		equal(w, "launches", s.launches(), 1)
	},
	"the journal is full": func(w world) {
		s, a := w.serve(primesim.Play{})
		db, err := sql.Open("sqlite", filepath.Join(s.supervisor.Settings.Dir.Path, "journal.db")+"?_pragma=busy_timeout(30000)")
		w.check(err)
		defer db.Close()
		_, err = db.Exec(`CREATE TRIGGER no_room BEFORE INSERT ON threads
			BEGIN SELECT RAISE(FAIL, 'database or disk is full'); END`)
		w.check(err)
		_, err = a.Ask(w.ctx, s.name, "#1")
		if err != nil { // Without an error, the daemon has stopped waiting for our receipt.
			equal(w, "status", sim.Status(err), http.StatusServiceUnavailable)
		} else if len(s.unanswered()) > 0 {
			w.Fatal("the ask was taken")
		}
		_, err = db.Exec(`DROP TRIGGER no_room`)
		w.check(err)
		a.says("#1", " completed: ")
		equal(w, "launches", s.launches(), 1)
	},
}

func TestFaults(t *testing.T) {
	t.Parallel()
	d := meshtest.Start(t, meshtest.Options{})
	all := scenarios{
		"the asker leaves, and is back under a new id": func(w world) {
			s, a := w.serve(held)
			id := a.begin("")
			w.check(a.Disconnect(w.ctx))
			w.call(http.MethodDelete, "/peers/"+a.ID(), nil, nil)
			s.end()
			s.awaitInboxState(`"by":"frame"`)
			s.agent(sim.AgentConfig{Name: a.Name(), Backend: "codex"}).once(id)
		},
		"the daemon has forgotten the asker, and later its queue": func(w world) {
			s := w.prepare(held)
			a := s.agent(sim.AgentConfig{})
			s.intercept(http.MethodGet+" /peers/"+a.Name(), sync.OnceFunc(func() {
				w.check(a.Disconnect(w.ctx))
				w.call(http.MethodDelete, "/peers/"+a.ID(), nil, nil)
			}))
			s.start()
			id := a.ask("#1")
			s.await(primesim.Held, "1")
			visitor := s.agent(sim.AgentConfig{Name: a.Name(), Backend: "codex"})
			w.check(visitor.Disconnect(w.ctx))
			s.end()
			s.awaitInboxState(`"queued_for"`)
			w.call(http.MethodDelete, "/peers/"+visitor.ID(), nil, nil)
			s.agent(sim.AgentConfig{Name: a.Name(), Backend: "codex"}).once(id)
		},
		"the asker has only MCP": func(w world) {
			s, _ := w.serve(primesim.Play{})
			m := d.MCP(w, filepath.Join(w.TempDir(), unique("bob")))
			for _, step := range [][2]string{{"list", "no runs yet"}, {"#1", " completed: "}, {"result 1", "full report"}} {
				id, err := m.Ask(w.ctx, s.name, step[0])
				w.check(err)
				reply, err := m.Wait(w.ctx, id)
				w.check(err)
				w.has(reply.Text, step[1])
			}
		},
	}
	maps.Copy(all, faults)
	play(t, d.Endpoint(), all)
}

func TestDaemonRestarts(t *testing.T) {
	t.Parallel()
	d := meshtest.Start(t, meshtest.Options{})
	w := newWorld(t, d.Endpoint())
	for _, end := range []func(){d.Stop, d.Kill} {
		s := w.prepare(held).start()
		a := s.agent(sim.AgentConfig{Path: w.TempDir()})
		id := a.begin("")
		end()
		s.end()
		d.Restart()
		s.awaitJoin()
		s.awaitInboxState(`"by":"frame"`)
		w.check(a.Reconnect(w.ctx))
		a.once(id)
		s.stop()
	}
}

func TestCurrentDaemon(t *testing.T) {
	t.Parallel()
	d := simulated(t, sim.Options{})
	play(t, d.Endpoint(), scenarios{
		"the asker is offline":                  faults["the asker is offline"],
		"the asker has waited":                  faults["the asker has waited"],
		"the asker drops as its result is sent": faults["the asker drops as its result is sent"],
		"the result is pushed": func(w world) {
			s, a := w.serve(primesim.Play{})
			a.once(a.ask("#1"))
			choice := a.ask("#1", sim.Choices(repowire.Choice{ID: "ok", Title: "OK"}))
			a.reply(choice, new(s.run("1")).PullRef().URL)
			equal(w, "results", a.count(" completed: "), 2)
		},
		"the result is queued behind the asker's turn": func(w world) {
			s, a := w.serve(held)
			id := a.begin("")
			w.check(a.SetStatus(w.ctx, "busy"))
			s.end()
			s.awaitSettled()
			w.check(a.SetStatus(w.ctx, "online"))
			a.once(id)
		},
		"the result is queued for an asker without a socket": func(w world) {
			s := w.prepare(primesim.Play{}).start()
			a := s.agent(sim.AgentConfig{NoSocket: true})
			id := a.ask("#1")
			s.awaitState("1", run.Ended)
			s.awaitSettled()
			w.check(a.Reconnect(w.ctx))
			a.once(id)
		},
		"a job expires": func(w world) {
			s, _ := w.serve(held)
			id, await := s.job("#1")
			await("running build")
			w.check(d.Expire(id))
			end := s.awaitState("1", run.Ended).End
			equal(w, "outcome", end.Outcome, run.Cancelled)
			equal(w, "reason", end.Reason, "by its job's deadline")
			s.awaitSettled()
			await("expired")
		},
		"the asker is reaped before it has its result": func(w world) {
			s := w.prepare(held)
			s.peer.Pace.Inbox = time.Millisecond
			a := s.start().agent(sim.AgentConfig{})
			id := a.begin("")
			w.check(a.Disconnect(w.ctx))
			s.end()
			s.awaitInboxState(`"inboxed":true`)
			w.check(d.Reap(a.ID()))
			s.start()
			s.agent(sim.AgentConfig{Name: a.Name(), Circle: "elsewhere"}) // This namesake gets nothing.
			w.check(a.Reconnect(w.ctx))
			a.once(id)
			equal(w, "copies in the human inbox", len(inbox(d, "(for "+a.Name()+", who is away)")), 1)
		},
		"we are reaped": func(w world) {
			s, a := w.serve(held)
			id, self := a.begin(""), w.lookup(s.name).ID
			s.stop()
			w.check(d.Reap(self))
			s.start().end()
			a.once(id)
		},
		"the operator cancels": func(w world) {
			s, a := w.serve(held)
			id := a.begin("")
			joiner := s.agent(sim.AgentConfig{})
			joined := joiner.ask("#1")
			joiner.hears("joined:")
			w.check(d.Cancel(w.ctx, joined, "not yours"))
			w.until("the joiner's ask to close", func() bool { return len(s.unanswered()) == 1 })
			equal(w, "state", s.run("1").State, run.Working)
			w.check(d.Cancel(w.ctx, id, "not needed"))
			equal(w, "reason", s.awaitState("1", run.Ended).End.Reason, "by the mesh's operator")
			equal(w, "results", a.count("[ack #"+id), 0)
		},
		"the operator reassigns": func(w world) {
			s, a := w.serve(held)
			id := a.begin("")
			other := s.agent(sim.AgentConfig{})
			w.check(other.Notify(w.ctx, s.name, "[ask #"+id+" from @"+a.Name()+" cancelled by @me]"))
			a.says("status 1", "working") // Only the operator's word counts.
			w.check(d.Reassign(w.ctx, id, other.Name(), "by hand"))
			equal(w, "outcome", s.awaitState("1", run.Ended).End.Outcome, run.Cancelled)
		},
		"the ask is moved while the service is down": func(w world) {
			s, a := w.serve(held)
			id := a.begin("")
			s.stop()
			s.release("1")
			s.await(primesim.Idle, "1")
			w.check(d.Reassign(w.ctx, id, s.agent(sim.AgentConfig{}).Name(), "by hand"))
			s.start()
			equal(w, "results", a.count("[ack #"+id), 0)
		},
		"a declined gate": func(w world) {
			s := w.prepare(primesim.Play{})
			s.peer.Pace.AskAgain = time.Millisecond
			a := s.start().agent(sim.AgentConfig{})
			a.ask("--gated #1")
			w.call(http.MethodPost, "/decline", object{
				"correlation_id": a.asked("the story?").ID, "from_peer": a.ID(), "reason": "approve",
			}, nil)
			a.asked("the story?")
			equal(w, "decisions", s.decisions("story"), 0)
		},
	})
}

func TestPullMode(t *testing.T) {
	t.Parallel()
	w := newWorld(t, simulated(t, sim.Options{Pull: true}).Endpoint())
	_, a := w.serve(primesim.Play{})
	w.call(http.MethodPost, "/peers/"+a.ID()+"/message-delivery", object{"mode": "push"}, nil)
	id := a.ask("Export orders as CSV")
	a.hears(`started: "Export orders as CSV"`)
	a.once(id)
}

func inbox(d *sim.Daemon, part string) []sim.Frame {
	return slices.DeleteFunc(d.Inbox(), func(f sim.Frame) bool { return !strings.Contains(f.Text, part) })
}

func TestBurst(t *testing.T) {
	t.Parallel()
	w := newWorld(t, simulated(t, sim.Options{}).Endpoint())
	s := w.prepare(held)
	s.supervisor.Settings.MaxRuns = 1
	a := s.start().agent(sim.AgentConfig{})
	ids := []string{a.begin("")}
	for i := range admission.MaxQueue {
		ids = append(ids, a.ask(fmt.Sprint("#", i+2)))
	}
	refused := a.ask("#5000")
	a.says("status", "1 of 1 slots busy")
	a.reply(refused, "refused: the queue is full")
	for i := range admission.MaxQueue {
		a.hears(fmt.Sprintf(`queued: place %d; waits for a slot; "#%d`, i+1, i+2))
	}
	a.says("cancel all", "cancelling 1001")
	for _, id := range ids {
		a.reply(id, " cancelled: by ")
	}
	equal(w, "results", a.count("full report: "), len(ids))
	equal(w, "launches", s.launches(), 1)
}
