package pool_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/pool/pgtest"
)

func TestMain(m *testing.M) { rig.Main(m) }

// completed matches the answer to an ask whose run has completed.
const completed = `^ff-\w{8} completed: https://\S+/pull/\d+\n`

// held is a script in which each run is held early on, and then publishes its pull request.
var held = primesim.Script{Default: primesim.Play{Publish: true, Mishaps: []primesim.Mishap{{At: "story", Kind: primesim.Hold}}}}

func newPool(t *testing.T, script primesim.Script) *rig.Pool {
	t.Helper()
	t.Parallel()
	return rig.NewPool(t, pgtest.Shared(t), script, githubsim.Options{CI: rig.Green})
}

// startPair starts a pool whose front takes no work, and its one member, which has those settings.
func startPair(p *rig.Pool, yaml string) (front, member *rig.Machine) {
	p.TB.Helper()
	member = p.Add("mini")
	member.Configure(yaml)
	p.Front.Start()
	p.Front.Output("machine", "drain", "front")
	member.Start()
	return p.Front, member
}

// beginOn has the front ask for an issue, and returns once the front knows that its driver is held on that machine.
func beginOn(p *rig.Pool, m *rig.Machine, issue string) (id string) {
	p.TB.Helper()
	id = p.Front.Begin("#" + issue)
	m.Await(primesim.Held, issue)
	rig.Eventually(p.TB, "the front to see the run work on "+m.Name, func() bool {
		r := p.Front.Status(id)
		return r.Machine == m.Name && r.State == "working"
	})
	return id
}

func wantOutcome(m *rig.Machine, id, want string) rig.Run {
	m.TB.Helper()
	r := m.AwaitState(id, "ended")
	if r.Outcome != want {
		m.TB.Fatalf("%s ended %s, want %s: %s", id, r.Outcome, want, r.Reason)
	}
	return r
}

func awaitState(from *rig.Machine, name, state string) {
	from.TB.Helper()
	rig.Eventually(from.TB, name+" to be "+state, func() bool { return from.Sees(name).State == state })
}

// prompted returns the issues for which a machine's Prime has been prompted, in order.
func prompted(m *rig.Machine) (issues []string) {
	for _, e := range m.Ledger() {
		if e.Kind == primesim.ModelCall && e.FactoryID != "" && !slices.Contains(issues, e.FactoryID) {
			issues = append(issues, e.FactoryID)
		}
	}
	return issues
}

// connect returns a connection to the pool's database.
func connect(p *rig.Pool) *pgx.Conn {
	p.TB.Helper()
	conn, err := pgx.Connect(p.TB.Context(), p.URL+"&search_path=feature_factory")
	rig.Must(p.TB, err)
	p.TB.Cleanup(func() { conn.PgConn().Conn().Close() })
	return conn
}

// awaitOffer waits until the database has the offer of a run, which no door shows.
func awaitOffer(p *rig.Pool, id string) {
	p.TB.Helper()
	conn := connect(p)
	rig.Eventually(p.TB, id+" to be offered", func() bool {
		return conn.QueryRow(p.TB.Context(), `SELECT FROM runs WHERE id = $1 AND status = 'offered'`, id).Scan() == nil
	})
}

func awaitSaying(m *rig.Machine, command string, want ...string) {
	m.TB.Helper()
	rig.Eventually(m.TB, fmt.Sprintf("%s to say %q", command, want), func() bool {
		said := m.Says(strings.Fields(command)...)
		return !slices.ContainsFunc(want, func(text string) bool { return !strings.Contains(said, text) })
	})
}

// emptyDatabase drops all that the pool has stored, and waits until the front has noticed.
func emptyDatabase(p *rig.Pool) {
	p.TB.Helper()
	dropSchema(p)
	awaitSaying(p.Front, "status", "knows less")
	awaitState(p.Front, "front", "ready")
}

func dropSchema(p *rig.Pool) {
	p.TB.Helper()
	conn := connect(p)
	rig.Eventually(p.TB, "the schema to be dropped", func() bool { // That can deadlock with a machine's own statement.
		_, err := conn.Exec(p.TB.Context(), `DROP SCHEMA feature_factory CASCADE`)
		return err == nil
	})
}
