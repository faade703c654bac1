//go:build realprime

package realprime

import (
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/prime/agent/agenttest"
)

func TestRealModelWithNoPriceCountsAgainstTheDailyTokens(t *testing.T) {
	r := idleRealRig(t)
	r.Configure("max_daily_tokens: 8k")
	r.serveReal()
	askID := r.begin("")
	r.delegate() // From here on, only the specialist spends.

	r.repeatUntil(slowLoop, func() bool { return r.view().Suspended })
	rig.AwaitText(t, r.asker, `reached the daily cap of 8(\.0)?k tokens with no price`)
	rig.Match(t, r.Output("list"), ` no price `)
	if total := r.view().Total; total.Unpriced < 8000 || total.Unpriced != total.Tokens || total.Cost != 0 {
		t.Errorf("its total is %+v", total)
	}

	r.Configure("max_daily_tokens: none")
	r.expect(realIdea)
	rig.Match(t, r.finish(askID), ` tokens, no price; `)
}

func TestRealDoctorWarnsOnlyOfAModelWithNoPrice(t *testing.T) {
	t.Parallel()
	for model, warns := range map[string]bool{agenttest.UnpricedModel: true, agenttest.PricedModel: false} {
		t.Run(model, func(t *testing.T) {
			r := idleRealRig(t)
			r.replaceGH()
			r.Configure("prime: " + r.real.Exe + "\nprofiles: {default: {model: " + model + "}}")
			said := r.Says("doctor")
			rig.Match(t, said, `ok +Models: Prime offers `+model)
			if strings.Contains(said, "Models' prices") != warns || strings.Contains(said, "no price for "+model) != warns {
				t.Errorf("doctor said:\n%s", said)
			}
		})
	}
}
