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

func (l *loop) observe(ctx context.Context, r *run.Run) run.Seen {
	var seen run.Seen
	if r.Session.Link == run.Linked {
		l.askPrime(ctx, r, &seen)
	}
	l.readTranscript(r, &seen)
	if seen.Presence == run.Absent && r.Session.Link == run.Linked && seen.Transcript.Archived {
		seen.Presence = run.Stopped // neither a crash nor an eviction archives the file
	}
	if seen.Presence == run.Live && (seen.Session.Children || r.State == run.Finishing || seen.Transcript.Offset != r.Session.Transcript.Offset) {
		ctx, cancel := context.WithTimeout(ctx, callLimit)
		seen.Usage, _ = l.client.Usage(ctx, r.Session.ActiveID) // zero is unknown, and the transcript stands in
		cancel()
	}
	if r.Kind == run.KindRevision {
		l.readClone(ctx, r, &seen)
	} else {
		l.readFactory(ctx, r, &seen)
	}
	if r.Factory.Status == "" && seen.Factory.Status != "" {
		seen.Lacks = l.lackedMerge(ctx, r)
	}

	now := guard.Now()
	seen.Uptime, seen.Unwatched, l.unstored = now.Uptime, l.unstored, 0
	if elapsed := now.Wall.Sub(l.looked); !l.looked.IsZero() && elapsed < longestLook {
		seen.Elapsed = elapsed
	} else if r.Session.Link != run.Unlinked { // the service was down or suspended
		// At a gate or an end, a command that is still running is more likely a server than work.
		busy := seen.Session.Busy || seen.Session.Children || r.AtWork(seen) && seen.Gate.Gate == "" && !seen.Factory.Over()
		seen.Unwatched = guard.Moment{Wall: r.Session.Observed, Uptime: r.Session.Uptime}.WorkedSince(busy, seen.Transcript.Active)
	}
	l.looked = now.Wall
	return seen
}

func (l *loop) askPrime(ctx context.Context, r *run.Run, seen *run.Seen) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	err := l.connect(ctx, *r)
	if err == nil {
		seen.Daemon = l.client.Hello.Identity()
		seen.Session, err = l.client.State(ctx, r.Session.ActiveID)
	}
	if err == nil && seen.Session.Busy && l.watcher.Changed() { // to learn of a server that a long turn has started
		seen.Session.Commands, err = l.client.RunningCommands(ctx, r.Session.ActiveID)
	}
	switch {
	case err == nil:
		seen.Presence = run.Live
	case errors.Is(err, agent.ErrWorkerFailed):
	case errors.Is(err, agent.ErrWorkerRecovering):
		seen.Presence = run.Unreachable
	case errors.Is(err, agent.ErrUnknownSession):
		if seen.Daemon != r.Session.Daemon && l.place(*r).WorkerLives() {
			seen.Presence = run.Unreachable // it has yet to join the new daemon
		}
	case errors.Is(err, agent.ErrNoDaemon):
		if l.place(*r).WorkerLives() { // a dead daemon is not a dead run
			seen.Presence = run.Unreachable
			l.reviveDaemon(ctx, *r)
		}
	default:
		seen.Presence = run.Unreachable
		l.disconnect()
	}
}

func (l *loop) reviveDaemon(ctx context.Context, r run.Run) {
	if time.Since(l.revived) < reviveEvery {
		return
	}
	l.revived = time.Now()
	env, err := l.admittedEnvironment(l.entry)
	if err == nil {
		l.learnSecrets(env)
		err = l.startDaemon(ctx, r, sessionEnvironment(r, env))
	}
	if err != nil {
		l.cfg.Log.Warn("cannot restart its daemon", "run", r.ID, "error", l.watcher.Secrets.Excerpt(err.Error(), maxWords))
	}
}

func (l *loop) readTranscript(r *run.Run, seen *run.Seen) {
	t, prompts, err := r.Session.Transcript.Advance(l.SessionFile(r.ID))
	if err != nil {
		l.report(err)
	}
	if t.LastText != r.Session.Transcript.LastText {
		// A revision's last word can hold a reply to each of many comments.
		if t.LastText = l.hideLastWords(t.LastText); r.Kind != run.KindRevision {
			t.LastText = clip.Tail(t.LastText, maxWords)
		}
	}
	if t.LastError != r.Session.Transcript.LastError {
		t.LastError = l.watcher.Secrets.Excerpt(t.LastError, maxWords)
	}
	seen.Transcript, seen.Prompts = t, prompts
}

// readClone finds where a revision's branch is, from its gate until its push.
func (l *loop) readClone(ctx context.Context, r *run.Run, seen *run.Seen) {
	if l.job == nil && (r.State == run.Waiting || r.Revision.Stage == run.Pushing && r.Revision.ApprovedHead != "") {
		seen.Factory.Head = l.watcher.Branch.Read(ctx, l.WorkDir(*r), r.Factory.Branch)
	} else {
		l.watcher.Branch = factory.BranchWatcher{}
	}
}

func (l *loop) readFactory(ctx context.Context, r *run.Run, seen *run.Seen) {
	owners := l.owners(*r)
	f := l.watcher.Read()
	if !r.Binding.Bound && r.Session.ID != "" && r.State != run.Starting && !slices.Contains(owners, f.Owner) {
		stopped := !seen.Session.Busy && !seen.Session.Children && f.Status == ""
		for id, owner := range factory.Recent(r.Repo, r.Asked) {
			// A run can park, and give up its lock, between two looks.
			if slices.Contains(owners, owner) || owner == "" && stopped && l.workedIn(r, id) {
				l.watcher.ID = id
				f = l.watcher.Read()
				break
			}
		}
	}
	f.Head = l.watcher.ReadHead(ctx, f)
	seen.Factory, seen.Ours = f, slices.Contains(owners, f.Owner)
	if f.Mode == profiles.Gated && f.Status == factory.Running && f.Pending != "" {
		seen.Gate = factory.Present(f, l.watcher.Secrets)
	}
}

// workedIn reports whether the start of the session names the directory of a
// factory run that was made after the ask, and that no other run has.
func (l *loop) workedIn(r *run.Run, id string) bool {
	state := (&factory.Watcher{Repo: r.Repo, ID: id}).Read()
	others, err := l.journal.ByFactoryID(id)
	if err != nil || state.Created.Before(r.Asked.Truncate(time.Second)) ||
		slices.ContainsFunc(others, func(other run.Run) bool { return other.Repo == r.Repo && other.ID != r.ID }) {
		return false
	}
	f, err := os.Open(l.SessionFile(r.ID))
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 4<<20)) // what could be read is enough to look in
	return bytes.Contains(start, []byte(state.Dir))
}
