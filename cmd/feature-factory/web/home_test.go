package web

import (
	"strings"
	"testing"
	"time"

	"feature-factory/prime/desk"
	"feature-factory/prime/pull"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

func TestTheMorningsPage(t *testing.T) {
	t.Parallel()
	v := desk.View{
		ID: "ff-00000001", State: run.Ended, Outcome: run.Completed,
		PRURL: "https://example.invalid/pull/7", Total: desk.Amounts{Cost: 6},
		Pull: &desk.Pull{State: pull.Open, Head: "c0ffee1", MovedBy: "ff-00000002", Revisions: 1, Cost: 0.5},
	}
	failing := desk.View{ID: "ff-00000003", State: run.Queued, PreflightFailure: "origin has no branch main"}
	inConflict := desk.Pull{State: pull.Open, Head: "c0ffee1", Conflict: true}
	o := desk.Overview{
		Load:      queue.Load{Paused: "by lead", Capped: true, Relief: queue.Relief{At: time.Now(), Cap: 33.89}},
		Needs:     []desk.Need{{View: v, Merge: true, AwaitedBy: []string{"ff-00000004"}}, {View: failing}},
		NeedCount: 2,
		Ended:     []desk.View{v},
	}
	o.LeftOpen = []desk.PullReport{{Run: v.ID, Title: "Export", URL: v.PRURL, Pull: inConflict}}
	body := home{Overview: o, Things: 4, Plot: newPlot([]queue.Spend{{Cost: 1}}, time.Now(), 0)}
	var out strings.Builder
	must(t, newLoneServer(t).templates.ExecuteTemplate(&out, "home.html", &page{content: content{Body: body}}))
	for text, want := range map[string]bool{
		`id="paused"`:              true,
		"raised to 33.89":          true,
		"holds up ff-00000004":     true,
		"origin has no branch":     true,
		"<code>ff-00000001</code>": true,
		"revised by ff-00000002":   true,
		"badge good":               false,
		"$6.00":                    true,
		"$6.50":                    false,

		`dot bad">open, in conflict with its base`: true,
	} {
		if strings.Contains(out.String(), text) != want {
			t.Errorf("that the page has %q is %v", text, !want)
		}
	}
}
