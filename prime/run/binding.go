package run

import (
	"time"

	"feature-factory/prime/factory"
)

// A Binding ties a run to the factory's own run, which is a directory that anyone may have written.
//
// Invariant: what that directory held before a launch is never taken for the launch's result.
type Binding struct {
	FactoryID string    `json:"factory_id"`        // only a prediction until Bound
	Bound     bool      `json:"bound,omitempty"`   // the factory's run is known to be this one's
	Launched  time.Time `json:"launched,omitzero"` // when Prime first took the request; zero if it never has

	// These three start afresh with each grant.
	Prior     time.Time `json:"prior,omitzero"`       // when run.json had last been written at the launch
	Locked    bool      `json:"locked,omitempty"`     // our session has been seen to hold the factory's lock
	WasParked bool      `json:"was_parked,omitempty"` // the factory's run was parked at the launch, and has not been seen running since
}

func (b *Binding) relaunch() { b.Prior, b.Locked, b.WasParked = time.Time{}, false, false }

// fresh reports whether the factory has written since this grant's launch.
func (b Binding) fresh(f factory.State) bool { return f.Status != "" && !f.Updated.Equal(b.Prior) }

// over reports whether the factory has ended this grant's work. A driver writes
// to a parked run before it unparks it, and holds the lock while it does.
func (b Binding) over(o Seen) bool {
	return b.fresh(o.Factory) && o.Factory.Over() && (!b.WasParked || !o.Ours)
}

// abandoned reports whether the driver took the lock and gave it back with the
// run still running, as it does when the repository cannot be verified.
func (b Binding) abandoned(f factory.State) bool {
	return f.Status == factory.Running && f.Owner == "" && (b.Locked || b.fresh(f) && !f.Updated.Equal(f.Created))
}

func (s *step) absorbFactory(o Seen) {
	b, f := &s.Binding, o.Factory
	if s.Outbox.launching() && s.Outbox.Messages[0].Fate == Unsent {
		// Whatever is there predates this launch.
		b.Prior, b.WasParked = f.Updated, f.Status == factory.NeedsHuman
		if s.Session.Opened.Before(s.Spend.Granted) { // no driver has run since, so any approval is a person's or was accepted
			s.acceptApprovals(o)
		}
		if b.Bound {
			s.Factory = f
		}
		return
	}
	if f.Status == "" || b.Launched.IsZero() {
		return
	}
	if b.fresh(f) && s.State != Finishing && !f.Over() && f.Detail != s.Factory.Detail {
		change := EventProgress
		if f.Phase != s.Factory.Phase {
			change = EventPhase
		}
		s.emit(Event{Type: change, Text: f.Detail})
	}
	s.absorbApprovals(o)
	s.Factory, b.FactoryID = f, f.ID
	b.Bound = b.Bound || o.Ours || b.fresh(f) && f.Over()
	b.Locked = b.Locked || o.Ours && b.fresh(f)
	b.WasParked = b.WasParked && f.Status == factory.NeedsHuman
}
