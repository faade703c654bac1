package admission

import (
	"context"
	"errors"
	"slices"

	"feature-factory/prime/factory"
	"feature-factory/prime/journal"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/profiles"
)

// match says how a plan is to be admitted. Unless a run is to be created, it returns the one that has the work.
func (pl *Planner) match(ctx context.Context, a runs.Asker, p *plan) (Result, error) {
	if p.onlyNew {
		if ended, found, err := pl.endedRunOfTicket(p); found || err != nil {
			return Result{ended, Existing}, err
		}
	}
	same, err := pl.Runs.ByWork(p.workNames...)
	if errors.Is(err, journal.ErrNotFound) {
		return Result{How: Created}, nil
	}
	if err != nil {
		return Result{}, err
	}
	if same.Work != p.request.Work { // An earlier release named this work by its path. All its runs keep that name.
		p.storeAs(p.workByPath().Names())
	}
	switch {
	case p.afresh:
		// The ask has --again, so it gets a new run whatever became of the earlier one.
	case same.State != run.Ended:
		return Result{same, Joined}, nil
	case p.onlyNew && !same.End.NoTicket: // It is in another clone of the repository.
		return Result{same, Existing}, nil
	case same.End.Outcome == run.Completed:
		return pl.matchCompleted(same, p.profile.Follow), nil
	case same.End.Outcome == run.Cancelled && !a.Controls(same):
		return Result{}, refuseCancelled(same)
	case !same.HasDriver() && !a.Controls(same):
		return Result{}, refuseOthersPull(same)
	case same.HasDriver() && p.hasOtherText(same):
		// What the earlier run has built is not what is asked for now.
	case !sameRepository(same.Repo, p.repo.Path):
		// The earlier run cannot be resumed here, since its sandbox is in another clone or has gone with its worktree.
	case same.Resumable() && same.End.Ungated:
		return Result{}, refusal.New("this work is %s, which ended because %s", same.ID, same.End.Reason).
			Then("To accept that: resume %s", same.ID)
	case same.Resumable() && !same.Launched.IsZero() && p.inPlace() && !same.InPlace():
		// The caller's daemon would run, unconfined, what a confined session has written.
		return Result{}, refusal.New("this work is %s, which has a checkout of its own, and launch works in yours", same.ID).
			Then("To go on with it: resume %s", same.ID)
	case same.Resumable() && !same.Launched.IsZero():
		return Result{same, Revived}, pl.moveToSandbox(ctx, p, same)
	}
	return Result{How: Created}, nil
}

// matchAmendment is [Planner.match] for a submission that names a run.
func (pl *Planner) matchAmendment(p plan, id string) (Result, error) {
	r, err := pl.Runs.Get(id)
	switch {
	case err != nil:
		return Result{}, err
	case r.State != run.Ended:
		return Result{r, Joined}, nil
	case r.End.Outcome != run.Completed:
		return Result{}, refusal.New("%s has ended %s", id, r.End.Outcome).Then("Resume or retry it first.")
	default:
		return pl.matchCompleted(r, p.profile.Follow), nil
	}
}

// matchCompleted decides whether a completed run's result answers a new ask, or the run must follow its pull request again.
func (pl *Planner) matchCompleted(r run.Run, want profiles.Follow) Result {
	if r.Merged() || !want.Wanted() {
		return Result{r, Existing}
	}
	// The checks and the base may have changed since the run ended, so an earlier green is never enough.
	if want.Until.Beyond(profiles.UntilPR) || want.Exceeds(r.Profile.Follow) {
		return Result{r, Revived}
	}
	revisions, err := pl.Runs.Revisions(r.ID)
	changesPull := func(revision run.Run) bool {
		pushedSince := revision.Revision().Pushed && revision.End.At.After(r.End.At)
		return revision.State != run.Ended || pushedSince
	}
	if err != nil || slices.ContainsFunc(revisions, changesPull) {
		return Result{r, Revived}
	}
	return Result{r, Existing}
}

// moveToSandbox points a plan at the worktree in which r was asked for, since r keeps that one's settings and may work in it.
func (pl *Planner) moveToSandbox(ctx context.Context, p *plan, r run.Run) (err error) {
	p.factoryID = r.Build().FactoryID
	if r.Repo == p.repo.Path {
		return nil
	}
	p.repo = pl.Settings.Current().RepoAt(r.Repo)
	p.request.Host.Dir = ""
	p.checkout, err = factory.Inspect(ctx, r.Repo)
	return err
}

// refuseCancelled refuses an ask for cancelled work from someone who does not control its run.
func refuseCancelled(r run.Run) error {
	return refusal.New("this work is %s, which was cancelled (%s)", r.ID, r.End.Reason).
		Then("Only its asker, the approver, a person or the operator may bring it back.")
}

// refuseOthersPull refuses an ask that would give its asker a say over someone else's pull request.
func refuseOthersPull(r run.Run) error {
	const cause = "this work is %s, and only its asker, the approver, a person or the operator " +
		"may have it go further with its pull request"
	return refusal.New(cause, r.ID).Then("Ask one of them. To see how it stands: status %s", r.ID)
}
