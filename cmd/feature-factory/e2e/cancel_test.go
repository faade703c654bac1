package e2e

import (
	"slices"
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

// severeOutages are those in which the service cannot start, does not answer or cannot write.
var severeOutages = map[string]outage{
	"config typo":     configTypo,
	"journal damaged": journalDamaged,
	"suspended":       suspended(syscall.SIGSTOP),
	"disk full":       diskFull,
}

// A door gives the service a command that names one run, or all. It returns the reply.
type door func(r *rig.Rig, verb, run string) string

func byCLI(r *rig.Rig, verb, run string) string { return r.Output(verb, run) }

func byMCP(r *rig.Rig, verb, run string) string {
	return connectMCP(r).call(verb+"_run", toolArgs{"run": run}).text
}

func byMesh(r *rig.Rig, verb, run string) string {
	return r.Exchange(r.Alice, verb+" "+run, "")
}

type cancelTrial struct {
	outage outage
	send   door
}

func cancelTrials() map[string]cancelTrial {
	trials := map[string]cancelTrial{"disk full, by mesh": {diskFull, byMesh}}
	for name, outage := range severeOutages {
		trials[name+", by CLI"] = cancelTrial{outage, byCLI}
		trials[name+", by MCP"] = cancelTrial{outage, byMCP}
	}
	return trials
}

func TestStatusWorksThroughAnOutage(t *testing.T) {
	t.Parallel()
	rig.Together(t, severeOutages, func(t *testing.T, outage outage) {
		r := rig.OnSimulatedMesh(t, rig.Endless(primesim.ToolLoop))
		r.Start()
		_, id := r.AskHeld("--max-cost 7", "42")
		outage(r)
		rig.Match(t, r.Output("status"), id)
		if v := r.Status("42"); v.ID != id || v.State != "working" || v.Budget.Cost != 7 {
			t.Errorf("got %+v, want %s at work under $7", v, id)
		}
	})
}

func TestCancelWorksThroughAnOutage(t *testing.T) {
	t.Parallel()
	rig.Together(t, cancelTrials(), func(t *testing.T, c cancelTrial) {
		r := rig.OnSimulatedMesh(t, rig.Endless(primesim.ToolLoop))
		r.Start()
		_, spared := r.AskHeld("", "1")
		others := r.Prime.Live()
		askID, id := r.AskHeld("", "2")

		mend := c.outage(r)
		rig.Match(t, c.send(r, "cancel", id), id+` cancel`)
		rig.Eventually(t, "only the other run's processes to be left", func() bool {
			return slices.Equal(r.Prime.Live(), others)
		})
		mend()

		rig.AwaitAck(t, r.Alice, askID, `^`+id+` cancelled: `)
		if v := r.Status(spared); v.State != "working" {
			t.Errorf("the other run is %+v", v)
		}
		r.WantPrompts(2)
	})
}

func TestCancelAllCoversTheBacklogThroughAnOutage(t *testing.T) {
	t.Parallel()
	rig.Together(t, cancelTrials(), func(t *testing.T, c cancelTrial) {
		script := rig.Endless(primesim.ToolLoop)
		script.Plays = map[string]primesim.Play{"1": {}, "4": {}}
		r := rig.OnSimulatedMesh(t, script)
		r.Start()
		waiting := r.Ask(r.Alice, "--gated #1")
		rig.AwaitText(t, r.Alice, ` waiting: approve the story`)
		working, _ := r.AskHeld("", "2")
		queued, _ := r.AskQueued("3")

		mend := c.outage(r)
		c.send(r, "cancel", "all")
		r.AwaitStop(0, "2")
		// The kill loses a cancel that the service has kept only in memory.
		r.Service.Signal(syscall.SIGKILL)
		mend()
		r.Restart()

		for _, askID := range []string{waiting, working, queued} {
			rig.AwaitAck(t, r.Alice, askID, `^ff-\w{8} cancelled: `)
		}
		r.WantPrompts(2)
		r.Exchange(r.Alice, "#4", rig.CompletedAck) // The cancel does not cover what is asked for later.
	})
}

func TestACancelledRunComesBackOnlyForThoseWhoControlIt(t *testing.T) {
	t.Parallel()
	r := rig.OnSimulatedMesh(t, rig.Endless(primesim.Compaction))
	r.Start()
	askID, id := r.AskHeld("", "42")
	r.Output("cancel", id)
	rig.AwaitAck(t, r.Alice, askID, `^`+id+` cancelled: `)

	r.Exchange(r.Join("bob"), "#42", `^refused: .*`+id)
	if v := r.Status(id); v.Outcome != "cancelled" {
		t.Errorf("after another peer's ask: %+v", v)
	}
	r.WantPrompts(1)

	r.Release("42")
	r.Exchange(r.Alice, "#42", `^`+id+` completed: `)
}
