package following

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/pull"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/secrets"
	"feature-factory/prime/util/clock"
)

// shortestInterval keeps a follower from spinning.
const shortestInterval = 20 * time.Millisecond

// A Follower polls the pull request of one run. It is not safe for concurrent use.
type Follower struct {
	shared *Following
	entry  *runs.Entry

	due    time.Time // when GitHub is to be asked next
	polled time.Time // when it was last asked

	// The last call of Poll sets these for Rest.
	askedGitHub     bool
	revisions       []run.Run
	revisionChanged <-chan struct{} // nil if no revision is live
}

// Follow returns a follower for a run that follows its pull request. The run may have begun that under an earlier service.
func (f *Following) Follow(e *runs.Entry) *Follower {
	follower := &Follower{shared: f, entry: e}
	now := f.cfg.Clock.Now()
	if f.needsFeeds() && !f.cfg.Pace.IsActive(e.Run().PullState(), now) {
		follower.due = now.Add(rand.N(f.quietInterval())) // After a restart, hundreds of pull requests must not all be read at once.
	}
	return follower
}

// Poll reads the run's revisions and, if that is due, its pull request, and moves the run by them.
// The caller then carries out the change's effect.
func (f *Follower) Poll(ctx context.Context) (run.Change, error) {
	cfg := f.shared.cfg
	cfg.Stops.ApplyTo(f.entry)
	f.askedGitHub = false
	before := f.revisions
	if err := f.readRevisions(); err != nil {
		return run.Change{}, err
	}
	if slices.ContainsFunc(before, f.hasEndedSince) {
		f.due = cfg.Clock.Now()
	}
	in := run.PullSnapshot{Revisions: f.revisions}
	if f.entry.Run().State == run.Following && !cfg.Clock.Now().Before(f.due) {
		in.GitHub = f.snapshot(ctx)
		f.askedGitHub = in.GitHub != nil
		// The next poll is timed from when this one has been applied, or it could come just before a comment has settled.
		defer func() { f.polled = cfg.Clock.Now() }()
	}
	return cfg.Runs.ApplyAboutOthers(f.entry, in)
}

// readRevisions reads the run's revisions, and watches the one that is at work or else the first that is queued.
func (f *Follower) readRevisions() (err error) {
	index := f.shared.cfg.Runs
	f.revisionChanged = nil
	if f.revisions, err = index.Revisions(f.entry.Run().ID); err != nil {
		return err
	}
	watched := -1
	for i, r := range f.revisions {
		if r.State != run.Ended && (watched < 0 || r.State != run.Queued) {
			watched = i
		}
	}
	if watched < 0 {
		return nil
	}
	id := f.revisions[watched].ID
	f.revisionChanged = index.Changed(id)
	f.revisions[watched], err = index.Get(id) // The revision may have changed before it was watched.
	return err
}

// snapshot reads the pull request. It returns nil if the run has stopped following meanwhile.
func (f *Follower) snapshot(ctx context.Context) *pull.Snapshot {
	cfg := f.shared.cfg
	ctx, done := f.entry.WhileIn(ctx, run.Following)
	defer done()
	if f.shared.polls.Acquire(ctx, 1) != nil {
		return nil
	}
	defer f.shared.polls.Release(1)

	r := *f.entry.Run()
	revising := f.revisionChanged != nil
	snapshot, err := cfg.Pulls.Snapshot(ctx, r, revising)
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		snapshot = pull.Snapshot{
			Trouble: cfg.Pulls.Secrets.Known(r).Name(err.Error(), secrets.MaxQuote),
			Denied:  pullrequests.IsDenied(err),
			Lasting: refusal.IsPermanent(err),
		}
	}
	if !f.polled.IsZero() {
		snapshot.Elapsed = clock.Since(cfg.Clock, f.polled)
	}
	return &snapshot
}

// Rest waits until the next poll is due, a revision changes or the run is woken.
// failure is that of the last poll or its effect, or nil.
func (f *Follower) Rest(ctx context.Context, failure error) {
	c := f.shared.cfg.Clock
	switch r := f.entry.Run(); {
	case failure != nil:
		f.due = c.Now().Add(runs.RetryDelay)
	case f.askedGitHub, r.State == run.Finishing:
		f.due = f.polled.Add(f.shared.pollInterval(r.PullState()))
	}
	select {
	case <-c.After(max(f.due.Sub(c.Now()), shortestInterval)):
	case <-f.revisionChanged:
	case <-f.entry.Woken():
		f.due = c.Now()
	case <-ctx.Done():
	}
}

// hasEndedSince reports whether a revision that was live at an earlier reading has ended by the last one.
func (f *Follower) hasEndedSince(was run.Run) bool {
	hasEnded := func(r run.Run) bool { return r.ID == was.ID && r.State == run.Ended }
	return was.State != run.Ended && slices.ContainsFunc(f.revisions, hasEnded)
}

// Rerun asks GitHub to run the failed jobs of some Actions runs again.
func (f *Follower) Rerun(ctx context.Context, r run.Run, effect run.Rerun) error {
	cfg := f.shared.cfg
	client, err := cfg.Pulls.Finder.Target(r, nil).Client(ctx, effect.Repo)
	if err != nil {
		return err // Nothing has been asked, so the next poll comes here again.
	}
	for _, id := range effect.WorkflowRuns {
		err = client.Rerun(ctx, id)
		if err != nil {
			break
		}
	}
	// Only a denial is sure. After any other failure the rerun may have begun, so the run waits for it all the same.
	_, err = cfg.Runs.Apply(f.entry, run.Reran{Refused: errors.Is(err, github.ErrDenied)})
	return err
}

// Revise queues the revision that the run has requested.
func (f *Follower) Revise(r run.Run, effect run.Revise) error {
	defer f.entry.Wake() // The next poll begins to watch the new revision.
	return f.shared.cfg.Admitter.ReviseAutomatically(f.entry, r, effect)
}

// Recall cancels the revisions that must end with the run.
func (f *Follower) Recall(r run.Run, effect run.Recall) {
	f.shared.cfg.Commands.CancelRevisions(r, effect.Cancel)
}
