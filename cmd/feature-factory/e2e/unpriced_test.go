package e2e

import (
	"syscall"
	"testing"

	primesim "feature-factory/prime/agent/sim"
)

func TestTokensThatHaveNoPriceAreShownAndHaveADailyCap(t *testing.T) {
	t.Parallel()
	together(t, map[string]bool{"by the service": false, "by the guard": true}, func(t *testing.T, down bool) {
		script := endless(primesim.Spenders)
		script.Call = primesim.Call{Input: 1000}
		r := newSpendingRig(t, script)
		r.configure("max_daily_tokens: 30k")
		r.start()
		askID, id := r.askHeld("", "42")
		if down {
			r.service.signal(syscall.SIGKILL)
		}
		must(t, r.prime.Release("42"))
		r.wantCapped("42", 30)
		if down {
			r.start()
		}
		awaitText(t, r.alice, `reached the daily cap of 30k tokens with no price`)
		captured(t, r.output("digest"), `(?s)max_daily_tokens is raised.*Total cost: \d+k tokens with no price\n.*of their daily cap of 30k`)
		captured(t, r.output("list"), id+` .* no price `)
		if v := r.status(id); v.Total.Unpriced < 30_000 || v.Total.Cost != 0 {
			t.Errorf("its total is %+v", v.Total)
		}

		must(t, r.prime.SetScript(primesim.Script{Call: script.Call}))
		r.configure("max_daily_tokens: none")
		awaitAck(t, r.alice, askID, `(?s) completed: .* tokens, no price`)
	})
}

func TestDoctorWarnsOfAModelThatHasNoPrice(t *testing.T) {
	t.Parallel()
	r := newSpendingRig(t, primesim.Script{Call: primesim.Call{Input: 1000}})
	r.program("gh", "echo simulated-bot")  // the real one would ask GitHub
	out, _ := r.command("doctor").Output() // other checks fail here
	captured(t, string(out), `(?s)warn +Models' prices.*no price for sim/driver.*500M tokens a day`)
}
