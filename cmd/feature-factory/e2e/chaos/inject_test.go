package chaos

import (
	"database/sql"

	_ "modernc.org/sqlite" // This registers the driver.

	"context"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

// A target is something to hit. Its kill reports false if there was nothing to hit.
type target struct {
	name   string
	weight int // how often it is hit in each pass of the plan
	kill   func(tr *trial, which int) bool
	// outage is set if the injection keeps the service from its work for -chaos.outage.
	outage bool
}

var targets = []target{
	{name: "service", weight: 5, kill: (*trial).killService},
	{name: "worker", weight: 3, kill: func(tr *trial, which int) bool { return tr.killPrime(primesim.WorkerStart, which) }},
	{name: "Prime daemon", weight: 2, kill: func(tr *trial, which int) bool { return tr.killPrime(primesim.Listening, which) }},
	{name: "asker", weight: 4, kill: func(tr *trial, which int) bool { return tr.askers[which%len(tr.askers)].kill() }},
	{name: "mesh daemon", weight: 1, kill: (*trial).killMesh},
	{name: "guard", weight: 2, kill: func(tr *trial, _ int) bool { return tr.KillGuard() != 0 }},
	{name: "GitHub", weight: 1, kill: (*trial).takeGitHubDown},
	{name: "GitHub's next reply", weight: 1, kill: (*trial).loseGitHubsReply},
	{name: "everything", weight: 1, kill: (*trial).killEverything},
	{name: "service left down", weight: 1, kill: (*trial).killService, outage: true},
	{name: "service suspended", weight: 1, kill: (*trial).suspendService, outage: true},
	{name: "disk filled", weight: 1, kill: (*trial).fillServicesDisk, outage: true},
}

// triggers are the instants between an intent and its record, which a kill timed by
// the clock alone would seldom hit.
var triggers = []func(primesim.Entry) bool{
	primesim.Is(primesim.DaemonStart, ""),
	primesim.Is(primesim.Create, ""),
	primesim.Is(primesim.Prompt, ""),
	primesim.Is(primesim.Idle, ""),
	primesim.Is(primesim.Ran, ""),
	primesim.Is(primesim.Kill, ""),
	primesim.Is(primesim.Shutdown, ""),
	func(e primesim.Entry) bool { return e.Kind == primesim.RunWrite && e.Text != "running" },
	func(primesim.Entry) bool { return false },
}

// An injection is one planned kill or outage.
type injection struct {
	target
	which   int // chooses among several processes of the kind
	trigger func(primesim.Entry) bool
	wait    time.Duration // the longest wait for the trigger
	delay   time.Duration // from the trigger to the kill
	down    time.Duration // from the kill until it is put right
	spender *work         // for an outage, an endless work that is spending when the outage begins
}

// plan adds whole shuffled passes over the targets, so that even a short trial hits every kind.
func (tr *trial) plan(atLeast int) {
	upTo := func(d time.Duration) time.Duration { return time.Duration(tr.random.Int64N(int64(d))) }
	for len(tr.injections) < atLeast {
		var pass []injection
		for _, v := range tr.targets {
			for range v.weight {
				b := injection{
					target:  v,
					which:   tr.random.IntN(1000),
					trigger: pick(tr.random, triggers),
					wait:    upTo(1500 * time.Millisecond),
					delay:   upTo(time.Millisecond << tr.random.IntN(6)),
					down:    upTo(500 * time.Millisecond),
				}
				if v.outage {
					b.down += *chaosOutage
					b.spender = &work{issue: strconv.Itoa(len(tr.works) + 1), endless: pick(tr.random, endlessWays)}
					tr.works = append(tr.works, b.spender)
				}
				pass = append(pass, b)
			}
		}
		tr.random.Shuffle(len(pass), func(i, j int) { pass[i], pass[j] = pass[j], pass[i] })
		tr.injections = append(tr.injections, pass...)
	}
}

// inject carries the plan out, and spreads the asks over it. They come in threes, so that a queue forms.
func (tr *trial) inject() {
	asked := 0
	for i, b := range tr.injections {
		due := i * len(tr.starts) / len(tr.injections)
		for asked < len(tr.starts) && asked/3*3 <= due {
			tr.goroutines.Go(tr.starts[asked])
			asked++
		}
		if b.spender != nil {
			tr.startSpender(b.spender)
		}
		tr.awaitTrigger(b)
		if b.kill(tr, b.which) {
			tr.kills[b.name]++
			tr.note("hit: %s", b.name)
		}
		tr.sleep(b.down)
		tr.restore()
	}
}

// startSpender asks for a spender, and waits a while for it to begin to spend.
func (tr *trial) startSpender(spender *work) {
	tr.goroutines.Go(func() { spender.asker.ask(spender) })
	ctx, cancel := context.WithTimeout(tr.ctx, time.Minute)
	defer cancel()
	_, _ = tr.Prime.Await(ctx, primesim.Is(primesim.ModelCall, spender.issue)) // If it never does, the audit says so.
}

func (tr *trial) awaitTrigger(b injection) {
	from := len(tr.ledgerSoFar())
	tr.tryFor(b.wait, time.Millisecond, func() bool { return slices.ContainsFunc(tr.ledgerSoFar()[from:], b.trigger) })
	tr.sleep(b.delay)
}

// ledgerSoFar returns the entries that have been read.
func (tr *trial) ledgerSoFar() []primesim.Entry {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.ledger
}

// restore does what a service manager or an operator would. Askers come back by
// themselves, and Prime and the guard are the service's to mind.
func (tr *trial) restore() {
	for _, mend := range tr.mends {
		mend()
	}
	tr.mends = nil
}

func (tr *trial) suspendService(int) bool {
	tr.Service.Suspend(tr.TB, syscall.SIGSTOP)
	tr.mends = append(tr.mends, tr.Service.Wake)
	return true
}

func (tr *trial) fillServicesDisk(int) bool {
	if rig.CanFillDisk {
		tr.mends = append(tr.mends, tr.FillDisk())
	}
	return rig.CanFillDisk
}

func (tr *trial) killMesh(int) bool {
	tr.daemon.Kill()
	tr.mends = append(tr.mends, tr.daemon.Restart)
	return true
}

func (tr *trial) killService(int) bool {
	tr.mends = append(tr.mends, tr.countCaught, tr.startService)
	tr.Service.Signal(syscall.SIGKILL)
	if status := tr.Service.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL {
		tr.TB.Errorf("the service had ended by itself: %v", tr.Service.ProcessState)
	}
	return true
}

// killPrime kills one of the live processes that have written an entry of that
// kind, and waits a while for there to be one.
func (tr *trial) killPrime(kind primesim.Event, which int) bool {
	return tr.tryFor(5*time.Second, 10*time.Millisecond, func() bool {
		pids := tr.alive(func(e primesim.Entry) bool { return e.Kind == kind })
		return len(pids) > 0 && syscall.Kill(pids[which%len(pids)], syscall.SIGKILL) == nil
	})
}

// alive returns the simulator's live processes that have written a matching entry.
func (tr *trial) alive(match func(primesim.Entry) bool) []int {
	ledger := tr.ledgerSoFar()
	return slices.DeleteFunc(tr.Prime.Live(), func(pid int) bool {
		return !slices.ContainsFunc(ledger, func(e primesim.Entry) bool { return e.PID == pid && match(e) })
	})
}

// killEverything is a reboot.
func (tr *trial) killEverything(which int) bool {
	tr.killService(which)
	tr.KillGuard()
	// Prime's processes restart each other, so one pass may not be enough.
	for pids := tr.Prime.Live(); len(pids) > 0; pids = tr.Prime.Live() {
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may just have exited.
		}
	}
	tr.killMesh(which)
	for _, a := range tr.askers {
		a.kill()
	}
	return true
}

// countCaught counts the live runs by state. It reads a copy of the dead service's journal,
// since a command would recover the journal, and that must be left to the next service.
func (tr *trial) countCaught() {
	dir := tr.TB.TempDir()
	defer os.RemoveAll(dir)
	db, err := sql.Open("sqlite", tr.copyJournal(dir))
	rig.Must(tr.TB, err)
	defer db.Close()
	rows, err := db.Query(`SELECT state FROM runs WHERE state != 'ended'`)
	rig.Must(tr.TB, err)
	defer rows.Close()
	for rows.Next() {
		var state string
		rig.Must(tr.TB, rows.Scan(&state))
		tr.caught[state]++
	}
	rig.Must(tr.TB, rows.Err())
}
