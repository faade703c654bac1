package peer_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/run"
)

func TestTheMorningsVerbs(t *testing.T) {
	t.Parallel()
	onRepowire(t, scenarios{
		"a schedule asks for a long digest": func(w world) {
			s, a := w.serve(primesim.Play{})
			for i := range 60 {
				r := run.New(fmt.Sprintf("ff-%08x", i), run.Request{
					Title: "Export orders as CSV", Repo: s.repo, Askers: []run.Principal{{}},
				}, run.Profile{}, "", 0, time.Now())
				r.State = run.Ended
				r.End = run.End{Outcome: run.Failed, Reason: "the tests do not pass", At: time.Now()}
				r.Spend.Used.Cost = 0.25
				w.check(s.journal.Add(r, ""))
			}
			ack := a.schedule("digest")
			_, path, _ := strings.Cut(w.has(ack, "Needs a person: 60", "Runs: 60 (60 failed)", "Total cost: $15.00"),
				"All of it: ")
			all, err := os.ReadFile(path)
			w.check(err)
			equal(w, "commands in the file", strings.Count(string(all), "Next: resume ff-"), 60)
			w.has(a.schedule("stats 7d"), "Tickets asked: 60", "Total cost: $15.00", "- queue, failed: 60")
			equal(w, "launches", s.launches(), 0)
		},
		"the last gate is judged by its diff": func(w world) {
			s, a := w.serve(primesim.Play{})
			id := a.ask("run: --gated #1")
			for range 2 {
				a.ack(a.asked(), "approve")
			}
			gate := a.asked("pre_pr", "To read the change: diff ff-")
			// The simulator's sandbox is no clone.
			edit := exec.CommandContext(w.ctx, "sh", "-ec", `git init -q
				git fetch -q ../.. main:refs/remotes/origin/main
				git checkout -qb feature/1 origin/main; seq 5000 > a.txt
				echo small > z.txt
				echo hidden > gone.txt; git add a.txt z.txt gone.txt
				git -c user.name=a -c user.email=a@example.com commit -qm Build; rm gone.txt`)
			edit.Dir = new(s.run("#1")).Sandbox()
			w.check(edit.Run())
			a.says("diff #1", " diff: the commits in its sandbox against main", "will not be pushed: gone.txt\n",
				"> z.txt | +1 -0",
				"3 files changed, 5002 insertions(+)", "> +100\n", "> +small", "For one file or folder: diff ff-")
			a.says("diff #1 z.txt", "> +small")
			a.says("diff #1 gone.txt", "> +hidden", "> -hidden")
			a.says("diff #1 nowhere.go", "refused: ", "has not changed")
			a.says("list --state waiting --asker me", "1 matching", runID(gate.Text))
			a.says("digest 8h", "waits at the pre_pr gate", "approve "+runID(gate.Text)+" pre_pr")
			// This has the gate shown once more, after any showing of the commits above.
			commit := s.commitAtGate("#1")
			a.ack(a.next("ask", func(text string) bool { return strings.Contains(text, "at commit "+commit) }), "approve")
			a.reply(id, " completed: ")
			a.says("list --outcome blocked --since 8h", "no runs match")
			a.says("clean all", "refused: ", "affects everyone")
		},
		"a request may open with an everyday verb": func(w world) {
			s, a := w.serve(primesim.Play{})
			a.says("#3", " completed: ")
			for _, text := range []string{
				"Retry 3 times on a timeout", "Clean 3 runs", "Diff 404 pages", "Pause 3 seconds between retries",
				"URGENT SHOP-42",
			} {
				a.says(text, "nothing started: ", "`run`")
			}
			a.says("run", " completed: ")
			equal(w, "launches", s.launches(), 2)
		},
	})
}
