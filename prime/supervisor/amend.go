package supervisor

import (
	"cmp"
	"context"

	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// Amend is Start for an order that names a run in place of its work. Only its goal, its
// reviewer, its caps and its place in the queue count, and no driver is set to work again.
func (s *Supervisor) Amend(ctx context.Context, a Asker, id string, o Order) (run.Run, How, error) {
	if r, done := s.done(a); done {
		return r, Joined, nil
	}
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
	r, err := s.carryOut(a, p, same, how)
	return r, how, err
}

func (s *Supervisor) planAmendment(ctx context.Context, a Asker, id string, o Order) (plan, error) {
	s.awaitStop(ctx, id)
	r, err := s.Get(id)
	if err := cmp.Or(err, s.Refresh(), s.checkAfter(ctx, o.After)); err != nil {
		return plan{}, err
	}
	p := plan{order: o.place(a.Party), named: profiles.Profile{Budget: o.Options.Budget}}
	limit := r.Terms.Profile
	if r.State == run.Ended { // to follow its pull request, it gets a new budget
		limit = s.limitNow(r)
	}
	if _, err := limit.Tighten(p.named); err != nil {
		return plan{}, refusal.New("%s", oneLine(err)).Then("A run's caps can only be lowered.")
	}
	p.terms.Follow = o.Options.Follow
	if !p.terms.Follow.Wanted() {
		return p, nil
	}
	repo, _ := s.repoAt(r.Repo)
	if r, err = s.withRemotes(ctx, r); err != nil {
		return plan{}, err
	}
	return p, s.checkFollowing(ctx, repo, r.Origin)
}

// matchAmendment is [Supervisor.match] for an amendment. The caller holds s.admission.
func (s *Supervisor) matchAmendment(a Asker, p plan, id string) (run.Run, How, error) {
	if err := s.checkOrder(a); err != nil {
		return run.Run{}, "", err
	}
	switch r, err := s.Get(id); {
	case err != nil:
		return run.Run{}, "", err
	case r.State != run.Ended:
		return r, Joined, nil
	case r.End.Outcome != run.Completed:
		return run.Run{}, "", refusal.New("%s has ended %s", id, r.End.Outcome).Then("Resume or retry it first.")
	case s.fallsShort(r, p.terms.Follow):
		return r, Revived, nil
	default:
		return r, Existing, nil
	}
}
