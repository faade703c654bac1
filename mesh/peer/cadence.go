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
	// staleAfter is the age at which a change is no longer news, as after a restart.
	staleAfter = 10 * time.Second
	// alertsOnly is the level of a run in a batch: what may need someone to act.
	alertsOnly run.Notify = "alerts"
)

// Pace says how often an asker hears of a run. Each notify can cost it a paid turn.
type Pace struct {
	Gap       time.Duration // the least between two changes of phase
	Heartbeat time.Duration // the most silence while a run works
	AskAgain  time.Duration // before a gate that got no clear answer is asked again; it grows fivefold
	JobPoll   time.Duration // between looks at whether a job was cancelled
	Inbox     time.Duration // before a result or a gate that cannot be delivered is also left with the daemon's "human"
}

// DefaultPace returns the pace that the manual describes.
func DefaultPace() Pace {
	return Pace{Gap: 2 * time.Minute, Heartbeat: time.Hour, AskAgain: 2 * time.Second, JobPoll: 5 * time.Second, Inbox: 10 * time.Minute}
}

// A cadence decides which of a run's changes an asker hears of, and when.
type cadence struct {
	Pace
	level run.Notify
	since time.Time // when it asked; what came before is an earlier life of the run

	last    time.Time // of the last message
	lines   int
	pending bool // a change of phase is waiting for the gap to pass
	working bool
}

// news takes in a run's newest events, and returns the lines to send now.
// asked names who gets the run's questions, unless that is the asker itself.
func (c *cadence) news(v wording.View, events []run.Event, asked string, now time.Time) (lines []string) {
	for i, e := range events {
		newest := i == len(events)-1
		stale := now.Sub(e.At) > staleAfter && (v.State == run.Ended || !newest && e.Type != run.EventStarted)
		switch {
		case c.level == run.NotifyNone || e.At.Before(c.since) || stale:
		case e.Type.Class() == run.EventAlert, c.level == run.NotifyAll && (e.Type == run.EventPhase || e.Type == run.EventProgress):
			lines = append(lines, v.Working(wording.Event(e)))
		case e.Type == run.EventWaiting && newest && v.State == run.Waiting && asked != "":
			lines = append(lines, fmt.Sprintf("%s That is for %s to answer.", v.Line(), asked))
		case e.Type == run.EventStarted && c.level != alertsOnly:
			lines = append(lines, v.Started())
		case e.Type == run.EventPhase:
			c.pending = v.Phase != factory.Phases[0] // which "started" implies
		}
	}
	// A night spent at a gate is no silence to make up for.
	if len(lines) > 0 || !c.working {
		c.last = now
	}
	c.working = v.State == run.Working
	if at, ok := c.due(); ok && !at.After(now) {
		c.last, c.pending, c.lines = now, false, c.lines+1
		return append(lines, v.Line())
	}
	return lines
}

// due returns when the run's status is next to be told, if it is.
func (c *cadence) due() (time.Time, bool) {
	wanted := c.working && c.level != run.NotifyNone && c.level != alertsOnly
	switch {
	case c.lines >= maxLines: // only a run that outlasts the default budget is heard of again
		return c.last.Add(6 * c.Heartbeat), wanted
	case c.pending:
		return c.last.Add(c.Gap), wanted
	default:
		return c.last.Add(c.Heartbeat), wanted
	}
}
