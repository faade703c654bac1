package supervisor

import (
	"cmp"
	"context"
	"time"

	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// Preview returns what [Supervisor.Start] would return now, and changes no run. One that would be created has no id.
func (s *Supervisor) Preview(ctx context.Context, a Asker, o Order) (run.Run, How, error) {
	p, err := s.planOrder(ctx, a, o)
	if err == nil {
		err = s.checkPlan(ctx, &p)
	}
	if err != nil {
		return run.Run{}, "", err
	}
	s.admission.Lock()
	defer s.admission.Unlock()
	same, how, err := s.match(ctx, a, &p)
	if err != nil {
		return run.Run{}, "", err
	}
	r, err := s.rehearse(a, p, same, how)
	return r, how, err
}

// PreviewAmendment is Preview for [Supervisor.Amend].
func (s *Supervisor) PreviewAmendment(ctx context.Context, a Asker, id string, o Order) (run.Run, How, error) {
	p, err := s.planAmendment(ctx, a, id, o)
	if err != nil {
		return run.Run{}, "", err
	}
	s.admission.Lock()
	defer s.admission.Unlock()
	same, how, err := s.matchAmendment(a, p, id)
	if err != nil {
		return run.Run{}, "", err
	}
	r, err := s.rehearse(a, p, same, how)
	return r, how, err
}

// NextBudgets returns the budget that a resume would grant a run now, and the one that a retry or a revision would get.
func (s *Supervisor) NextBudgets(r run.Run) (resumed, afresh profiles.Budget) {
	limit := s.limitNow(r)
	return r.Terms.Renewed(limit, profiles.Profile{}).Budget, r.Terms.Afresh(limit).Budget
}

// rehearse makes the checks of [Supervisor.carryOut], and gives its inputs to a copy of the run.
func (s *Supervisor) rehearse(a Asker, p plan, r run.Run, how How) (run.Run, error) {
	var inputs run.Inputs
	var err error
	switch {
	case how == Existing:
	case how == Created:
		r, inputs = run.New("", p.request, p.terms, p.factoryID, 0, time.Now()), run.Inputs{p.order}
		err = s.check(a, p, run.Run{})
	case how == Joined:
		inputs = run.Inputs{s.extension(a, p, r), p.order, run.LowerCaps{Caps: p.named.Budget}}
		err = s.checkCycle(r.ID, p.order.After)
	case r.End.Outcome == run.Completed:
		inputs = run.Inputs{s.extension(a, p, r)}
	default:
		inputs = run.Inputs{s.revival(a, r, p)}
		err = s.checkRevival(a, p, r)
	}
	change, refused := s.cfg.Rules.Step(r, inputs, time.Now())
	return change.Run, cmp.Or(err, refused)
}
