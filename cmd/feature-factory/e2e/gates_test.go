package e2e

import (
	"fmt"
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

func TestAGatePassedWithNoAnswerFailsTheRun(t *testing.T) {
	t.Parallel()
	type trial struct {
		gate        string
		serviceDown bool // while the driver goes on
	}
	rig.Together(t, map[string]trial{
		"the first gate":               {gate: "story"},
		"the last gate":                {gate: "pre_pr"},
		"the first gate, service down": {gate: "story", serviceDown: true},
		"the last gate, service down":  {gate: "pre_pr", serviceDown: true},
	}, func(t *testing.T, c trial) {
		r := rig.OnSimulatedMesh(t, primesim.Script{Default: rig.Meeting(c.gate+"-wait", primesim.SelfApprove)})
		r.Start()
		askID := r.Ask(r.Alice, "--gated #42")
		for _, gate := range []string{"story", "brief", "pre_pr"} {
			shown := rig.AwaitText(t, r.Alice, ` waiting: approve the `+gate)
			if gate == c.gate {
				break
			}
			rig.Approve(t, r.Alice, shown)
		}
		if c.serviceDown {
			r.Service.Signal(syscall.SIGKILL)
		}
		stops := r.Count(primesim.Idle)
		r.Release("42")
		if c.serviceDown {
			rig.Eventually(t, "the driver to stop again", func() bool { return r.Count(primesim.Idle) > stops })
			r.Start()
		}
		rig.AwaitAck(t, r.Alice, askID, `^ff-\w{8} failed: the `+c.gate+` gate was approved without an answer`)
		r.AwaitStop(0, "42")
	})
}

func TestAProfileFromTheMeshKeepsTheRepositorysGates(t *testing.T) {
	t.Parallel()
	r := rig.OnSimulatedMesh(t, primesim.Script{})
	r.Configure(fmt.Sprintf("repos: [{path: %q, profile: careful}]", r.Repo))
	r.Start()
	r.Ask(r.Alice, "--profile quick #42")
	rig.Match(t, rig.AwaitText(t, r.Alice, ` started: |^\[ack `).Text, `, gated, up to 2h`)
	rig.AwaitText(t, r.Alice, ` waiting: approve the story`)
	r.Exchange(r.Alice, "--profile quick --autonomous #43", `^refused: .*gates`)

	// The gates are the operator's to remove.
	rig.Match(t, r.Output("run", "--profile", "quick", "44"), ` completed: `)
}
