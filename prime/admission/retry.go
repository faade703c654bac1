package admission

import (
	"cmp"
	"context"

	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
)

// Retry queues a run that does an ended one's work afresh, in a checkout of its own.
func (ad *Admitter) Retry(ctx context.Context, a runs.Asker, id, text string) (Result, error) {
	if r, done := ad.Runs.AlreadyDone(a.Key); done {
		return Result{Run: r, How: Created}, nil
	}
	pl := ad.Planner
	ad.Runs.AwaitStop(ctx, id)
	old, err := ad.Runs.Get(id)
	if err := cmp.Or(err, old.CheckRetry(), run.CheckLength(text), pl.Settings.Refresh()); err != nil {
		return Result{}, err
	}
	p, err := pl.planRetry(ctx, a, old)
	if err != nil {
		return Result{}, err
	}

	tx := ad.Runs.Begin()
	defer tx.End()
	old, err = ad.Runs.Get(id) // It may have been resumed or retried during the slow checks.
	if err == nil {
		old, err = ad.Runs.WithText(old)
	}
	err = cmp.Or(err, old.CheckRetry(), ad.checkOpen(tx, a), pl.checkRoom(), ad.Workspace.CheckSandbox(old))
	if err != nil {
		return Result{}, err
	}
	fresh, old := run.Retry(tx.NewID(), old, a.Principal, p.request.Host, text, p.profile, pl.Clock.Now())
	build := fresh.Build()
	build.Advice = forRecord(a, build.Advice)
	fresh = fresh.WithBuild(build)
	fresh.Origin = p.request.Origin
	fresh.Upstream = p.request.Upstream
	if fresh.Identity, err = pl.identityFor(a, old); err != nil {
		return Result{}, err
	}
	e, err := tx.AddRetry(old, fresh, a)
	if err != nil {
		return Result{}, err
	}
	tx.Note(id, run.Spawned(run.EventRetried, fresh, forRecord(a, text)))
	err = ad.Holds.ReleaseCausedBy(tx, a.Principal, id)
	dependants := ad.reviveDependants(tx, a, old, fresh.ID)
	ad.Scheduler.Schedule(tx)
	return Result{Run: *e.Run(), How: Created, Dependants: dependants}, err
}

// forRecord returns an asker's words without the secrets of its shell, for a timeline or a report.
// If the run never launches here, nothing else keeps a record of those secrets.
func forRecord(a runs.Asker, words string) string { return redact.From(a.Env).Hide(words) }

// planRetry makes the checks of a retry that may take seconds. The plan has the new run's profile, host and remotes.
func (pl *Planner) planRetry(ctx context.Context, a runs.Asker, old run.Run) (p plan, err error) {
	current := pl.Settings.Current()
	p.repo = current.RepoAt(old.Repo)
	if p.env, err = current.Environment(p.repo, a.Env); err != nil {
		return p, refusal.Mendable(err)
	}
	if p.checkout, err = pl.Checkouts.ForAsk(ctx, p.repo, old.Base, a.Given); err != nil {
		return p, refusal.Mendable(err)
	}
	p.profile = old.Profile.Afresh(current.LimitOf(old))
	p.request = run.Request{Host: old.Host, Origin: current.OriginOf(ctx, p.checkout), Upstream: p.checkout.Upstream}
	p.request.Host.CallerEnv = a.Env != nil
	p.request.Host.Name = "" // Prime 0.8 never frees a session's name.

	err = cmp.Or(
		refusal.Mendable(current.CheckHost(p.request.Host, p.repo, p.checkout.Origin, p.env)),
		refusal.Mendable(p.checkout.AsFetched(ctx, old.Base).Check()),
		p.checkout.CheckRemoteBase(ctx, p.env, old.Base),
		pl.Dependencies.Check(ctx, old.Prerequisites.Unmerged()),
	)
	if err != nil || !p.profile.Follow.Wanted() {
		return p, err
	}
	return p, pl.Pulls.CheckFollowing(ctx, old.Repo, p.request.Origin)
}
