package peer_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"feature-factory/mesh/repowire/sim"
	"feature-factory/mesh/wording"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
)

func TestStarts(t *testing.T) {
	t.Parallel()
	onRepowire(t, scenarios{
		"an idea becomes a pull request": core(func(w world) {
			s := w.prepare(primesim.Play{})
			boss := s.agent(sim.AgentConfig{})
			s.policy.ReportTo = []string{boss.Name()}
			a := s.start().agent(sim.AgentConfig{})
			id := a.ask("Export orders as CSV")
			a.hears(`started: "Export orders as CSV" in shop, from main, autonomous, up to 6h`)
			result := a.reply(id, " completed: https://", "3 slices")
			_, path, _ := strings.Cut(result, "full report: ")
			report, err := os.ReadFile(path)
			w.check(err)
			w.has(string(report), "# Export orders as CSV", "## Timeline")
			w.has(boss.hears(" completed: https://"), "asked by "+a.Name())
			equal(w, "messages", a.count(runID(result)), 2)
			equal(w, "result", a.says("result "+id), result)

			s.start()
			equal(w, "copies", boss.count(" completed: "), 1)
			equal(w, "results", a.count("[ack #"+id), 1)
		}),
		"a retry takes another's run along": func(w world) {
			s, _ := w.publishing(nil)
			w.check(s.prime.SetScript(primesim.Script{Default: primesim.Play{Publish: true}, Plays: map[string]primesim.Play{
				"1": {Publish: true, Mishaps: []primesim.Mishap{{At: "story", Kind: primesim.Hold}}},
			}}))
			a := s.start().agent(sim.AgentConfig{})
			b := s.agent(sim.AgentConfig{})
			a.ask("#1")
			s.awaitHeld("1")
			cancelled := s.run("1").ID
			stacked := b.ask("--stack --after " + cancelled + " #2")
			b.hears("waits to be stacked on " + cancelled)
			a.says("cancel 1", "cancel")
			upper := runID(b.reply(stacked, " blocked", "It goes on by itself once "+cancelled+" is resumed or retried"))

			w.check(s.prime.SetScript(primesim.Script{Default: primesim.Play{Publish: true}}))
			a.ask("retry 1")
			w.has(a.hears("Queued again"), upper)
			result := w.has(b.hears(upper+" completed: "), "It stands on "+link)
			equal(w, "mentions of the cancelled run", strings.Count(result, cancelled), 0)
		},
		"levels of status": func(w world) {
			s, a := w.serve(held)
			all, none := a.ask("--notify all #1"), a.ask("--notify none #2")
			a.hears("working: build")
			s.release("1")
			s.release("2")
			a.reply(all, "completed")
			equal(w, "messages", a.count(runID(a.reply(none, "completed"))), 1)
		},
		"the same work": func(w world) {
			s, a := w.serve(held)
			b := s.agent(sim.AgentConfig{})
			first := a.ask("#42")
			s.awaitHeld("42")
			second := b.ask("please implement 42")
			b.hears("joined: the same work is already working for " + a.Name())
			b.says("cancel 42", "refused:", "only its asker")
			a.says("--gated #42", "refused:", "belongs to "+s.run("42").ID)
			s.release("42")
			result := a.reply(first, "completed")
			equal(w, "the joiner's result", b.reply(second), result)
			equal(w, "a later result", b.says("https://github.com/example/shop/issues/42"), result+wording.DoneBefore)
			equal(w, "launches", s.launches(), 1)
		},
		"an idea again": func(w world) {
			s, a := w.serve(primesim.Play{})
			first := runID(a.says("Add a sitemap", "completed"))
			a.says("Add  a sitemap\r\n", first+" completed")
			if runID(a.says("--again Add a sitemap", "completed")) == first {
				w.Fatal("--again made no new run")
			}
			equal(w, "launches", s.launches(), 2)
		},
		"asking again resumes": func(w world) {
			_, a := w.serve(mishap("build-api", primesim.Park))
			a.says("#7", runID(a.says("#7", "needs-human"))+" completed")
		},
		"a batch": func(w world) {
			s, a := w.serve(primesim.Play{})
			byHand := filepath.Join(s.repo, ".factory", "2")
			w.check(os.MkdirAll(byHand, 0o700))
			w.check(os.WriteFile(filepath.Join(byHand, "run.json"), []byte(`{"status": "completed"}`), 0o600))
			id := a.ask("#1, #2 and #3")
			w.has(a.hears("batch: 2 of 3 references have a run"), "#2 refused: the feature skill has already finished 2")
			a.hears(s.run("1").ID + " completed")
			a.hears(s.run("3").ID + " completed")
			a.reply(id, "batch: 2 of 3 completed", "#2 refused", new(s.run("1")).PullRef().URL, new(s.run("3")).PullRef().URL)
			equal(w, "messages", a.count("ff-"), 4)
		},
		"a reply to a batch is about its runs alone": func(w world) {
			_, a := w.serve(held)
			a.ask("--gated #9")
			a.asked("story")
			id := a.ask("#1 and #2")
			a.hears("batch:")
			a.reply(a.ask("approve", sim.ReplyTo(id)), "refused: "+id+" has 2 runs")
			a.reply(a.ask("Add a header row to the CSV export", sim.ReplyTo(id)), "nothing started")
			a.reply(a.ask("cancel", sim.ReplyTo(id)), "cancelling 2")
			a.says("status #9", "waiting")
			a.cancelAll()
		},
		"a cancel right behind a batch": func(w world) {
			_, a := w.serve(held)
			a.says("cancel "+a.ask("#1 #2 #3"), "cancelling 3")
		},
		"a batch that was kept": func(w world) {
			_, a := w.serve(held)
			id := a.ask("#1 and #2?")
			a.reply(id, "nothing started")
			a.ask("run")
			a.hears("batch:")
			a.says("cancel "+id, "cancelling 2")
			a.cancelAll()
		},
		"a batch over a restart": core(func(w world) {
			s, a := w.serve(held)
			id := a.ask("#1 #2")
			s.release("1")
			a.hears(" completed: ")
			s.start().release("2")
			a.reply(id, "batch: 2 of 2 completed")
			equal(w, "messages", a.count("ff-"), 4)
			a.says("result "+id, s.run("1").ID+" completed", s.run("2").ID+" completed")
			equal(w, "launches", s.launches(), 2)
		}),
		"several repositories": func(w world) {
			s := w.prepare(held)
			billing, err := primesim.NewRepo(filepath.Join(s.supervisor.Settings.Dir.Path, "other"))
			w.check(err)
			w.git(billing, "push", "--quiet", "origin", "main:develop")
			const address = "https://example.invalid/acme/billing.git"
			w.git(billing, "remote", "set-url", "origin", address)
			gitconfig := filepath.Join(s.supervisor.Settings.Dir.Path, "billing.gitconfig") // It sends the runs' git to the folder.
			w.git(billing, "config", "--file", gitconfig, "url."+billing+".git.insteadOf", address)
			env := filepath.Join(s.supervisor.Settings.Dir.Path, "billing.env")
			w.check(os.WriteFile(env, []byte("BILLING_KEY=1\nGH_HOST=github.com\nGIT_CONFIG_GLOBAL="+gitconfig), 0o600))
			s.supervisor.Settings.Repos = append(s.supervisor.Settings.Repos, settings.Repo{
				Path: billing, Name: "billing", Base: "develop", Profile: "quick", EnvFile: env,
			})
			a := s.start().agent(sim.AgentConfig{})

			a.says("#1", "refused:", "shop, billing")
			a.says("--repo "+w.TempDir()+" #1", "refused: there is no repository")
			a.ask("--repo shop #1")
			a.hears(`started: "#1 Issue 1" in shop, from main, autonomous, up to 6h`)
			a.ask("--repo Billing #2")
			a.hears(`started: "#2 Issue 2" in billing, from develop, autonomous, up to 2h`)
			a.ask("https://example.invalid/acme/billing/issues/3")
			w.has(a.hears("queued: place 1"), "in billing")
			local := s.agent(sim.AgentConfig{Path: billing})
			local.ask("#4")
			w.has(local.hears("queued: place 2"), "in billing")
			for id, want := range map[string]bool{"1": false, "2": true} {
				pid := s.await(primesim.Held, id).PID
				worker := s.ledger(func(e primesim.Entry) bool { return e.Kind == primesim.WorkerStart && e.PID == pid })[0]
				equal(w, "run "+id+" has billing's variable", slices.Contains(worker.Env, "BILLING_KEY"), want)
			}
		},
		"what starts nothing": core(func(w world) {
			s, a := w.serve(primesim.Play{})
			w.check(a.Notify(w.ctx, s.name, "run: Add a sitemap"))
			for text, want := range map[string]string{
				"--base staging Add a sitemap":            `no branch "staging" was found`,
				"--repo billing Add a sitemap":            `no repository "billing"`,
				"--profile no-such-profile Add a sitemap": "careful, default, quick",
				"--max-turns 5000 Add a sitemap":          "can only tighten",
				"--gatd Add a sitemap":                    "--gated",
				"run: " + strings.Repeat("x", 99_995):     "100000 bytes",
			} {
				a.says(text, "refused: ", want)
			}
			a.says("thanks!", "nothing started:", "No answer is needed")
			a.says("approve", "nothing started:")
			a.says("list", "no runs yet")
			equal(w, "daemons", len(s.ledger(primesim.Is(primesim.DaemonStart, ""))), 0)
		}),
		"a schedule": func(w world) {
			_, a := w.serve(primesim.Play{})
			w.has(a.schedule("#5"), " completed: ")
		},
		"a query": func(w world) {
			s, _ := w.serve(held)
			var out struct{ Text string }
			w.call(http.MethodPost, "/query", object{"to_peer": s.name, "text": "#6", "timeout": 120}, &out)
			id := runID(w.has(out.Text, "ff-"))
			s.release("6")
			s.awaitState(id, run.Ended)
			w.call(http.MethodPost, "/query", object{"to_peer": s.name, "text": "result 6", "timeout": 120}, &out)
			w.has(out.Text, id+" completed: ")
			w.until("all to be answered", func() bool { return len(s.unanswered()) == 0 })
		},
	})
}

func (w world) git(dir string, args ...string) {
	w.Helper()
	if out, err := exec.CommandContext(w.ctx, "git", append([]string{"-C", dir}, args...)...).CombinedOutput(); err != nil {
		w.Fatalf("git %v: %v: %s", args, err, out)
	}
}
