package confinement

import (
	"context"
	"runtime"
	"strings"
	"sync/atomic"

	"feature-factory/prime/confine"
	"feature-factory/prime/refusal"
	"feature-factory/prime/settings"
)

// hasStarted says that this process has seen a sandbox start. If the machine changes, a launch fails and says why.
var hasStarted atomic.Bool

// Check refuses settings under which this machine cannot confine a run. Until that has once worked, it starts a sandbox.
func Check(ctx context.Context, allowed settings.Confine) error {
	if allowed.Off {
		return nil
	}
	if len(allowed.Hosts) > 0 && runtime.GOOS != "linux" {
		return refusal.New("only on Linux can a run be held to confine.hosts").Then("Remove that setting.")
	}
	if hasStarted.Load() {
		return nil
	}
	err := confine.Probe(ctx)
	hasStarted.Store(err == nil)
	if refusal.Is(err) {
		return refusal.New("%s", strings.TrimSuffix(err.Error(), ".")).
			Then("To run without confinement, set `confine: off` in config.yaml.")
	}
	return err
}
