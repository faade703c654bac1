package e2e

import (
	"math"
	"strings"
	"syscall"
	"testing"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	meshsim "feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
)

// wantCost checks a run's reported cost against its calls, of a cent each. Those
// that were made while it was being stopped may be missing.
func wantCost(r *rig.Rig, id string, calls int) {
	r.TB.Helper()
	const mayBeMissing = rig.GraceCalls / 3
	cents := int(math.Round(100 * r.Status(id).Total.Cost))
	if cents > calls || cents < calls-mayBeMissing {
		r.TB.Errorf("%d cents are reported for %d calls", cents, calls)
	}
}

func TestCapsHoldThroughAnOutage(t *testing.T) {
	t.Parallel()
	// Each of these caps allows 30 calls.
	type limit struct{ option, reason string }
	cost := limit{"--max-cost 0.295", `\$0\.(29|30)`}
	turns := limit{"--max-turns 30", "30 turns"}
	tokens := limit{"--max-tokens 31500", ".*tokens"}
	type trial struct {
		outage  outage
		limit   limit
		way     primesim.Trouble
		dialect primesim.Dialect
	}
	rig.Together(t, map[string]trial{
		"killed":                   {ended(syscall.SIGKILL), turns, primesim.ToolLoop, primesim.V010},
		"killed, with specialists": {ended(syscall.SIGKILL), cost, primesim.Spenders, primesim.V08},
		"stopped":                  {ended(syscall.SIGTERM), cost, primesim.ToolLoop, primesim.V08},
		"terminal closed":          {ended(syscall.SIGHUP), tokens, primesim.ToolLoop, primesim.V010},
		"Ctrl-Z":                   {suspended(syscall.SIGTSTP), cost, primesim.Spenders, primesim.V010},
		"SIGSTOP":                  {suspended(syscall.SIGSTOP), turns, primesim.ToolLoop, primesim.V08},
		"log pipe full":            {logPipeFull, cost, primesim.ToolLoop, primesim.V010},
		"log pipe closed":          {logPipeClosed, cost, primesim.ToolLoop, primesim.V08},
		"disk full":                {diskFull, cost, primesim.ToolLoop, primesim.V010},
		"session file full, cost":  {diskFullForPrimeToo, cost, primesim.ToolLoop, primesim.V010},
		"session file full, turns": {diskFullForPrimeToo, turns, primesim.ToolLoop, primesim.V010},
		"config typo":              {configTypo, cost, primesim.ToolLoop, primesim.V010},
		"journal damaged":          {journalDamaged, turns, primesim.ToolLoop, primesim.V08},
	}, func(t *testing.T, c trial) {
		script := rig.Endless(c.way)
		script.Dialect = c.dialect
		r := rig.OnSimulatedMesh(t, script)
		r.Start()
		askID, id := r.AskHeld(c.limit.option, "42")

		mend := c.outage(r)
		r.Release("42")
		calls := r.WantCapped(30, "42")
		mend()

		rig.AwaitAck(t, r.Alice, askID, `^`+id+` out-of-budget: it has used its `+c.limit.reason)
		wantCost(r, id, calls)
		r.WantPrompts(1)
		r.AwaitNoGuard()
	})
}

// On a full disk Prime 0.8 loses its daemon, and its worker spends on with nothing to show for it.
func TestARunWhoseSpendCannotBeSeenIsStopped(t *testing.T) {
	t.Parallel()
	script := rig.Endless(primesim.ToolLoop)
	script.Dialect = primesim.V08
	r := rig.OnSimulatedMesh(t, script)
	r.Start()
	r.AskHeld("--max-turns 30", "42")
	diskFullForPrimeToo(r)
	r.Release("42")
	r.AwaitStop(30, "42")
}

// Real time has to pass here, since the guard's own clock is what is tested.
func TestTheTimeCapHoldsWithoutTheService(t *testing.T) {
	t.Parallel()
	r := rig.OnSimulatedMesh(t, rig.Endless(primesim.ToolLoop))
	r.Start()
	askID, id := r.AskHeld("", "42")
	r.Output("run", "--detach", "--timeout", "5s", "42") // The cap is set only now, since a slow start would use it up.
	r.Service.Signal(syscall.SIGKILL)
	r.Release("42")
	r.AwaitStop(int(5*time.Second/rig.CallPace), "42")
	r.Start()
	rig.AwaitAck(t, r.Alice, askID, `^`+id+` out-of-budget: it has used its time of 5s`)
}

func TestDefaultCapsCoverTheSpecialists(t *testing.T) {
	t.Parallel()
	type trial struct {
		call        primesim.Call
		allowed     int
		reason      string
		serviceDown bool
	}
	costly := primesim.Call{Input: 1000, Cost: 4}
	unpriced := primesim.Call{Input: 500_000}
	rig.Together(t, map[string]trial{
		"costly":               {call: costly, allowed: 25, reason: `\$100`},
		"costly, service down": {call: costly, allowed: 25, reason: `\$100`, serviceDown: true},
		// The driver's own nine calls stay under its 6M tokens.
		"no price":               {call: unpriced, allowed: 120, reason: `tokens`},
		"no price, service down": {call: unpriced, allowed: 120, reason: `tokens`, serviceDown: true},
	}, func(t *testing.T, c trial) {
		script := rig.Endless(primesim.Spenders)
		script.Call = c.call
		r := rig.OnSimulatedMesh(t, script)
		r.Start()
		askID, id := r.AskHeld("", "42")
		if c.serviceDown {
			r.Service.Signal(syscall.SIGKILL)
		}
		r.Release("42")
		r.WantCapped(c.allowed, "42")
		if c.serviceDown {
			r.Start()
		}
		rig.AwaitAck(t, r.Alice, askID, `^`+id+` out-of-budget: .*`+c.reason)
	})
}

func TestTheStartedLineNamesTheCostCap(t *testing.T) {
	t.Parallel()
	type trial struct{ config, options, caps string }
	rig.Together(t, map[string]trial{
		"built in":       {"", "", `6h and \$100\.00`},
		"inherited":      {"", "--profile quick", `2h and \$100\.00`},
		"the user's own": {"profiles: {default: {max_cost: 25}}", "--profile quick", `2h and \$25\.00`},
		"lifted":         {"profiles: {default: {max_cost: none}}", "", `6h, with no cap on cost`},
	}, func(t *testing.T, c trial) {
		script := primesim.Script{Call: primesim.Call{Input: 1000, Cost: 10}, Default: rig.Endless(primesim.Compaction).Default}
		r := rig.OnSimulatedMesh(t, script)
		r.Configure(c.config)
		r.Start()
		askID := r.Ask(r.Alice, c.options+" #42")
		rig.Match(t, rig.AwaitText(t, r.Alice, ` started: `).Text, `, up to `+c.caps+`$`)
		r.Release("42")
		outcome := "out-of-budget" // The whole run would cost $240.
		if !strings.Contains(c.caps, "$") {
			outcome = "completed"
		}
		rig.AwaitAck(t, r.Alice, askID, `^ff-\w{8} `+outcome)
	})
}

func TestAskingAgainLowersACap(t *testing.T) {
	t.Parallel()
	r := rig.OnSimulatedMesh(t, rig.Endless(primesim.ToolLoop))
	r.Start()
	askID, id := r.AskHeld("--max-cost 50", "42")
	askAgain := func(from *meshsim.Agent, options string, want float64) {
		t.Helper()
		r.Ask(from, options+" #42")
		rig.AwaitText(t, from, id+` joined: |refused: `)
		if got := r.Status(id).Budget.Cost; got != want {
			t.Fatalf("after %s from %s, the cap is $%v, want $%v", options, from.Name(), got, want)
		}
	}
	askAgain(r.Join("bob"), "--max-cost 1", 50)
	askAgain(r.Alice, "--max-cost 80", 50)
	askAgain(r.Alice, "--max-cost 20", 20)
	r.Output("run", "--detach", "--max-cost", "0.295", "42")

	// The guard must know of the lower cap by the time that the command returns.
	r.Service.Signal(syscall.SIGKILL)
	r.Release("42")
	r.WantCapped(30, "42")
	r.Start()
	rig.AwaitAck(t, r.Alice, askID, `^`+id+` out-of-budget: `)
}

func TestAResumedRunGetsTheLowerCaps(t *testing.T) {
	t.Parallel()
	type trial struct {
		again string
		turns int
		cost  float64
	}
	rig.Together(t, map[string]trial{
		"by resume":        {"resume #42", 400, 5},
		"by asking again":  {"#42", 400, 5},
		"with a cap named": {"--max-turns 500 #42", 500, 5},
	}, func(t *testing.T, c trial) {
		r := rig.OnSimulatedMesh(t, rig.Endless(primesim.ToolLoop))
		r.Start()
		askID, id := r.AskHeld("--max-turns 400 --max-cost 50", "42")
		r.Output("cancel", id)
		rig.AwaitAck(t, r.Alice, askID, ` cancelled: `)
		r.Configure("profiles: {default: {max_cost: 5}}")
		r.Restart()

		r.Exchange(r.Alice, "--max-cost 50 #42", `^refused: .*above the profile's limit`)
		r.Ask(r.Alice, c.again)
		rig.Eventually(t, "the run to be prompted again", func() bool { return r.Count(primesim.Prompt) == 2 })
		if got := r.Status(id).Budget; got.Turns != c.turns || got.Cost != c.cost {
			t.Errorf("its budget is %+v, want %d turns and $%v", got, c.turns, c.cost)
		}
	})
}

func TestAQueuedRunTakesAnEditedProfile(t *testing.T) {
	t.Parallel()
	r := rig.OnSimulatedMesh(t, rig.Endless(primesim.ToolLoop))
	r.Configure("max_runs: 1")
	r.Start()
	_, first := r.AskHeld("", "1")
	_, second := r.AskQueued("2")
	r.Configure("max_runs: 1\nprofiles: {default: {max_cost: 7, mode: gated}}")
	r.Output("cancel", first)
	rig.AwaitText(t, r.Alice, `^`+second+` started: .*, gated, up to 6h and \$7`)
	r.Release("2")
	rig.AwaitText(t, r.Alice, `^`+second+` waiting: approve the story`)
}
