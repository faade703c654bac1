package run

import (
	"time"

	"feature-factory/prime/factory"
)

// absorb records what was seen, and decides nothing.
func (s *step) absorb(o Seen) {
	before := s.Run
	s.Observed, s.Uptime = s.now, o.Uptime
	s.Transcript = o.Transcript
	s.confirm(o)
	s.absorbFactory(o)

	var worked time.Duration
	busy := o.Presence == Live && (o.Session.Busy || o.Session.Children)
	if s.HoldsSlot() && (s.State != Waiting || busy) {
		worked = o.Elapsed + o.Unwatched
	}
	s.Used = s.Meter().Read(o.Transcript, o.Usage, worked).Used

	if o.Unguarded != "" && !s.Vitals.Unguarded && s.State != Starting {
		s.emit(EventAlert, "nothing is sent to the driver until its caps can be guarded: %s", o.Unguarded)
	}
	s.Vitals.Unguarded = o.Unguarded != ""
	parked := o.Presence == Live && o.Session.QuotaParked
	if parked && !s.Vitals.Parked {
		s.emit(EventAlert, "paused until the model provider's quota resets")
	}
	idle := o.Presence == Live && !busy && !parked
	grew := s.Transcript.Offset != before.Transcript.Offset
	alive := parked || grew || s.State != Working ||
		s.Used.AllTokens != before.Used.AllTokens || !s.Factory.Updated.Equal(before.Factory.Updated)

	v := &s.Vitals
	if !idle || grew {
		v.IdlePolls = 0
	}
	v.Idle = while(v.IdlePolls > 0, v.Idle, o.Elapsed)
	if idle {
		v.IdlePolls++
	}
	v.Quiet = while(!alive, v.Quiet, o.Elapsed)
	v.Lost = while(o.Presence == Unreachable, v.Lost, o.Elapsed)
	v.Outage = while(s.Transcript.LastError != "" && s.State == Working, v.Outage, o.Elapsed)
	v.InState += o.Elapsed
	v.Warned = v.Warned && !alive
	v.Parked = parked
	if s.Transcript.LastError == "" {
		v.Retries = 0
	}
	if s.Transcript.ToolCalls > before.Transcript.ToolCalls {
		v.Fruitless = 0
	}
	if !s.Factory.Updated.Equal(before.Factory.Updated) {
		v.Fruitless, v.Stale = 0, 0
	}
	if s.State == Waiting && s.Wait.Gate == "" && s.Transcript.ToolCalls > before.Transcript.ToolCalls {
		s.enter(Working) // it has moved on without an answer
	}
}

// while advances a clock as long as its condition holds, and otherwise resets it.
func while(condition bool, clock, elapsed time.Duration) time.Duration {
	if condition {
		return clock + elapsed
	}
	return 0
}

func (s *step) absorbFactory(o Seen) {
	f := o.Factory
	if len(s.Outbox) > 0 && s.Outbox[0].Kind == Request && s.Outbox[0].Fate == Unsent {
		// Whatever is there predates this launch.
		s.Grant.Prior, s.Grant.Parked = f.Updated, f.Status == factory.NeedsHuman
		if s.Session.Opened.Before(s.Grant.At) { // no driver has run since, so any approval is a person's or was accepted
			s.Approved = f.Approved
		}
		if s.Bound {
			s.Factory = f
		}
		return
	}
	if f.Status == "" || s.Launched.IsZero() {
		return
	}
	if s.fresh(f) && s.State != Finishing && !f.Over() && f.Detail != s.Factory.Detail {
		kind := EventProgress
		if f.Phase != s.Factory.Phase {
			kind = EventPhase
		}
		s.emit(kind, "%s", f.Detail)
	}
	s.absorbApprovals(o)
	s.Factory, s.FactoryID = f, f.ID
	s.Bound = s.Bound || o.Ours || s.fresh(f) && f.Over()
	s.Grant.Held = s.Grant.Held || o.Ours && s.fresh(f)
	s.Grant.Parked = s.Grant.Parked && f.Status == factory.NeedsHuman
}

// idle reports whether the driver and its children have stopped. One look is
// not enough: Prime reports a session idle between taking a message and starting on it.
func (s *step) idle() bool { return s.Vitals.IdlePolls >= 2 }
