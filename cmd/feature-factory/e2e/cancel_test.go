package e2e

import (
	"slices"
	"syscall"
	"testing"

	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/wording"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/run"
)

// helpless are the outages in which the service cannot start, does not answer or cannot write.
var helpless = map[string]outage{
	"config typo":     configTypo,
	"journal damaged": journalDamaged,
	"suspended":       suspended(syscall.SIGSTOP),
	"disk full":       diskFull,
}

// A messenger gives the service a command that names one run, or all. It returns the reply.
type messenger func(r *spendingRig, verb, run string) string

func byCLI(r *spendingRig, verb, run string) string { return r.output(verb, run) }

func byMCP(r *spendingRig, verb, run string) string {
	return r.mcpClient(mcpProtocol).call(verb+"_run", toolArgs{"run": run}).text
}

func byMesh(r *spendingRig, verb, run string) string {
	return awaitAck(r.tb, r.alice, r.ask(r.alice, verb+" "+run), "")
}

type cancelTrial struct {
	outage outage
	send   messenger
}

func cancelTrials() map[string]cancelTrial {
	trials := map[string]cancelTrial{"disk full, by mesh": {diskFull, byMesh}}
	for name, outage := range helpless {
		trials[name+", by CLI"], trials[name+", by MCP"] = cancelTrial{outage, byCLI}, cancelTrial{outage, byMCP}
	}
	return trials
}

func TestStatusWorksThroughAnOutage(t *testing.T) {
	t.Parallel()
	together(t, helpless, func(t *testing.T, outage outage) {
		r := newSpendingRig(t, endless(primesim.ToolLoop))
		r.start()
		_, id := r.askHeld("--max-cost 7", "42")
		outage(r)
		captured(t, r.output("status"), id)
		if v := r.status("42"); v.ID != id || v.State != run.Working || v.Budget.Cost != 7 {
			t.Errorf("got %+v, want %s at work under $7", v, id)
		}
	})
}

func TestCancelWorksThroughAnOutage(t *testing.T) {
	t.Parallel()
	together(t, cancelTrials(), func(t *testing.T, c cancelTrial) {
		r := newSpendingRig(t, endless(primesim.ToolLoop))
		r.start()
		_, spared := r.askHeld("", "1")
		others := r.prime.Live()
		askID, id := r.askHeld("", "2")

		mend := c.outage(r)
		captured(t, c.send(r, "cancel", id), id+` cancel`)
		meshtest.Eventually(t, "only the other run's processes to be left", func() bool { return slices.Equal(r.prime.Live(), others) })
		mend()

		awaitAck(t, r.alice, askID, `^`+id+` cancelled: `)
		if v := r.status(spared); v.State != run.Working {
			t.Errorf("the other run is %s", wording.Shell.View(v).Line())
		}
		r.wantPrompts(2)
	})
}

func TestCancelAllCoversTheBacklogThroughAnOutage(t *testing.T) {
	t.Parallel()
	together(t, cancelTrials(), func(t *testing.T, c cancelTrial) {
		script := endless(primesim.ToolLoop)
		script.Plays = map[string]primesim.Play{"1": {}, "4": {}}
		r := newSpendingRig(t, script)
		r.start()
		waiting := r.ask(r.alice, "--gated #1")
		awaitText(t, r.alice, ` waiting: approve the story`)
		working, _ := r.askHeld("", "2")
		queued, _ := r.askQueued("3")

		mend := c.outage(r)
		c.send(r, "cancel", "all")
		r.awaitStop("2", 0)
		// A service that could not store the cancel takes its memory of it along.
		r.service.signal(syscall.SIGKILL)
		mend()
		r.restart()

		for _, askID := range []string{waiting, working, queued} {
			awaitAck(t, r.alice, askID, `^ff-\w{8} cancelled: `)
		}
		r.wantPrompts(2)
		r.exchange(r.alice, "#4", completedAck) // it covers nothing that was asked for later
	})
}

func TestACancelledRunComesBackOnlyForThoseWhoControlIt(t *testing.T) {
	t.Parallel()
	r := newSpendingRig(t, endless(primesim.Compaction))
	r.start()
	askID, id := r.askHeld("", "42")
	r.output("cancel", id)
	awaitAck(t, r.alice, askID, `^`+id+` cancelled: `)

	r.exchange(r.join("bob"), "#42", `^refused: .*`+id)
	if v := r.status(id); v.Outcome != run.Cancelled {
		t.Errorf("after another peer's ask: %s", wording.Shell.View(v).Line())
	}
	r.wantPrompts(1)

	must(t, r.prime.Release("42"))
	r.exchange(r.alice, "#42", `^`+id+` completed: `)
}
