//go:build realprime

package e2e

import (
	"strings"
	"testing"

	"feature-factory/prime/agent/agenttest"
)

func TestRealModelWithNoPriceCountsAgainstTheDailyTokens(t *testing.T) {
	r, ep := idleRealRig(t)
	r.configure("max_daily_tokens: 8k")
	r.serveReal()
	awaitPeer(t, ep)
	askID := r.begin("")
	r.delegate() // from here on, only the specialist spends

	r.repeatUntil(slowLoop, func() bool { return r.view().Paused })
	awaitText(t, r.asker, `reached the daily cap of 8(\.0)?k tokens with no price`)
	captured(t, r.output("list"), ` no price `)
	if total := r.view().Total; total.Unpriced < 8000 || total.Unpriced != total.Tokens || total.Cost != 0 {
		t.Errorf("its total is %+v", total)
	}

	r.configure("max_daily_tokens: none")
	r.expect(realIdea)
	captured(t, r.finish(askID), ` tokens, no price; `)
}

func TestRealDoctorWarnsOnlyOfAModelWithNoPrice(t *testing.T) {
	t.Parallel()
	for model, warns := range map[string]bool{agenttest.UnpricedModel: true, agenttest.PricedModel: false} {
		t.Run(model, func(t *testing.T) {
			r, _ := idleRealRig(t)
			r.replaceGH()
			r.configure("prime: " + r.real.Exe + "\nprofiles: {default: {model: " + model + "}}")
			said := r.says(nil, "doctor")
			captured(t, said, `ok +Models: Prime offers `+model)
			if strings.Contains(said, "Models' prices") != warns || strings.Contains(said, "no price for "+model) != warns {
				t.Errorf("doctor said:\n%s", said)
			}
		})
	}
}
