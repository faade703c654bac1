package peer_test

import (
	"database/sql"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/repowire"
	"feature-factory/mesh/repowire/sim"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

// releasedAsk returns the stored state of the oldest unanswered ask in the journal of a released version.
func (w world) releasedAsk(dump string) string {
	w.Helper()
	script, err := os.ReadFile(filepath.Join("../../prime/journal/testdata", dump))
	w.check(err)
	path := filepath.Join(w.TempDir(), "journal.db")
	db, err := sql.Open("sqlite", path)
	w.check(err)
	_, err = db.Exec(string(script))
	w.check(err)
	w.check(db.Close())

	j, err := journal.Open(path)
	w.check(err)
	defer j.Close()
	states, err := journal.OpenInbound[json.RawMessage](j)
	w.check(err)
	return string(states[0])
}

// The runs in those journals have no checkout, so each ask is pointed at a run and an asker that exist.
func TestAnAskStoredByAReleasedVersionIsAnswered(t *testing.T) {
	t.Parallel()
	answered := func(dump string) func(world) {
		return core(func(w world) {
			state := w.releasedAsk(dump)
			var stored struct {
				ID    string
				Asker repowire.Peer
			}
			w.check(json.Unmarshal([]byte(state), &stored))

			s := w.prepare(held).start()
			a := s.agent(sim.AgentConfig{})
			_, err := s.desk.Do(w.ctx, operator, ask.ReadRequest("--repo "+s.repo+" #1", run.Options{}).Command)
			w.check(err)
			s.awaitHeld("1")
			state = strings.NewReplacer(runID(state), s.run("1").ID, stored.Asker.ID, a.ID(), stored.Asker.Name, a.Name()).
				Replace(state)
			_, err = s.journal.AddInbound(stored.ID, json.RawMessage(state))
			w.check(err)

			s.start().end()
			a.once(stored.ID)
		})
	}
	onRepowire(t, scenarios{"version 1": answered("v1.sql"), "version 3": answered("v3.sql")})
}
