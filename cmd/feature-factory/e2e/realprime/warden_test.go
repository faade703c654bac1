//go:build realprime

package realprime

import (
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/prime/agent"
)

func TestRealKillingOurProcessesEndsTheSpending(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"confined", "off"} {
		t.Run(name, func(t *testing.T) {
			r := idleRealRig(t)
			if name == "off" {
				r.confine("off")
			}
			r.serveReal()
			askID := r.begin("")
			r.delegate()
			id := r.view().ID
			guard, warden := r.AwaitGuard(0), r.wardenPID()

			r.Service.Signal(syscall.SIGKILL)
			rig.Must(t, syscall.Kill(guard, syscall.SIGKILL))
			rig.Must(t, syscall.Kill(warden, syscall.SIGKILL))
			r.repeatUntil(slowLoop, func() bool {
				r.wantCallsUnderCap()
				_, found := agent.Marked(id)
				return !found
			})

			r.serveReal()
			r.expect(realIdea)
			r.wantTold(realIdea, 2)
			r.finish(askID)
		})
	}
}
