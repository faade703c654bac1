package peer

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
)

// A change happens to a run, so many minutes after it was asked for.
type change struct {
	minute int
	kind   run.EventType
	text   string // For a new phase, it is the name.
}

var began = time.Date(2026, 1, 1, 9, 0, 0, 0, time.UTC)

// listen plays changes to a throttle, and returns when it says what.
func listen(level run.Notify, minutes int, changes ...change) (heard []string) {
	c := throttle{Pace: DefaultPace(), level: level, since: began}
	v := wording.Mesh.View(desk.View{ID: "ff", State: run.Working})
	for minute := range minutes + 1 {
		now := began.Add(time.Duration(minute) * time.Minute)
		var events []run.Event
		for _, ch := range changes {
			if ch.minute != minute {
				continue
			}
			events = append(events, run.Event{At: now, Type: ch.kind, Text: ch.text})
			v.State = run.Working
			switch ch.kind {
			case run.EventPhase:
				v.Phase = factory.Phase(ch.text)
				v.Detail = ch.text
			case run.EventWaiting:
				v.State = run.Waiting
				v.Wait = &desk.Wait{Gate: ch.text}
			}
		}
		for _, line := range c.lines(v, events, "", now) {
			words := strings.Fields(line)
			heard = append(heard, fmt.Sprint(minute, " ", strings.TrimSuffix(words[1]+words[2], `:""`)))
		}
	}
	return heard
}

func TestThrottle(t *testing.T) {
	t.Parallel()
	start := change{0, run.EventStarted, ""}
	busy := []change{
		start, {0, run.EventPhase, "story"}, {3, run.EventPhase, "spec"}, {4, run.EventPhase, "plan"},
		{5, run.EventPhase, "build"}, {8, run.EventProgress, "api"}, {9, run.EventAlert, "paused"},
	}
	for name, tt := range map[string]struct{ got, want []string }{
		"a gap, and the newest wins": {
			listen("", 20, busy...), []string{"0 started", "3 working:spec", "5 working:build", "9 working:paused"},
		},
		"all": {listen(run.NotifyAll, 20, busy...), []string{
			"0 started", "0 working:story", "3 working:spec", "4 working:plan", "5 working:build", "8 working:api",
			"9 working:paused",
		}},
		"none":       {listen(run.NotifyNone, 200, busy...), nil},
		"in a batch": {listen(alertsOnly, 200, busy...), []string{"9 working:paused"}},
		"a line an hour": {
			listen("", 150, start, change{10, run.EventPhase, "build"}),
			[]string{"0 started", "10 working:build", "70 working:build", "130 working:build"},
		},
		"a night at a gate": {
			listen("", 700, start, change{1, run.EventPhase, "story"}, change{5, run.EventWaiting, "story"},
				change{600, run.EventNote, "approve"}),
			[]string{"0 started", "660 working:story"},
		},
	} {
		if diff := cmp.Diff(tt.want, tt.got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestStraightRunTakesTenMessages(t *testing.T) {
	t.Parallel()
	changes := []change{{0, run.EventStarted, ""}}
	for i := range 15 { // A run may go back to an earlier phase.
		changes = append(changes, change{3 + 3*i, run.EventPhase, string(factory.Phases[1+i%6])})
	}
	const queuedAndResult = 2
	if heard := listen("", 6*60, changes...); len(heard)+queuedAndResult != 10 {
		t.Errorf("heard %q", heard)
	}
}

func TestNoBacklogAfterARestart(t *testing.T) {
	t.Parallel()
	events := []run.Event{
		{At: began.Add(-time.Hour), Type: run.EventStarted},
		{At: began, Type: run.EventStarted},
		{At: began, Type: run.EventAlert, Text: "paused"},
		{At: began, Type: run.EventPhase, Text: "build"},
	}
	for state, want := range map[run.State]int{run.Working: 2, run.Ended: 0} {
		c := throttle{Pace: DefaultPace(), level: run.NotifyAll, since: began}
		if lines := c.lines(wording.Mesh.View(desk.View{State: state}), events, "", began.Add(time.Hour)); len(lines) != want {
			t.Errorf("of a run that is %s, told %q", state, lines)
		}
	}
}
