package pool_test

import (
	"fmt"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

// spent returns what the model calls of some machines have cost.
func spent(machines ...*rig.Machine) (usd float64) {
	for _, m := range machines {
		usd += float64(m.Count(primesim.ModelCall)) * rig.CentCall.Cost
	}
	return usd
}

func TestTheDailyCapHoldsWhileAMachineIsCutOff(t *testing.T) {
	const dailyCap = 3
	p := newPool(t, rig.Endless(primesim.ToolLoop))
	front, mini := startPair(p, "")
	front.Configure(fmt.Sprint("max_daily_cost: ", dailyCap))
	beginOn(p, mini, "1")
	rig.Eventually(t, "the member to have a share of the new cap", func() bool { return front.Sees("mini").Share.Cost < dailyCap })
	share := front.Sees("mini").Share.Cost
	front.Output("machine", "resume", "front")
	front.Output("machine", "drain", "mini")
	beginOn(p, front, "2")

	mini.Link.Cut()
	mini.Release("1")
	front.Release("2")
	mini.AwaitStop(int(100*share), "1")
	rig.Eventually(t, "the front to stop at the cap", func() bool { return front.Status("2").WhyQueued == "daily-cap" })
	front.WantNoProcesses()
	if total := spent(front, mini); total > dailyCap+2*float64(rig.GraceCalls)/1000 || total < 0.9*dailyCap {
		t.Errorf("the pool has spent $%.2f, of which the member $%.2f with a share of $%.2f", total, spent(mini), share)
	}

	mini.Link.Heal()
	rig.Eventually(t, "the front to see the member's run wait", func() bool { return front.Status("1").WhyQueued == "daily-cap" })
	front.Configure("max_daily_cost: 30")
	for _, issue := range []string{"1", "2"} {
		front.AwaitState(issue, "working")
	}
}

func TestAnIdleMachineKeepsNoneOfTheCap(t *testing.T) {
	const dailyCap = 2
	p := newPool(t, rig.Endless(primesim.ToolLoop))
	front, idle := p.Front, p.Add("idle")
	front.Configure(fmt.Sprint("max_daily_cost: ", dailyCap))
	front.Start()
	idle.Start()
	front.Output("machine", "drain", "idle")
	idle.Link.Cut()

	ask := front.Ask(front.Alice, "#1")
	front.Release("1")
	rig.AwaitText(t, front.Alice, `daily cap of \$2`)
	if total := spent(front); total < 0.9*dailyCap {
		t.Errorf("the busy machine was stopped at $%.2f", total)
	}
	front.Output("cancel", ask)
}
