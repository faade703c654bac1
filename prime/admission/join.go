package admission

import (
	"slices"

	"feature-factory/prime/processes"
	"feature-factory/prime/queue"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/profiles"
)

// join attaches a submission to the live run that is already doing its work.
// If the asker controls that run, the submission's goal, caps and place in the queue are applied to it.
func (ad *Admitter) join(tx runs.Tx, a runs.Asker, p plan, r run.Run) (*runs.Entry, error) {
	e := ad.Runs.Entry(r.ID)
	// The run must go as far as this ask wants, or the asker would take its result for more than it is.
	if p.profile.Follow.Exceeds(r.Profile.Follow) {
		if _, err := ad.extend(tx, a, p, r); err != nil {
			return nil, err
		}
	}
	if err := ad.reorder(a, e, p.position); err != nil {
		return nil, err
	}
	if a.Controls(r) && p.explicit.Budget != (profiles.Budget{}) {
		if err := ad.Records.LowerCaps(e, run.LowerCaps{By: a.Principal, Caps: p.explicit.Budget}); err != nil {
			return nil, err
		}
		if err := ad.capRevision(a.Principal, e.Run()); err != nil {
			return nil, err
		}
	}
	if a.Controls(r) && !r.Site.Offered && isStuck(&r, queue.HoldsOf(ad.Runs.Live())) {
		if err := ad.renewEnvironment(a, e); err != nil {
			return nil, err
		}
	}
	if p.skipQueue && r.State == run.Queued && !r.Prerequisites.PendingForLong() {
		if err := ad.Planner.Queue.CheckMoving(); err != nil {
			return nil, err
		}
		ad.Scheduler.GiveSlot(tx, e, run.Admitted{})
	}
	return e, ad.Runs.NoteCommand(a.Key, r.ID)
}

// reorder applies a submission's --urgent, --after and --stack to the run that it has joined.
func (ad *Admitter) reorder(a runs.Asker, e *runs.Entry, position run.Reorder) error {
	pl, r := ad.Planner, e.Run()
	change, err := pl.Rules.Step(*r, position, pl.Clock.Now())
	if err != nil || len(change.Events) == 0 {
		return err
	}
	if !a.Controls(*r) {
		const cause = "this work is %s, and only its asker, the approver, a person or the operator may move it in the queue"
		return refusal.New(cause, r.ID).Then("Ask without --urgent, --after and --stack to get its result.")
	}
	if err := pl.Dependencies.CheckCycle(r.ID, position.After); err != nil {
		return err
	}
	defer e.Wake()
	_, err = ad.Runs.Apply(e, position)
	return err
}

// capRevision lowers the caps of a run's live automatic revision, if it has one, to what is left of the run's own budget.
func (ad *Admitter) capRevision(by run.Principal, parent *run.Run) error {
	revisions, err := ad.Runs.Revisions(parent.ID)
	i := slices.IndexFunc(revisions, func(r run.Run) bool { return r.Dependent() })
	if err != nil || i < 0 {
		return err
	}
	e := ad.Runs.Entry(revisions[i].ID)
	if e == nil {
		return nil
	}
	others := slices.Delete(revisions, i, i+1)
	if left := parent.Left(others); left.Reached() == "" {
		return ad.Records.LowerCaps(e, run.LowerCaps{By: by, Caps: left.Remainder()})
	}
	if r := e.Run(); r.Revision().Publishing() { // The revision may push what it has, but spend no more.
		return ad.Records.LowerCaps(e, run.LowerCaps{By: by, Caps: r.Spent()})
	}
	defer e.Wake()
	_, err = ad.Runs.Apply(e, run.StopRecord{At: ad.Planner.Clock.Now(), Outcome: run.OutOfBudget})
	return err
}

// isStuck reports whether a run is queued, and is held or has failed a preflight check.
func isStuck(r *run.Run, held queue.Holds) bool {
	hasFailed := r.Prerequisites.Obstacle() != "" || r.LaunchFailure.Reason != ""
	return r.State == run.Queued && (hasFailed || held.On(r) != "")
}

// renewEnvironment lays the asker's environment over the one that a stuck run has, and gives it the identity that results.
func (ad *Admitter) renewEnvironment(a runs.Asker, e *runs.Entry) error {
	a.Env = processes.Overlay(e.CallerEnv(), a.Env)
	identity, err := ad.Planner.identityFor(a, *e.Run())
	if err != nil {
		return err
	}
	e.SetCallerEnv(a.Env)
	_, err = ad.Runs.Apply(e, run.Identify{Identity: identity})
	return err
}
