package peer_test

import (
	"os"
	"path/filepath"
	"testing"

	"feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
)

func TestTickets(t *testing.T) {
	t.Parallel()
	onRepowire(t, scenarios{
		"by their label": func(w world) {
			s, site := w.publishing(nil)
			site.SetPermission("maintainer", "write")
			site.OpenIssue("stranger", "Export orders", "").Label("maintainer", "to do")
			site.OpenIssue("stranger", "By a template", "").Label("stranger", "to do")
			a := s.start().agent(sim.AgentConfig{})

			a.says(`label:"to do"`, "refused: that is a search", "run --label 'to do'")
			id := a.ask(`run --label 'to do'`)
			w.has(a.hears("batch: 1 of 2"), "#1 Export orders", "#2", "nobody with write access")
			a.reply(id, "batch: 1 of 2 completed")
			a.says(`run: --label "to do"`, "batch: 1 of 2 completed")
			equal(w, "launches", s.launches(), 1)
		},
		"that cannot be read for a while": func(w world) {
			s := w.prepare(primesim.Play{})
			const config = `{"resolve": "test -e ~/mended || { echo the tracker is down >&2; exit 1; }", "verify": "true"}`
			w.check(os.WriteFile(filepath.Join(s.repo, ".factory.json"), []byte(config), 0o600))
			w.git(s.repo, "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-am", "Set the resolver")
			w.git(s.repo, "push")
			s.supervisor.Rules.Recheck /= 20
			a := s.start().agent(sim.AgentConfig{})

			id := a.ask("#1")
			a.hears("the tracker is down")
			w.check(os.WriteFile(filepath.Join(s.supervisor.Settings.Dir.Path, "mended"), nil, 0o600))
			a.reply(id, " completed: ")
			equal(w, "messages about the tracker", a.count("the tracker is down"), 1)
		},
	})
}
