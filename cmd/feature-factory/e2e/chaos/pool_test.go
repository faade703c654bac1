package chaos

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/pool"
	"feature-factory/prime/pool/pgtest"
)

// TestChaosPool has pools of three machines, each on a PostgreSQL of its own, suffer partitions, suspended and killed
// services, and crashes of the database. In one, people run errands from the mesh and from every shell. The other two
// spend until they reach a daily cap.
func TestChaosPool(t *testing.T) {
	t.Parallel()
	seed := cmp.Or(*chaosSeed, rand.Uint64N(1e9)+1)
	t.Logf("seed %d; again with: make chaos SEED=%[1]d RUNS=%d OUTAGE=%v", seed, *chaosRuns, *chaosOutage)
	rig.Together(t, map[string]func(*testing.T){
		"errands": func(t *testing.T) { runErrands(t, rand.New(rand.NewPCG(seed, 5))) },
		"dollars": func(t *testing.T) { spendToCap(t, dollars, rand.New(rand.NewPCG(seed, 6))) },
		"tokens":  func(t *testing.T) { spendToCap(t, tokens, rand.New(rand.NewPCG(seed, 7))) },
	}, func(t *testing.T, part func(*testing.T)) { part(t) })
}

// A poolTrial is a trial whose machine is the front of a pool. Its ledger has the entries of every machine.
type poolTrial struct {
	*trial
	database *pgtest.Server
	machines []*rig.Machine // the front, and then its members
}

// blankPoolTrial returns a trial that has no work and no machines yet.
func blankPoolTrial(t *testing.T, random *rand.Rand) *poolTrial {
	t.Helper()
	pt := &poolTrial{database: pgtest.Start(t, "fsync=on")}
	pt.trial = blankTrial(t, pt.poolTargets(), random)
	return pt
}

// openPool makes the machines, whose Primes all follow the script. It starts no service.
func (pt *poolTrial) openPool(t *testing.T, script primesim.Script) {
	t.Helper()
	script.Dialect = pick(pt.random, []primesim.Dialect{primesim.V010, primesim.V08})
	pt.open(t, script)
	_, err := pt.Origin.Add("main", map[string]string{rig.FixFile: "2\n"}) // Every head is then green.
	rig.Must(t, err)
	p := pt.BecomeFront(pt.database, script, pt.Hosting)
	pt.machines = []*rig.Machine{p.Front, p.Add("mini"), p.Add("tower")}
	for _, m := range pt.members() {
		pt.goroutines.Go(func() { pt.readLedger(m) })
	}
	t.Cleanup(func() {
		pt.goroutines.Wait()
		if t.Failed() {
			pt.keepMembersEvidence()
		}
	})
}

func (pt *poolTrial) front() *rig.Machine     { return pt.machines[0] }
func (pt *poolTrial) members() []*rig.Machine { return pt.machines[1:] }

func (pt *poolTrial) startPool() {
	for _, m := range pt.machines {
		m.Start()
	}
}

// readLedger adds a member's entries to the trial's ledger until the test ends.
func (pt *poolTrial) readLedger(m *rig.Machine) {
	_, _ = m.Prime.Await(pt.ctx, func(e primesim.Entry) bool { // Nothing matches.
		pt.mu.Lock()
		defer pt.mu.Unlock()
		pt.ledger = append(pt.ledger, e)
		return false
	})
}

// wholeLedger returns all that the machines' Primes have done, by time. They share this host's clock.
func (pt *poolTrial) wholeLedger() (ledger []primesim.Entry) {
	for _, m := range pt.machines {
		ledger = append(ledger, m.Ledger()...)
	}
	slices.SortStableFunc(ledger, func(a, b primesim.Entry) int { return a.Time.Compare(b.Time) })
	return ledger
}

// isQuiet reports whether no machine has a process of Prime.
func (pt *poolTrial) isQuiet() bool {
	return !slices.ContainsFunc(pt.machines, func(m *rig.Machine) bool { return len(m.Prime.Live()) > 0 })
}

// releaseEverywhere lets a held driver go on, on whichever machine it is or will be.
func (pt *poolTrial) releaseEverywhere(issue string) {
	for _, m := range pt.machines {
		if err := m.Prime.Release(issue); err != nil {
			pt.TB.Error(err)
		}
	}
}

func (pt *poolTrial) keepMembersEvidence() {
	for _, m := range pt.members() {
		dir, err := os.MkdirTemp("", "ff-chaos-"+m.Name+"-") // It must outlast the test.
		rig.Must(pt.TB, err)
		for _, path := range []string{journalOf(m), journalOf(m) + "-wal", m.LogFile(), filepath.Join(m.Prime.Dir(), "ledger.jsonl")} {
			pt.copyFile(path, dir)
		}
		pt.TB.Logf("the journal, the ledger and the log of %s are in %s", m.Name, dir)
	}
}

func journalOf(m *rig.Machine) string { return filepath.Join(m.Paths.State, "journal.db") }

// A mishap befalls one machine of a pool, or its database, and returns what puts it right.
type mishap func(m *rig.Machine) (mend func())

// poolTargets returns what is hit in a pool. None is an outage in the sense of [target], since none needs a spender.
func (pt *poolTrial) poolTargets() []target {
	const front, members, anyone = 0, 1, 2
	hit := func(name string, weight, whom int, mishaps ...mishap) target {
		return target{name: name, weight: weight, kill: func(_ *trial, which int) bool {
			among := [][]*rig.Machine{front: pt.machines[:1], members: pt.members(), anyone: pt.machines}[whom]
			m := among[which%len(among)]
			pt.note("the next hit is for %s", m.Name)
			for _, befall := range mishaps {
				pt.mends = slices.Insert(pt.mends, 0, befall(m))
			}
			return true
		}}
	}
	return []target{
		hit("brief partition", 1, anyone, partition),
		hit("partition that loses what it held", 2, anyone, lossyPartition),
		hit("long partition", 1, anyone, partition, pt.lasting),
		hit("member suspended", 1, members, pt.suspension, pt.lasting),
		hit("front suspended", 1, front, pt.suspension),
		hit("member killed", 2, members, pt.death),
		hit("front killed", 2, front, pt.death),
		hit("service killed behind a partition", 1, anyone, partition, pt.death),
		hit("machine rebooted", 1, anyone, pt.death, reboot),
		hit("database crashed", 1, anyone, pt.crash),
		hit("database left down", 1, anyone, pt.crash, pt.lasting),
	}
}

// lasting has the mishaps before it last for -chaos.outage, and in any case until a machine has given up its connection.
func (pt *poolTrial) lasting(*rig.Machine) func() {
	pace := pool.DefaultPace()
	return func() { pt.sleep(max(*chaosOutage, pace.Beat+pace.Patience)) }
}

// partition holds a machine's bytes, and delivers them late.
func partition(m *rig.Machine) func() {
	m.Link.Cut()
	return m.Link.Heal
}

func lossyPartition(m *rig.Machine) func() {
	m.Link.Cut()
	return func() {
		m.Link.Drop()
		m.Link.Heal()
	}
}

func (pt *poolTrial) suspension(m *rig.Machine) func() {
	m.Service.Suspend(pt.TB, syscall.SIGSTOP)
	return m.Service.Wake
}

func (pt *poolTrial) death(m *rig.Machine) func() {
	if m.Service.HasExited() {
		pt.TB.Errorf("the service of %s had ended by itself: %v", m.Name, m.Service.ProcessState)
	}
	m.Service.Signal(syscall.SIGKILL)
	return func() { m.Service = m.Serve() }
}

// reboot kills what a dead service has left. The next service is to mind those.
func reboot(m *rig.Machine) func() {
	m.KillGuard()
	// Prime's processes restart each other, so one pass may not be enough.
	for pids := m.Prime.Live(); len(pids) > 0; pids = m.Prime.Live() {
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may just have exited.
		}
	}
	return func() {}
}

func (pt *poolTrial) crash(*rig.Machine) func() {
	pt.database.Crash()
	return pt.database.Restart
}

// summary returns what was injected, and how often each kind of fault has occurred.
func (pt *poolTrial) summary(v *audit, kinds ...string) string {
	summary := "injected: " + tally(pt.kills)
	for _, kind := range kinds {
		summary += fmt.Sprintf("\n%d %s", v.faults[kind], kind)
	}
	return summary
}
