package supervisor

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/pull"
	"feature-factory/prime/pullreader"
	"feature-factory/prime/run"
)

// lookShare is the time that each followed pull request adds to the pause between
// looks at a quiet one. It keeps all of them together to about a request a second.
const lookShare = 7 * time.Second

// looksAtOnce is how many followed pull requests are read at a time. Requests to GitHub take
// turns, so when its budget runs low, dozens of looks would keep a push waiting for minutes.
const looksAtOnce = 2

// follow moves a run that follows its pull request, until it has ended or ctx is done.
func (l *loop) follow(ctx context.Context) {
	var due, looked time.Time
	if r := l.entry.run(); l.fed() && !l.cfg.Rules.Pull.IsActive(r.Follow.Pull, time.Now()) {
		due = time.Now().Add(rand.N(l.quietPause())) // after a restart, hundreds must not all be read at once
	}
	for ctx.Err() == nil && l.entry.run().State != run.Ended {
		l.heed(l.entry, l.guard.Halts())
		revisions, changed, err := l.watchRevisions()
		in := run.Pulled{Revisions: revisions}
		if err == nil && l.entry.run().State == run.Following && !time.Now().Before(due) {
			in.Look = l.lookAtPull(ctx, looked, changed != nil)
			looked = time.Now()
		}
		if err == nil {
			err = l.pulled(ctx, in)
		}
		r := l.entry.run()
		switch {
		case r.State == run.Ended:
			return
		case l.report(err):
			due = time.Now().Add(retry)
		case in.Look != nil, r.State == run.Finishing:
			due = looked.Add(l.pullPause(r.Follow.Pull))
		}
		select {
		case <-time.After(max(time.Until(due), quickPoll)):
		case <-changed:
			if slices.ContainsFunc(revisions, func(was run.Run) bool { return was.State != run.Ended && l.latest(was).State == run.Ended }) {
				due = time.Now()
			}
		case <-l.entry.wake:
			due = time.Now()
		case <-ctx.Done():
		}
	}
}

// watchRevisions returns the run's revisions, and a channel that is closed when the one at work changes.
func (l *loop) watchRevisions() (revisions []run.Run, changed <-chan struct{}, err error) {
	revisions, err = l.Revisions(l.entry.run().ID)
	first := -1
	for i, r := range revisions {
		if r.State != run.Ended && (first < 0 || r.State != run.Queued) {
			first = i
		}
	}
	if first >= 0 {
		changed = l.Changed(revisions[first].ID)
		revisions[first], err = l.Get(revisions[first].ID)
	}
	return revisions, changed, err
}

// pulled moves the run by one look, and carries out the effect.
func (l *loop) pulled(ctx context.Context, in run.Pulled) error {
	change, err := l.applyNews(in)
	if err != nil {
		return err
	}
	switch r := change.Run; change.Effect {
	case run.Rerun:
		return l.rerun(ctx, r, change.Need.Runs)
	case run.Revise:
		defer l.entry.poke() // to watch the new revision
		return l.addRound(r, change.Need.Order, r.Left(in.Revisions).Remainder())
	case run.Recall:
		reason := "which no longer follows the pull request"
		if state := r.Follow.Pull.Status; state == pull.Merged || state == pull.Closed {
			reason = "whose pull request is " + string(state)
		}
		l.recall(&r, run.Cancel{By: run.Party{Name: r.ID}, Reason: reason})
	default:
	}
	return nil
}

// pullPause returns how long a pull request in that state can be left alone.
func (s *Supervisor) pullPause(state pull.State) time.Duration {
	switch pace := s.cfg.Rules.Pull; {
	case state.Trouble != "":
		return min(max(state.Blind/4, pace.Active), pace.Quiet)
	case pace.IsActive(state, time.Now()):
		return pace.Active
	default:
		return s.quietPause()
	}
}

func (s *Supervisor) quietPause() time.Duration {
	return max(s.cfg.Rules.Pull.Quiet, time.Duration(s.Load().Following)*lookShare)
}

// lookAtPull reads the pull request. It returns nil if the run stopped following meanwhile.
func (l *loop) lookAtPull(ctx context.Context, last time.Time, revising bool) *pull.Look {
	ctx, done := l.whileIn(ctx, run.Following)
	defer done()
	if l.looks.Acquire(ctx, 1) != nil {
		return nil
	}
	defer l.looks.Release(1)
	r := *l.entry.run()
	look, err := l.readPull(ctx, r, revising)
	switch {
	case ctx.Err() != nil:
		return nil
	case err != nil:
		denied := errors.Is(err, github.ErrDenied) || lacksToken(err)
		look = pull.Look{Trouble: l.Secrets(r).Name(err.Error(), maxWords), Denied: denied, Lasting: lasts(err)}
	}
	if !last.IsZero() {
		look.Elapsed = time.Since(last)
	}
	return &look
}

// readPull looks at a run's pull request, and returns what it saw redacted.
func (s *Supervisor) readPull(ctx context.Context, r run.Run, revising bool) (pull.Look, error) {
	follower := pullreader.Follower{Known: r.Follow.Pull, Terms: r.Terms.Follow, Revising: revising, Bots: s.config().Bots}
	look, err := s.pulls.Look(ctx, s.target(r, nil), follower)
	if err != nil {
		return pull.Look{}, err
	}
	if revising && look.Pull.Head == r.Follow.Pull.Head {
		look.Checks = r.Follow.Pull.Checks
	}
	look.Checks = s.redactChecks(r, look.Checks)
	if len(look.Trust) == 0 { // no comment is new, so none will be quoted
		return look, nil
	}
	secrets := s.Secrets(r)
	for i, c := range look.Comments {
		if look.MayShow(c) {
			look.Comments[i].Body, look.Comments[i].Hunk = secrets.Excerpt(c.Body, run.MaxText), secrets.HidePatch(c.Hunk)
		}
	}
	return look, nil
}

// rerun has GitHub run the failed jobs of those Actions runs again.
func (l *loop) rerun(ctx context.Context, r run.Run, ids []int64) error {
	client, err := l.target(r, nil).Client(ctx, r.Follow.Pull.Repo)
	if err != nil {
		return err // nothing has been asked, so the next look comes here again
	}
	for _, id := range ids {
		if err = client.Rerun(ctx, id); err != nil {
			break
		}
	}
	// After any other failure the rerun may have begun, so it is waited for all the same.
	_, err = l.apply(l.entry, run.Reran{Refused: errors.Is(err, github.ErrDenied)}, "")
	return err
}
