//go:build bench

package bench

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/mesh/ask"
	"feature-factory/mesh/repowire"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
)

// checkout times a run's own checkout of a large repository, as the wait from its ask until its daemon starts.
// A ticket that a resolver reads needs another checkout first.
func (b *bench) checkout() {
	b.prepare(heldAtWork)
	b.TurnConfinementOn()
	b.addFiles(20_000)
	b.start(2)
	var answers, checkouts, resolved samples
	start := func(request string) time.Duration {
		asked := time.Now()
		id := b.Begin(request)
		answers = append(answers, time.Since(asked))
		b.Await(primesim.Held, b.view(id).FactoryID)
		b.cancel(id)
		return b.last(b.Ledger(), id, primesim.DaemonStart).Sub(asked)
	}
	for range 8 {
		checkouts = append(checkouts, start(b.nextIdea()))
		resolved = append(resolved, start(b.nextIssue()))
	}
	first, later := checkouts[0], checkouts[1:]
	b.report(row{
		what:   "Ask to daemon started, with a checkout of 20,000 files",
		figure: fmt.Sprintf("%v; %s for the first, which makes the mirror", later, ms(first)),
		target: "2 s",
		met:    later.median() <= 2*time.Second,
	})
	b.report(row{
		what:   "The same for a ticket that a resolver reads",
		figure: resolved.String(),
		target: "2 s",
		met:    resolved.median() <= 2*time.Second,
	})
	b.report(row{what: "The answer to that ask, in a shell", figure: answers.String()})
}

// launch takes as Prime's own start the time that its worker needs to come up.
func (b *bench) launch() {
	b.open(heldAtWork, 2)
	socket := filepath.Join(b.Paths.Sockets, "shared.sock")
	var whole, ours samples
	for range 26 {
		issue := b.nextIssue()
		took := timed(func() { b.want(b.Output("launch", "--socket", socket, "--", "--autonomous", issue), "activeSessionId") })
		b.Await(primesim.Held, issue)
		ledger := b.Ledger()
		worker := b.last(ledger, "shared", primesim.WorkerStart).Sub(b.last(ledger, "shared", primesim.Create))
		whole = append(whole, took)
		ours = append(ours, took-worker)
	}
	whole = whole[1:]
	ours = ours[1:] // The first launch has also started the daemon.
	node, source := b.nodeStart()
	b.report(row{
		what:     "`launch --socket` with the service up, less Prime's own start",
		figure:   fmt.Sprintf("%v; %s with the simulator's start", ours, ms(whole.median())),
		baseline: fmt.Sprintf("%s (%s)", ms(node), source),
		target:   "3× under",
		met:      ours.median() <= node/3,
	})
}

// An echo is the least that a peer can do with an ask.
type echo struct {
	ctx    context.Context
	client *repowire.Client
	acks   sync.WaitGroup
}

func (*echo) Joined(repowire.Peer) {}

func (e *echo) Receive(m repowire.Message) error {
	e.acks.Go(func() { _ = e.client.Ack(e.ctx, m.ID, m.Text) }) // If it fails, the asker's wait fails the test.
	return nil
}

func (b *bench) joinEcho() {
	e := &echo{ctx: b.t.Context()}
	find := func() (repowire.Endpoint, error) { return b.Mesh, nil }
	e.client = repowire.New(repowire.Config{Find: find, Name: "echo", Path: b.t.TempDir()})
	e.acks.Go(func() { _ = e.client.Run(e.ctx, e) }) // It ends with the test.
	b.t.Cleanup(e.acks.Wait)
	rig.Eventually(b.t, "the echo to join", func() bool {
		self, ok := e.client.Self()
		return ok && self.Name == "echo"
	})
}

func (b *bench) statusRoundTrip() {
	b.open(heldAtWork, 200)
	ids := b.startHeld(200)
	b.joinEcho()
	var echoed, all, one samples
	// They take turns, so that all meet the same noise.
	for i := range 500 {
		echoed = append(echoed, timed(func() { b.exchange("echo", "status") }))
		all = append(all, timed(func() { b.want(b.exchange("feature-factory", "status"), "200 of 200") }))
		one = append(one, timed(func() { b.want(b.exchange("feature-factory", "status "+ids[i%len(ids)]), "working") }))
	}
	report := func(what string, s samples) {
		b.report(row{
			what:     what + " ask, round trip, with 200 runs active",
			figure:   s.String(),
			baseline: echoed.String() + ", a peer that only echoes",
			target:   "within 2×; p99 under 20 ms",
			met:      s.median() <= 2*echoed.median() && s.p99() < 20*time.Millisecond,
		})
	}
	report("`status`", all)
	report("`status RUN`", one)
}

// changeToNotify spaces each run's writes far apart, so that a notify reports the write just before it.
func (b *bench) changeToNotify() {
	const runs = 12
	script := primesim.Script{Plays: map[string]primesim.Play{}}
	for i := range runs {
		script.Plays[strconv.Itoa(i+1)] = primesim.Play{Pace: time.Duration(700+13*i) * time.Millisecond}
	}
	b.open(script, runs)
	for range runs {
		b.send("feature-factory", "--notify all #"+b.nextIssue())
	}
	heard := map[time.Time]string{}
	for ended := 0; ended < runs; {
		switch text := b.hearText(""); {
		case strings.HasPrefix(text, "[ack"):
			b.want(text, "completed")
			ended++
		case strings.Contains(text, " working: "):
			heard[time.Now()] = rig.RunID.FindString(text)
		}
	}
	var took samples
	ledger := b.Ledger()
	for at, id := range heard {
		var written time.Time
		for _, e := range ledger {
			if e.Kind == primesim.RunWrite && rig.RunOf(e) == id && e.Time.Before(at) {
				written = e.Time
			}
		}
		took = append(took, at.Sub(written))
	}
	b.report(row{
		what:   "`run.json` change to notify, with `--notify all`",
		figure: took.String(),
		target: "p99 under 300 ms",
		met:    took.p99() < 300*time.Millisecond,
	})
}

// endToAck varies the pace, so that runs end at every phase of the service's polling.
func (b *bench) endToAck() {
	const runs = 20
	script := primesim.Script{Plays: map[string]primesim.Play{}}
	for i := range runs {
		script.Plays[strconv.Itoa(i+1)] = primesim.Play{Pace: time.Duration(10+i) * time.Millisecond}
	}
	b.open(script, 2)
	var took samples
	messages := 0
	for range runs {
		before := len(b.asker.Received())
		id := b.runToEnd("#"+b.nextIssue(), "completed")
		acked := time.Now()
		took = append(took, acked.Sub(b.last(b.Ledger(), id, primesim.Idle)))
		messages = max(messages, len(b.asker.Received())-before)
	}
	calls := 0
	idle := map[string]bool{}
	for _, e := range b.Ledger() {
		if e.Kind == primesim.ModelCall && (idle[e.FactoryID] || e.Waste != "") {
			calls++
		}
		idle[e.FactoryID] = idle[e.FactoryID] || e.Kind == primesim.Idle
	}
	b.report(row{
		what:   "Driver idle after its final status, to ack",
		figure: took.String(),
		target: "under 300 ms",
		met:    took.median() < 300*time.Millisecond,
	})
	b.report(row{
		what:     "Model calls after a run's end",
		figure:   fmt.Sprintf("%d in %d runs", calls, runs),
		baseline: "200 a run (`launch.js`, recorded)",
		target:   "0",
		met:      calls == 0,
	})
	b.report(row{
		what:   "Messages to the asker in a run that goes straight through, too quickly for phases to be told",
		figure: strconv.Itoa(messages),
		target: "10 at most",
		met:    messages <= 10,
	})
}

func (b *bench) commands() {
	b.open(heldAtWork, 2)
	id := b.startHeld(2)[0]
	report := func(what string, do func()) {
		s := sample(31, do)
		b.report(row{what: what, figure: s.String(), target: "20 ms", met: s.median() <= 20*time.Millisecond})
	}
	report("`list`", func() { b.want(b.Output("list"), id) })
	report("`status RUN`", func() { b.want(b.Output("status", id), id) })
	report("MCP start to the first tool's answer", func() { b.want(b.startMCP().tool("list_runs", nil), id) })
}

func (b *bench) reading() {
	read := func(size int) samples {
		text := prose("Add a CSV export to the orders page", size)
		return sample(51, func() {
			if c := ask.Read(text, "feature-factory"); c.Command.Verb != desk.Start {
				b.t.Fatalf("read as %s: %s", c.Command.Verb, c.Refusal)
			}
		})
	}
	b.report(row{
		what:     "Reading a 64 KiB ask",
		figure:   read(maxText).String(),
		baseline: read(maxText/10).String() + ", a tenth of it",
	})
}
