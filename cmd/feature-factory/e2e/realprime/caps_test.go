//go:build realprime

package realprime

import (
	"fmt"
	"math"
	"syscall"
	"testing"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/prime/agent"
	"feature-factory/prime/agent/agenttest"
)

const (
	callPrice  = 0.00375 // of one call of the priced model
	callsToCap = 14      // the calls that reach $0.05
	loopPace   = 100 * time.Millisecond
)

var slowLoop = agenttest.Reply{Python: fmt.Sprintf("import time; time.sleep(%v)", loopPace.Seconds())}

// wantCallsUnderCap stops a test whose slowLoop has run on for too long past a cap of $0.05.
func (r *realRig) wantCallsUnderCap() {
	r.TB.Helper()
	if calls := r.made.Load(); calls > callsToCap+int32(rig.Grace/loopPace) {
		r.TB.Fatalf("%d model calls under a cap of %d, which is over %v of spending too many", calls, callsToCap, rig.Grace)
	}
}

// wantCallsPaidFor checks the cost of a run that a cap of $0.05 has stopped, and returns it.
func (r *realRig) wantCallsPaidFor() float64 {
	r.TB.Helper()
	calls := float64(r.taken - r.reviews.Load())
	cost := r.view().Total.Cost
	r.TB.Logf("a cap of $0.05 let %v model calls begin, and $%.4f is reported", calls, cost)
	// The last calls may have been cut off before they were paid for.
	if paid := math.Round(cost / callPrice); paid < max(callsToCap, calls-2) || paid > calls {
		r.TB.Errorf("$%.4f is reported for %v calls", cost, calls)
	}
	return cost
}

func TestRealCostCapHoldsWithoutTheService(t *testing.T) {
	t.Parallel()
	for name, sig := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "stopped": syscall.SIGTERM} {
		t.Run(name, func(t *testing.T) {
			r := idleRealRig(t)
			r.Configure("profiles: {default: {model: " + agenttest.PricedModel + "}}")
			r.serveReal()
			askID := r.begin("--max-cost 0.05")
			id := r.view().ID
			r.Service.Signal(sig)

			r.repeatUntil(slowLoop, func() bool {
				r.wantCallsUnderCap()
				_, found := agent.Marked(id)
				return !found
			})
			r.AwaitNoGuard()

			r.serveReal()
			r.acked(askID, `^`+id+` out-of-budget: it has used its \$0\.05`)
			r.wantCallsPaidFor()
			r.wantNothingLeft()
		})
	}
}
