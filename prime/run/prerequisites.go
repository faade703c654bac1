package run

import (
	"slices"

	"feature-factory/prime/refusal"
)

// Prerequisites are what must be so before a run is launched, besides its having a slot.
//
// Invariant: a merge that has been seen is forgotten only when the run is freed, and a run
// that has been launched gets no new dependency.
type Prerequisites struct {
	After []Dependency `json:"after,omitempty"`
	// Obstacle says what a person must mend before it can start. It is "" if nothing is known to be wrong.
	Obstacle string `json:"obstacle,omitempty"`
	Setup    bool   `json:"setup,omitempty"`   // the obstacle is in the machine or the repository, and not in the base
	Trouble  string `json:"trouble,omitempty"` // why a pull request that it comes after cannot be read
}

// A Dependency is a run whose pull request must be merged first.
type Dependency struct {
	Run    string `json:"run"`
	Merged bool   `json:"merged,omitempty"`
	Commit string `json:"commit,omitempty"` // that the base must contain; "" for a merge in another repository
	Direct bool   `json:"direct,omitempty"` // the merge was into origin's branch of the base's name
}

// Unmerged returns the ids of the runs whose pull requests are still waited for.
func (p Prerequisites) Unmerged() (ids []string) {
	for _, d := range p.After {
		if !d.Merged {
			ids = append(ids, d.Run)
		}
	}
	return ids
}

// Pending reports whether the run has something to wait for.
func (p Prerequisites) Pending() bool { return p.Obstacle != "" || len(p.Unmerged()) > 0 }

// An Obstacle is what can be seen to be wrong without trying Prime. The zero Obstacle is none.
type Obstacle struct {
	Reason string
	Setup  bool // it is in the machine or the repository, and not in the base
}

// Obstructed is the result of an [Open] or a [Job] that was not begun.
type Obstructed struct{ Obstacle }

func (in Obstructed) apply(s *step) error {
	s.Session.Link = Unlinked
	switch {
	case s.State == Finishing:
	case s.Queueing.Immediate:
		s.conclude(End{Outcome: Failed, Reason: in.Reason, Refused: true})
	default:
		s.requeue()
		return Rechecked(in).apply(s)
	}
	return nil
}

// Rechecked is a look at what stands in a queued run's way.
type Rechecked struct{ Obstacle }

func (in Rechecked) apply(s *step) error {
	if s.State == Queued {
		s.Prerequisites.Obstacle, s.Prerequisites.Setup = in.Reason, in.Setup
	}
	return nil
}

// Tell records that the asker knows why a queued run cannot start, or with no reason that it can again.
// A following run is given it to pass on the news of a revision that it has ordered.
type Tell struct {
	Reason string
	Event  EventType // that tells them; "" if they have heard it of another run
}

func (in Tell) apply(s *step) error {
	if s.State == Queued {
		s.Queueing.Told = in.Reason
	}
	if in.Event != "" && (s.State == Queued || s.State == Following) {
		s.emit(Event{Type: in.Event, Text: in.Reason})
	}
	return nil
}

// Surveyed is one look at the pull requests that a queued run comes after.
type Surveyed struct {
	Merged   []Dependency // that were not known to be
	Trouble  string
	Hopeless string // why one of them will never be merged
	Closed   string // the id of that one, if the reason is that its pull request is closed
}

func (in Surveyed) apply(s *step) error {
	p := &s.Prerequisites
	if s.State != Queued {
		return nil
	}
	p.After = slices.Clone(p.After)
	for _, merged := range in.Merged {
		if i := slices.IndexFunc(p.After, func(d Dependency) bool { return d.Run == merged.Run }); i >= 0 {
			p.After[i] = merged
			s.emit(Event{Type: EventMerged, Text: merged.Run})
		}
	}
	if in.Hopeless != "" {
		s.conclude(End{Outcome: Blocked, Reason: "it was not started, because " + in.Hopeless, Closed: in.Closed})
		return nil
	}
	if in.Trouble != "" && p.Trouble == "" {
		s.emit(Event{Type: EventHindered, Text: in.Trouble})
	}
	p.Trouble = in.Trouble
	return nil
}

// Reorder changes where a queued run stands.
type Reorder struct {
	By     Party
	Urgent bool     // false leaves it as it is
	After  []string // runs that it is to come after as well
	Free   bool     // it is to come after none
}

func (in Reorder) apply(s *step) error {
	p := &s.Prerequisites
	if in.Free && s.State == Queued && len(p.After) > 0 {
		*p = Prerequisites{}
		s.emit(Event{Type: EventFreed, By: in.By})
	}
	for _, id := range in.After {
		switch {
		case slices.ContainsFunc(p.After, func(d Dependency) bool { return d.Run == id }):
		case s.State != Queued || !s.Binding.Launched.IsZero():
			return refusal.New("this work is %s, which has begun, so it cannot come after %s", s.ID, id).Then("To build it afresh on that: cancel it, and `retry` it after the merge.")
		default:
			p.After = append(slices.Clip(p.After), Dependency{Run: id})
			s.emit(Event{Type: EventDeferred, By: in.By, Text: id})
		}
	}
	if in.Urgent && s.State == Queued && !s.Queueing.Urgent {
		s.Queueing.Urgent, s.Queueing.Since = true, s.now // behind those that were urgent before it
		s.emit(Event{Type: EventUrged, By: in.By})
	}
	return nil
}
