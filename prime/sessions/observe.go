package sessions

import (
	"context"
	"errors"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/guard"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
	"feature-factory/prime/secrets"
	"feature-factory/prime/util/clip"
	"feature-factory/prime/util/clock"
)

const (
	// callLimit bounds a call to Prime, so that a silent daemon cannot keep a poll from enforcing the caps.
	callLimit = 10 * time.Second
	// reviveEvery paces the restarts of a daemon that died under a working session.
	reviveEvery = 5 * time.Second
	// longestGap is longer than any gap between two polls. A longer one means that the service was down, or the machine asleep.
	longestGap = 45 * time.Second
)

// observe takes a snapshot of a run. It asks Prime first and reads the files after,
// so that an idle driver is never judged by files that are older than its last turn.
func (c *Controller) observe(ctx context.Context, r *run.Run) run.Snapshot {
	var snapshot run.Snapshot
	linked := r.Link() == run.Linked
	if linked {
		c.askPrime(ctx, r, &snapshot)
	}
	c.readTranscript(r, &snapshot)
	if linked && snapshot.Presence == run.Absent && snapshot.Transcript.Archived {
		snapshot.Presence = run.Stopped // Neither a crash nor an eviction archives the file.
	}
	c.askUsage(ctx, r, &snapshot)
	snapshot.Refusals = c.readRefusals(r)
	c.confineWatcher(r)
	switch kind := r.Kind.(type) {
	case run.Feature:
		c.readSandbox(ctx, r, kind, &snapshot)
	case run.Revision:
		c.readClone(ctx, r, kind, &snapshot)
	}
	c.measureTime(r, &snapshot)
	return snapshot
}

func (c *Controller) askPrime(ctx context.Context, r *run.Run, snapshot *run.Snapshot) {
	ctx, cancel := clock.WithTimeout(ctx, c.cfg.Clock, callLimit)
	defer cancel()
	err := c.connect(ctx, *r)
	if err == nil {
		snapshot.Daemon = c.client.Hello.Identity()
		snapshot.Session, err = c.client.State(ctx, r.Session().ActiveID)
	}
	if err == nil && snapshot.Session.Busy && c.watcher.Changed() { // A long turn may have started a server.
		snapshot.Session.Commands, err = c.client.RunningCommands(ctx, r.Session().ActiveID)
	}
	workerLives := func() bool { return c.cfg.Processes.Alive(c.cfg.Dir.Place(*r)) }
	switch {
	case err == nil:
		snapshot.Presence = run.Live
	case errors.Is(err, agent.ErrWorkerFailed):
		snapshot.Presence = run.Absent
	case errors.Is(err, agent.ErrWorkerRecovering):
		snapshot.Presence = run.Unreachable
	case errors.Is(err, agent.ErrUnknownSession):
		if snapshot.Daemon != r.Session().Daemon && workerLives() {
			snapshot.Presence = run.Unreachable // The worker has yet to join the new daemon.
		}
	case errors.Is(err, agent.ErrNoDaemon):
		if workerLives() { // The worker outlives its daemon, so the run goes on.
			snapshot.Presence = run.Unreachable
			c.reviveDaemon(ctx, *r)
		}
	default:
		snapshot.Presence = run.Unreachable
		c.disconnect()
	}
}

// askUsage asks Prime what the session has spent, if that may have changed.
func (c *Controller) askUsage(ctx context.Context, r *run.Run, snapshot *run.Snapshot) {
	wrote := snapshot.Transcript.Offset != r.Session().Transcript.Offset
	mayHaveSpent := wrote || snapshot.Session.Children || r.State == run.Finishing
	if snapshot.Presence != run.Live || !mayHaveSpent {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	// Zero means unknown, and the transcript is then used instead.
	snapshot.Usage, _ = c.client.Usage(ctx, r.Session().ActiveID)
}

func (c *Controller) reviveDaemon(ctx context.Context, r run.Run) {
	// A new sandbox could not reach the workers of the old one, so a confined session that stays silent is opened again.
	if r.IsConfined() || clock.Since(c.cfg.Clock, c.revived) < reviveEvery {
		return
	}
	c.revived = c.cfg.Clock.Now()
	var daemon agent.Daemon
	env, err := c.cfg.Preflight.Environment(c.entry)
	if err == nil {
		c.noteSecrets(ctx, env)
		daemon, err = c.launch(r, env).Daemon(ctx)
	}
	if err == nil {
		err = c.startDaemon(ctx, daemon)
	}
	if err != nil {
		c.cfg.Log.Warn("cannot restart its daemon", "run", r.ID, "error", c.quote(err.Error()))
	}
}

// quote returns as much of the run's own text as a message may hold, without its secrets.
func (c *Controller) quote(text string) string {
	return c.watcher.Secrets.Excerpt(text, secrets.MaxQuote)
}

func (c *Controller) readTranscript(r *run.Run, snapshot *run.Snapshot) {
	last := r.Session().Transcript
	now, prompts, err := last.Advance(c.cfg.Dir.Transcript(r.ID))
	if err != nil {
		c.cfg.Runs.LogFailure(c.entry, err)
	}
	if now.LastText != last.LastText {
		now.LastText = c.hideLastWords(r, now.LastText)
	}
	if now.LastError != last.LastError {
		now.LastError = c.quote(now.LastError)
	}
	snapshot.Transcript = now
	snapshot.Prompts = prompts
}

// hideLastWords redacts what a driver has said last.
// A revision's last words are kept whole, since they can hold a reply to each of many comments.
func (c *Controller) hideLastWords(r *run.Run, text string) string {
	hidden := c.watcher.Secrets.Hide(text)
	switch {
	case !r.IsRevision():
		return clip.Tail(hidden, secrets.MaxQuote)
	case hidden == redact.Withheld:
		return run.LabelsOnly(text, redact.Withheld)
	default:
		return hidden
	}
}

// measureTime finds out how long the run has worked since the last poll.
func (c *Controller) measureTime(r *run.Run, snapshot *run.Snapshot) {
	now := c.cfg.Clock.Now()
	snapshot.Uptime = guard.Now().Uptime
	snapshot.Unwatched = c.unstored
	c.unstored = 0
	elapsed := now.Sub(c.polled)
	if !c.polled.IsZero() && elapsed < longestGap {
		snapshot.Elapsed = elapsed
	} else if r.Link() != run.Unlinked { // The service was down, or the machine was asleep.
		// At a gate or an end, a command that is still running is more likely a server than work.
		inCommand := r.AtWork(*snapshot) && snapshot.Sandbox.Gate.Gate == "" && !snapshot.Sandbox.Skill.Over()
		busy := snapshot.Session.Busy || snapshot.Session.Children || inCommand
		lastPoll := guard.Moment{Wall: r.Session().Observed, Uptime: r.Session().Uptime}
		snapshot.Unwatched = lastPoll.WorkedSince(busy, snapshot.Transcript.Active)
	}
	c.polled = now
}
