package admission

import (
	"cmp"
	"context"
	"slices"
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
	if r, done := ad.Runs.AlreadyDone(a.Key); done {
		return Result{r, Revived}, nil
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
		return Result{*e.Run(), Joined}, nil
	}
	return ad.resumeEnded(ctx, a, r, text)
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

func (ad *Admitter) resumeEnded(ctx context.Context, a runs.Asker, r run.Run, text string) (Result, error) {
	p, err := ad.Planner.planResume(ctx, a, r)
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
	p.profile = r.Profile.Renewed(ad.Planner.Settings.Current().LimitOf(r), profiles.Profile{})
	e, err := ad.revive(tx, a, p, r, run.Resume{By: a.Principal, Text: text, Profile: &p.profile})
	if err != nil {
		return Result{}, err
	}
	ad.Scheduler.Schedule(tx)
	return Result{*e.Run(), Revived}, nil
}

// planResume makes the checks of a resume that may take seconds.
func (pl *Planner) planResume(ctx context.Context, a runs.Asker, r run.Run) (p plan, err error) {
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
	p.baseErr = p.checkout.CheckBase(ctx, pl.gitEnvironment(p.repo, a), r.Base, p.factoryID)
	return p, pl.Dependencies.Check(ctx, r.Prerequisites.Unmerged())
}

// A ResumeAll is the command `resume all`.
type ResumeAll struct {
	Text    string // for the drivers of the runs that its asker controls
	Unpause bool   // its asker may also end a pause
}

// ResumeAll ends every hold, resumes the runs that the same causes had ended, and repeats every failed preflight check.
// If a cause still stands, the next run to meet it starts another hold. It accepts no change of a run's identity.
func (ad *Admitter) ResumeAll(ctx context.Context, a runs.Asker, command ResumeAll) ([]run.Run, error) {
	ids, repeated := ad.Runs.Chosen(a.Key)
	doneResuming := ad.Holds.Failures.WhileResuming()
	defer doneResuming()
	if !repeated { // A repetition must not end a hold or a pause that has begun since.
		if err := cmp.Or(ad.checkQueueStopped(), ad.Planner.Settings.Refresh()); err != nil {
			return nil, err
		}
		for _, r := range ad.Holds.Failures.EndedRuns() {
			ids = append(ids, r.ID)
		}
		ad.Runs.NoteChosen(a.Key, ids)
		if err := ad.releaseAll(ctx, a); err != nil {
			return nil, err
		}
	}

	var resumed []run.Run
	for _, r := range ad.Runs.GetAll(ids...) {
		var text string
		if a.Controls(r) && r.HasDriver() { // Anyone whom a hold concerns may lift it, but may not steer the runs of others.
			text = command.Text
		}
		result, err := ad.Resume(ctx, askerOfAll(a, r), r.ID, text)
		if err != nil {
			ad.Log.Warn("cannot resume", "run", r.ID, "error", err)
			continue
		}
		resumed = append(resumed, result.Run)
	}
	if repeated || !command.Unpause {
		return resumed, nil
	}
	return resumed, ad.Scheduler.Unpause()
}

// checkQueueStopped refuses a `resume all` that would have nothing to do.
func (ad *Admitter) checkQueueStopped() error {
	load := ad.Planner.Queue.Load()
	anyHeld := load.Held != "" || load.Stuck > 0 || len(ad.Holds.Failures.List().Holding()) > 0
	switch {
	case anyHeld || load.Paused != "":
		return nil
	case load.Capped:
		return refusal.New("the queue stands at the daily cap, which a resume does not lift").
			Then("It goes on by itself; or raise %s in the configuration.", load.Relief.Setting())
	default:
		return refusal.New("the queue is not held or paused").Then("To go on with an ended run, name it: resume RUN")
	}
}

// releaseAll ends every hold, and then repeats the preflight checks of the runs that were stuck.
func (ad *Admitter) releaseAll(ctx context.Context, a runs.Asker) error {
	tx := ad.Runs.Begin()
	held := queue.HoldsOf(ad.Runs.Live())
	stuck := slices.DeleteFunc(ad.Runs.Entries(), func(e *runs.Entry) bool { return !isStuck(e.Run(), held) })
	renewErr := ad.renewEnvironments(a, stuck)
	releaseErr := ad.Holds.ReleaseAll(tx, a.Principal)
	tx.End()
	ad.Preflight.Recheck(ctx, stuck...)
	return cmp.Or(renewErr, releaseErr)
}

// renewEnvironments gives the asker's environment to each run that was started with
// a caller's environment, since a key in the old one may be what was wrong.
func (ad *Admitter) renewEnvironments(a runs.Asker, entries []*runs.Entry) error {
	for _, e := range entries {
		each := askerOfAll(a, *e.Run())
		if each.Env == nil {
			continue
		}
		// A refusal is ignored. Only a broken env file causes one, and the run's status says that already.
		if err := ad.renewEnvironment(each, e); runs.NotStored(err) {
			return err
		}
	}
	return nil
}

// askerOfAll returns the asker of `resume all` for one of its runs. The command has not named that
// run, so it changes no identity, and passes no environment to a run that was started without a caller's environment.
func askerOfAll(a runs.Asker, r run.Run) runs.Asker {
	a = a.For(r.ID)
	a.KeepIdentity = true
	if !r.UsesCallerEnv() || !a.Controls(r) {
		a.Env = nil
	}
	return a
}
