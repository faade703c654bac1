package supervisor

import (
	"cmp"
	"context"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// An order for work that has a run already joins that run, or brings it back.

// join admits an order with the run that is already doing its work. Whoever may
// control that run lowers its caps to those that the order names.
func (s *Supervisor) join(a Asker, p plan, r run.Run) (run.Run, error) {
	e := s.entry(r.ID)
	if p.terms.Follow.Exceeds(r.Terms.Follow) { // or its result would be taken for more than it is
		if _, err := s.extend(a, p, r); err != nil {
			return r, err
		}
	}
	if err := s.reorder(a, e, p.order); err != nil {
		return r, err
	}
	if a.Controls(r) && p.named.Budget != (profiles.Budget{}) {
		if err := s.lowerCaps(e, run.LowerCaps{By: a.Party, Caps: p.named.Budget}); err != nil {
			return r, err
		}
		if err := s.capRound(a.Party, e.run()); err != nil {
			return r, err
		}
	}
	if a.Controls(r) && s.isStuck(&r) {
		if err := s.readmit(a, e); err != nil {
			return r, err
		}
	}
	if p.now && r.State == run.Queued && !r.Prerequisites.Pending() {
		if err := s.checkMoving(); err != nil {
			return r, err
		}
		s.giveSlot(e, run.Admitted{})
	}
	return *e.run(), s.journal.AddCommand(a.Key, r.ID)
}

// reorder moves a run that an order has joined to where the order wants it. The caller holds s.admission.
func (s *Supervisor) reorder(a Asker, e *entry, order run.Reorder) error {
	r := e.run()
	change, err := s.cfg.Rules.Step(*r, order, time.Now())
	switch {
	case err != nil || len(change.Events) == 0:
		return err
	case !a.Controls(*r):
		return refusal.New("this work is %s, and only its asker, the approver, a person or the operator may move it in the queue", r.ID).
			Then("Ask without --urgent and --after to get its result.")
	}
	if err := s.checkCycle(r.ID, order.After); err != nil {
		return err
	}
	defer e.poke()
	defer s.schedule() // it may have nothing left to wait for
	_, err = s.apply(e, order, "")
	return err
}

// moveTo makes a plan one for the worktree that has a run's sandbox.
func (s *Supervisor) moveTo(ctx context.Context, p *plan, r run.Run) (err error) {
	if r.Repo != p.repo.Path {
		p.repo, _ = s.repoAt(r.Repo)
		p.request.Host.Dir, p.baseErr = "", nil
		p.checkout, err = factory.Inspect(ctx, r.Repo)
	}
	return err
}

// revive resumes an ended run. The caller holds s.admission.
func (s *Supervisor) revive(a Asker, r run.Run, resume run.Resume, p plan) (*entry, error) {
	if err := s.checkRevival(a, p, r); err != nil {
		return nil, err
	}
	e, err := s.reenter(r, resume, a)
	if err != nil {
		return nil, err
	}
	return e, s.liftHold(a.Party, r.ID)
}

// checkRevival is the preflight of a resume. The caller holds s.admission.
func (s *Supervisor) checkRevival(a Asker, p plan, r run.Run) error {
	if !r.Resumable() || r.Followed() { // the rules say best why not, and following launches nothing
		return nil
	}
	return cmp.Or(s.check(a, p, r), s.checkRound(r), s.checkCycle(r.ID, r.Prerequisites.Unmerged()))
}

// reenter applies an input that may bring an ended run back to life. The caller holds s.admission.
func (s *Supervisor) reenter(r run.Run, in run.Input, a Asker) (*entry, error) {
	e, supervised := s.entry(r.ID), true
	if e == nil {
		e, supervised = newEntry(r), false
	}
	if r.State == run.Ended {
		identity, err := s.identityFor(a, r)
		if err != nil {
			return nil, err
		}
		in = run.Inputs{in, run.Identify{Identity: identity}}
	}
	if _, err := s.apply(e, in, a.Key); err != nil {
		return nil, err
	}
	if r.State == run.Ended {
		e.mu.Lock()
		e.lent, e.checked = a.Env, time.Now()
		e.mu.Unlock()
	}
	if e.poke(); !supervised {
		s.supervise(e)
	}
	return e, nil
}
