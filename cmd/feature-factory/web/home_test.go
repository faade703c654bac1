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
		">ff-00000004</a>":         true,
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

func TestTheFirstPageHasTheOrderAndAdvisesNoMergeOfABrokenPullRequest(t *testing.T) {
	t.Parallel()
	name := func(n string) desk.PullName {
		return desk.PullName{Run: "ff-0000000" + n, URL: "https://example.invalid/pull/" + n}
	}
	red := desk.View{ID: name("3").Run, PRURL: name("3").URL, State: run.Ended, Outcome: run.Completed}
	red.Broken = &desk.Broken{Red: true, Failed: []string{"test"}, Repair: "run --until green " + red.ID}
	plan := desk.MergePlan{
		Repo: "example/shop", Base: "main", Tip: "c0ffee1",
		Order:     []desk.MergeStep{{PlannedPull: desk.PlannedPull{PullName: name("1")}, Ready: true}},
		LeftOut:   []desk.LeftOut{{PlannedPull: desk.PlannedPull{PullName: name("2")}, Files: []string{"<b>"}, Followed: true}},
		Conflicts: []desk.Conflict{{Between: [2]desk.PullName{name("1"), name("2")}, Files: []string{"<b>"}}},
	}
	untried := desk.MergePlan{Repo: "example/depot", Base: "main", Unknown: "origin is down"}
	o := desk.Overview{Needs: []desk.Need{{View: red}}, NeedCount: 1, Merges: []desk.MergePlan{plan, untried}}
	body := home{Overview: o, Things: 1, Plot: newPlot([]queue.Spend{{Cost: 1}}, time.Now(), 0)}
	var out strings.Builder
	must(t, newLoneServer(t).templates.ExecuteTemplate(&out, "home.html", &page{content: content{Body: body}}))
	for text, want := range map[string]bool{
		`is red: test. Next: <a href="/?open=start&amp;text=--until+green+ff-00000003#start">`: true,

		"It is ready":                              true,
		"Its run then repairs it":                  true,
		"PR #1 with PR #2 in &lt;b&gt;":            true,
		"conflicts are not known (origin is down)": true,
		">Merge <": false,
	} {
		if strings.Contains(out.String(), text) != want {
			t.Errorf("that the page has %q is %v", text, !want)
		}
	}
}

func TestALongReasonCanBeReadInItsRow(t *testing.T) {
	t.Parallel()
	reason := strings.Repeat("The migration fails. ", 60) + "It needs a key."
	o := desk.Overview{Ended: []desk.View{{ID: "ff-00000001", State: run.Ended, Outcome: run.Blocked, Reason: reason}}}
	body := home{Overview: o, Plot: newPlot([]queue.Spend{{Cost: 1}}, time.Now(), 0)}
	var out strings.Builder
	must(t, newLoneServer(t).templates.ExecuteTemplate(&out, "home.html", &page{content: content{Body: body}}))
	if !strings.Contains(out.String(), reason+"</p></details>") {
		t.Errorf("the page lacks the whole reason:\n%s", &out)
	}
}
