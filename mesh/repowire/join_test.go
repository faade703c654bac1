package repowire_test

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"testing"

	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	"feature-factory/mesh/repowire/sim"
)

func TestJoin(t *testing.T) {
	t.Parallel()
	onBoth(t, scenarios{
		"exact name": func(w world) {
			s, self := w.join()
			equal(w, "self", self, repowire.Peer{
				ID: self.ID, Name: s.cfg.Name, Circle: "default", Role: "service", Status: "online", Path: s.cfg.Path,
				Connected: true,
			})
			now, joined := s.Self()
			equal(w, "Self", now, self)
			equal(w, "joined", joined, true)
			s.stop()
			w.fails(<-s.ended, context.Canceled)
			_, joined = s.Self()
			equal(w, "joined after the end", joined, false)
			w.fails(s.Describe(w.ctx, "idle"), repowire.ErrAway)
		},
		"wrong token, then the right one": func(w world) {
			var tries atomic.Int32
			s := w.start(repowire.Config{Find: func() (repowire.Endpoint, error) {
				if tries.Add(1) <= 4 {
					return repowire.Endpoint{URL: w.URL, Token: "guess"}, nil
				}
				return w.Endpoint, nil
			}})
			s.named()
			equal(w, "complaints", s.logged("refused the token"), 1)
			equal(w, "tokens in the log", s.logged("guess")+s.logged(w.Token), 0)
		},
		"name taken, then freed": func(w world) {
			holder, _ := w.join()
			s := w.start(repowire.Config{Name: holder.cfg.Name})
			temporary := take(w, "a join", s.joins)
			if temporary.Name == holder.cfg.Name {
				w.Fatal("took the name from a live peer")
			}
			equal(w, "warnings", s.logged("another peer holds our name"), 1)
			id, err := w.agent(sim.AgentConfig{}).Ask(w.ctx, temporary.Name, "meanwhile")
			check(w, err)
			equal(w, "ask under the temporary name", s.next().ID, id)
			holder.stop()
			equal(w, "id under the exact name", s.named().ID, temporary.ID)
		},
		"open asks are replayed, whatever id was saved": func(w world) {
			s, self := w.join()
			alice := w.agent(sim.AgentConfig{})
			first, second := s.asked(alice, "first"), s.asked(alice, "second")
			check(w, s.Ack(w.ctx, s.asked(alice, "answered").ID, ""))
			for _, saved := range []string{self.ID, "", "repow-default-00000000"} {
				w.leave(s, self.ID)
				s.cfg.PeerID = saved
				s = w.start(s.cfg)
				equal(w, "id", s.named().ID, self.ID)
				for _, want := range []repowire.Message{first, second} {
					got := s.next()
					equal(w, "replayed ask", [3]string{got.ID, got.From, got.Text}, [3]string{want.ID, alice.Name(), want.Text})
					equal(w, "sent after it first arrived", got.Sent.After(want.Sent), false)
				}
				var pending struct{ Asks []object }
				meshtest.Call(w, w.Endpoint, http.MethodGet, "/asks/pending?peer_id="+self.ID, nil, &pending)
				equal(w, "open asks", len(pending.Asks), 2)
			}
		},
		"notifies queued while away": func(w world) {
			s, self := w.join()
			w.leave(s, self.ID)
			check(w, w.agent(sim.AgentConfig{}).Notify(w.ctx, self.ID, "while you were out"))
			equal(w, "text", w.start(s.cfg).next().Text, "while you were out")
		},
		"another folder, then another circle": func(w world) {
			s, self := w.join()
			for _, cfg := range []repowire.Config{{Path: w.folder("elsewhere")}, {Circle: "ops"}} {
				w.leave(s, self.ID)
				cfg.Name = self.Name
				cfg.PeerID = self.ID
				if cfg.Path == "" {
					cfg.Path = self.Path
				}
				s = w.start(cfg)
				self = s.named()
				equal(w, "path", self.Path, cfg.Path)
			}
			equal(w, "circle", self.Circle, "ops")
		},
		"half-open socket": func(w world) {
			w.skipIfShort("it waits for a ping to time out")
			proxy := meshtest.StartProxy(w, w.URL)
			s := w.start(repowire.Config{
				Find: func() (repowire.Endpoint, error) { return repowire.Endpoint{URL: proxy.URL, Token: w.Token}, nil },
			})
			self, alice := s.named(), w.agent(sim.AgentConfig{})
			proxy.Freeze()
			id, err := alice.Ask(w.ctx, self.ID, "into the void")
			check(w, err)
			equal(w, "id", s.named().ID, self.ID)
			equal(w, "the ask that was lost on the way", s.next().ID, id)
		},
		"superseded socket": func(w world) {
			s, self := w.join()
			twin := w.start(repowire.Config{Name: self.Name, Path: self.Path, PeerID: self.ID})
			twin.named()
			equal(w, "id", s.named().ID, self.ID)
			twin.stop()
			alice := w.agent(sim.AgentConfig{})
			meshtest.Eventually(w, "an ask to arrive", func() bool {
				_, _ = alice.Ask(w.ctx, self.ID, "anyone?") // It fails until s is back.
				return len(s.messages) > 0
			})
		},
		"kill_peer": func(w world) {
			s, self := w.join()
			w.post("/kill-peer", object{"peer_identifier": self.Name}, nil)
			w.fails(take(w, "the end", s.ended), repowire.ErrKilled)

			s.cfg.PeerID = self.ID
			if again := w.start(s.cfg).named(); again.ID == self.ID {
				w.Fatal("a fresh start kept the killed id")
			}
		},
		"probe": func(w world) {
			_, self := w.join()
			version, peers, err := repowire.Probe(w.ctx, w.Endpoint)
			check(w, err)
			listed := map[string]repowire.Peer{}
			for _, p := range peers {
				listed[p.ID] = p
			}
			equal(w, "listed", listed[self.ID], self)
			equal(w, "has a version", version != "", true)
			_, _, err = repowire.Probe(w.ctx, repowire.Endpoint{URL: w.URL})
			w.fails(err, repowire.ErrUnauthorized)
		},
	})
}

// leave stops s, which closes its socket as abruptly as kill -9 would, and waits
// for the daemon to notice.
func (w world) leave(s *service, id string) {
	s.stop()
	meshtest.Eventually(w, "the socket to close", func() bool {
		var p repowire.Peer
		meshtest.Call(w, w.Endpoint, http.MethodGet, "/peers/"+id, nil, &p)
		return !p.Connected
	})
}

func TestEveryCallFailsBeforeAJoin(t *testing.T) {
	t.Parallel()
	c, ctx := repowire.New(repowire.Config{}), t.Context()
	failure := func(_ any, err error) error { return err }
	for call, err := range map[string]error{
		"Ack":        c.Ack(ctx, "ask-1", "done"),
		"Ask":        failure(c.Ask(ctx, repowire.Question{})),
		"Asker":      failure(c.Asker(ctx, repowire.Message{})),
		"Describe":   c.Describe(ctx, "idle"),
		"JobStopped": failure(c.JobStopped(ctx, "work-1")),
		"Lookup":     failure(c.Lookup(ctx, "alice")),
		"Notify":     failure(c.Notify(ctx, "alice", "hello")),
		"Peers":      failure(c.Peers(ctx)),
		"Scheduled":  failure(c.Scheduled(ctx)),
		"UpdateJob":  c.UpdateJob(ctx, repowire.JobUpdate{}),
		"Upload":     failure(c.Upload(ctx, "brief.md", nil)),
	} {
		if !errors.Is(err, repowire.ErrAway) {
			t.Errorf("%s gave %v", call, err)
		}
	}
	equal(t, "status", c.AckStatus(ctx, "ask-1"), repowire.Unknown)
}

func TestDaemonLifetime(t *testing.T) {
	t.Parallel()
	restarts := func(w world) {
		w.stop()
		var tries atomic.Int32
		s := w.start(repowire.Config{Find: func() (repowire.Endpoint, error) {
			tries.Add(1)
			return w.Endpoint, nil
		}})
		meshtest.Eventually(w, "several tries", func() bool { return tries.Load() > 3 })
		_, err := s.Lookup(w.ctx, "anyone")
		w.fails(err, repowire.ErrAway)
		_, _, err = repowire.Probe(w.ctx, w.Endpoint)
		w.fails(err, repowire.ErrAway)
		w.restart()
		s.named()

		// A kill so soon after the first join loses our identity; a stop does not.
		for i, end := range []func(){w.kill, w.stop} {
			equal(w, "complaints", s.logged("not on the mesh"), i+1)
			before, _ := s.Self()
			m := s.asked(w.agent(sim.AgentConfig{}), "build it")
			end()
			w.restart()
			after := s.named()
			if i == 1 {
				equal(w, "id after a clean restart", after.ID, before.ID)
			}
			w.fails(s.Ack(w.ctx, m.ID, "done"), repowire.ErrNotFound)
		}
	}
	play(t, func(t *testing.T) daemon { t.Helper(); return simulated(t, sim.Options{}) }, scenarios{
		"simulated": restarts,
		"a wait meets the restart": func(w world) {
			s, _ := w.join()
			id, err := s.Ask(w.ctx, repowire.Question{To: "human", Text: "Merge?"})
			check(w, err)
			equal(w, "inbox", w.sim.Inbox()[0].ID, id)
			w.stop()
			waited := make(chan error, 1)
			go func() {
				_, err := s.Wait(w.ctx, id)
				waited <- err
			}()
			w.restart()
			w.fails(take(w, "the wait", waited), repowire.ErrNotFound)
		},
		"reaped": func(w world) {
			s, self := w.join()
			check(w, w.sim.Reap(self.ID))
			equal(w, "kept the reaped id", s.named().ID == self.ID, false)
		},
	})
	play(t, func(t *testing.T) daemon { t.Helper(); return installed(t, meshtest.Options{}) }, scenarios{"real": restarts})
}
