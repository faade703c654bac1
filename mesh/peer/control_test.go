package peer_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"feature-factory/mesh/peer"
	"feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

func TestCommands(t *testing.T) {
	t.Parallel()
	onRepowire(t, scenarios{
		"while every slot is held": func(w world) {
			s := w.prepare(held)
			s.supervisor.Settings.MaxRuns = 1
			a := s.start().agent(sim.AgentConfig{})
			first := a.ask("#1")
			s.awaitHeld("1")
			second, third := a.ask("#2"), a.ask("#3")
			a.hears(`queued: place 2; waits for a slot; "#3`)
			w.until("the description", func() bool {
				return strings.Contains(w.lookup(s.name).Description, "1 of 1 slots busy, 2 queued")
			})
			if status := w.lookup(s.name).Status; status == "busy" {
				w.Fatal("a busy peer is hidden from some asks")
			}

			a.says("help", "steer RUN")
			a.says("Status?", "1 of 1 slots busy, 2 queued", "working:", "place 1", "place 2")
			a.says("list", s.run("3").ID)
			a.says("status "+second, "queued: place 1")
			a.says("result #1", "working:")
			a.says("how is #1 going?", "nothing started:", "working:")
			a.says("resume 1", "refused:", "nothing to resume")
			a.says("status ff-00000000", "refused: there is no run")
			a.says("steer #2 use the v2 API", "when the run has a slot")
			a.says("cancel 3", "cancelling")
			a.says("resume #3 --max-cost 50", "refused: resume takes no options")
			a.reply(third, "cancelled: by "+a.Name())

			s.release("1")
			a.reply(first, "completed")
			w.until("the steer", func() bool { return s.prompts("use the v2 API") == 1 })
			a.says("cancel all: wrong night", "cancelling 1")
			a.reply(second, "cancelled", ": wrong night", "resume "+s.run("2").ID)
			w.until("the description", func() bool {
				return strings.Contains(w.lookup(s.name).Description, "0 of 1 slots busy.")
			})
			w.until("the kernel to clear the processes away", func() bool { return len(s.prime.Live()) == 0 })
		},
		"on the heels of the start": core(func(w world) {
			_, a := w.serve(held)
			id := a.ask("#1")
			a.says("cancel "+id, "cancelling")
			a.reply(id, "cancelled")
		}),
		"a follow-up": func(w world) {
			s, a := w.serve(held)
			id := a.ask("#1")
			s.awaitHeld("1")
			a.says("Also add a header row", "nothing started:", "steer "+s.run("1").ID+" <text>", "run:")
			a.says("stop", "nothing started:", "cancel RUN")
			a.says("cancel #1 once it has planned", "send `cancel #1`")
			equal(w, "launches", s.launches(), 1)

			a.says("stop 1 not needed", "`stop 1: <reason>`")
			a.says("stop 1: not needed", "cancelling")
			a.reply(id, "cancelled: by "+a.Name()+": not needed")
		},
		"by reply_to": func(w world) {
			s, a := w.serve(held)
			id := a.ask("#1")
			s.awaitHeld("1")
			a.reply(a.ask("status", sim.ReplyTo(id)), s.run("1").ID+" working:")
			s.release("1")
			a.reply(id, "completed") // It arrives although the reply closed that ask.
			equal(w, "results", a.count(" completed: "), 1)
		},
		"a parked run": func(w world) {
			s, a := w.serve(primesim.Play{Mishaps: []primesim.Mishap{
				{At: "build-api", Kind: primesim.Park, Text: "the api slice is out of retries"},
				{At: "verify", Kind: primesim.Hold},
			}})
			result := a.says("#1", "needs-human: the api slice is out of retries", "Last required fixes:",
				"/checkout/.factory-sandboxes/1\n", " grant-retry 1 api")
			id := runID(result)
			equal(w, "it ends with the command", strings.HasSuffix(result, "resume "+id), true)
			a.says("resume "+id+" the flaky test is fixed on main", "resumed")
			w.until("the text", func() bool { return s.prompts("the flaky test is fixed on main") == 1 })
			s.release("1")
			a.hears(id + " completed: ")
		},
		"who may ask": core(func(w world) {
			s := w.prepare(primesim.Play{})
			friend := s.agent(sim.AgentConfig{})
			s.access = desk.Access{Peers: []string{strings.ToUpper(friend.Name())}, Circles: []string{"dev"}}
			s.start()
			friend.says("list", "no runs yet")
			s.agent(sim.AgentConfig{Circle: "dev"}).says("list", "no runs yet")
			stranger := s.agent(sim.AgentConfig{})
			stranger.says("#1", "refused: "+stranger.Name()+" is not among")
			stranger.says("list", "refused:")
			friend.says("list", "no runs yet")
		}),
		"an asker that was not registered when its ask was read": func(w world) {
			// That is how things are just after a restart of the daemon.
			s := w.prepare(held).start()
			name := unique("alice")
			w.call(http.MethodPost, "/ask", object{"from_peer": name, "to_peer": s.name, "text": "--gated #1"}, nil)
			s.awaitState("1", run.Waiting)
			a := s.agent(sim.AgentConfig{Name: name})
			equal(w, "its name", a.Name(), s.run("1").Asker().Name)
			s.agent(sim.AgentConfig{}).says("approve 1", "refused:")
			a.says("approve 1", "approved:")
			a.says("cancel 1", "cancelling")
		},
		"who may control": core(func(w world) {
			s, a := w.serve(held)
			id := a.ask("#1")
			s.awaitHeld("1")
			other := s.agent(sim.AgentConfig{})
			other.says("status 1", "working")
			for _, text := range []string{"cancel 1", "stop 1", "steer #1 drop the tests", "resume 1", "approve 1"} {
				other.says(text, "refused:", "was asked for by "+a.Name())
			}
			other.says("cancel all", "cancelling 0")
			person := s.agent(sim.AgentConfig{Role: "human"})
			person.says("cancel 1", "cancelling")
			a.reply(id, "cancelled: by "+person.Name())
		}),
	})
}

func TestBroadcasts(t *testing.T) {
	t.Parallel()
	onRepowire(t, scenarios{
		"addressed": core(func(w world) {
			s, a := w.serve(primesim.Play{})
			for _, text := range []string{
				"Add a sitemap", s.name + ", add a sitemap", "@" + s.name + "-2 #9", "@" + s.name + " thanks!",
				"@" + s.name + " #1", "@" + s.name + " #1",
			} {
				w.check(a.Broadcast(w.ctx, text))
			}
			a.hears("refused: a broadcast has asked for the same")
			a.hears(`started: "#1 Issue 1"`)
			a.hears(" completed: ")
			equal(w, "messages", a.count(""), 3)
			equal(w, "launches", s.launches(), 1)
		}),
		"addressed, about a ticket that has no run": func(w world) {
			s, a := w.serve(primesim.Play{})
			w.check(a.Broadcast(w.ctx, "@"+s.name+" urgent SHOP-42"))
			w.has(a.hears("refused: "), "there is no run", "SHOP-42")
		},
		"triggered": func(w world) {
			s := w.prepare(held)
			s.supervisor.Settings.MaxRuns = 1
			s.policy.Triggers = []peer.Trigger{
				{Pattern: regexp.MustCompile(`^CI failed: (.*)`), Request: "$1", Profile: "quick"},
				{Pattern: regexp.MustCompile(`^ready: #(?P<issue>\d+)`), Request: "--notify all #${issue}"},
			}
			a := s.start().agent(sim.AgentConfig{})
			say := func(texts ...string) {
				for _, text := range texts {
					w.check(a.Broadcast(w.ctx, text))
				}
			}
			say("CI failed: --gated --profile careful fix the build", "CI failed: --gated --profile careful fix the build")
			w.has(a.hears("started:"), "autonomous, up to 2h")
			equal(w, "request", s.run(runID(a.says("status"))).Text, "--gated --profile careful fix the build")
			say("CI failed: ff-3f9a2c1d needs-human", "ready: #2", "ready: #3", "ready: #4", "ready: #5", "ready: #6",
				"ready: #7")
			a.hears(`place 5; waits for a slot; "#6`)
			s.start() // The limit outlasts a restart.
			say("ready: #8", "@"+s.name+" #9")
			a.hears("refused: broadcasts may start 6 runs an hour")
			a.says("status", "5 queued")
		},
		"from a factory or a stranger": func(w world) {
			s, other := w.prepare(held), w.prepare(held).start()
			friend, stranger := s.agent(sim.AgentConfig{}), s.agent(sim.AgentConfig{})
			s.policy.Triggers = []peer.Trigger{{Pattern: regexp.MustCompile(`^build (#\d+)`), Request: "$1"}}
			s.access.Peers = []string{friend.Name(), other.name}
			s.start()
			for _, text := range []string{"build #1", "@" + s.name + " #2"} {
				w.call(http.MethodPost, "/broadcast", object{"from_peer": other.name, "text": text}, nil)
				w.check(stranger.Broadcast(w.ctx, text))
			}
			stranger.hears("refused:")
			w.check(friend.Broadcast(w.ctx, "build #3"))
			friend.hears(`started: "#3 Issue 3"`)
			friend.says("status", "1 of 2 slots busy\n")
		},
	})
}

// job assigns a job to the service, and returns a wait for its state.
func (s *service) job(prompt string) (id string, await func(state string) (summary string)) {
	s.Helper()
	var created struct {
		ID string `json:"job_id"`
	}
	s.call(http.MethodPost, "/jobs", object{
		"title": "a feature", "prompt": prompt, "assigned_peer_id": s.lookup(s.name).ID,
	}, &created)
	return created.ID, func(state string) string {
		var job struct {
			Status struct {
				State, Phase string
				Summary      string `json:"result_summary"`
			}
		}
		s.until("the job to be "+state, func() bool {
			s.call(http.MethodGet, "/jobs/"+created.ID, nil, &job)
			return strings.HasPrefix(job.Status.State+" "+job.Status.Phase, state)
		})
		return job.Status.Summary
	}
}

func TestJobs(t *testing.T) {
	t.Parallel()
	onRepowire(t, scenarios{
		"progress and end": core(func(w world) {
			s, _ := w.serve(held)
			_, await := s.job("#1")
			await("running build")
			s.start().release("1")
			w.has(await("completed"), new(s.run("1")).PullRef().URL)
			w.until("all to be answered", func() bool { return len(s.unanswered()) == 0 })
		}),
		"cancelled": func(w world) {
			s, _ := w.serve(held)
			id, await := s.job("#1")
			await("running build")
			w.call(http.MethodPost, "/jobs/"+id+"/cancel", object{}, nil)
			await("cancelled")
			equal(w, "outcome", s.awaitState("1", run.Ended).End.Outcome, run.Cancelled)
		},
		"failed": func(w world) {
			s, _ := w.serve(mishap("build-api", primesim.Park))
			for prompt, want := range map[string]string{
				"--base nope #1": "refused:", "hello": "nothing started:", "#2": "needs-human:",
			} {
				_, await := s.job(prompt)
				w.has(await("failed"), want)
			}
		},
	})
}
