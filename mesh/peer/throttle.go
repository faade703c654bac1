package peer

import (
	"fmt"
	"time"

	"feature-factory/mesh/wording"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
)

const (
	// maxLines keeps a run that goes straight through to ten messages, with its
	// queueing, its start and its result.
	maxLines = 7
	// staleAfter is the age at which an event is no longer news, as after a restart.
	staleAfter = 10 * time.Second
	// alertsOnly is the level of a run in a batch. The asker hears only what may need someone to act.
	alertsOnly run.Notify = "alerts"
)

// A throttle decides which of a run's changes an asker hears of, and when.
type throttle struct {
	Pace
	level run.Notify
	since time.Time // since is when the asker asked. Earlier events belong to an earlier attempt.

	lastSent time.Time
	sent     int  // sent counts the lines that were due to a new phase or to silence.
	newPhase bool // A change of phase is waiting for the gap to pass.
	working  bool
}

// lines takes in a run's newest events, and returns the lines to send now.
// answerer names who gets the run's questions, and is "" if the asker does.
func (t *throttle) lines(v wording.View, events []run.Event, answerer string, now time.Time) (lines []string) {
	for i, e := range events {
		newest := i == len(events)-1
		overtaken := v.State == run.Ended || !newest && e.Type != run.EventStarted
		stale := now.Sub(e.At) > staleAfter && overtaken
		if t.level == run.NotifyNone || e.At.Before(t.since) || stale {
			continue
		}
		isProgress := e.Type == run.EventPhase || e.Type == run.EventProgress
		switch {
		case e.Type.Class() == run.EventAlert, t.level == run.NotifyAll && isProgress:
			lines = append(lines, v.Working(wording.Event(e)))
		case e.Type == run.EventWaiting && newest && v.State == run.Waiting && answerer != "":
			lines = append(lines, fmt.Sprintf("%s That is for %s to answer.", v.Line(), answerer))
		case e.Type == run.EventStarted && t.level != alertsOnly:
			lines = append(lines, v.Started())
		case e.Type == run.EventPhase:
			t.newPhase = v.Phase != factory.Phases[0] // "started" implies the first phase.
		}
	}

	// Only time at work counts as silence, so a night at a gate is not followed by a heartbeat.
	if len(lines) > 0 || !t.working {
		t.lastSent = now
	}
	t.working = v.State == run.Working
	if at, ok := t.due(); ok && !at.After(now) {
		t.lastSent = now
		t.newPhase = false
		t.sent++
		lines = append(lines, v.Line())
	}
	return lines
}

// due returns when the run's status is next to be sent, and false if it is not to be.
func (t *throttle) due() (at time.Time, ok bool) {
	ok = t.working && t.level != run.NotifyNone && t.level != alertsOnly
	switch {
	case t.sent >= maxLines: // Only a run that outlasts the default budget is heard of again.
		return t.lastSent.Add(6 * t.Heartbeat), ok
	case t.newPhase:
		return t.lastSent.Add(t.Gap), ok
	default:
		return t.lastSent.Add(t.Heartbeat), ok
	}
}
