package peer_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/repowire"
	"feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

func (a agent) party() run.Principal {
	p := a.s.lookup(a.Name())
	return run.Principal{Name: p.Name, ID: p.ID, Circle: p.Circle}
}

func (a agent) cancelAll() {
	a.s.Helper()
	a.says("cancel all", "cancelling")
	a.s.until("every run to end", func() bool { return len(a.s.desk.Visible(operator)) == 0 })
}

func TestKeptMessages(t *testing.T) {
	t.Parallel()
	onRepowire(t, scenarios{
		"the word starts the last one, once, over a restart": core(func(w world) {
			s, a := w.serve(primesim.Play{})
			a.says("run", "nothing started: no message of yours is kept")
			a.says("gift cards")
			a.says("Dunkles Design für den Shop", "nothing started:",
				`To build "Dunkles Design für den Shop", send the one word `+"`run`")
			equal(w, "the reply to thanks", a.says("thanks!"), "nothing started: noted. No answer is needed.")
			a.says("yes please", "nothing started:", "`run`")
			s.agent(sim.AgentConfig{}).says("run", "no message of yours is kept")
			s.start()
			word := a.ask("run --max-cost 7")
			w.has(a.hears(`started: "Dunkles Design für den Shop"`), "$7.00")
			id := runID(a.reply(word, " completed: "))
			equal(w, "the run that the word's id names", s.run(word).ID, id)
			s.start()
			a.says("run --again", "has been started already", id)
			equal(w, "launches", s.launches(), 1)
		}),
		"sent without waiting, with an attachment": func(w world) {
			s, a := w.serve(primesim.Play{})
			mockup := filepath.Join(w.TempDir(), "mockup.png")
			w.call(http.MethodPost, "/ask", object{
				"from_peer": a.party().ID, "to_peer": s.name, "text": "like #9, in blue",
				"attachments": []repowire.Attachment{{ID: "1", Path: mockup, Filename: "mockup.png"}},
			}, nil)
			first, second := a.ask("run"), a.ask("run")
			a.reply(second, "has been started already")
			a.reply(first, " completed: ")
			request := s.run(first).Argument
			if file, err := filepath.Glob(filepath.Join(s.supervisor.Settings.Dir.Path, "requests", "*")); err == nil && len(file) > 0 {
				content, err := os.ReadFile(file[0])
				w.check(err)
				request = string(content)
			}
			w.has(request, "like #9, in blue", mockup)
			equal(w, "launches", s.launches(), 1)
		},
		"a refused start leaves it usable": func(w world) {
			_, a := w.serve(primesim.Play{})
			a.says("gift cards")
			a.says("run --gatd", "refused:", "--gated")
			refused := a.ask("run --base nope")
			a.reply(refused, "refused:", "nope")
			a.reply(a.ask("run", sim.ReplyTo(refused)), " completed: ")
		},
		"an old one needs reply_to": func(w world) {
			s, a := w.serve(primesim.Play{})
			old := journal.Pending{
				Ask: "ask-0000000a", From: a.party(), Sent: time.Now().Add(-ask.PendingFor - time.Second), Text: "gift cards",
			}
			lost := journal.Pending{
				Ask: "ask-0000000b", From: a.party(), Sent: old.Sent.Add(-time.Hour), Text: "like this",
				Attachments: []string{filepath.Join(w.TempDir(), "gone.png")},
			}
			w.check(s.journal.AddPending(old))
			w.check(s.journal.AddPending(lost))
			a.says("run", `"gift cards" was kept over 10 minutes ago`)
			a.says("dark mode")
			other := s.agent(sim.AgentConfig{})
			other.reply(other.ask("run", sim.ReplyTo(old.Ask)), "no message of yours is kept")
			a.reply(a.ask("run", sim.ReplyTo("ask-0000000c")), "no message of yours is kept")
			a.reply(a.ask("run", sim.ReplyTo(lost.Ask)), "refused:", "gone.png")
			a.reply(a.ask("run", sim.ReplyTo(old.Ask)), " completed: ")
			equal(w, "the run that the kept ask names", s.run(old.Ask).Title, "gift cards")
		},
		"a crash after the word took it": func(w world) {
			s, a := w.serve(primesim.Play{})
			const word = "ask-0000000d"
			k := journal.Pending{Ask: "ask-0000000e", From: a.party(), Sent: time.Now(), Text: "gift cards"}
			w.check(s.journal.AddPending(k))
			k.Word = word
			k.Taken = true
			w.check(s.journal.SavePending(k))
			a.says("dark mode")
			message, err := json.Marshal(repowire.Message{
				Kind: repowire.Ask, ID: word, From: a.Name(), Text: "run", Sent: time.Now(),
			})
			w.check(err)
			_, err = s.journal.AddInbound(word, object{"id": word, "message": json.RawMessage(message)})
			w.check(err)
			s.start()
			a.reply(word, " completed: ")
			equal(w, "the request", s.run(word).Title, "gift cards")
			equal(w, "launches", s.launches(), 1)
		},
		"a stranger keeps nothing": func(w world) {
			s := w.prepare(primesim.Play{})
			s.access.Peers = []string{"somebody"}
			a := s.start().agent(sim.AgentConfig{})
			a.says("gift cards", "refused:")
			a.says("run", "refused:")
			s.access.Peers = nil
			s.start()
			a.says("run", "no message of yours is kept")
		},
		"a request that reads as a command": func(w world) {
			_, a := w.serve(primesim.Play{})
			a.says("Cancel 3 pending orders at once", "`cancel 3`", `To build "Cancel 3 pending orders at once"`)
			a.says("Resume 404 uploads", `there is no run "404"`, `To build "Resume 404 uploads"`)
			a.says("run", " completed: ")
			a.hears(`started: "Resume 404 uploads"`)
		},
		"the word answers no gate": func(w world) {
			s, a := w.serve(primesim.Play{})
			id := a.ask("--gated #1")
			a.asked("the story?")
			a.says("run", "no message of yours is kept", "approve the story?")
			a.says("lgtm, nur ohne XLSX", "nothing started:", "approve the story?")
			a.says("approve if it fits", "`approve RUN`")
			a.says("gift cards", "`changes "+s.run("1").ID+" <text>`")
			a.says("run", " completed: ")
			equal(w, "decisions", s.decisions("story"), 0)
			a.says("stop: wrong ticket", "the story gate")
			a.reply(id, "cancelled: stopped at the story gate: wrong ticket")
		},
		"no run is guessed for a command that ends or approves": func(w world) {
			s, a := w.serve(primesim.Play{})
			a.ask("--gated #1")
			a.asked("the story?")
			id := s.run("1").ID
			for i, text := range []string{
				"Cancel button does nothing on checkout", "Approve button for refunds", "Resume upload should accept PDF",
				"List orders by date", "Stop words in search", "gift cards",
			} {
				reply := a.says(text, `kept. To build "`+text+`"`)
				_, first, _ := strings.Cut(reply, "`")
				equal(w, "the word comes first in "+reply, strings.HasPrefix(first, "run`"), true)
				equal(w, "displacing in "+reply, strings.Contains(reply, "takes the place"), i > 0)
				for _, wrong := range []string{"cancel " + id, "stop " + id, "approve " + id, "goes on", "Artifacts"} {
					equal(w, wrong+" in "+reply, strings.Contains(reply, wrong), false)
				}
			}
			a.cancelAll()
		},
		"the offered title is the run's, and the word may have a colon": func(w world) {
			// The words follow the request, and must not race a driver that is at its gate in no time.
			s, a := w.serve(primesim.Play{Mishaps: []primesim.Mishap{{At: "story", Kind: primesim.Hold}}})
			a.says("#69 is broken again", `To build "#69"`)
			a.says("run: --gated ff-fe2b0a0a", "refused:", "is an id", "resume ff-fe2b0a0a")
			a.ask("run: --gated")
			a.hears(`started: "#69 Issue 69" in shop, from main, gated`)
			equal(w, "the title", s.run("69").Title, "#69")
			a.cancelAll()
		},
		"a driver's question came between": func(w world) {
			s, a := w.serve(primesim.Play{
				Mishaps: []primesim.Mishap{{At: "story", Kind: primesim.Question, Text: "Run or skip the migration?"}},
			})
			a.says("gift cards")
			a.ask("--gated #1")
			a.asked("the driver has a question")
			a.says("run", "nothing started:", "`steer "+s.run("1").ID+" run`")
			a.says("Add dark mode", "nothing started:")
			a.ask("run")
			a.hears(`started: "Add dark mode"`)
			a.cancelAll()
		},
		"a schedule needs no word": func(w world) {
			_, a := w.serve(primesim.Play{})
			// The service has half a second to find the schedule. A loaded daemon can take longer, and the ask is then kept.
			var ack string
			for try := 0; try < 5 && !strings.Contains(ack, " completed: "); try++ {
				ack = a.schedule("nightly dependency bumps")
			}
			w.has(ack, " completed: ")
		},
		"nor does a job": func(w world) {
			s, _ := w.serve(primesim.Play{})
			_, await := s.job("gift cards")
			w.has(await("completed"), " completed: ")
		},
	})
}

func TestAnAddressedBroadcastIsKept(t *testing.T) {
	t.Parallel()
	onRepowire(t, scenarios{"and its word is rationed": func(w world) {
		s, a := w.serve(held)
		say := func(text string) { w.check(a.Broadcast(w.ctx, "@"+s.name+" "+text)) }
		say("gift cards")
		a.hears(`To build "gift cards"`)
		say("run")
		a.hears(`started: "gift cards"`)
		say("#1 #2 #3 #4 #5")
		say("dark mode")
		say("run")
		a.hears("refused: broadcasts may start 6 runs an hour")
		for _, text := range []string{"retry #1", "revise #1 Use cents"} {
			say(text)
			w.has(a.hears("refused: "), "6 runs an hour")
		}
		a.ask("run")
		w.has(a.hears(`"dark mode"`+" in shop"), "queued")
		a.cancelAll()
	}})
}
