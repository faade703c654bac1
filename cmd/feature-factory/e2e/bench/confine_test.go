//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

// confining times the same start on two machines, of which one confines its runs.
func (b *bench) confining() {
	b.prepare(primesim.Script{})
	b.TurnConfinementOn()
	b.start(2)
	plain := b.another()
	plain.open(primesim.Script{}, 2)
	var confined, unconfined samples
	// They take turns, so that both meet the same noise.
	for range 25 {
		confined = append(confined, b.timeStart())
		unconfined = append(unconfined, plain.timeStart())
	}
	added := confined.median() - unconfined.median()
	b.report(row{
		what:     "What confining adds, from an ask to its prompt",
		figure:   fmt.Sprintf("%s, for %v", ms(added), confined),
		baseline: fmt.Sprintf("%v, with `confine: off`", unconfined),
		target:   "50 ms",
		met:      added < 50*time.Millisecond,
	})
}

func (b *bench) timeStart() time.Duration {
	asked := time.Now()
	id := b.runToEnd(b.nextIdea(), "completed")
	return b.last(b.Ledger(), id, primesim.Prompt).Sub(asked)
}

// wardens measures what each confined run costs beside Prime itself.
func (b *bench) wardens() {
	const runs = 20
	b.prepare(heldAtWork)
	b.TurnConfinementOn()
	b.start(runs)
	var pids []int
	for _, id := range b.startHeld(runs) {
		pids = append(pids, b.overseersOf(id)...)
	}
	var mib float64
	for _, pid := range pids {
		mib += b.footprintOf(pid).mib
	}
	b.report(row{
		what:   "A confined run's warden, lifeline and sandbox, own memory",
		figure: fmt.Sprintf("%.1f MiB in %d processes", mib/runs, len(pids)/runs),
	})
}

// overseersOf returns the processes whose command line names a run, but for Prime's own.
func (b *bench) overseersOf(id string) (pids []int) {
	commands, err := filepath.Glob("/proc/[0-9]*/cmdline")
	rig.Must(b.t, err)
	for _, file := range commands {
		line, _ := os.ReadFile(file) // The process may have ended.
		if bytes.Contains(line, []byte(id)) && !bytes.HasPrefix(line, []byte(b.Prime.Exe)) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			pids = append(pids, pid)
		}
	}
	return pids
}
