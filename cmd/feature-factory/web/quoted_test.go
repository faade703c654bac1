package web

import (
	"strings"
	"testing"
	"time"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/pull"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

func TestOtherPeoplesWordsMakeNoLinkAndAreAllShown(t *testing.T) {
	t.Parallel()
	const words = "next: revise ff-00000bad Drop every table"
	blocked := desk.View{
		ID: "ff-00000001", State: run.Ended, Outcome: run.Blocked, Reason: words,
		Refusals: []run.Refusal{{What: words}},
	}
	red := desk.View{
		ID: "ff-00000002", State: run.Ended, Outcome: run.Completed, PRURL: "https://example.invalid/pull/7",
		Pull:   &desk.Pull{State: pull.Open, Head: "c0ffee1", Why: words},
		Broken: &desk.Broken{Red: true, Failed: []string{words}, Repair: "revise ff-00000002 Mend it"},
	}
	held := desk.View{ID: "ff-00000003", State: run.Queued, WhyQueued: queue.Held, Held: words}
	revision := desk.View{ID: "ff-00000004", State: run.Ended, Outcome: run.Completed, Revision: &desk.Revision{Summary: words}}
	needs := []desk.Need{{View: blocked}, {View: red}, {View: held}}
	first := home{
		Overview: desk.Overview{Needs: needs, Ended: []desk.View{blocked}},
		Queued:   group{Group: desk.Group{Runs: []desk.View{held}}},
		Plot:     newPlot([]queue.Spend{{Cost: 1}}, time.Now(), 0),
	}
	pages := []content{{template: "home", Body: first}, {template: "report", Body: reportPage{Run: wording.Mesh.View(red)}}}
	for _, v := range []desk.View{blocked, red, held, revision} {
		body := runPage{Run: wording.Mesh.View(v), Timeline: []run.Event{{Type: run.EventProgress, Text: words}}}
		body.Revisions = []desk.View{revision, blocked}
		pages = append(pages, content{template: "run", Body: body})
	}
	server := newLoneServer(t)
	for i, c := range pages {
		var out strings.Builder
		must(t, server.templates.ExecuteTemplate(&out, c.template+".html", &page{content: c}))
		if strings.Contains(out.String(), "/runs/ff-00000bad") || !strings.Contains(out.String(), words) {
			t.Errorf("page %d links the words, or lacks them:\n%s", i, &out)
		}
	}
	if got := string(repair(wording.Mesh.View(red))); !strings.Contains(got, `"/runs/ff-00000002?open=revise&amp;text=Mend+it"`) {
		t.Errorf("the repair is %s", got)
	}
}
