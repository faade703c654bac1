package e2e

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"feature-factory/mesh/meshtest"
	meshsim "feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
)

func TestCapsHoldThroughAnOutage(t *testing.T) {
	t.Parallel()
	// Each of these caps allows 30 calls.
	type limit struct{ option, reason string }
	cost, turns, tokens := limit{"--max-cost 0.295", `\$0\.(29|30)`}, limit{"--max-turns 30", "30 turns"}, limit{"--max-tokens 31500", ".*tokens"}
	type trial struct {
		outage  outage
		limit   limit
		way     primesim.Trouble
		dialect primesim.Dialect
	}
	together(t, map[string]trial{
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
		script := endless(c.way)
		script.Dialect = c.dialect
		r := newSpendingRig(t, script)
		r.start()
		askID, id := r.askHeld(c.limit.option, "42")

		mend := c.outage(r)
		must(t, r.prime.Release("42"))
		calls := r.wantCapped("42", 30)
		mend()

		awaitAck(t, r.alice, askID, `^`+id+` out-of-budget: it has used its `+c.limit.reason)
		r.wantCost(id, calls)
		r.wantPrompts(1)
		r.awaitNoGuard()
	})
}

// On a full disk Prime 0.8 loses its daemon, and its worker spends on with nothing to show for it.
func TestARunWhoseSpendCannotBeSeenIsStopped(t *testing.T) {
	t.Parallel()
	script := endless(primesim.ToolLoop)
	script.Dialect = primesim.V08
	r := newSpendingRig(t, script)
	r.start()
	r.askHeld("--max-turns 30", "42")
	diskFullForPrimeToo(r)
	must(t, r.prime.Release("42"))
	r.awaitStop("42", 30)
}

func TestTheTimeCapHoldsWithoutTheService(t *testing.T) {
	t.Parallel()
	r := newSpendingRig(t, endless(primesim.ToolLoop))
	r.start()
	askID, id := r.askHeld("", "42")
	r.output("run", "--detach", "--timeout", "5s", "42") // only now, since a slow start would use the time up
	r.service.signal(syscall.SIGKILL)
	must(t, r.prime.Release("42"))
	r.awaitStop("42", int(5*time.Second/callPace))
	r.start()
	awaitAck(t, r.alice, askID, `^`+id+` out-of-budget: it has used its time of 5s`)
}

func TestDefaultCapsCoverTheSpecialists(t *testing.T) {
	t.Parallel()
	type trial struct {
		call    primesim.Call
		allowed int
		reason  string
		down    bool
	}
	costly, unpriced := primesim.Call{Input: 1000, Cost: 4}, primesim.Call{Input: 500_000}
	together(t, map[string]trial{
		"costly":               {costly, 25, `\$100`, false},
		"costly, service down": {costly, 25, `\$100`, true},
		// The driver's own nine calls stay under its 6M tokens.
		"no price":               {unpriced, 120, `tokens`, false},
		"no price, service down": {unpriced, 120, `tokens`, true},
	}, func(t *testing.T, c trial) {
		script := endless(primesim.Spenders)
		script.Call = c.call
		r := newSpendingRig(t, script)
		r.start()
		askID, id := r.askHeld("", "42")
		if c.down {
			r.service.signal(syscall.SIGKILL)
		}
		must(t, r.prime.Release("42"))
		r.wantCapped("42", c.allowed)
		if c.down {
			r.start()
		}
		awaitAck(t, r.alice, askID, `^`+id+` out-of-budget: .*`+c.reason)
	})
}

func TestTheStartedLineNamesTheCostCap(t *testing.T) {
	t.Parallel()
	type trial struct{ config, options, terms string }
	together(t, map[string]trial{
		"built in":       {"", "", `6h and \$100\.00`},
		"inherited":      {"", "--profile quick", `2h and \$100\.00`},
		"the user's own": {"profiles: {default: {max_cost: 25}}", "--profile quick", `2h and \$25\.00`},
		"lifted":         {"profiles: {default: {max_cost: none}}", "", `6h, with no cap on cost`},
	}, func(t *testing.T, c trial) {
		script := primesim.Script{Call: primesim.Call{Input: 1000, Cost: 10}, Default: endless(primesim.Compaction).Default}
		r := newSpendingRig(t, script)
		r.configure(c.config)
		r.start()
		askID := r.ask(r.alice, c.options+" #42")
		captured(t, awaitText(t, r.alice, ` started: `).Text, `, up to `+c.terms+`$`)
		must(t, r.prime.Release("42"))
		outcome := "out-of-budget" // the whole run would cost $240
		if !strings.Contains(c.terms, "$") {
			outcome = "completed"
		}
		awaitAck(t, r.alice, askID, `^ff-\w{8} `+outcome)
	})
}

func TestAskingAgainLowersACap(t *testing.T) {
	t.Parallel()
	r := newSpendingRig(t, endless(primesim.ToolLoop))
	r.start()
	askID, id := r.askHeld("--max-cost 50", "42")
	askAgain := func(from *meshsim.Agent, options string, want float64) {
		t.Helper()
		r.ask(from, options+" #42")
		awaitText(t, from, id+` joined: |refused: `)
		if got := r.status(id).Budget.Cost; got != want {
			t.Fatalf("after %s from %s, the cap is $%v, want $%v", options, from.Name(), got, want)
		}
	}
	askAgain(r.join("bob"), "--max-cost 1", 50)
	askAgain(r.alice, "--max-cost 80", 50)
	askAgain(r.alice, "--max-cost 20", 20)
	r.output("run", "--detach", "--max-cost", "0.295", "42")

	// The guard must know of it by the time that the ask is answered.
	r.service.signal(syscall.SIGKILL)
	must(t, r.prime.Release("42"))
	r.wantCapped("42", 30)
	r.start()
	awaitAck(t, r.alice, askID, `^`+id+` out-of-budget: `)
}

func TestAResumedRunGetsTheLowerCaps(t *testing.T) {
	t.Parallel()
	type trial struct {
		again string
		turns int
		cost  float64
	}
	together(t, map[string]trial{
		"by resume":        {"resume #42", 400, 5},
		"by asking again":  {"#42", 400, 5},
		"with a cap named": {"--max-turns 500 #42", 500, 5},
	}, func(t *testing.T, c trial) {
		r := newSpendingRig(t, endless(primesim.ToolLoop))
		r.start()
		askID, id := r.askHeld("--max-turns 400 --max-cost 50", "42")
		r.output("cancel", id)
		awaitAck(t, r.alice, askID, ` cancelled: `)
		r.configure("profiles: {default: {max_cost: 5}}")
		r.restart()

		r.exchange(r.alice, "--max-cost 50 #42", `^refused: .*above the profile's limit`)
		r.ask(r.alice, c.again)
		meshtest.Eventually(t, "the run to be prompted again", func() bool { return r.counted(primesim.Prompt) == 2 })
		if got := r.status(id).Budget; got.Turns != c.turns || got.Cost != c.cost {
			t.Errorf("its budget is %+v, want %d turns and $%v", got, c.turns, c.cost)
		}
	})
}

func TestAQueuedRunTakesAnEditedProfile(t *testing.T) {
	t.Parallel()
	r := newSpendingRig(t, endless(primesim.ToolLoop))
	r.configure("max_runs: 1")
	r.start()
	_, first := r.askHeld("", "1")
	_, second := r.askQueued("2")
	r.configure("max_runs: 1\nprofiles: {default: {max_cost: 7, mode: gated}}")
	r.output("cancel", first)
	awaitText(t, r.alice, `^`+second+` started: .*, gated, up to 6h and \$7`)
	must(t, r.prime.Release("2"))
	awaitText(t, r.alice, `^`+second+` waiting: approve the story`)
}
