package pullrequests

import (
	"context"
	"errors"
	"slices"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/issues/address"
	"feature-factory/prime/pull"
	"feature-factory/prime/pullreader"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/secrets"
	"feature-factory/prime/settings"
	"feature-factory/prime/util/clock"
)

const (
	// readAllLimit is how long GitHub gets for all the pull requests of one command.
	readAllLimit = 20 * time.Second
	// readersPerCommand is how many are read at once for a command, so that a host that hangs holds up no other.
	readersPerCommand = 8
)

// A Reader reads where the pull requests of runs stand, and returns that redacted. It is safe for concurrent use.
type Reader struct {
	Finder  Finder
	Secrets *secrets.Redactor
	Pace    pull.Pace
	Clock   clock.Clock
	// Service is nil in a process that only reads.
	Service Service

	cache pullreader.Reader
}

// A Service stores what a [Reader] finds out. A Reader that has one also trusts the state
// that a following run has of its pull request, since the service keeps that current.
type Service interface {
	// NoteReading is told of each reading of a run's pull request, and of the state that it shows.
	NoteReading(r run.Run, p pull.Request, state pull.State)
}

// States returns where the runs' pull requests stand now, in the same order.
// Where a state or its checks are unset, its Trouble says why.
func (x *Reader) States(ctx context.Context, all []run.Run, callerEnv []string) []pull.State {
	ctx, cancel := context.WithTimeout(ctx, readAllLimit)
	defer cancel()
	unknown := slices.DeleteFunc(slices.Clone(all), x.isKnown)
	readings := map[string]pullreader.Reading{}
	for i, reading := range x.readAll(ctx, unknown, callerEnv, readersPerCommand) {
		readings[unknown[i].ID] = reading
	}

	states := make([]pull.State, len(all))
	for i, r := range all {
		reading, wasRead := readings[r.ID]
		if !wasRead {
			states[i] = r.PullState()
			continue
		}
		states[i] = x.stateOf(r, reading)
		if reading.Err != nil && ctx.Err() != nil {
			states[i].Trouble = "there was no time to ask GitHub"
		}
	}
	return states
}

// LastState returns where a run's pull request stood when it was last read, and does not ask GitHub.
// Its Status is unset if that is not known.
func (x *Reader) LastState(r run.Run) pull.State {
	if x.isKnown(r) {
		return r.PullState()
	}
	return x.stateOf(r, x.cache.Last(r.ID))
}

// isKnown reports whether a run itself has its pull request's present state: it follows it, or has seen it merged.
func (x *Reader) isKnown(r run.Run) bool {
	state := r.PullState()
	followed := x.Service != nil && r.State == run.Following
	polled := state.Trouble == "" && state.Checks.Color != ""
	return (followed && polled) || r.Merged()
}

func (x *Reader) stateOf(r run.Run, reading pullreader.Reading) pull.State {
	p := reading.Pull
	state := pull.State{Status: p.Status, Head: p.Head, Base: p.Base, Conflict: p.Mergeable == pull.Conflicting}
	if reading.Err != nil {
		state.Trouble = x.Secrets.Known(r).Name(reading.Err.Error(), secrets.MaxQuote)
	} else {
		state.Checks = x.redactChecks(r, r.PullState().Expected.Against(reading.Checks))
	}
	return r.JudgePull(state)
}

// redactChecks hides the secrets in what checks say of themselves.
func (x *Reader) redactChecks(r run.Run, c pull.Checks) pull.Checks {
	if c.Why != "" {
		c.Why = x.Secrets.Known(r).Name(c.Why, 2*secrets.MaxQuote)
	}
	c.Failed = slices.Clone(c.Failed)
	for i, failure := range c.Failed {
		if failure.Note != "" {
			c.Failed[i].Note = x.Secrets.Known(r).Excerpt(failure.Note, secrets.MaxQuote)
		}
	}
	return c
}

func (x *Reader) readAll(ctx context.Context, all []run.Run, callerEnv []string, atOnce int) []pullreader.Reading {
	targets := make([]pullreader.Target, len(all))
	for i, r := range all {
		targets[i] = x.Finder.Target(r, callerEnv)
	}
	readings := x.cache.ReadAll(ctx, targets, atOnce)
	for i, reading := range readings {
		if reading.Pull.Status != "" && x.Service != nil {
			x.Service.NoteReading(all[i], reading.Pull, x.stateOf(all[i], reading))
		}
	}
	return readings
}

// Refresh reads the pull requests of ended runs one at a time, and returns how many counted against the rate limit.
func (x *Reader) Refresh(ctx context.Context, ended []run.Run) (costly int) {
	for _, reading := range x.readAll(ctx, ended, nil, 1) {
		if reading.Costly {
			costly++
		}
	}
	return costly
}

// IsUnreadable reports whether the last reading of a run's pull request was refused, until [Reader.Prune] forgets that.
func (x *Reader) IsUnreadable(r run.Run) bool {
	err := x.cache.Last(r.ID).Err
	return refusal.Is(err) || errors.Is(err, github.ErrDenied)
}

// Prune forgets old readings.
func (x *Reader) Prune() { x.cache.Prune() }

// Since returns a run's pull request as it was at some time after since. It is zero if the run has none.
// However many runs wait for it, it is read only once in a while.
func (x *Reader) Since(ctx context.Context, r run.Run, since time.Time) (pull.Request, error) {
	if r.PullRef().URL == "" {
		return pull.Request{}, nil
	}
	maxAge := x.Pace.Active
	switch {
	case r.Merged() && x.cache.Last(r.ID).Pull.Status != pull.Merged:
		maxAge = 0
	case r.State == run.Ended && clock.Since(x.Clock, r.End.At) > x.Pace.Recent:
		maxAge = x.Pace.Quiet
	}
	if oldest := x.Clock.Now().Add(-maxAge); oldest.After(since) {
		since = oldest
	}
	return x.cache.Pull(ctx, x.Finder.Target(r, nil), since)
}

// Snapshot reads all that a run which follows its pull request needs. revising says that a revision is at work on it.
func (x *Reader) Snapshot(ctx context.Context, r run.Run, revising bool) (pull.Snapshot, error) {
	follower := pullreader.Follower{
		Known:     r.PullState(),
		Follow:    r.Profile.Follow,
		Revising:  revising,
		Bots:      x.Finder.Settings.Current().Bots,
		IsCommand: commandsOf(x.Finder.Settings.Current().RepoAt(r.Repo), r),
	}
	snapshot, err := x.cache.Poll(ctx, x.Finder.Target(r, nil), follower)
	if err != nil {
		return pull.Snapshot{}, err
	}
	if revising && snapshot.Pull.Head == r.PullState().Head {
		snapshot.Checks = r.PullState().Checks
	}
	snapshot.Checks = x.redactChecks(r, snapshot.Checks)
	if len(snapshot.Trust) == 0 { // No comment is new, so none will be quoted.
		return snapshot, nil
	}
	known := x.Secrets.Known(r)
	for i, c := range snapshot.Comments {
		if snapshot.MayShow(c) {
			snapshot.Comments[i].Body = known.Excerpt(c.Body, run.MaxText)
			snapshot.Comments[i].Hunk = known.HidePatch(c.Hunk)
		}
	}
	return snapshot, nil
}

// commandsOf returns a function that tells which comments on a run's pull request the door on GitHub carries out, or
// nil if that door is shut. If the follower acted on those too, one comment would start two revisions.
func commandsOf(repo settings.Repo, r run.Run) func(pull.Request, pull.Comment, string) bool {
	if repo.Label == "" {
		return nil
	}
	return func(p pull.Request, c pull.Comment, login string) bool {
		polled := p.BaseRepo != r.Upstream.Repo && c.Kind != pull.InReview
		if !polled || c.Bot || c.Ours {
			return false
		}
		if !repo.BotAccount {
			login = ""
		}
		_, found := address.Find(c.Body, login)
		return found
	}
}
