package run

import (
	"time"

	"feature-factory/prime/factory"
)

// Glimpsed is what a reader finds of a run's session while no service looks after it.
// It brings a copy of the run up to date for showing, and is never stored.
type Glimpsed struct {
	Used    Usage
	Active  time.Time     // when the last of that was spent; zero is unknown
	Factory factory.State // zero for a revision
}

func (in Glimpsed) apply(s *step) error {
	s.Spend.Used = s.Spend.Used.AtLeast(in.Used)
	if s.State != Working && s.State != Waiting || !s.Binding.fresh(in.Factory) {
		return nil
	}
	s.Factory = in.Factory
	if in.Factory.Over() && !s.Binding.WasParked && !in.Factory.ParkedOnCredentials() {
		// The approvals that the service has not seen yet are for it to judge.
		s.Gates.Approved = factory.Gates
		s.End = s.factoryEnd(in.Factory)
		s.enter(Finishing)
	}
	return nil
}
