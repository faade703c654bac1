//go:build bench

package bench

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

var churnRuns = flag.Int("churn", 1000, "how many whole runs TestBench/churn puts through one process")

// watch lets a service run undisturbed for long enough to measure its CPU time.
func watch() { time.Sleep(12 * time.Second) }

func (b *bench) idle() {
	b.open(primesim.Script{}, 2)
	time.Sleep(3 * time.Second) // Its start must be over.
	share := b.share(watch)
	f := b.footprint()
	b.report(row{
		what:     "Idle service, own memory",
		figure:   f.String(),
		baseline: "112 MiB resident (repowire's processes for one agent, recorded)",
		target:   "under 10 MiB, and no guard",
		met:      f.mib < 10 && b.GuardPID() == 0,
	})
	b.report(row{what: "Idle service, CPU", figure: percent(share), target: "under 0.1%", met: share < 0.001})

	const runs = 20
	for range runs {
		b.runToEnd(b.nextIdea(), "completed")
	}
	b.AwaitNoGuard()
	watch()
	f = b.footprint()
	b.report(row{what: fmt.Sprintf("Idle again after %d runs", runs), figure: f.String(), target: "under 10 MiB", met: f.mib < 10})
}

func (b *bench) active() {
	const runs = 200
	b.open(heldAtWork, runs)
	v := b.view(b.startHeld(runs)[0])
	share := b.share(watch)
	f := b.footprint()
	b.report(row{what: "200 active runs, own memory", figure: f.String(), target: "60 MiB", met: f.mib <= 60})
	b.report(row{what: "200 active runs, CPU", figure: percent(share), target: "5%", met: share <= 0.05})
	poll, source := b.skillPoll(v.FactoryID, v.Sandbox)
	each := time.Duration(share / runs * float64(5*time.Second))
	b.report(row{
		what:     "CPU for one watched run in 5 s",
		figure:   ms(each),
		baseline: fmt.Sprintf("%s (%s)", ms(poll), source),
		target:   "100× under",
		met:      each <= poll/100,
	})

	guard := b.AwaitGuard(0)
	measureGuard := func(when string) {
		share := b.shareOf(guard, watch)
		f := b.footprintOf(guard)
		b.report(row{
			what:   "The guard of 200 active runs, " + when,
			figure: f.String() + "; " + percent(share),
			target: "15 MiB; 2%",
			met:    f.mib <= 15 && share <= 0.02,
		})
	}
	measureGuard("beside the service")
	b.Service.Signal(syscall.SIGKILL)
	measureGuard("with the service down")
}

func (b *bench) thousand() {
	const runs = 1000
	b.open(heldAtWork, runs)
	b.startHeld(runs)
	share := b.share(watch)
	f := b.footprint()
	b.report(row{what: "1,000 active runs", figure: f.String() + "; " + percent(share), target: "100 MiB", met: f.mib <= 100})
}

func (b *bench) history() {
	b.open(primesim.Script{}, 2)
	id := b.runToEnd("#1", "completed")
	measure := func(first, last int) map[string]samples {
		b.Service.Signal(syscall.SIGTERM)
		b.multiply(id, first, last)
		b.start(2)
		var starts samples
		for range 15 {
			b.Service.Signal(syscall.SIGTERM)
			starts = append(starts, timed(func() { b.Service = b.Serve() }))
		}
		took := map[string]samples{"start": starts}
		took["`list`"] = sample(31, func() { b.want(b.Output("list"), "ff-") })
		took["`status RUN`"] = sample(31, func() { b.want(b.Output("status", id), id) })
		return took
	}
	few := measure(1, 99)
	many := measure(100, 99_999)
	for _, what := range []string{"start", "`list`", "`status RUN`"} {
		b.report(row{
			what:     "100,000 past runs: " + what,
			figure:   many[what].String(),
			baseline: few[what].String() + ", with 100",
			target:   "within 2×",
			met:      many[what].median() <= 2*few[what].median(),
		})
	}
}

func (b *bench) largeSession() {
	b.prepare(heldAtWork)
	b.Configure("profiles:\n  default:\n    max_turns: 100000\n")
	b.start(2)
	ids := b.startHeld(2)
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
		rig.Eventually(b.t, "the turns to be counted", func() bool {
			time.Sleep(200 * time.Millisecond) // Asking costs CPU time too, so it is done seldom.
			return b.view(id).Spent.Turns >= want
		})
		return b.footprint().cpu - before
	}
	small := b.share(func() { grow(ids[0]) })
	tenth := catchUp(ids[0], 1000)
	whole := catchUp(ids[1], 10_000)
	large := b.share(func() { grow(ids[1]) })
	b.report(row{
		what:     "Following a 200 MB session file as it grows",
		figure:   percent(large),
		baseline: percent(small) + ", from empty",
		target:   "within 2×",
		met:      large <= 2*max(small, 0.002),
	})
	b.report(row{
		what:     "Reading 200 MB that are all new",
		figure:   fmt.Sprintf("%s of CPU; peak %.1f MiB", ms(whole), b.footprint().peak),
		baseline: ms(tenth) + " for 20 MB",
	})

	for _, id := range ids {
		b.cancel(id)
	}
	b.timeLogs(ids[1], "200 MB")
	b.Service.Signal(syscall.SIGTERM)
	b.timeLogs(ids[1], "200 MB, with the service down")
}

// timeLogs times `logs` from the start of its process until it has printed a screen of lines, and until it has ended.
func (b *bench) timeLogs(id, what string) {
	const screen = 50
	var first, whole samples
	for range 5 {
		logs := b.Command("logs", id)
		out, err := logs.StdoutPipe()
		rig.Must(b.t, err)
		began := time.Now()
		rig.Must(b.t, logs.Start())
		lines := bufio.NewReader(out)
		for range screen {
			_, err := lines.ReadString('\n')
			rig.Must(b.t, err)
		}
		first = append(first, time.Since(began))
		_, err = io.Copy(io.Discard, lines)
		rig.Must(b.t, errors.Join(err, logs.Wait()))
		whole = append(whole, time.Since(began))
	}
	b.report(row{
		what:   "CLI: the first lines of `logs` of " + what,
		figure: fmt.Sprintf("%v; %s for all", first, ms(whole.median())),
		target: "100 ms",
		met:    first.median() <= 100*time.Millisecond,
	})
}

// addTurns appends turns of 20 kB, nearly all of it a tool's output, to the session file of a run that is held.
func (b *bench) addTurns(id string, n int) {
	f, err := os.OpenFile(filepath.Join(b.Paths.State, "runs", id, "sessions", id+".jsonl"), os.O_WRONLY|os.O_APPEND, 0)
	rig.Must(b.t, err)
	defer f.Close()
	turn := `{"type":"message","message":{"role":"assistant",` +
		`"content":[{"type":"toolCall","id":"c","name":"ipython","arguments":{"code":"test()"}}],` +
		`"usage":{"input":10,"output":1},"stopReason":"toolUse"}}` + "\n" +
		`{"type":"message","message":{"role":"toolResult","toolCallId":"c","toolName":"ipython",` +
		`"content":[{"type":"text","text":"` +
		strings.Repeat(`ok  shop/orders 0.01s\n`, 860) + `"}]}}` + "\n"
	w := bufio.NewWriterSize(f, 1<<20)
	for range n {
		_, _ = w.WriteString(turn) // Flush reports any error.
	}
	rig.Must(b.t, w.Flush())
}

// churn compares a service that has seen many runs to their ack with one that has seen a hundred.
func (b *bench) churn() {
	const atOnce = 25
	b.prepare(primesim.Script{})
	type usage struct {
		footprint
		goroutines int
	}
	after := func(runs int) usage {
		b.start(atOnce)
		askInFlight(runs, atOnce,
			func(int) { b.send("feature-factory", "--notify none #"+b.nextIssue()) },
			func() { b.want(b.hearText("[ack #"), "completed") })
		time.Sleep(2 * time.Second) // The last asks must be closed.
		return usage{b.footprint(), b.goroutines()}
	}
	few := after(100)
	many := after(*churnRuns)
	words := func(u usage) string {
		return fmt.Sprintf("%.1f MiB, %d goroutines, %d descriptors", u.mib, u.goroutines, u.descriptors)
	}
	b.report(row{
		what:     fmt.Sprintf("After %d runs in one process", *churnRuns),
		figure:   words(many),
		baseline: words(few) + ", after 100",
		target:   "flat: within a quarter",
		met:      many.mib <= 1.25*few.mib && 4*many.goroutines <= 5*few.goroutines && 4*many.descriptors <= 5*few.descriptors,
	})
}

// goroutines ends the service, and counts those in the dump that it leaves.
func (b *bench) goroutines() int {
	rig.Must(b.t, os.Truncate(b.LogFile(), 0))
	b.Service.Signal(syscall.SIGQUIT)
	return len(regexp.MustCompile(`(?m)^goroutine [1-9]`).FindAllString(b.Log(), -1))
}
