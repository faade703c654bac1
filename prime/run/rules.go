package run

import (
	"fmt"
	"slices"
	"time"

	"feature-factory/prime/pull"
)

const (
	maxCrashes   = 3 // reopenings under one grant
	maxFruitless = 3 // nudges in a row that bring no tool call
	// Nudges in a row that leave run.json as it was: about 100 minutes' worth,
	// or 20 if there is no run.json.
	maxStale, maxStaleAtFirst = 30, 12
	maxStaleGated             = 2 // such nudges before a person is asked, in a gated run
	maxRefusals               = 3 // tries of one message
	maxOutbox                 = 32
)

// Rules holds how long each kind of silence is borne.
type Rules struct {
	NudgeAfter     time.Duration // idle with work left; doubles eight times while run.json stays as it is
	Delivery       time.Duration // idle while the session file lacks a message that Prime took, or any reply to it
	Unreachable    time.Duration // no answer from Prime
	ProviderRetry  time.Duration // the first pause after a provider error; it doubles five times
	ProviderOutage time.Duration
	StallWarning   time.Duration
	StallInterrupt time.Duration
	Grace          time.Duration // for a background command to end before a gate is shown without it
	Release        time.Duration // waiting for a person before giving up the daemon and the slot
	Linger         time.Duration // for the driver to archive after its final status
	RemoteOutage   time.Duration // for a revision to reach the remote and GitHub
	Recheck        time.Duration // between looks at what keeps queued runs from starting
	FreeTry        time.Duration // the first pause after a setback; it grows to 120 times that
	PaidTry        time.Duration // likewise where a try costs model calls; it grows to 16 times that
	SecondOpinion  time.Duration // that one run's setback holds others before another of them is tried
	Pull           pull.Pace
}

// DefaultRules returns the rules that the manual describes.
func DefaultRules() Rules {
	return Rules{
		NudgeAfter:     time.Second,
		Delivery:       10 * time.Second,
		Unreachable:    time.Minute,
		ProviderRetry:  10 * time.Second,
		ProviderOutage: 30 * time.Minute,
		StallWarning:   45 * time.Minute,
		StallInterrupt: 2 * time.Hour,
		Grace:          30 * time.Second,
		Release:        30 * time.Minute,
		Linger:         5 * time.Minute,
		RemoteOutage:   time.Hour,
		Recheck:        time.Second,
		FreeTry:        5 * time.Second,
		PaidTry:        15 * time.Minute,
		SecondOpinion:  30 * time.Minute,
		Pull:           pull.DefaultPace(),
	}
}

// A Change is the result of one step. Run and Events must be stored before
// Effect is carried out.
type Change struct {
	Run    Run
	Events []Event
	Effect Effect
	Need   pull.Need // the particulars of [Rerun] and [Revise]
}

// Step applies one input. It fails, changing nothing, only for a command that
// the run's state does not allow.
func (rules Rules) Step(r Run, in Input, now time.Time) (Change, error) {
	s := step{Run: r, rules: rules, now: now}
	s.Outbox.Messages = slices.Clone(r.Outbox.Messages)
	if err := in.apply(&s); err != nil {
		return Change{Run: r}, err
	}
	s.absorbProof(r)
	if s.State != Starting {
		s.Queueing.Immediate = false
	}
	if s.Spend.Used.Cost > r.Spend.Used.Cost || s.Spend.Used.Unpriced > r.Spend.Used.Unpriced {
		s.Spend.Rose = spentAt(r, s.Run, in, now)
	}
	return Change{Run: s.Run, Events: s.events, Effect: s.effect, Need: s.need}, nil
}

// step is a run in the course of one change.
type step struct {
	Run
	rules  Rules
	now    time.Time
	events []Event
	effect Effect
	need   pull.Need
}

func (s *step) emit(e Event) {
	e.At = s.now
	s.events = append(s.events, e)
}

func (s *step) enter(state State) {
	s.State, s.Vitals.InState = state, 0
}

// apply holds the order of precedence: an end comes before recovery, and
// recovery before any further work.
func (o Seen) apply(s *step) error {
	if s.State == Ended || s.Followed() {
		return nil
	}
	s.absorb(o)
	if s.State != Queued && s.State != Finishing {
		if end, ok := s.forcedEnd(o); ok {
			s.conclude(end)
		}
	}
	switch {
	case s.Session.Link == Opening || s.Session.Link == Closing:
		s.close() // an effect failed or was cut short, so anything may be running
	case s.State == Queued:
	case s.State == Finishing:
		s.finish(o)
	case s.State == Starting && o.Unguarded != "":
		s.setBack("its caps cannot be guarded: "+o.Unguarded, false)
	case s.parkedOnCredentials(o) && (s.Session.Link == Unlinked || s.Vitals.idle()):
		s.relaunchLater(o.Factory)
	case o.Frozen && s.Session.Link == Unlinked && s.State != Waiting && !o.Job:
		s.requeue()
	case o.Capped && s.spends(o):
		s.pause(o)
	case s.Session.Link == Linked && !s.sound(o):
	case s.State == Waiting:
		s.wait(o)
	case s.Kind == KindRevision:
		s.revise(o)
	default:
		s.drive(o)
	}
	return nil
}

// absorb records what was seen, and decides nothing.
func (s *step) absorb(o Seen) {
	before := s.Run
	s.Session.Observed, s.Session.Uptime, s.Session.Transcript = s.now, o.Uptime, o.Transcript
	s.confirm(o)
	s.absorbFactory(o)
	s.absorbBackground(before, o)

	var worked time.Duration
	freeTry := s.Setback.Reason != "" && !s.Setback.Paid // or a long wait would use up the run's time
	if s.HoldsSlot() && !freeTry && (s.State != Waiting || o.busy()) {
		worked = o.Elapsed + o.Unwatched
	}
	s.Spend.Used = s.Meter().Read(o.Transcript, o.Usage, worked).Used
	s.absorbVitals(before, o)
	if s.State == Waiting && s.Wait.Gate == "" && o.Transcript.ToolCalls > before.Session.Transcript.ToolCalls {
		s.enter(Working) // the driver has moved on without an answer to its question
	}
}

func (in Admitted) apply(s *step) error {
	switch {
	case s.State != Queued || s.Session.Link != Unlinked:
		return fmt.Errorf("%s cannot be admitted while it is %s", s.ID, s.State)
	case s.AwaitsLaunch():
		s.Queueing.Immediate = in.Immediate
		s.enter(Starting)
	default:
		s.enter(Working)
	}
	return nil
}
