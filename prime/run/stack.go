package run

import (
	"cmp"
	"slices"

	"feature-factory/prime/pull"
	"feature-factory/profiles"
)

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

	// Kept is how the pull requests stood when their upkeep was last done. Its Below is zero while that is unfinished.
	Kept Upkept `json:"kept,omitzero"`
	// Stale is a head whose checks do not count: it was there before the present base, or the upkeep has replaced it.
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

// stackOn returns the stack of a run whose checkout has been made at that commit.
func stackOn(below Dependency, commit string) Stack {
	if below.Run == "" {
		return Stack{}
	}
	return Stack{On: below.Run, Base: below.Branch, Taken: commit}
}

// Stacks reports whether the run may start on the branch of the run that it comes after.
func (c *Common) Stacks() bool { return c.Prerequisites.Stack || c.Profile.Stack == profiles.On }

// WaitsToStack reports whether the run comes after an unmerged one on whose branch it may come to start.
func (c *Common) WaitsToStack() bool {
	return c.Stacks() && slices.ContainsFunc(c.Prerequisites.After, Dependency.MayCarry)
}

// MayCarry reports whether the run that waits for d may come to start on its branch.
func (d Dependency) MayCarry() bool { return !d.Merged && !d.Apart }

// StartsFrom returns the branch of origin from which the run's checkout is to be made.
func (c *Common) StartsFrom() string { return cmp.Or(c.Prerequisites.Below().Branch, c.Base) }

// HasBuilt reports whether the feature skill has begun its work, so that the run no longer depends on what it comes after.
func (r *Run) HasBuilt() bool { return r.Build().Skill.Status != "" }

// CanCarry reports whether another run may be stacked on this one's open pull request.
// That must be as sound as its run will make it: green, with no tests to pass, or left as it was opened.
func (r *Run) CanCarry() bool {
	if r.Stack.Trouble != "" || len(r.Stack.Conflicts) > 0 {
		return false
	}
	state := r.PullState()
	isSound := state.Sound && r.Follower().Revising == ""
	return r.State == Following && isSound || r.State == Ended && r.End.Outcome == Completed
}

// OwnWorkSince returns the commit from which the run's own work counts in a merge with base.
// It is "" if git can work that out by itself.
func (c *Common) OwnWorkSince(base string) string {
	stack := c.Stack
	// A pull request that was opened into the trunk, and has not been moved since, is meant to carry the work below it there.
	if stack.On == "" || base != stack.Base && stack.Kept.Own.Base != stack.Base {
		return ""
	}
	return stack.Taken
}

// JudgePull returns a pull request's state with what its place in a stack adds. It does not wait for checks to appear.
func (c *Common) JudgePull(state pull.State) pull.State {
	switch {
	case state.Status != pull.Open || state.Checks.Color == "": // There are no checks to judge.
	case c.Stack.Outdates(Position{Status: state.Status, Head: state.Head, Base: state.Base}):
		state.Checks = pull.Outdated()
	case c.IsStacked() && state.Checks.Color == pull.NoChecks:
		state.Checks = state.Checks.AsUntested()
	}
	state.Conflict = state.Conflict || state.Status == pull.Open && len(c.Stack.Conflicts) > 0
	return state
}

// inStack returns a follower's snapshot with what its place in a stack adds.
func (c *Common) inStack(o pull.Snapshot) pull.Snapshot {
	stack, now := c.Stack, PositionOf(o.Pull)
	if stack.Outdates(now) {
		o.Checks = pull.Outdated()
	}
	delivered := now.Status == pull.Merged && now.Base == c.Base
	if stack.On == "" || delivered {
		return o
	}
	// A failure that has come from below looks like the run's own once it is repaired there, until that is taken in.
	below := stack.Kept.Below
	belowHasMoved := below.Status == pull.Open && o.BaseTip != "" && o.BaseTip != below.Head
	o.Stack = pull.Stacking{
		Stacked: c.IsStacked(),
		Unkept:  now != stack.Kept.Own || below == Position{} || belowHasMoved,
		Trouble: stack.Trouble,
	}
	// After a squash GitHub sees conflicts that the upkeep settles at no cost.
	switch {
	case len(stack.Conflicts) > 0:
		o.Pull.Mergeable = pull.Conflicting
	case o.Pull.Mergeable == pull.Conflicting:
		o.Pull.Mergeable = pull.Unknown
		o.Stack.Unkept = true
	}
	return o
}

// IsStacked reports whether the run's pull request goes into another's branch, or will.
func (c *Common) IsStacked() bool { return c.Stack.On != "" && c.Stack.Base != c.Base }

// Outdates reports whether the checks of a pull request at that position may have run against another base than its present one.
// That is so for any base that the upkeep has not given it, since nothing says when it got that.
func (s Stack) Outdates(now Position) bool {
	return s.On != "" && now.Base != s.Base || s.Stale != "" && now.Head == s.Stale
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
