package e2e

import (
	"fmt"
	"syscall"
	"testing"

	"feature-factory/mesh/meshtest"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/factory"
)

func TestAGatePassedWithNoAnswerFailsTheRun(t *testing.T) {
	t.Parallel()
	type trial struct {
		gate string
		down bool // the service is away while the driver goes on
	}
	together(t, map[string]trial{
		"the first gate":               {"story", false},
		"the last gate":                {"pre_pr", false},
		"the first gate, service down": {"story", true},
		"the last gate, service down":  {"pre_pr", true},
	}, func(t *testing.T, c trial) {
		r := newSpendingRig(t, primesim.Script{Default: primesim.Play{Mishaps: []primesim.Mishap{{At: c.gate + "-wait", Kind: primesim.SelfApprove}}}})
		r.start()
		askID := r.ask(r.alice, "--gated #42")
		for _, gate := range factory.Gates {
			shown := awaitText(t, r.alice, ` waiting: approve the `+gate)
			if gate == c.gate {
				break
			}
			must(t, r.alice.Ack(patient(t), shown.ID, "approve"))
		}
		if c.down {
			r.service.signal(syscall.SIGKILL)
		}
		stops := r.counted(primesim.Idle)
		must(t, r.prime.Release("42"))
		if c.down {
			meshtest.Eventually(t, "the driver to stop again", func() bool { return r.counted(primesim.Idle) > stops })
			r.start()
		}
		awaitAck(t, r.alice, askID, `^ff-\w{8} failed: the `+c.gate+` gate was approved without an answer`)
		r.awaitStop("42", 0)
	})
}

func TestAProfileFromTheMeshKeepsTheRepositorysGates(t *testing.T) {
	t.Parallel()
	r := newSpendingRig(t, primesim.Script{})
	r.configure(fmt.Sprintf("repos: [{path: %q, profile: careful}]", r.repo))
	r.start()
	r.ask(r.alice, "--profile quick #42")
	captured(t, awaitText(t, r.alice, ` started: |^\[ack `).Text, `, gated, up to 2h`)
	awaitText(t, r.alice, ` waiting: approve the story`)
	r.exchange(r.alice, "--profile quick --autonomous #43", `^refused: .*gates`)

	// The gates are the operator's to remove.
	captured(t, r.output("run", "--profile", "quick", "44"), ` completed: `)
}
