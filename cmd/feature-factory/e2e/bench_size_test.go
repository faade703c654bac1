//go:build bench

package e2e

import (
	"bufio"
	"database/sql"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"feature-factory/mesh/meshtest"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/guard"
	"feature-factory/prime/run"
)

var churnRuns = flag.Int("churn", 1000, "how many whole runs TestBench/churn puts through one process")

// watch is the length of a look at a service that is left alone.
func watch() { time.Sleep(12 * time.Second) }

func (b *bench) idle() {
	b.open(primesim.Script{}, 2)
	time.Sleep(3 * time.Second) // until its start is over
	share := b.share(watch)
	f := b.footprint()
	b.row("Idle service, resident", f.String(), "112 MiB (repowire's processes for one agent, recorded)", "18 MiB, and no guard", f.mib <= 18 && guard.At(b.paths.State).PID() == 0)
	b.row("Idle service, CPU", percent(share), "", "under 0.1%", share < 0.001)
}

func (b *bench) active() {
	const runs = 200
	b.open(holding, runs)
	v := b.view(b.hold(runs)[0])
	share := b.share(watch)
	mib := b.footprint().mib
	b.row("200 active runs, resident", fmt.Sprintf("%.1f MiB", mib), "", "60 MiB", mib <= 60)
	b.row("200 active runs, CPU", percent(share), "", "5%", share <= 0.05)
	poll, source := b.factoryPoll(v.FactoryID, filepath.Join(b.repo, ".factory-sandboxes", v.FactoryID))
	each := time.Duration(share / runs * float64(5*time.Second))
	b.row("CPU for one watched run in 5 s", ms(each), fmt.Sprintf("%s (%s)", ms(poll), source), "100× under", each <= poll/100)

	guard := b.awaitGuard(0)
	measureGuard := func(when string) {
		share := b.shareOf(guard, watch)
		f := b.footprintOf(guard)
		b.row("The guard of 200 active runs, "+when, f.String()+"; "+percent(share), "", "15 MiB; 2%", f.mib <= 15 && share <= 0.02)
	}
	measureGuard("beside the service")
	b.service.signal(syscall.SIGKILL)
	measureGuard("with the service down")
}

func (b *bench) thousand() {
	const runs = 1000
	b.open(holding, runs)
	b.hold(runs)
	share := b.share(watch)
	f := b.footprint()
	b.row("1,000 active runs", f.String()+"; "+percent(share), "", "100 MiB", f.mib <= 100)
}

func (b *bench) flood() {
	b.floodWith("ideas", "run: Export report ")
	(&bench{t: b.t, rows: b.rows}).floodWith("tickets with words", "run: #1000")
}

// floodWith fills the queue with long requests that open so, from many askers at once.
func (b *bench) floodWith(what, opening string) {
	const asks, atOnce = 1000, 16
	b.open(holding, 1)
	defer b.end()
	b.hold(1)
	before := b.footprint().cpu
	took := timed(func() {
		for sent, queued := 0, 0; queued < asks; queued++ {
			for ; sent < min(queued+atOnce, asks); sent++ {
				b.send("feature-factory", prose(fmt.Sprint(opening, sent), 60_000))
			}
			b.want(b.hear(func(text string) bool { return strings.Contains(text, " queued: ") || strings.HasPrefix(text, "[ack") }), "queued")
		}
	})
	f := b.footprint()
	b.row("1,000 asks of 60 kB, 16 at a time, into the queue: "+what, fmt.Sprintf("peak %.1f MiB; %.1f s of CPU, in %.1f s", f.peak, (f.cpu-before).Seconds(), took.Seconds()),
		"330 MiB; 9.8 s (0.1.0, recorded)", "80 MiB; a quarter of the CPU", f.peak <= 80 && f.cpu-before <= 9800*time.Millisecond/4)
}

func (b *bench) history() {
	b.open(primesim.Script{}, 2)
	id := runID.FindString(b.want(b.exchange("feature-factory", "#1"), "completed"))
	measure := func(first, last int) []samples {
		b.service.signal(syscall.SIGTERM)
		b.multiply(id, first, last)
		b.start(2)
		var starts samples
		for range 15 {
			b.service.signal(syscall.SIGTERM)
			starts = append(starts, timed(func() { b.service = b.serve() }))
		}
		return []samples{starts, sample(31, func() { b.want(b.output("list"), "ff-") }), sample(31, func() { b.want(b.output("status", id), id) })}
	}
	few := measure(1, 99)
	for i, many := range measure(100, 99_999) {
		b.row("100,000 past runs: "+[]string{"start", "`list`", "`status RUN`"}[i], many.String(), few[i].String()+", with 100",
			"within 2×", many.median() <= 2*few[i].median())
	}
}

// multiply stores older copies of an ended run, numbered from first to last, each with its timeline and its closed ask.
func (b *bench) multiply(id string, first, last int) {
	db, err := sql.Open("sqlite", filepath.Join(b.paths.State, "journal.db"))
	must(b.t, err)
	defer db.Close()
	const copies = `WITH RECURSIVE n(i) AS (SELECT ?2 UNION ALL SELECT i + 1 FROM n WHERE i < ?3),
		copies(i, name) AS (SELECT i, printf('ff-%08x', i) FROM n) `
	for _, insert := range []string{
		`INSERT INTO runs (id, repo, repo_name, asker, state, outcome, work, factory_id, ended, run)
			SELECT name, repo, repo_name, asker, state, outcome, name, name, ended - i, replace(run, id, name) FROM copies, runs WHERE id = ?1`,
		`INSERT INTO requests SELECT name, text, argument FROM copies CROSS JOIN requests WHERE run = ?1`,
		`INSERT INTO events (run, event) SELECT name, event FROM copies CROSS JOIN events WHERE run = ?1`,
		`INSERT INTO commands (key, run) SELECT 'ask-' || name, name FROM copies`,
		`INSERT INTO threads (id, closed, state) SELECT 'ask-' || name, unixepoch(), 'null' FROM copies`,
	} {
		_, err := db.Exec(copies+insert, id, first, last)
		must(b.t, err)
	}
}

func (b *bench) largeSession() {
	b.prepare(holding)
	b.configure("profiles:\n  default:\n    max_turns: 100000\n")
	b.start(2)
	ids := b.hold(2)
	grow := func(id string) {
		for range 40 {
			b.addTurns(id, 1)
			time.Sleep(200 * time.Millisecond)
		}
	}
	catchUp := func(id string, turns int) time.Duration {
		want := b.view(id).Spent.Turns + turns
		before := b.footprint().cpu
		b.addTurns(id, turns)
		meshtest.Eventually(b.t, "the turns to be counted", func() bool {
			time.Sleep(200 * time.Millisecond) // asking costs CPU time too
			return b.view(id).Spent.Turns >= want
		})
		return b.footprint().cpu - before
	}
	small := b.share(func() { grow(ids[0]) })
	tenth, whole := catchUp(ids[0], 1000), catchUp(ids[1], 10_000)
	large := b.share(func() { grow(ids[1]) })
	b.row("Following a 200 MB session file as it grows", percent(large), percent(small)+", from empty", "within 2×", large <= 2*max(small, 0.002))
	b.row("Reading 200 MB that are all new", fmt.Sprintf("%s of CPU; peak %.1f MiB", ms(whole), b.footprint().peak), ms(tenth)+" for 20 MB", "", false)

	var took []time.Duration
	for _, id := range ids {
		b.do(desk.Command{Verb: desk.Cancel, Run: id})
		b.awaitState(id, run.Ended)
		logs := b.command("logs", id)
		logs.Stdout = io.Discard
		took = append(took, timed(func() { must(b.t, logs.Run()) }))
	}
	b.row("CLI: `logs` of 200 MB", ms(took[1]), ms(took[0])+" for 20 MB", "1 s", took[1] <= time.Second)
}

// addTurns appends turns of 20 kB, nearly all of it a tool's output, to the session file of a run that is held.
func (b *bench) addTurns(id string, n int) {
	f, err := os.OpenFile(filepath.Join(b.paths.State, "runs", id, "sessions", id+".jsonl"), os.O_WRONLY|os.O_APPEND, 0)
	must(b.t, err)
	defer f.Close()
	turn := `{"type":"message","message":{"role":"assistant","content":[{"type":"toolCall","id":"c","name":"ipython","arguments":{"code":"test()"}}],` +
		`"usage":{"input":10,"output":1},"stopReason":"toolUse"}}` + "\n" +
		`{"type":"message","message":{"role":"toolResult","toolCallId":"c","toolName":"ipython","content":[{"type":"text","text":"` +
		strings.Repeat(`ok  shop/orders 0.01s\n`, 860) + `"}]}}` + "\n"
	w := bufio.NewWriterSize(f, 1<<20)
	for range n {
		_, _ = w.WriteString(turn) // Flush reports it
	}
	must(b.t, w.Flush())
}

// churn compares a service that has seen many runs to their ack with one that has seen a hundred.
func (b *bench) churn() {
	const atOnce = 25
	b.prepare(primesim.Script{})
	after := func(runs int) (footprint, int) {
		b.start(atOnce)
		for sent, acked := 0, 0; acked < runs; acked++ {
			for ; sent < min(acked+atOnce, runs); sent++ {
				b.send("feature-factory", "--notify none #"+b.nextIssue())
			}
			b.want(b.hear(func(text string) bool { return strings.HasPrefix(text, "[ack") }), "completed")
		}
		time.Sleep(2 * time.Second) // for the last asks to be closed
		return b.footprint(), b.goroutines()
	}
	few, fewGoroutines := after(100)
	many, goroutines := after(*churnRuns)
	words := func(f footprint, goroutines int) string {
		return fmt.Sprintf("%.1f MiB, %d goroutines, %d descriptors", f.mib, goroutines, f.descriptors)
	}
	b.row(fmt.Sprintf("After %d runs in one process", *churnRuns), words(many, goroutines), words(few, fewGoroutines)+", after 100",
		"flat: within a quarter", many.mib <= 1.25*few.mib && 4*goroutines <= 5*fewGoroutines && 4*many.descriptors <= 5*few.descriptors)
}

// goroutines ends the service, and counts those in the dump that it leaves.
func (b *bench) goroutines() int {
	must(b.t, os.Truncate(b.logFile(), 0))
	b.service.signal(syscall.SIGQUIT)
	dump, err := os.ReadFile(b.logFile())
	must(b.t, err)
	return len(regexp.MustCompile(`(?m)^goroutine [1-9]`).FindAll(dump, -1))
}
