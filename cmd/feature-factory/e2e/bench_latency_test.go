//go:build bench

package e2e

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	"feature-factory/prime/agent"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// askToPrompt takes as Prime's own start the time from its daemon's first entry
// to its worker's. Loading the daemon's executable therefore counts against us.
func (b *bench) askToPrompt() {
	b.open(primesim.Script{}, 2)
	var whole, ours samples
	for range 25 {
		asked := time.Now()
		id := runID.FindString(b.want(b.exchange("feature-factory", "#"+b.nextIssue()), "completed"))
		took := b.last(b.entries(), id, primesim.Prompt).Sub(asked)
		whole, ours = append(whole, took), append(ours, took-b.primeStart(id+"-alone"))
	}
	node, source := b.nodeStart()
	cold := node + 250*time.Millisecond
	b.row("Ask to prompt admitted, less Prime's own start", fmt.Sprintf("%v; %s with the simulator's start", ours, ms(whole.median())),
		fmt.Sprintf("%s (%s, plus 250 ms)", ms(cold), source), "30× under", ours.median() <= cold/30)
}

// primeStart times what any client waits for: from starting a daemon until it has made a session.
func (b *bench) primeStart(name string) time.Duration {
	ctx, socket := patient(b.t), filepath.Join(b.paths.Sockets, name+".sock")
	var client *agent.Client
	took := timed(func() {
		var err error
		client, err = agent.Daemon{Exe: b.prime.Exe, Socket: socket, Env: append(primesim.Env(), "HOME="+b.home)}.Start(ctx)
		must(b.t, err)
		_, err = client.Create(ctx, agent.SessionConfig{Name: name, File: filepath.Join(b.home, name+".jsonl"), Dir: b.repo})
		must(b.t, err)
	})
	must(b.t, client.Shutdown(ctx))
	return took
}

// launch takes as Prime's own start the time that its worker needs to come up.
func (b *bench) launch() {
	b.open(holding, 2)
	socket := filepath.Join(b.paths.Sockets, "shared.sock")
	var whole, ours samples
	for range 26 {
		issue := b.nextIssue()
		took := timed(func() { b.want(b.output("launch", "--socket", socket, "--", "--autonomous", issue), "activeSessionId") })
		_, err := b.prime.Await(patient(b.t), primesim.Is(primesim.Held, issue))
		must(b.t, err)
		ledger := b.entries()
		worker := b.last(ledger, "shared", primesim.WorkerStart).Sub(b.last(ledger, "shared", primesim.Create))
		whole, ours = append(whole, took), append(ours, took-worker)
	}
	whole, ours = whole[1:], ours[1:] // the first started the daemon
	node, source := b.nodeStart()
	b.row("`launch --socket` with the service up, less Prime's own start", fmt.Sprintf("%v; %s with the simulator's start", ours, ms(whole.median())),
		fmt.Sprintf("%s (%s)", ms(node), source), "3× under", ours.median() <= node/3)
}

// An echo is the least that a peer can do with an ask.
type echo struct {
	ctx    context.Context
	client *repowire.Client
	acks   sync.WaitGroup
}

func (*echo) Joined(repowire.Peer) {}

func (e *echo) Receive(m repowire.Message) error {
	e.acks.Go(func() { _ = e.client.Ack(e.ctx, m.ID, m.Text) }) // the asker misses one that fails
	return nil
}

func (b *bench) joinEcho() {
	e := &echo{ctx: b.t.Context()}
	e.client = repowire.New(repowire.Config{Find: func() (repowire.Endpoint, error) { return b.mesh, nil }, Name: "echo", Path: b.t.TempDir()})
	e.acks.Go(func() { _ = e.client.Run(e.ctx, e) }) // ends with the test
	b.t.Cleanup(e.acks.Wait)
	meshtest.Eventually(b.t, "the echo to join", func() bool {
		self, ok := e.client.Self()
		return ok && self.Name == "echo"
	})
}

func (b *bench) statusRoundTrip() {
	b.open(holding, 200)
	ids := b.hold(200)
	b.joinEcho()
	var echoed, all, one samples
	for i := range 500 { // in turns, so that all meet the same noise
		echoed = append(echoed, timed(func() { b.exchange("echo", "status") }))
		all = append(all, timed(func() { b.want(b.exchange("feature-factory", "status"), "200 of 200") }))
		one = append(one, timed(func() { b.want(b.exchange("feature-factory", "status "+ids[i%len(ids)]), "working") }))
	}
	report := func(what string, s samples) {
		b.row(what+" ask, round trip, with 200 runs active", s.String(), echoed.String()+", a peer that only echoes",
			"within 2×; p99 under 20 ms", s.median() <= 2*echoed.median() && s.p99() < 20*time.Millisecond)
	}
	report("`status`", all)
	report("`status RUN`", one)
}

// changeToNotify spaces each run's writes far apart, so that a notify is of the one before it.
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
		switch text := b.hear(func(string) bool { return true }); {
		case strings.HasPrefix(text, "[ack"):
			b.want(text, "completed")
			ended++
		case strings.Contains(text, " working: "):
			heard[time.Now()] = runID.FindString(text)
		}
	}
	var took samples
	ledger := b.entries()
	for at, id := range heard {
		var written time.Time
		for _, e := range ledger {
			if e.Kind == primesim.RunWrite && runOf(e) == id && e.Time.Before(at) {
				written = e.Time
			}
		}
		took = append(took, at.Sub(written))
	}
	b.row("`run.json` change to notify, with `--notify all`", took.String(), "", "p99 under 300 ms", took.p99() < 300*time.Millisecond)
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
		id := runID.FindString(b.want(b.exchange("feature-factory", "#"+b.nextIssue()), "completed"))
		acked := time.Now()
		took = append(took, acked.Sub(b.last(b.entries(), id, primesim.Idle)))
		messages = max(messages, len(b.asker.Received())-before)
	}
	calls, idle := 0, map[string]bool{}
	for _, e := range b.entries() {
		if e.Kind == primesim.ModelCall && (idle[e.FactoryID] || e.Waste != "") {
			calls++
		}
		idle[e.FactoryID] = idle[e.FactoryID] || e.Kind == primesim.Idle
	}
	b.row("Driver idle after its final status, to ack", took.String(), "", "under 300 ms", took.median() < 300*time.Millisecond)
	b.row("Model calls after a run's end", fmt.Sprintf("%d in %d runs", calls, runs), "200 a run (`launch.js`, recorded)", "0", calls == 0)
	b.row("Messages to the asker in a run that goes straight through, too quickly for phases to be told",
		strconv.Itoa(messages), "", "10 at most", messages <= 10)
}

func (b *bench) commands() {
	b.open(holding, 2)
	id := b.hold(2)[0]
	report := func(what string, do func()) {
		s := sample(31, do)
		b.row(what, s.String(), "", "20 ms", s.median() <= 20*time.Millisecond)
	}
	report("`list`", func() { b.want(b.output("list"), id) })
	report("`status RUN`", func() { b.want(b.output("status", id), id) })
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
	b.row("Reading a 64 KiB ask", read(run.MaxText).String(), read(run.MaxText/10).String()+", a tenth of it", "", false)
}
