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
	s.awaitStop(ctx, id)
	r, err := s.Get(id)
	if err := cmp.Or(err, s.Refresh(), s.checkAfter(ctx, o.After)); err != nil {
		return run.Run{}, "", err
	}
	p := plan{order: o.place(a.Party), named: profiles.Profile{Budget: o.Options.Budget}}
	limit := r.Terms.Profile
	if r.State == run.Ended { // to follow its pull request, it gets a new budget
		limit = s.limitNow(r)
	}
	if _, err := limit.Tighten(p.named); err != nil {
		return run.Run{}, "", refusal.New("%s", oneLine(err)).Then("A run's caps can only be lowered.")
	}
	if p.terms.Follow = o.Options.Follow; p.terms.Follow.Wanted() {
		repo, _ := s.repoAt(r.Repo)
		if r, err = s.withRemotes(ctx, r); err == nil {
			err = s.checkFollowing(ctx, repo, r.Origin)
		}
		if err != nil {
			return run.Run{}, "", err
		}
	}

	s.admission.Lock()
	defer s.admission.Unlock()
	r, err = s.Get(id)
	if err := cmp.Or(err, s.checkOrder(a)); err != nil {
		return run.Run{}, "", err
	}
	switch {
	case r.State != run.Ended:
		r, err = s.join(a, p, r)
		return r, Joined, err
	case r.End.Outcome != run.Completed:
		return run.Run{}, "", refusal.New("%s has ended %s", id, r.End.Outcome).Then("Resume or retry it first.")
	case s.fallsShort(r, p.terms.Follow):
		r, err = s.extend(a, p, r)
		return r, Revived, err
	default:
		return r, Existing, s.journal.AddCommand(a.Key, id)
	}
}
