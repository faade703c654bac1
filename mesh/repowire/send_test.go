package repowire_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	"feature-factory/mesh/repowire/sim"
)

var choices = []repowire.Choice{{ID: "yes", Title: "Approve"}, {ID: "no", Title: "Reject"}}

// between gives a scenario a service and an agent.
func between(scenario func(w world, s *service, alice *sim.Agent)) func(world) {
	return func(w world) {
		s, _ := w.join()
		scenario(w, s, w.agent(sim.AgentConfig{}))
	}
}

// silent checks that a was sent nothing before a last notify.
func (s *service) silent(a *sim.Agent) {
	s.w.Helper()
	_, err := s.Notify(s.w.ctx, a.ID(), "the end")
	check(s.w, err)
	equal(s.w, "next frame", s.w.frame(a).Text, "the end")
}

// assignJob starts a service and gives it a job. It waits until the daemon has noted the
// delivery, because 0.17 writes that over whatever state the job has by then.
func (w world) assignJob() (s *service, job, attempt string) {
	w.Helper()
	s, self := w.join()
	w.post("/jobs", object{"title": "feat", "prompt": "add login", "assigned_peer_id": self.ID}, nil)
	words := strings.Fields(s.next().Text)
	job = words[4]
	attempt = words[6]
	meshtest.Eventually(w, "the daemon to note the delivery", func() bool {
		var out struct{ Status struct{ State string } }
		check(w, sim.Call(w.ctx, w.Endpoint, http.MethodGet, "/jobs/"+job, nil, &out))
		return out.Status.State == "delivered"
	})
	return s, job, attempt
}

func TestSend(t *testing.T) {
	t.Parallel()
	pushed := func(s *service, id, text string) string {
		return fmt.Sprintf("[ack #%s from @%s] %s", id, s.cfg.Name, text)
	}
	onBoth(t, scenarios{
		"ack, then again": between(func(w world, s *service, alice *sim.Agent) {
			id := s.asked(alice, "build it").ID
			equal(w, "status before the ack", s.AckStatus(w.ctx, id), repowire.Unknown)
			check(w, s.Ack(w.ctx, id, "done"))
			equal(w, "frame", w.frame(alice).Text, pushed(s, id, "done"))
			equal(w, "status", s.AckStatus(w.ctx, id), repowire.Pushed)
			equal(w, "status, asked twice", s.AckStatus(w.ctx, id), repowire.Pushed)
			check(w, s.Ack(w.ctx, id, ""))
			w.fails(s.Ack(w.ctx, id, "done"), repowire.ErrClosed)
			w.fails(s.Ack(w.ctx, "ask-00000000", "done"), repowire.ErrNotFound)
		}),
		"bare ack": between(func(w world, s *service, alice *sim.Agent) {
			id := s.asked(alice, "build it").ID
			check(w, s.Ack(w.ctx, id, ""))
			s.silent(alice)
			w.fails(s.Ack(w.ctx, id, "done"), repowire.ErrClosed)
		}),
		"ack to a disconnected asker": between(func(w world, s *service, alice *sim.Agent) {
			id := s.asked(alice, "build it").ID
			check(w, alice.Disconnect(w.ctx))
			err := s.Ack(w.ctx, id, "done")
			if w.sim == nil {
				w.fails(err, repowire.ErrQueued)
			} else {
				check(w, err)
				equal(w, "status", s.AckStatus(w.ctx, id), repowire.Queued)
			}
			queued, err := s.Notify(w.ctx, alice.ID(), "more")
			check(w, err)
			equal(w, "queued", queued, true)
			if _, err := s.Ask(w.ctx, repowire.Question{To: alice.ID(), Text: "Merge?"}); err == nil {
				w.Fatal("an ask was queued")
			}
			check(w, alice.Reconnect(w.ctx))
			equal(w, "first frame", w.frame(alice).Text, pushed(s, id, "done"))
			equal(w, "second frame", w.frame(alice).Text, "more")
		}),
		"ack to an asker that has left": between(func(w world, s *service, alice *sim.Agent) {
			id := s.asked(alice, "build it").ID
			check(w, alice.Disconnect(w.ctx))
			_, err := s.Notify(w.ctx, alice.ID(), "queued, as the reply will not be")
			check(w, err)
			w.post("/kill-peer", object{"peer_identifier": alice.ID()}, nil)
			check(w, s.Ack(w.ctx, id, "done"))
			equal(w, "status", s.AckStatus(w.ctx, id), repowire.Discarded)
			_, err = s.Notify(w.ctx, alice.ID(), "done")
			w.fails(err, repowire.ErrNotFound)
		}),
		"ack to an asker that once waited": between(func(w world, s *service, alice *sim.Agent) {
			id := s.asked(alice, "build it").ID
			_, _, err := alice.Poll(w.ctx, id)
			check(w, err)
			check(w, s.Ack(w.ctx, id, "done"))
			equal(w, "status", s.AckStatus(w.ctx, id), repowire.Stored)
			s.silent(alice)
			reply, err := alice.Wait(w.ctx, id)
			check(w, err)
			equal(w, "reply", reply.Text, "done")
		}),
		"ack to a choice question": between(func(w world, s *service, alice *sim.Agent) {
			id := s.asked(alice, "build it?", sim.Choices(choices...)).ID
			check(w, s.Ack(w.ctx, id, "done"))
			equal(w, "frame", w.frame(alice).Text, pushed(s, id, "done"))
			if status := s.AckStatus(w.ctx, id); status != repowire.Pushed && status != repowire.Stored {
				w.Fatalf("status = %v", status)
			}
		}),
		"ack after a third party's": between(func(w world, s *service, alice *sim.Agent) {
			id := s.asked(alice, "build it").ID
			check(w, w.agent(sim.AgentConfig{}).Ack(w.ctx, id, "forged"))
			equal(w, "frame", w.frame(alice).Text, pushed(s, id, "forged"))
			w.fails(s.Ack(w.ctx, id, "done"), repowire.ErrClosed)
		}),
		"gates": between(func(w world, s *service, alice *sim.Agent) {
			brief, err := s.Upload(w.ctx, "brief.md", []byte("the brief"))
			check(w, err)
			for _, tt := range []struct {
				choices []repowire.Choice
				answer  func(ctx context.Context, id, with string) error
				with    string
				want    repowire.Reply
			}{
				{nil, alice.Ack, "approve", repowire.Reply{Text: "approve", Reason: "ack_with_msg"}},
				{nil, alice.Ack, "", repowire.Reply{Reason: "ack"}},
				{choices, alice.Answer, "no", repowire.Reply{Choice: "no", Reason: "answered"}},
				{choices, alice.Ack, "", repowire.Reply{Reason: "answered"}},
			} {
				id, err := s.Ask(w.ctx, repowire.Question{
					To: alice.Name(), Text: "Merge?", Choices: tt.choices, Attachments: []repowire.Attachment{brief},
				})
				check(w, err)
				f := w.frame(alice)
				equal(w, "ask", f.ID, id)
				equal(w, "is a choice", f.Question != nil, tt.choices != nil)
				var content []byte
				check(w, sim.Call(w.ctx, w.Endpoint, http.MethodGet, "/attachments/"+f.Attachments[0].ID, nil, &content))
				equal(w, "attachment", string(content), "the brief")

				soon, cancel := context.WithTimeout(w.ctx, 50*time.Millisecond)
				_, err = s.Wait(soon, id)
				cancel()
				w.fails(err, context.DeadlineExceeded)
				check(w, tt.answer(w.ctx, id, tt.with))
				got, err := s.Wait(w.ctx, id)
				check(w, err)
				tt.want.Responder = alice.Name()
				equal(w, "reply", got, tt.want)
			}
			for _, id := range []string{"ask-00000000", s.asked(alice, "not ours to wait on").ID} {
				_, err = s.Wait(w.ctx, id)
				w.fails(err, repowire.ErrNotFound)
			}
		}),
		"description and a file too large": func(w world) {
			s, self := w.join()
			check(w, s.Describe(w.ctx, "2 runs"))
			p, err := s.Lookup(w.ctx, self.Name)
			check(w, err)
			equal(w, "description", p.Description, "2 runs")
			if _, err := s.Upload(w.ctx, "big", make([]byte, 10<<20+1)); err == nil {
				w.Fatal("stored more than 10 MiB")
			}
		},
		"expired job": func(w world) {
			s, job, attempt := w.assignJob()
			check(w, s.UpdateJob(w.ctx, repowire.JobUpdate{Job: job, Attempt: attempt, State: "expired"}))
			stop, err := s.JobStopped(w.ctx, job)
			check(w, err)
			equal(w, "stop", stop, repowire.JobExpired)
		},
		"job": func(w world) {
			s, job, attempt := w.assignJob()
			update := func(attempt, state string) error {
				return s.UpdateJob(w.ctx, repowire.JobUpdate{
					Job: job, Attempt: attempt, State: state, Phase: "build", Note: "1/3", Summary: "so far",
				})
			}
			cancelled := func() bool {
				stop, err := s.JobStopped(w.ctx, job)
				check(w, err)
				return stop == repowire.JobCancelled
			}
			check(w, update(attempt, "running"))
			w.fails(update("attempt-stale", "running"), repowire.ErrClosed)
			w.fails(update("attempt-stale", "completed"), repowire.ErrClosed)
			equal(w, "cancelled", cancelled(), false)
			w.post("/jobs/"+job+"/cancel", object{}, nil)
			equal(w, "cancelled", cancelled(), true)
			if err := update(attempt, "cancelled"); err != nil { // A Go daemon has done it already.
				w.fails(err, repowire.ErrClosed)
			}
			w.fails(update(attempt, "completed"), repowire.ErrClosed)
			var out struct {
				Status struct {
					State   string
					Summary string `json:"result_summary"`
				}
			}
			check(w, sim.Call(w.ctx, w.Endpoint, http.MethodGet, "/jobs/"+job, nil, &out))
			equal(w, "state and summary", out.Status.State+" "+out.Status.Summary, "cancelled so far")
			_, err := s.JobStopped(w.ctx, "work-000000000000")
			w.fails(err, repowire.ErrNotFound)
		},
	})
}
