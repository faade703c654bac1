package peer_test

import (
	"testing"

	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/machines"
	"feature-factory/prime/machines/machinestest"
)

func TestAPoolsVerbs(t *testing.T) {
	t.Parallel()
	onRepowire(t, scenarios{
		"any peer lists the machines, and the approver changes them": func(w world) {
			s, a := w.serve(primesim.Play{})
			a.says("machines", "refused:", "docs/reference/pool.md")

			pool := machinestest.New()
			s.pool = pool
			s.start()
			a.says("machines?", "2 of 3 machines ready", "mac-mini: it has a fault")
			a.says("machine drain mac-mini", "refused:", "affects everyone")
			a.says("machine learning model for search", "nothing started:", "it is kept")

			s.access.Approver = a.Name()
			s.start()
			a.says("machine forget attic?", "nothing started:", "`machine drain|resume|forget NAME`")
			a.says("machine drain mac-mini", "mac-mini takes no more work")
			equal(w, "state", pool.LastKnown()[2].State, machines.Draining)
			equal(w, "launches", s.launches(), 0)
		},
	})
}
