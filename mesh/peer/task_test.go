package peer_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"feature-factory/mesh/peer"
	"feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/journal"
)

func longRequest(n int) string {
	return fmt.Sprintf("Export report %d%s\nIt ends with line %[1]d.", n, strings.Repeat("\nIt has one row for each order.", 500))
}

// An unreadableInbox stores messages, and cannot read one back.
type unreadableInbox struct{ *journal.Journal }

func (unreadableInbox) Inbound(string, any) error { return errors.New("input/output error") }

func TestLongAsks(t *testing.T) {
	t.Parallel()
	play(t, simulated(t, sim.Options{}).Endpoint(), scenarios{
		"those that wait for their turn outlast a restart whole and in order": core(func(w world) {
			s := w.prepare(primesim.Play{})
			s.supervisor.Settings.MaxRuns = 1
			a := s.agent(sim.AgentConfig{})
			blocked := make(chan struct{})
			unblock := sync.OnceFunc(func() { close(blocked) })
			s.intercept(http.MethodGet+" /peers/"+a.Name(), func() { <-blocked })
			w.Cleanup(unblock)
			s.start()
			var ids []string
			for n := range 3 {
				ids = append(ids, a.ask("run: "+longRequest(n)))
			}
			for n, state := range s.unanswered() {
				w.has(state, fmt.Sprintf("It ends with line %d.", n))
			}
			s.stop()
			unblock()

			s.start()
			for _, id := range ids {
				a.reply(id, " completed: ")
			}
			prompts := s.ledger(primesim.Is(primesim.Prompt, ""))
			equal(w, "prompts", len(prompts), len(ids))
			for n, prompt := range prompts {
				w.has(prompt.Text, longRequest(n))
			}
		}),
		"one that cannot be read again is refused, and holds up no other": core(func(w world) {
			s := w.prepare(primesim.Play{})
			s.store = func(j *journal.Journal) peer.Store { return unreadableInbox{j} }
			a := s.start().agent(sim.AgentConfig{})
			a.says("run: "+longRequest(1), "refused: ", "input/output error", "Send it once more.")
			a.says("#1", " completed: ")
			equal(w, "launches", s.launches(), 1)
		}),
	})
}
