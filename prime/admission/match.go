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
	same, err := pl.Runs.ByWork(p.workNames()...)
	if errors.Is(err, journal.ErrNotFound) {
		return Result{How: Created}, nil
	}
	if err != nil {
		return Result{}, err
	}
	if same.Work != p.request.Work { // all the runs of one piece of work keep one name
		p.nameWork(p.workByPath())
	}
	switch {
	case p.afresh:
	case same.State != run.Ended:
		return Result{same, Joined}, nil
	case same.End.Outcome == run.Completed:
		return pl.matchCompleted(same, p.profile.Follow), nil
	case same.End.Outcome == run.Cancelled && !a.Controls(same):
		return Result{}, staysCancelled(same)
	case !same.HasDriver() && !a.Controls(same):
		return Result{}, anothersPull(same)
	case !sameRepository(same.Repo, p.repo.Path):
		// Its sandbox is in another clone, or has gone with its worktree.
	case same.Resumable() && same.End.Ungated:
		return Result{}, refusal.New("this work is %s, which ended because %s", same.ID, same.End.Reason).
			Then("To accept that: resume %s", same.ID)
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

// matchCompleted says whether a completed run's result will do for an ask that wants its pull request followed so.
func (pl *Planner) matchCompleted(r run.Run, want profiles.Follow) Result {
	if r.Merged() || !want.Wanted() {
		return Result{r, Existing}
	}
	// Checks and the base may have changed since, so an old green never does.
	if want.Until.Beyond(profiles.UntilPR) || want.Exceeds(r.Profile.Follow) {
		return Result{r, Revived}
	}
	revisions, err := pl.Runs.Revisions(r.ID)
	changesPull := func(v run.Run) bool { return v.State != run.Ended || v.Revision().Pushed && v.End.At.After(r.End.At) }
	if err != nil || slices.ContainsFunc(revisions, changesPull) {
		return Result{r, Revived}
	}
	return Result{r, Existing}
}

// moveToSandbox makes a plan one for the worktree that has a run's sandbox.
func (pl *Planner) moveToSandbox(ctx context.Context, p *plan, r run.Run) (err error) {
	p.factoryID = r.Build().FactoryID
	if r.Repo == p.repo.Path {
		return nil
	}
	p.repo = pl.Settings.Current().RepoAt(r.Repo)
	p.request.Host.Dir = ""
	p.baseErr = nil
	p.checkout, err = factory.Inspect(ctx, r.Repo)
	return err
}

// revival returns the input that resumes a run whose work is asked for again. What that ask names replaces what the run had.
func (pl *Planner) revival(a runs.Asker, r run.Run, p plan) run.Resume {
	if p.profile.Chosen != "" {
		r.Profile.Chosen = p.profile.Chosen
		r.Profile.Remote = p.profile.Remote
	}
	profile := r.Profile.Renewed(pl.Settings.Current().LimitOf(r), p.explicit)
	return run.Resume{By: a.Principal, Host: &p.request.Host, Profile: &profile, Reorder: p.position}
}

// extension returns the input that has a run go as far with its pull request as a new ask for its work wants.
func (pl *Planner) extension(a runs.Asker, r run.Run, p plan) run.Extend {
	caps := pl.revival(a, r, p).Profile.Budget
	return run.Extend{By: a.Principal, Follow: p.profile.Follow, Caps: caps, Again: r.State == run.Ended}
}

// identityFor returns the identity with which an asker sets a run going again, or carries on from it.
// In a repository that is no longer served, only the operator may do that under other credentials.
func (pl *Planner) identityFor(a runs.Asker, r run.Run) (run.Identity, error) {
	current := pl.Settings.Current()
	repo := current.RepoAt(r.Repo)
	env, err := current.Environment(repo, a.Env)
	if err != nil {
		return run.Identity{}, err
	}
	identity := repo.Identity(env, a.Env)
	if a.KeepIdentity {
		identity.Login = r.Identity.Login
		identity.EnvFile = r.Identity.EnvFile
	}
	if conflict := r.Identity.Conflict(identity); conflict != "" && !current.Serves(r.Repo) && !a.Local {
		return identity, refusal.New("%s is not served here, and %s", r.RepoName, conflict).
			Then("Its operator can list it under repos again.")
	}
	return identity, nil
}

func staysCancelled(r run.Run) error {
	return refusal.New("this work is %s, which was cancelled (%s)", r.ID, r.End.Reason).
		Then("Only its asker, the approver, a person or the operator may bring it back.")
}

// anothersPull refuses an ask that would give its asker a say over someone else's pull request.
func anothersPull(r run.Run) error {
	const cause = "this work is %s, and only its asker, the approver, a person or the operator " +
		"may have it go further with its pull request"
	return refusal.New(cause, r.ID).Then("Ask one of them. To see how it stands: status %s", r.ID)
}
