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

func TestRealCostCapHoldsWithoutTheService(t *testing.T) {
	t.Parallel()
	const (
		price   = 0.00375 // of one call of the priced model
		allowed = 14      // the calls that reach $0.05
		pace    = 100 * time.Millisecond
	)
	loop := agenttest.Reply{Python: fmt.Sprintf("import time; time.sleep(%v)", pace.Seconds())}
	for name, sig := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "stopped": syscall.SIGTERM} {
		t.Run(name, func(t *testing.T) {
			r, ep := idleRealRig(t)
			r.configure("profiles: {default: {model: " + agenttest.PricedModel + "}}")
			r.serveReal()
			awaitPeer(t, ep)
			askID := r.begin("--max-cost 0.05")
			id := r.view().ID
			r.service.signal(sig)

			r.repeatUntil(loop, func() bool {
				if calls := r.made.Load(); calls > allowed+int32(grace/pace) {
					t.Fatalf("%d model calls under a cap of %d, which is over %v of spending too many", calls, allowed, grace)
				}
				_, found := agent.Marked(id)
				return !found
			})
			r.awaitNoGuard()

			r.serveReal()
			r.acked(askID, `^`+id+` out-of-budget: it has used its \$0\.05`)
			calls, cost := float64(r.taken-r.reviews.Load()), r.view().Total.Cost
			t.Logf("a cap of $0.05 let %v model calls begin, and $%.4f is reported", calls, cost)
			if paid := math.Round(cost / price); paid < max(allowed, calls-2) || paid > calls { // the last may have been cut off
				t.Errorf("$%.4f is reported for %v calls", cost, calls)
			}
			r.wantNothingLeft()
		})
	}
}
