package pool_test

import (
	"fmt"
	"math"
	"strings"
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

func TestAFactoryBecomesAFrontWithItsRunsAndHistory(t *testing.T) {
	p := newPool(t, held)
	front := p.Front
	front.Rig.Configure("max_runs: 1")
	front.Rig.Start()
	front.Release("1")
	past := wantOutcome(front, front.Begin("#1"), "completed")
	ask, working := front.AskHeld("", "2")
	queued := front.Begin("#3")
	front.Converse("", "machines", 3, "pool")

	front.Configure("max_runs: 1")
	front.Converse("", "run 4", 3, "service stop")
	front.ReplaceGH()
	front.Converse("", "doctor", 1, "a running service cannot change its pool's")
	front.Service.Signal(syscall.SIGTERM)
	mini := p.Add("mini")
	mini.Service = mini.Serve() // A member may be started before its front.
	front.Start()

	mini.Await(primesim.Held, "3")
	mini.Converse("", "list", 0, past.ID, working, queued)
	front.Release("2")
	rig.AwaitAck(t, front.Alice, ask, completed)
	front.WantPrompts(2)

	// It cannot go back to being alone while the member has one of its runs.
	front.Service.Signal(syscall.SIGTERM)
	front.Rig.Configure("")
	front.Converse("", "serve", 3, queued, "Put `pool` back")
}

func TestAMemberSaysThatItsFrontIsSilentOnlyIfItIs(t *testing.T) {
	p := newPool(t, primesim.Script{})
	front, mini := startPair(p, "")
	if cause := mini.Info().Load.PoolDown; cause != "" { // Doctor reads this.
		t.Errorf("a healthy member is cut off: %s", cause)
	}

	front.Service.Signal(syscall.SIGTERM)
	mini.Converse("", "stats", 0, "front does not answer")
	rig.Eventually(t, "the member to miss its front", func() bool { return mini.Info().Load.PoolDown != "" })
}

func TestAMachineThatMayNotJoinIsToldWhy(t *testing.T) {
	p := newPool(t, primesim.Script{})
	front, mini := startPair(p, "")
	refused := func(m *rig.Machine, want ...string) {
		t.Helper()
		m.Service = m.Serve()
		awaitSaying(m, "status", want...)
		m.Service.Signal(syscall.SIGTERM)
	}

	twin := p.Add("Mini")
	refused(twin, "another machine of the pool is called mini", "pool.machine")

	twin.Rig.Configure(fmt.Sprintf("pool: {url: %q, machine: second, front: true}", twin.Link.URL))
	refused(twin, "front is the pool's front already")

	conn := connect(p)
	front.Service.Signal(syscall.SIGTERM)
	_, err := conn.Exec(t.Context(), `UPDATE pool SET version = '9.9.9'`)
	rig.Must(t, err)
	awaitSaying(mini, "status", "the front has 9.9.9. Install one version on both")
	front.Start()
	awaitState(front, "mini", "ready")
}

func TestUninstallingAMemberCancelsOnlyItsOwnRuns(t *testing.T) {
	t.Parallel()
	t.Run("with its service", func(t *testing.T) { uninstallMember(t, func(*rig.Machine) {}) })
	t.Run("without it", func(t *testing.T) {
		uninstallMember(t, func(m *rig.Machine) { m.Service.Signal(syscall.SIGTERM) })
	})
}

func uninstallMember(t *testing.T, prepare func(*rig.Machine)) {
	p := newPool(t, held)
	front, mini := startPair(p, "max_runs: 1")
	own := beginOn(p, mini, "1")
	front.Output("machine", "resume", "front")
	other := beginOn(p, front, "2")
	if info := mini.Info(); info.Load.PoolDown != "" {
		t.Errorf("a member whose front answers says that %s", info.Load.PoolDown)
	}
	front.Output("machine", "drain", "front")
	offered := front.Begin("#3")
	awaitOffer(p, offered)

	prepare(mini)
	mini.Program("systemctl", "true")
	if said := mini.Says("service", "uninstall", "--cancel-runs"); !strings.Contains(said, "machine resume mini") {
		t.Errorf("uninstall does not say that it has drained the machine:\n%s", said)
	}
	wantOutcome(front, own, "cancelled")
	if r := front.Status(offered); r.State != "queued" || r.Machine == "mini" {
		t.Errorf("the machine has claimed a run as it left: %+v", r)
	}
	front.Output("cancel", offered)
	front.Release("2")
	wantOutcome(front, other, "completed")

	cost := front.Status(own).Total.Cost + front.Status(other).Total.Cost
	front.Service.Signal(syscall.SIGTERM)
	var digest struct {
		Load struct {
			Day float64 `json:"day_cost_usd"`
		} `json:"load"`
	}
	front.Decode(&digest, "digest", "--json")
	if math.Abs(digest.Load.Day-cost) > 1e-6 {
		t.Errorf("without its service the front has the day at $%v, and the two runs have cost $%v", digest.Load.Day, cost)
	}
}

func TestUninstallingAFrontDoesNotWaitForItsDatabase(t *testing.T) {
	p := newPool(t, held)
	front := p.Front
	front.Start()
	front.Output("machine", "drain", "front")
	offered := front.Begin("#1")
	awaitOffer(p, offered)
	front.Link.Cut()
	awaitSaying(front, "status", "cut off")

	front.Program("systemctl", "true")
	if said := front.Says("service", "uninstall", "--cancel-runs"); !strings.Contains(said, "Stopped") {
		t.Fatalf("uninstall has not stopped the service:\n%s", said)
	}
	front.Link.Heal()
	front.Start()
	wantOutcome(front, offered, "cancelled")
}

func TestAFrontCannotLeaveItsPoolWhileAMemberHasARun(t *testing.T) {
	p := newPool(t, held)
	front, mini := startPair(p, "")
	id := beginOn(p, mini, "1")
	front.Converse("", "exec "+id+" -- true", 3, "mini")
	front.Service.Signal(syscall.SIGTERM)

	front.Rig.Configure("")
	for _, command := range []string{"doctor", "serve --configured"} {
		if said := front.Says(strings.Fields(command)...); !strings.Contains(said, id+" may be at work on another machine") {
			t.Errorf("%s does not name the member's run:\n%s", command, said)
		}
	}
}
