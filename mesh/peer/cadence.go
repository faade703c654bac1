package peer

import (
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/run"
)

// maxLines keeps a run that goes straight through to ten messages, with its
// queueing, its start and its result.
const maxLines = 7

// Pace says how often an asker hears of a run. Each notify can cost it a paid turn.
type Pace struct {
	Gap       time.Duration // the least between two changes of phase
	Heartbeat time.Duration // the most silence while a run works
	AskAgain  time.Duration // before a gate that got no clear answer is asked again; it grows fivefold
	JobPoll   time.Duration // between looks at whether a job was cancelled
}

// DefaultPace returns the pace that the manual describes.
func DefaultPace() Pace {
	return Pace{Gap: 2 * time.Minute, Heartbeat: time.Hour, AskAgain: 2 * time.Second, JobPoll: 5 * time.Second}
}

// A cadence decides which of a run's changes an asker hears of, and when.
type cadence struct {
	Pace
	level   run.Notify
	last    time.Time // of the last message
	lines   int
	pending bool // a change of phase is waiting for the gap to pass
}

// hear reports whether an event is to be told at once.
func (c *cadence) hear(e run.Event, phase factory.Phase) bool {
	switch e.Kind {
	case run.EventStarted, run.EventAlert:
		return c.level != run.NotifyNone
	case run.EventPhase:
		c.pending = c.level != run.NotifyAll && phase != factory.Phases[0] // which "started" implies
		return c.level == run.NotifyAll
	case run.EventProgress:
		return c.level == run.NotifyAll
	default:
		return false
	}
}

// due returns when a working run's status is next to be told.
func (c *cadence) due() (time.Time, bool) {
	if c.pending && c.lines < maxLines {
		return c.last.Add(c.Gap), c.level != run.NotifyNone
	}
	return c.last.Add(c.Heartbeat), c.level != run.NotifyNone
}

// told records the status line that due asked for.
func (c *cadence) told(now time.Time) {
	c.last, c.pending = now, false
	c.lines++
}
