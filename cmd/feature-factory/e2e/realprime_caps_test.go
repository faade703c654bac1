//go:build realprime

package e2e

import (
	"fmt"
	"math"
	"syscall"
	"testing"
	"time"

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
	r.tb.Helper()
	if calls := r.made.Load(); calls > callsToCap+int32(grace/loopPace) {
		r.tb.Fatalf("%d model calls under a cap of %d, which is over %v of spending too many", calls, callsToCap, grace)
	}
}

// wantCallsPaidFor checks the cost of a run that a cap of $0.05 has stopped, and returns it.
func (r *realRig) wantCallsPaidFor() float64 {
	r.tb.Helper()
	calls, cost := float64(r.taken-r.reviews.Load()), r.view().Total.Cost
	r.tb.Logf("a cap of $0.05 let %v model calls begin, and $%.4f is reported", calls, cost)
	if paid := math.Round(cost / callPrice); paid < max(callsToCap, calls-2) || paid > calls { // the last may have been cut off
		r.tb.Errorf("$%.4f is reported for %v calls", cost, calls)
	}
	return cost
}

func TestRealCostCapHoldsWithoutTheService(t *testing.T) {
	t.Parallel()
	for name, sig := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "stopped": syscall.SIGTERM} {
		t.Run(name, func(t *testing.T) {
			r, ep := idleRealRig(t)
			r.configure("profiles: {default: {model: " + agenttest.PricedModel + "}}")
			r.serveReal()
			awaitPeer(t, ep)
			askID := r.begin("--max-cost 0.05")
			id := r.view().ID
			r.service.signal(sig)

			r.repeatUntil(slowLoop, func() bool {
				r.wantCallsUnderCap()
				_, found := agent.Marked(id)
				return !found
			})
			r.awaitNoGuard()

			r.serveReal()
			r.acked(askID, `^`+id+` out-of-budget: it has used its \$0\.05`)
			r.wantCallsPaidFor()
			r.wantNothingLeft()
		})
	}
}
