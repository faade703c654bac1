package admission

import (
	"cmp"
	"context"
	"slices"

	"feature-factory/prime/queue"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
)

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
	stuck := slices.DeleteFunc(ad.Runs.Entries(), func(e *runs.Entry) bool {
		return !isStuck(e.Run(), held) || e.Run().Site.Offered
	})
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
