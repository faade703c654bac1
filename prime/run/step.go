package run

import (
	"fmt"
	"time"
)

// A Change is the result of one step. Run and Events must be stored before Effect is carried out.
type Change struct {
	Run    Run
	Events []Event
	Effect Effect // nil if there is nothing to do
}

// Step applies one input. It fails, changing nothing, only for a command that
// the run's state does not allow, or for an input that its kind does not take.
func (rules Rules) Step(r Run, in Input, now time.Time) (Change, error) {
	if several, ok := in.(Inputs); ok {
		return rules.steps(r, several, now)
	}
	s := &step{Common: r.Common, before: r, rules: rules, now: now}
	kind, err := r.kind().next(s, in)
	if err != nil {
		return Change{Run: r}, err
	}
	if s.State != Starting {
		s.Queueing.Immediate = false
	}
	next := Run{Common: s.Common, Kind: kind}
	if next.Spend.Used.Cost > r.Spend.Used.Cost || next.Spend.Used.Unpriced > r.Spend.Used.Unpriced {
		next.Spend.Rose = spentAt(r, in, now)
	}
	return Change{Run: next, Events: s.events, Effect: s.effect}, nil
}

func (rules Rules) steps(r Run, inputs Inputs, now time.Time) (Change, error) {
	all := Change{Run: r}
	for _, in := range inputs {
		change, err := rules.Step(all.Run, in, now)
		if err != nil {
			return Change{Run: r}, err
		}
		all.Run = change.Run
		all.Events = append(all.Events, change.Events...)
		if change.Effect != nil {
			all.Effect = change.Effect
		}
	}
	return all, nil
}

// A step is the common part of a run in the course of one change. Its methods are the rules that
// hold for every kind. Each kind has a step of its own that embeds this one and adds its own rules:
//
//	featureStep ──┬─▶ driverStep ─▶ step
//	revisionStep ─┘                  ▲
//	followerStep ────────────────────┘
type step struct {
	Common
	before Run // as it was given to Step
	rules  Rules
	now    time.Time
	events []Event
	effect Effect
}

// apply takes the inputs that mean the same to every kind.
func (s *step) apply(in Input) error {
	switch in := in.(type) {
	case Cancel:
		return s.cancel(in)
	case StopRecord:
		return s.stop(in)
	case Reorder:
		return s.reorder(in)
	case Clean:
		return s.clean(in)
	case OfflineSnapshot:
		s.Spend.Used = s.Spend.Used.AtLeast(in.Used)
	case LowerCaps:
		s.lowerCaps(in)
	case Reprofile:
		s.reprofile(in, modeMayChange)
	case Confine:
		s.Confinement.Mode = in.Mode
	case Identify:
		s.Identity = in.Identity
	case Tell:
		s.tell(in)
	case Capped:
		s.emit(Event{Type: EventCapped, Cost: in.Cost, Tokens: in.Tokens})
	case Frozen:
		s.emit(Event{Type: EventFrozen, Text: in.Reason})
	case PreflightChecked:
		s.notePreflight(in.PreflightFailure)
	case DependencySnapshot:
		s.observeDependencies(in)
	case ShareFailure:
		s.shareFailure(in)
	case TryAgain:
		s.tryAgain(in)
	case Restack:
		s.restack(in)
	case Offer:
		s.offer()
	case Claimed:
		s.claim(in)
	case Inherit:
		s.inherit(in)
	case Release:
		s.release(in)
	case PullRead:
		s.recordPull(in.State)
		return s.checkEnded()
	case CommitsRead:
		s.History.CommitsRead = true
		s.History.Unaided = in.Unaided
		return s.checkEnded()
	default:
		return fmt.Errorf("%s is a %T, which takes no %T", s.ID, s.before.kind(), in)
	}
	return nil
}

func (s *step) emit(e Event) {
	e.At = s.now
	s.events = append(s.events, e)
}
