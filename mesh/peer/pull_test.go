package peer_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/github"
	hubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/profiles"
)

const link = "https://github.example/example/shop/pull/1"

// publishing prepares a service whose runs publish to a simulated GitHub with that CI.
func (w world) publishing(ci func(hubsim.Build) []hubsim.Job, rules ...primesim.Rule) (*service, *hubsim.Repo) {
	w.Helper()
	s := w.prepare(primesim.Play{Publish: true, Rules: rules})
	checkout, origin, err := primesim.NewHostedRepo(filepath.Join(s.supervisor.Settings.Dir.Path, "github"), primesim.Hosted{})
	w.check(err)
	hub, err := hubsim.Start(hubsim.Options{CI: ci, Limit: 1_000_000})
	w.check(err)
	w.Cleanup(hub.Close)
	cfg := &s.supervisor
	cfg.Settings.Repos = []settings.Repo{{Path: checkout}}
	cfg.GitHub = &github.Hub{Unpaced: true}
	cfg.Settings.Environ = append(cfg.Settings.Environ, "GITHUB_API_URL="+hub.URL)
	cfg.Rules.Pull.Active = 200 * time.Millisecond
	cfg.Rules.Pull.Settle = 100 * time.Millisecond
	s.peer.Pace.AskAgain = time.Millisecond
	return s, hub.AddRepo("example/shop", origin)
}

// redOnce returns a CI that fails the first head of a pull request, however often it is run.
func redOnce() func(hubsim.Build) []hubsim.Job {
	var first string
	return func(b hubsim.Build) []hubsim.Job {
		if !b.OnBase && (first == "" || first == b.Commit) {
			first = b.Commit
			return []hubsim.Job{{Name: "test", Conclusion: "failure"}}
		}
		return []hubsim.Job{{Name: "test"}}
	}
}

// reviewed starts a service, and asks it for a run that a new peer is to review.
func (s *service) reviewed(options string) (asker, reviewer agent, id string) {
	s.Helper()
	asker = s.start().agent(sim.AgentConfig{})
	reviewer = s.agent(sim.AgentConfig{Name: unique("critic")})
	return asker, reviewer, asker.ask(options + " --reviewer " + reviewer.Name() + " #1")
}

// impatient prepares a service that hardly waits for a review.
func (w world) impatient() *service {
	w.Helper()
	s, _ := w.publishing(nil)
	profile := s.supervisor.Settings.Profiles[profiles.Default]
	profile.Follow.ReviewTimeout = time.Second
	s.supervisor.Settings.Profiles[profiles.Default] = profile
	return s
}

func TestPullRequests(t *testing.T) {
	t.Parallel()
	onRepowire(t, scenarios{
		"the link is notified, and the one ack waits for green": func(w world) {
			s, site := w.publishing(func(hubsim.Build) []hubsim.Job { return []hubsim.Job{{Name: "test", Held: true}} })
			a := s.start().agent(sim.AgentConfig{})
			id := a.ask("--until green #1")
			a.hears("its pull request is " + link)
			w.until("the checks to be seen", func() bool { return new(s.run("1")).PullState().Head != "" })
			s.start()
			a.says("status #1", "following: "+link+", waiting for checks", "0 of 3 rounds used")
			site.Release()
			a.reply(id, "completed: "+link, "green on "+site.Pull(1).Head()[:7])
			equal(w, "results", a.count("completed:"), 1)
		},
		"revise is acked with its result": func(w world) {
			s, site := w.publishing(nil,
				primesim.Rule{When: "Use cents", Run: primesim.Commit("cents.txt", "100\n"), Say: "DONE: prices are in cents"},
				primesim.Rule{Say: "DONE: they are already"})
			a := s.start().agent(sim.AgentConfig{})
			a.says("#1", "completed: "+link)
			s.agent(sim.AgentConfig{}).says("revise #1 Use euros", "refused:", "only its asker")
			revised := a.says("revise #1 Use cents", "completed: "+link,
				"(1 file changed, 1 insertion(+)): prices are in cents", "revision of "+s.run("1").ID)
			w.has(revised, "Pushed "+site.Pull(1).Head()[:7])
			a.says("revise "+runID(revised)+" Sort the rows", "completed: "+link, "Nothing changed: they are already",
				"revision of "+s.run("1").ID)
			equal(w, "results", a.count("completed:"), 3)
		},
		"a round's push gate is asked, and its result is its parent's": func(w world) {
			s, _ := w.publishing(redOnce(), primesim.Rule{Run: primesim.Commit(".github/workflows/ci.yml", "on: push\n")})
			s.policy.ReportTo = []string{unique("lead")}
			lead, a := s.start().agent(sim.AgentConfig{Name: s.policy.ReportTo[0]}), s.agent(sim.AgentConfig{})
			id := a.ask("--until green #1")
			a.hears("a revision begins, because checks are red: test")
			q := a.asked("approve the push?", "it edits .github/workflows/ci.yml")
			equal(w, "attachments", len(q.Attachments), 1)
			a.ack(q, "approve push")
			a.reply(id, "completed: "+link, "1 of 3 rounds used (1 revision")
			lead.hears(s.run("1").ID + " completed:")
			equal(w, "results", a.count("completed:"), 1)
			equal(w, "copies", lead.count("completed:"), 1)
		},
		"a reviewer's changes become a revision, and it is asked again": func(w world) {
			s, _ := w.publishing(redOnce(), primesim.Rule{
				When: "> Use cents", Run: primesim.Commit("cents.txt", "100\n"), Say: "DONE: prices are in cents",
			})
			a, critic, id := s.reviewed("--until green")
			critic.ack(critic.asked("please review "+link, "green on"), "changes: Use cents")
			critic.ack(critic.asked("Since your last review", "prices are in cents"), "LGTM")
			a.reply(id, "completed: "+link, "reviewer "+critic.Name()+" approved;", "2 of 3 rounds used")
		},
		"only the reviewer's own clear answer counts": func(w world) {
			s, _ := w.publishing(nil)
			a, critic, id := s.reviewed("")
			critic.ack(critic.asked("please review"), "approve if the tests pass")
			critic.ack(critic.asked("please review", "no clear answer"), "")
			critic.ack(critic.asked("please review", "An ack without an answer"), "stop")
			critic.asked("please review", "could not be used")
			a.says("approve #1", "refused:", "nobody else can give")
			equal(w, "the state", s.run("1").State, run.Following)
			critic.says("approve "+s.run("1").ID, "approved")
			a.reply(id, "completed: "+link, "approved;")
		},
		"a restart does not ask the reviewer twice": func(w world) {
			s, _ := w.publishing(nil)
			a, critic, id := s.reviewed("")
			q := critic.asked("please review")
			s.start()
			critic.ack(q, "approve")
			a.reply(id, "completed: "+link, "approved;")
			equal(w, "questions", critic.count("please review"), 1)
		},
		"a reviewer's silence is no approval": func(w world) {
			a, critic, id := w.impatient().reviewed("")
			result := a.reply(id, "completed: "+link, "gave no answer, which is no approval")
			equal(w, "approved", strings.Contains(result, "approved"), false)
			critic.says("approve "+runID(result), "refused:")
		},
		"a reviewer's absence is no approval": func(w world) {
			a := w.impatient().start().agent(sim.AgentConfig{})
			a.says("--reviewer "+unique("nobody")+" #1", "completed: "+link, "gave no answer, which is no approval")
		},
	})
}
