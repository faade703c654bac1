package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/github"
	"feature-factory/prime/pull"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/stack"
)

// Heir returns the run that now does the work of the one with that id: itself, its last
// retry or, if that has come to nothing, the run of a later ask for the same work.
func (s *Supervisor) Heir(id string) (run.Run, error) {
	r, err := s.LastRetry(id)
	if r.State == run.Ended && r.Factory.PRURL == "" && r.Work != "" {
		if newest, err := s.journal.ByWork(r.Work); err == nil {
			return s.latest(newest), nil
		}
	}
	return r, err
}

// fruitless says why a run will have no pull request to wait for, or returns "".
// One whose failure holds others is expected back with `resume all`.
// It names the run only by its id, since those who see the run that waits may not see this one.
func (s *Supervisor) fruitless(r run.Run) string {
	if r.State != run.Ended || r.Factory.PRURL != "" {
		return ""
	}
	if f, _ := s.Failures().Of(r.ID); r.Resumable() && (f.Holds || s.resuming.Load() > 0) {
		return ""
	}
	return fmt.Sprintf("%s ended %s, without a pull request", r.ID, r.End.Outcome)
}

// closedLimit is how long an ask waits to learn whether the pull requests that it comes after are closed.
const closedLimit = 3 * time.Second

// checkAfter refuses to wait for runs whose merges could never be seen.
func (s *Supervisor) checkAfter(ctx context.Context, ids []string) error {
	glance, cancel := context.WithTimeout(ctx, closedLimit)
	defer cancel()
	for _, id := range ids {
		r, err := s.Heir(id)
		if err != nil {
			return err
		}
		if why := s.fruitless(r); why != "" {
			return refusal.New("it is to come after a merge, but %s", why).Then("First resume or retry that run, or ask without --after.")
		}
		repo, _ := s.repoAt(r.Repo)
		if r, err = s.withRemotes(ctx, r); err != nil {
			return err
		}
		if err := s.checkFollowing(ctx, repo, r.Origin); err != nil {
			return err
		}
		// If GitHub does not answer, the run is admitted, and finds out while it waits.
		if _, p, err := s.pullOf(glance, r.ID, time.Now()); err == nil && p.Status == pull.Closed {
			return refusal.New("it is to come after a merge, but the pull request of %s is closed: %s", r.ID, r.Factory.PRURL).Then("First reopen it, or ask without --after.")
		}
	}
	return nil
}

// checkCycle refuses to have a run come after runs that come after it.
func (s *Supervisor) checkCycle(id string, after []string) error {
	seen := map[string]bool{}
	for next := slices.Clone(after); len(next) > 0; next = next[1:] {
		r, err := s.Heir(next[0])
		switch {
		case err != nil:
			return err
		case r.ID == id:
			return refusal.New("this work is %s, and --after would have it wait for itself", id).Then("Leave out the run that closes the cycle.")
		case !seen[r.ID]:
			seen[r.ID], next = true, append(next, r.Prerequisites.Unmerged()...)
		}
	}
	return nil
}

// awaitTurn leaves a queued run alone until something moves it, and looks at the pull requests that it comes after.
func (l *loop) awaitTurn(ctx context.Context) {
	var again <-chan time.Time
	var changed <-chan struct{}
	if len(l.entry.run().Prerequisites.Unmerged()) > 0 {
		if stack.Fresh(func() { changed = l.lookAhead(ctx) }); l.entry.run().State != run.Queued {
			return
		}
		again = time.After(2 * l.cfg.Rules.Pull.Active)
	}
	select {
	case <-again:
	case <-changed:
	case <-l.entry.wake:
	case <-ctx.Done():
	}
}

// lookAhead surveys a queued run. It returns a channel that is closed when the run that it waits for first changes, or nil.
func (l *loop) lookAhead(ctx context.Context) (changed <-chan struct{}) {
	r := l.entry.run()
	if unmerged := r.Prerequisites.Unmerged(); len(unmerged) > 0 {
		if first, err := l.Heir(unmerged[0]); err == nil && first.State != run.Ended {
			changed = l.Changed(first.ID)
		}
	}
	looking, done := l.whileIn(ctx, run.Queued)
	defer done()
	if survey := l.survey(looking, *r); looking.Err() == nil {
		_, err := l.applyNews(survey)
		l.report(err)
	}
	return changed
}

// survey looks at what a queued run waits for.
func (s *Supervisor) survey(ctx context.Context, r run.Run) (in run.Surveyed) {
	after := slices.Clone(r.Prerequisites.After)
	for i, d := range after {
		if d.Merged {
			continue
		}
		first, p, err := s.pullOf(ctx, d.Run, r.Spend.Granted)
		switch why := s.fruitless(first); {
		case why != "":
			in.Hopeless, in.Closed = why, ""
		case first.ID != d.Run && refusal.Is(s.checkCycle(r.ID, []string{first.ID})): // which its admission could not foresee
			in.Hopeless, in.Closed = fmt.Sprintf("the work of %s has passed to %s, which itself waits for this run", d.Run, first.ID), ""
		case refusal.Is(err) || errors.Is(err, github.ErrDenied):
			in.Trouble = fmt.Sprintf("the pull request of %s cannot be read: %s", first.ID, s.Secrets(first).Name(err.Error(), maxWords))
		case err != nil: // an outage is not worth a message
		case s.cfg.Rules.Pull.MayReopen(p, time.Now()):
		case p.Status == pull.Closed:
			in.Hopeless, in.Closed = fmt.Sprintf("the pull request of %s was closed without a merge", first.ID), first.ID
		case p.Status == pull.Merged:
			if after[i].Merged = true; shareOrigin(first, r) {
				after[i].Commit, after[i].Direct = p.MergeCommit, p.Base == r.Base && p.HeadRepo == p.BaseRepo
			}
			in.Merged = append(in.Merged, after[i])
		}
	}
	return in
}

// shareOrigin reports whether two runs publish to one repository, perhaps from different clones.
func shareOrigin(a, b run.Run) bool {
	return repositoryOf(a) == repositoryOf(b) || a.Origin.Repo != "" && a.Origin.Repo == b.Origin.Repo
}

// pullOf returns the run that does the work of the one with that id, and its pull request if
// it has one, as it was at some time after since. However many runs wait for it, it is read once in a while.
func (s *Supervisor) pullOf(ctx context.Context, id string, since time.Time) (run.Run, pull.Request, error) {
	r, err := s.Heir(id)
	if err != nil || r.Factory.PRURL == "" {
		return r, pull.Request{}, err
	}
	pace := s.cfg.Rules.Pull
	valid := pace.Active
	switch {
	case r.Merged() && s.pulls.Last(r.ID).Pull.Status != pull.Merged:
		valid = 0
	case r.State == run.Ended && time.Since(r.End.At) > pace.Recent:
		valid = pace.Quiet
	}
	if oldest := time.Now().Add(-valid); oldest.After(since) {
		since = oldest
	}
	p, err := s.pulls.Pull(ctx, s.target(r, nil), since)
	return r, p, err
}

// checkMerges checks that the base of a run without a sandbox has the merges that it comes after, or will get them.
func (s *Supervisor) checkMerges(ctx context.Context, r run.Run) run.Obstacle {
	if len(r.Prerequisites.After) == 0 || r.Factory.Status != "" {
		return run.Obstacle{}
	}
	return run.Obstacle{Reason: s.missingMerge(ctx, r)}
}

func (s *Supervisor) missingMerge(ctx context.Context, r run.Run) string {
	repo, _ := s.repoAt(r.Repo)
	for _, d := range r.Prerequisites.After {
		if d.Commit == "" || factory.BranchContains(ctx, r.Repo, r.Base, d.Commit) {
			continue
		}
		lacks := fmt.Sprintf("the branch %s of %s lacks the merge of %s (%.7s)", r.Base, r.Repo, d.Run, d.Commit)
		switch {
		case repo.URL != "":
			return lacks + "; it starts once origin's has it"
		case !d.Direct:
			return lacks + ", which went into another branch; it starts once you have brought it there"
		case !s.config().FindCLI(r.Host, r.Repo).UpdatesBase():
			return lacks + ", and the feature skill's npm package feature-factory is not known to fetch it, as 0.12 and later do; it starts once you pull there"
		}
		env, _ := s.lastingEnvironment(r.Repo) // without it origin may not answer, and the launch decides
		checkout, err := factory.Inspect(ctx, r.Repo)
		if err == nil {
			err = checkout.CheckBase(ctx, env, r.Base, "")
		}
		if err != nil {
			return lacks + ", and the factory could not fetch it: " + err.Error()
		}
	}
	return ""
}

// lackedMerge says which merge a run's base still lacks now that its sandbox has been made, or returns "".
// It is the driver that fetches the base, and it may not have.
func (l *loop) lackedMerge(ctx context.Context, r *run.Run) string {
	for _, d := range r.Prerequisites.After {
		if d.Commit != "" && !factory.BranchContains(ctx, r.Repo, r.Base, d.Commit) && ctx.Err() == nil {
			return d.Run
		}
	}
	return ""
}
