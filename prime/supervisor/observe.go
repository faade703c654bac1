package supervisor

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/prime/guard"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
	"feature-factory/profiles"
)

const (
	// callLimit keeps a silent daemon from also silencing the budgets.
	callLimit = 10 * time.Second
	// reviveEvery paces the restarts of a daemon that died under a working session.
	reviveEvery = 5 * time.Second
	// longestLook is more than passes between two looks of a service that is at work.
	longestLook = 45 * time.Second
	maxWords    = 1500
)

func (d *driver) observe(ctx context.Context, r *run.Run) run.Seen {
	var seen run.Seen
	if r.Session.Link == run.Linked {
		d.askPrime(ctx, r, &seen)
	}
	d.readTranscript(r, &seen)
	if seen.Presence == run.Absent && r.Session.Link == run.Linked && seen.Transcript.Archived {
		seen.Presence = run.Stopped // neither a crash nor an eviction archives the file
	}
	if seen.Presence == run.Live && (seen.Session.Children || r.State == run.Finishing || seen.Transcript.Offset != r.Transcript.Offset) {
		ctx, cancel := context.WithTimeout(ctx, callLimit)
		seen.Usage, _ = d.client.Usage(ctx, r.Session.ActiveID) // zero is unknown, and the transcript stands in
		cancel()
	}
	d.readFactory(r, &seen)

	now := guard.Now()
	seen.Uptime, seen.Unwatched, d.unstored = now.Uptime, d.unstored, 0
	if elapsed := now.Wall.Sub(d.looked); !d.looked.IsZero() && elapsed < longestLook {
		seen.Elapsed = elapsed
	} else if r.Session.Link != run.Unlinked { // the service was down or suspended
		busy := seen.Session.Busy || seen.Session.Children
		seen.Unwatched = guard.Moment{Wall: r.Observed, Uptime: r.Uptime}.WorkedSince(busy, seen.Transcript.Modified)
	}
	d.looked = now.Wall
	return seen
}

func (d *driver) askPrime(ctx context.Context, r *run.Run, seen *run.Seen) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	err := d.connect(ctx, *r)
	if err == nil {
		seen.Daemon = d.client.Hello.Identity()
		seen.Session, err = d.client.State(ctx, r.Session.ActiveID)
	}
	switch {
	case err == nil:
		seen.Presence = run.Live
	case errors.Is(err, agent.ErrWorkerFailed):
	case errors.Is(err, agent.ErrWorkerRecovering):
		seen.Presence = run.Unreachable
	case errors.Is(err, agent.ErrUnknownSession):
		if seen.Daemon != r.Session.Daemon && d.place(*r).WorkerLives() {
			seen.Presence = run.Unreachable // it has yet to join the new daemon
		}
	case errors.Is(err, agent.ErrNoDaemon):
		if d.place(*r).WorkerLives() { // a dead daemon is not a dead run
			seen.Presence = run.Unreachable
			d.reviveDaemon(ctx, *r)
		}
	default:
		seen.Presence = run.Unreachable
		d.disconnect()
	}
}

func (d *driver) reviveDaemon(ctx context.Context, r run.Run) {
	if time.Since(d.revived) < reviveEvery {
		return
	}
	d.revived = time.Now()
	env, err := d.environment(d.entry)
	if err == nil {
		d.learnSecrets(env)
		err = d.startDaemon(ctx, r, env)
	}
	if err != nil {
		d.cfg.Log.Warn("cannot restart its daemon", "run", r.ID, "error", d.watcher.Secrets.Excerpt(err.Error(), maxWords))
	}
}

func (d *driver) readTranscript(r *run.Run, seen *run.Seen) {
	t, prompts, err := r.Transcript.Advance(d.SessionFile(r.ID))
	if err != nil {
		d.report(err)
	}
	if t.LastText != r.Transcript.LastText {
		t.LastText = clip.Tail(d.watcher.Secrets.Hide(t.LastText), maxWords)
	}
	if t.LastError != r.Transcript.LastError {
		t.LastError = d.watcher.Secrets.Excerpt(t.LastError, maxWords)
	}
	seen.Transcript, seen.Prompts = t, prompts
}

func (d *driver) readFactory(r *run.Run, seen *run.Seen) {
	owners := d.owners(*r)
	f := d.watcher.Read()
	if !r.Bound && r.Session.ID != "" && r.State != run.Starting && !slices.Contains(owners, f.Owner) {
		stopped := !seen.Session.Busy && !seen.Session.Children && f.Status == ""
		for id, owner := range factory.Recent(r.Repo, r.Asked) {
			// A run can park, and give up its lock, between two looks.
			if slices.Contains(owners, owner) || owner == "" && stopped && d.workedIn(r, id) {
				d.watcher.ID = id
				f = d.watcher.Read()
				break
			}
		}
	}
	seen.Factory, seen.Ours = f, slices.Contains(owners, f.Owner)
	if f.Mode == profiles.Gated && f.Status == factory.Running && f.Pending != "" {
		seen.Gate = factory.Present(f, d.watcher.Secrets)
	}
}

// workedIn reports whether the start of the session names the directory of a
// factory run that was made after the ask, and that no other run has.
func (d *driver) workedIn(r *run.Run, id string) bool {
	state := (&factory.Watcher{Repo: r.Repo, ID: id}).Read()
	others, err := d.journal.ByFactoryID(id)
	if err != nil || state.Created.Before(r.Asked.Truncate(time.Second)) ||
		slices.ContainsFunc(others, func(other run.Run) bool { return other.Repo == r.Repo && other.ID != r.ID }) {
		return false
	}
	f, err := os.Open(d.SessionFile(r.ID))
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 4<<20)) // what could be read is enough to look in
	return bytes.Contains(start, []byte(state.Dir))
}
