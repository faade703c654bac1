package onevent

import (
	"testing"
	"time"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

func TestASilentMachineIsToldOnceForAllItsRuns(t *testing.T) {
	t.Parallel()
	d, f := newDoor(t)
	silentOn := func(machine string) journal.RunEvent {
		r := f.add()
		r.Site = run.Site{Machine: machine, Away: true, Unreachable: true}
		return f.event(r, run.EventUnreachable, machine)
	}
	first := silentOn("ci-1")
	wantNews(t, d, first, Unreachable, "", "the machine ci-1 gives no sign of life", "feature-factory machine forget ci-1")
	wantNoNews(t, d, silentOn("ci-1"))
	wantNews(t, d, silentOn("ci-2"), Unreachable, "", "machine forget ci-2")

	f.runs[0].Site.Unreachable = false
	f.runs[1].Site.Unreachable = false
	wantNoNews(t, d, first)
	d.forgetMendedCauses()
	wantNews(t, d, silentOn("ci-1"), Unreachable, "")
	wantNoNews(t, d, silentOn("ci-2"))
}

func TestTheCommandIsGivenTheRunsMachine(t *testing.T) {
	t.Parallel()
	command := Command{Script: `printf %s "${FACTORY_EVENT_MACHINE-unset}"`}
	for machine, want := range map[string]string{"": "unset", "attic": "attic"} {
		event := &Event{Run: new(wording.Shell.View(desk.View{Machine: machine}))}
		if got, err := command.run(t.Context(), event, time.Minute); string(got) != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}
