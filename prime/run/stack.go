package run

import "feature-factory/prime/pull"

// A Stack says what a feature's pull request stands on. It is zero for one that was built on its base.
//
// Invariant: the run's own work is the change from Taken to the head of its branch.
type Stack struct {
	// On is the run whose pull request is below. It is "" once that work is in the run's own base, and the
	// branch has taken it in from there, or once there is no more to do for another reason.
	On string `json:"on,omitempty"`
	// Base is the branch that the pull request is to go into: that of On, or the run's own base once On has been merged there.
	Base  string `json:"base,omitempty"`
	Taken string `json:"taken,omitempty"`

	// Kept is how the pull requests stood when their upkeep was last done.
	Kept Upkept `json:"kept,omitzero"`
	// Stale is a head whose checks ran before the pull request was given its present base.
	Stale string `json:"stale,omitempty"`

	Conflicts []string `json:"conflicts,omitempty"` // the files in which Base cannot be taken in
	Trouble   string   `json:"trouble,omitempty"`   // what else a person must deal with, and how
}

// Upkept is all of a stacked pull request, and of the one below it, that can call for upkeep.
type Upkept struct {
	Own   Position `json:"own,omitzero"`
	Below Position `json:"below,omitzero"`
}

// A Position is where a pull request stands.
type Position struct {
	Status pull.Status `json:"status,omitempty"`
	Head   string      `json:"head,omitempty"`
	Base   string      `json:"base,omitempty"`
}

// PositionOf returns where a pull request stands.
func PositionOf(p pull.Request) Position {
	return Position{Status: p.Status, Head: p.Head, Base: p.Base}
}

// IsStacked reports whether the run's pull request goes into another's branch, or will.
func (c *Common) IsStacked() bool { return c.Stack.On != "" && c.Stack.Base != c.Base }

// Outdates reports whether the checks of a pull request at that position have run against another base than it has now.
func (s Stack) Outdates(now Position) bool {
	retargeted := s.On != "" && s.Kept.Own.Base != "" && now.Base != s.Kept.Own.Base && now.Head == s.Kept.Own.Head
	return retargeted || s.Stale != "" && now.Head == s.Stale
}

// Restack gives a run, live or ended, the result of its upkeep.
type Restack struct {
	Stack Stack
	News  string // what has been done, for the run's timeline; "" for nothing
}

func (s *step) restack(in Restack) {
	if in.News != "" {
		s.emit(Event{Type: EventRestacked, Text: in.News})
	}
	if in.Stack.Trouble != "" && in.Stack.Trouble != s.Stack.Trouble {
		s.emit(Event{Type: EventPull, Text: in.Stack.Trouble})
	}
	s.Stack = in.Stack
}
