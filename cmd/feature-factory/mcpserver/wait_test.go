package mcpserver

import (
	"testing"
	"time"

	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

func TestOnlyAnOpenWaitThatIsNewEndsALongWait(t *testing.T) {
	t.Parallel()
	waiting, revising := desk.View{State: run.Waiting}, desk.View{State: run.Following, RevisionWaits: "ff-00000002"}
	for name, c := range map[string]struct {
		run   desk.View
		event run.EventType
		want  bool
	}{
		"a phase":                     {desk.View{State: run.Working}, run.EventPhase, false},
		"a gate":                      {waiting, run.EventWaiting, true},
		"a gate that has been seen":   {waiting, run.EventReleased, false},
		"a gate that is answered":     {desk.View{State: run.Working}, run.EventWaiting, false},
		"a revision's gate":           {revising, run.EventRevisionWaits, true},
		"a revision's gate, answered": {desk.View{State: run.Following}, run.EventRevisionWaits, false},
		"checks beside an older gate": {revising, run.EventChecks, false},
	} {
		if got := isNewWait(desk.View{}, desk.Update{Run: c.run, Events: []run.Event{{Type: c.event}}}); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
	for value, want := range map[string]time.Duration{
		"": usualWait, "3h": 3 * time.Hour, "7200": 2 * time.Hour, "9d": longestEndOrGate,
	} {
		if got, err := readTimeout(value, longestEndOrGate); got != want || err != nil {
			t.Errorf("%q reads as %v, %v; want %v", value, got, err, want)
		}
	}
}
