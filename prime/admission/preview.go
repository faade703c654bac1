package admission

import (
	"cmp"
	"context"

	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/profiles"
)

// Preview returns what [Admitter.Start] would return now. A run that would be created has no id.
func (pl *Planner) Preview(ctx context.Context, a runs.Asker, s Submission) (Result, error) {
	p, err := pl.planSubmission(ctx, a, s)
	if err != nil {
		return Result{}, err
	}
	if err := pl.checkBeforeTx(ctx, a, &p); err != nil {
		return Result{}, err
	}
	match, err := pl.match(ctx, a, &p)
	if err != nil {
		return Result{}, err
	}
	return pl.simulate(a, p, match)
}

// CheckOptions refuses a submission whose options no new run could have, whatever other runs its work has.
func (pl *Planner) CheckOptions(ctx context.Context, a runs.Asker, s Submission) error {
	p, err := pl.planSubmission(ctx, a, s)
	if err != nil {
		return err
	}
	p.afresh = true
	err = pl.checkBeforeTx(ctx, a, &p)
	return cmp.Or(err, p.baseErr)
}

// PreviewAmendment returns what [Admitter.Amend] would return now.
func (pl *Planner) PreviewAmendment(ctx context.Context, a runs.Asker, id string, s Submission) (Result, error) {
	p, err := pl.planAmendment(ctx, a, id, s)
	if err != nil {
		return Result{}, err
	}
	match, err := pl.matchAmendment(p, id)
	if err != nil {
		return Result{}, err
	}
	return pl.simulate(a, p, match)
}

// NextBudgets returns the budget that a resume would give a run now, and the one that a retry or a revision would get.
func (pl *Planner) NextBudgets(r run.Run) (resumed, afresh profiles.Budget) {
	limit := pl.Settings.Current().LimitOf(r)
	return r.Profile.Renewed(limit, profiles.Profile{}).Budget, r.Profile.Afresh(limit).Budget
}

// simulate makes the checks of [Admitter.carryOut], and applies the same inputs to a copy of the run. It stores nothing.
func (pl *Planner) simulate(a runs.Asker, p plan, match Result) (Result, error) {
	r, now := match.Run, pl.Clock.Now()
	var inputs run.Inputs
	var err error
	switch {
	case match.How == Existing:
		// The run is returned as it is.
	case match.How == Created:
		r = p.newRun("", now)
		inputs = run.Inputs{p.position}
		err = pl.checkLaunch(a, p, run.Run{})
	case match.How == Joined:
		inputs = run.Inputs{pl.extendInput(a, r, p), p.position, run.LowerCaps{Caps: p.explicit.Budget}}
		err = pl.Dependencies.CheckCycle(r.ID, p.position.After)
	case r.End.Outcome == run.Completed:
		inputs = run.Inputs{pl.extendInput(a, r, p)}
	default:
		inputs = run.Inputs{pl.resumeInput(a, r, p)}
		err = pl.checkRevival(a, p, r)
	}
	change, refused := pl.Rules.Step(r, inputs, now)
	return Result{Run: change.Run, How: match.How}, cmp.Or(err, refused)
}
