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
	// Obstacle says why its base is not fit to build on yet. It is "" if the base is, or has yet to be looked at.
	Obstacle string `json:"obstacle,omitempty"`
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

// Surveyed is one look at a queued run's prerequisites.
type Surveyed struct {
	Merged   []Dependency // that were not known to be
	Obstacle string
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
	s.hinder(in.Obstacle)
	return nil
}

// hinder records what is wrong with the base, and tells of it once.
func (s *step) hinder(obstacle string) {
	if obstacle != "" && s.Prerequisites.Obstacle == "" {
		s.emit(Event{Type: EventHindered, Text: obstacle})
	}
	s.Prerequisites.Obstacle = obstacle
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
