package sessions

import (
	"context"
	"os"
	"time"

	"feature-factory/prime/run"
	"feature-factory/profiles"
)

const (
	tick      = 200 * time.Millisecond // between checks of run.json
	slowPoll  = 3 * time.Second        // between questions to Prime while nothing is about to happen
	quickPoll = 20 * time.Millisecond  // while an end or a gate is moments away
)

// PollInterval returns how long to wait before the next poll, given the run before the last poll and after it.
// [Controller.Rest] ends the wait early if the run's files change.
func PollInterval(before, r run.Run) time.Duration {
	switch {
	case r.State == run.Ended || r.State == run.Queued || !r.HasDriver():
		return 0
	case r.State == run.Waiting, r.InTask() && r.State != run.Finishing:
		return slowPoll
	case r.Driver().Vitals.IdlePolls == 1, r.State == run.Finishing && r.InState < time.Second:
		return quickPoll
	}
	nearGate := r.Profile.Mode == profiles.Gated && r.Build().Skill.Pending != ""
	nearEndOrGate := r.State == run.Finishing || nearGate
	talking := r.Session().Transcript.Messages != before.Session().Transcript.Messages || len(r.Driver().Outbox.Messages) > 0
	idle := r.Driver().Vitals.IdlePolls > 0 && r.Session().Transcript.LastError == ""
	if nearEndOrGate || talking || idle || r.Driver().Vitals.Lost > 0 {
		return tick
	}
	return slowPoll
}

// Rest waits for about limit. It returns sooner for a command, and when run.json, the transcript or a watched branch changes.
func (c *Controller) Rest(ctx context.Context, limit time.Duration) {
	end := c.cfg.Clock.Now().Add(limit)
	if limit >= tick { // All runs wake on the same beat, which lets the process sleep in between.
		end = end.Add(end.Truncate(tick).Sub(end))
	}
	for {
		now := c.cfg.Clock.Now()
		if !now.Before(end) {
			return
		}
		nextBeat := now.Truncate(tick).Add(tick)
		select {
		case <-ctx.Done():
			return
		case <-c.entry.Woken():
			return
		case <-c.cfg.Clock.After(min(end.Sub(now), nextBeat.Sub(now))):
			if c.watcher.Changed() || c.transcriptGrew() {
				return
			}
		}
	}
}

// transcriptGrew reports whether the driver has written anything since the last poll.
// Polling at once then keeps a quick loop of tool calls from overrunning its budget between two slow polls.
func (c *Controller) transcriptGrew() bool {
	r := c.entry.Run()
	info, err := os.Stat(c.cfg.Dir.Transcript(r.ID))
	return err == nil && info.Size() > r.Session().Transcript.Offset
}
