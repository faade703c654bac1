package e2e

import (
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

func TestTokensThatHaveNoPriceAreShownAndHaveADailyCap(t *testing.T) {
	t.Parallel()
	serviceDown := map[string]bool{"by the service": false, "by the guard": true}
	rig.Together(t, serviceDown, func(t *testing.T, down bool) {
		script := rig.Endless(primesim.Spenders)
		script.Call = primesim.Call{Input: 1000}
		r := rig.OnSimulatedMesh(t, script)
		r.Configure("max_daily_tokens: 30k")
		r.Start()
		askID, id := r.AskHeld("", "42")
		if down {
			r.Service.Signal(syscall.SIGKILL)
		}
		r.Release("42")
		r.WantCapped(30, "42")
		if down {
			r.Start()
		}
		rig.AwaitText(t, r.Alice, `reached the daily cap of 30k tokens with no price`)
		rig.Match(t, r.Output("digest"),
			`(?s)max_daily_tokens is raised.*Total cost: \d+k tokens with no price\n.*of their daily cap of 30k`)
		rig.Match(t, r.Output("list"), id+` .* no price `)
		if v := r.Status(id); v.Total.Unpriced < 30_000 || v.Total.Cost != 0 {
			t.Errorf("its total is %+v", v.Total)
		}

		rig.Must(t, r.Prime.SetScript(primesim.Script{Call: script.Call}))
		r.Configure("max_daily_tokens: none")
		rig.AwaitAck(t, r.Alice, askID, `(?s) completed: .* tokens, no price`)
	})
}

func TestDoctorWarnsOfAModelThatHasNoPrice(t *testing.T) {
	t.Parallel()
	r := rig.OnSimulatedMesh(t, primesim.Script{Call: primesim.Call{Input: 1000}})
	r.ReplaceGH()
	rig.Match(t, r.Says("doctor"), `(?s)warn +Models' prices.*no price for sim/driver.*500M tokens a day`)
}
