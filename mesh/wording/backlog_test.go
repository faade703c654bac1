package wording

import (
	"strings"
	"testing"
	"time"

	"feature-factory/prime/desk"
	"feature-factory/prime/queue"
)

// backlogMessages words a run that comes after another, and the daily cap.
func backlogMessages(x texts, queued, cancelled View) map[string]string {
	after := func(v View, a desk.Awaited) string {
		a.ID = "ff-0badc0de"
		a.Title = x.title
		a.Repo = x.name
		v.WhyQueued = queue.After
		v.Awaits = []desk.Awaited{a}
		return Mesh.View(v.View).Status()
	}
	capped := queued
	capped.WhyQueued = queue.DailyCap
	capped.Relief = queue.Relief{At: time.Date(2026, 3, 2, 18, 5, 0, 0, time.UTC), Cap: 33.89}
	return map[string]string{
		"after, queued":    after(queued, desk.Awaited{PRURL: x.url}),
		"after, cancelled": after(cancelled, desk.Awaited{PRURL: x.url}),
		"after, closed":    after(cancelled, desk.Awaited{PRURL: ordinary.url, Closed: true}),
		"after, stopped":   after(cancelled, desk.Awaited{Stopped: true}),
		"capped":           capped.Status(),
		"capped, the load": heading(Load(queue.Load{Slots: 2, Capped: true, DayCost: 30.5, DayCap: 32, Relief: capped.Relief})),
		"unpaused":         Mesh.Reply(desk.Command{Verb: desk.Resume, All: true}, desk.Reply{}),
	}
}

func TestARetrysReportSaysWhatItRetries(t *testing.T) {
	t.Parallel()
	got := Shell.Report(desk.Report{View: desk.View{ID: sampleRun, RetryOf: "ff-0badc0de"}, Advice: "Use cents"})
	if !strings.Contains(got, "- Retry of: ff-0badc0de\n") || !strings.Contains(got, "## Words for this retry\n\n> Use cents") {
		t.Error(got)
	}
}
