package e2e

import (
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

// newSpendingRig returns a machine whose runs are held early on, and spend for ever once they are released.
func newSpendingRig(t *testing.T) pullRig {
	t.Helper()
	return newConfinedRig(t, rig.Endless(primesim.ToolLoop).Default)
}

func TestKillingTheProgramsProcessesEndsTheSpending(t *testing.T) {
	t.Parallel()
	type trial struct {
		off     bool
		matches []string // These are the patterns for pkill.
	}
	all := []string{"feature-factory"}
	overseers := []string{"feature-factory serve", "feature-factory guard", "feature-factory warden ff-"}
	rig.Together(t, map[string]trial{
		"by name when confined":                      {matches: all},
		"by name when off":                           {matches: all, off: true},
		"service and guard and warden when confined": {matches: overseers},
		"service and guard and warden when off":      {matches: overseers, off: true},
	}, func(t *testing.T, c trial) {
		r := newSpendingRig(t)
		if c.off {
			turnConfinementOff(r)
		}
		r.Start()
		askID, id := r.AskHeld("", "42")
		r.Release("42")
		rig.Eventually(t, "the driver to spend", func() bool { return r.Count(primesim.Struck) > 2 })

		for _, pattern := range c.matches {
			if r.KillMatching(pattern) == 0 {
				t.Fatalf("no process matches %q", pattern)
			}
		}
		r.AwaitStop(rig.ModelCalls(r.Ledger(), "42"), "42")

		rig.Must(t, r.Prime.SetScript(primesim.Script{}))
		r.Restart()
		rig.AwaitAck(t, r.Alice, askID, `^`+id+` completed: `)
		r.WantTidy()
	})
}

func TestAWardenStartsAGuardWhenTheServiceCannot(t *testing.T) {
	t.Parallel()
	r := newSpendingRig(t)
	r.Start()
	askID, id := r.AskHeld("--max-turns 30", "42")
	r.AwaitGuard(0)
	r.Service.Signal(syscall.SIGKILL)
	r.KillGuard()
	r.Release("42")
	r.WantCapped(30, "42")
	r.Start()
	rig.AwaitAck(t, r.Alice, askID, `^`+id+` out-of-budget: `)
}
