package pool_test

import (
	"slices"
	"testing"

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

// startPair starts a pool whose front takes no work, and its one member.
func startPair(p *rig.Pool) (front, member *rig.Machine) {
	p.TB.Helper()
	member = p.Add("mini")
	p.Front.Start()
	p.Front.Output("machine", "drain", "front")
	member.Start()
	return p.Front, member
}

// beginOn has the front ask for an issue, and returns once the front knows that its driver is held on that machine.
func beginOn(p *rig.Pool, m *rig.Machine, options, issue string) (id string) {
	p.TB.Helper()
	id = p.Front.Begin(options + " #" + issue)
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
