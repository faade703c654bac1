package supervisor

import (
	"cmp"
	"os"
	"slices"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// These are the checks of admission that need the other runs. The caller holds s.admission.

// checkOrder refuses an order that has been overtaken. The caller holds s.admission.
func (s *Supervisor) checkOrder(a Asker) error {
	if err := s.sweepHalts(); err != nil {
		return err
	}
	// A cancel that lies in the future shows that the clock has been set back, and then times say nothing.
	cancelled := s.cancelledAll.Round(0)
	if !a.Given.IsZero() && a.Given.Before(cancelled) && cancelled.Before(time.Now()) {
		return refusal.New("the operator has cancelled all work since this was sent").Then("Ask again if it is still wanted.")
	}
	return nil
}

// checkRoom refuses to add to the queue when that cannot be done.
func (s *Supervisor) checkRoom(skipsQueue bool) error {
	if s.ctx.Err() != nil || s.evicted.Err() != nil {
		return refusal.New("the service is stopping").Then("Ask again when it is back.")
	}
	s.mu.Lock()
	crowded := len(s.live.inOrder) >= MaxQueue
	s.mu.Unlock()
	if skipsQueue {
		return s.checkMoving()
	}
	if crowded && s.Load().Queued >= MaxQueue {
		return refusal.New("the queue is full, with %d runs", s.Load().Queued).Then("Ask again later, or cancel some.")
	}
	return nil
}

// check is the preflight. self is the run to be revived, if there is one.
func (s *Supervisor) check(a Asker, p plan, self run.Run) error {
	env, err := s.config().Environment(p.repo, a.Env)
	if err := cmp.Or(s.checkRoom(p.now), err); err != nil {
		return err
	}
	if self.Kind == run.KindRevision { // it works in a clone of its own
		return s.config().CheckHost(p.request.Host, p.repo, self.Origin, env)
	}
	return cmp.Or(s.checkClash(a, p, self), s.config().CheckHost(p.request.Host, p.repo, p.checkout.Origin, env), p.checkout.Check(), p.baseErr)
}

// checkClash refuses different work under a factory id that is taken.
func (s *Supervisor) checkClash(a Asker, p plan, self run.Run) error {
	clash := func(other run.Run, fix string) error {
		return refusal.New("its factory id %s belongs to %s (%s), which has another request, base or mode",
			p.factoryID, other.ID, cmp.Or(string(other.End.Outcome), string(other.State))).Then("%s, or ask for an idea with --again.", fix)
	}
	if p.factoryID == "" {
		return nil
	}
	repository := p.checkout.Repository
	for _, r := range s.Live() {
		if r.Binding.FactoryID == p.factoryID && r.ID != self.ID && repositoryOf(*r) == repository {
			return clash(*r, "Steer or cancel that run")
		}
	}
	others, err := s.journal.ByFactoryID(p.factoryID)
	if err != nil {
		return err
	}
	others = slices.DeleteFunc(others, func(r run.Run) bool { return repositoryOf(r) != repository })
	for i, r := range others {
		// Other words, another base or --again must not bring a cancelled ticket back either.
		if i == 0 && r.End.Outcome == run.Cancelled && !a.Controls(r) {
			return staysCancelled(r)
		}
		// An ended run keeps its id only as long as its files are there.
		if _, err := os.Stat(r.Factory.Dir); err == nil && r.ID != self.ID && !slices.Contains(p.names(), r.Work) {
			if r.Resumable() {
				return clash(r, "Resume that run")
			}
			return clash(r, "See `result "+r.ID+"`")
		}
	}
	findCLI := func() factory.CLI { return s.config().FindCLI(p.request.Host, p.repo.Path) }
	return p.checkout.CheckID(p.factoryID, p.terms.Mode, s.owners(self), findCLI)
}

func staysCancelled(r run.Run) error {
	return refusal.New("this work is %s, which was cancelled (%s)", r.ID, r.End.Reason).
		Then("Only its asker, the approver, a person or the operator may bring it back.")
}
