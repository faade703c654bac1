package admission

import (
	"cmp"
	"context"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/queue"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/profiles"
)

// Resume queues an ended run again with a new budget, and passes text on to its driver.
// For a queued run that is stuck, it takes the asker's word that the cause is mended, and reports [Joined].
func (ad *Admitter) Resume(ctx context.Context, a runs.Asker, id, text string) (Result, error) {
	return ad.ResumeWith(ctx, a, id, text, profiles.Budget{})
}

// ResumeWith is [Admitter.Resume] with caps that replace an ended run's earlier ones, up to its profile's.
// A zero field leaves that cap alone.
func (ad *Admitter) ResumeWith(ctx context.Context, a runs.Asker, id, text string, caps profiles.Budget) (Result, error) {
	if r, done := ad.Runs.AlreadyDone(a.Key); done {
		return Result{Run: r, How: Revived}, nil
	}
	r, err := ad.Runs.Get(id)
	if err := cmp.Or(err, ad.Planner.Settings.Refresh()); err != nil {
		return Result{}, err
	}
	if e := ad.Runs.Entry(id); e != nil && isStuck(e.Run(), queue.HoldsOf(ad.Runs.Live())) {
		if err := ad.releaseStuck(a, e, text); err != nil {
			return Result{}, err
		}
		ad.Preflight.Recheck(ctx, e)
		return Result{Run: *e.Run(), How: Joined}, nil
	}
	return ad.resumeEnded(ctx, a, r, text, caps)
}

// releaseStuck gives a stuck run the asker's environment, ends the holds on its scope, and passes text on to its driver.
func (ad *Admitter) releaseStuck(a runs.Asker, e *runs.Entry, text string) error {
	tx := ad.Runs.Begin()
	defer tx.End()
	scope := e.Run().Scope() // The new environment may give the run another scope.
	if err := ad.renewEnvironment(a, e); err != nil {
		return err
	}
	if err := ad.Holds.ReleaseScope(tx, a.Principal, scope); err != nil {
		return err
	}
	if strings.TrimSpace(text) == "" {
		return nil
	}
	_, err := ad.Runs.ApplyCommand(e, run.Steer{By: a.Principal, Text: text}, a.Key)
	return err
}

func (ad *Admitter) resumeEnded(ctx context.Context, a runs.Asker, r run.Run, text string, caps profiles.Budget) (Result, error) {
	p, err := ad.Planner.planResume(ctx, r)
	if err != nil {
		return Result{}, err
	}
	ad.Runs.AwaitStop(ctx, r.ID)
	tx := ad.Runs.Begin()
	defer tx.End()
	r, err = ad.Runs.Get(r.ID)
	if err := cmp.Or(err, ad.checkOpen(tx, a)); err != nil {
		return Result{}, err
	}
	p.request = r.Request
	limit, named := ad.Planner.Settings.Current().LimitOf(r), profiles.Profile{Budget: caps}
	if _, err := limit.Tighten(named); err != nil {
		return Result{}, refusal.New("%s", oneLine(err)).Then("Ask for less, or raise that cap in the configuration.")
	}
	p.profile = r.Profile.Renewed(limit, named)
	e, err := ad.revive(tx, a, p, r, run.Resume{By: a.Principal, Text: text, Profile: &p.profile})
	if err != nil {
		return Result{}, err
	}
	dependants := ad.reviveDependants(tx, a, r, r.ID)
	ad.Scheduler.Schedule(tx)
	return Result{Run: *e.Run(), How: Revived, Dependants: dependants}, nil
}

// planResume makes the checks of a resume that may take seconds.
func (pl *Planner) planResume(ctx context.Context, r run.Run) (p plan, err error) {
	p = plan{factoryID: r.Build().FactoryID, repo: pl.Settings.Current().RepoAt(r.Repo)}
	switch {
	case !r.HasDriver():
		return p, pl.Pulls.CheckFollowing(ctx, r.Repo, r.Origin)
	case r.IsRevision():
		return p, nil
	}
	if p.checkout, err = factory.Inspect(ctx, r.Repo); err != nil {
		return p, err
	}
	if r.HasBuilt() { // If it is stacked, the upkeep of its pull request deals with what has become of the one below.
		return p, nil
	}
	return p, pl.Dependencies.Check(ctx, r.Prerequisites.Unmerged())
}
