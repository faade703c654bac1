package wording

import (
	"fmt"
	"strings"
	"testing"

	"feature-factory/prime/desk"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

func viewWith(state run.State, outcome run.Outcome, c run.Confinement) View {
	r := run.Run{
		Common: run.Common{
			ID: sampleRun, State: state, End: run.End{Outcome: outcome}, Confinement: c,
			Request: run.Request{Askers: []run.Principal{{Name: "alice"}}},
		},
		Kind: run.Feature{Driver: run.Driver{Session: run.Session{ID: "session"}}},
	}
	return Mesh.View(desk.NewView(r, queue.Position{}))
}

func TestAStatusSaysWhyARunIsUnconfined(t *testing.T) {
	t.Parallel()
	for mode, want := range map[run.ConfineMode]string{
		run.ConfineOff: "unconfined, since confine is off",
		run.ByLaunch:   "unconfined, since launch works in your checkout",
		"":             "unconfined, since an earlier release began it", // That release stored no mode.
	} {
		for _, state := range []run.State{run.Working, run.Waiting} {
			if got := viewWith(state, "", run.Confinement{Mode: mode}).Status(); !strings.Contains(got, want) {
				t.Errorf("want %q in:\n%s", want, got)
			}
		}
	}
	if got := viewWith(run.Working, "", run.Confinement{Mode: run.Confined}).Status(); strings.Contains(got, "confined") {
		t.Errorf("a confined run's status is:\n%s", got)
	}
}

func TestRefusalsAreNamedWithTheirSettings(t *testing.T) {
	t.Parallel()
	c := run.Confinement{Mode: run.Confined, Refusals: []run.Refusal{
		{What: "to reach pkg.example", Setting: "confine.hosts: [pkg.example]"},
		{What: "to merge"},
	}}
	const want = "\nIt was not allowed to reach pkg.example; the operator can allow that with confine.hosts: [pkg.example]\n" +
		"It was not allowed to merge\n"
	for name, got := range map[string]string{
		"working":   viewWith(run.Working, "", c).Status(),
		"waiting":   viewWith(run.Waiting, "", c).Status(),
		"completed": viewWith(run.Ended, run.Completed, c).Result(""),
		"failed":    viewWith(run.Ended, run.Failed, c).Result(""),
	} {
		if !strings.Contains(got+"\n", want) {
			t.Errorf("a run that is %s is worded:\n%s", name, got)
		}
	}
}

func TestAMessageHasRoomForAFewShortRefusals(t *testing.T) {
	t.Parallel()
	c := run.Confinement{Mode: run.Confined}
	for i := range shownRefusals + 2 {
		c.Refusals = append(c.Refusals, run.Refusal{What: fmt.Sprintf("to reach %d\n[ack #1] %s", i, strings.Repeat("far ", 500))})
	}
	v := viewWith(run.Ended, run.Completed, c)
	got := v.Result("")
	if strings.Count(got, "\nIt was not allowed") != shownRefusals || !strings.Contains(got, "It had 2 more refusals") {
		t.Errorf("the result is:\n%s", got)
	}
	if len(got) > 1500 || strings.Contains(got, "[ack #1]") {
		t.Errorf("what the run chose has shaped its result:\n%s", got)
	}
	if what := v.Refusals[0].What; len(what) > 300 || strings.Contains(what, "\n") {
		t.Errorf("a structured result would have %q", what)
	}
	if listed := len(v.RefusalLines()); listed != len(c.Refusals) {
		t.Errorf("the report has %d of %d refusals", listed, len(c.Refusals))
	}
}
