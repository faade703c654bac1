// Package queue decides which runs start next, and why the others wait. It is pure.
//
// It guarantees that:
//
//   - no more runs are started than there are free slots;
//   - none is started while a daily cap is reached or the queue is frozen, and no new one while it is paused;
//   - a setback holds the runs of its scope, and no others;
//   - none is started before the pull requests that it comes after are merged and in its base;
//   - one revision at a time works on a pull request;
//   - runs start in the order in which they were queued. Those that gave up their slot go
//     first, then the urgent ones; and a run that cannot start holds up no other.
package queue

import (
	"cmp"
	"slices"

	"feature-factory/prime/run"
)

// Limits are what bounds the queue besides the runs themselves.
type Limits struct {
	Slots  int    // how many runs may work at once
	Paused string // who has paused the queue, and why; "" if nobody has
	Frozen bool   // the pause also stops the runs that have begun
	Day    Day
}

// A Reason says why a queued run waits.
type Reason string

// The reasons.
const (
	NoSlot   Reason = "no-slot"
	Held     Reason = "held"
	Paused   Reason = "paused"
	DailyCap Reason = "daily-cap"
	After    Reason = "after"    // a pull request that it comes after has not been merged
	Base     Reason = "base"     // its base lacks that merge, or cannot be brought up to date
	Setup    Reason = "setup"    // something is wrong with the machine, the repository or the credentials
	Revising Reason = "revising" // another revision of its pull request goes first

	NoService Reason = "no-service" // it would start in its turn, but no service is there to start it
)

// A Standing is where a queued run stands.
type Standing struct {
	Place int    // counts from 1
	Why   Reason // "" if the run starts now
	Hold  string // why its scope is held; "" if it is not
}

// A Plan is what follows from the live runs and the limits.
type Plan struct {
	Start  []string            // the ids of the runs to give a slot now, in order
	Queued map[string]Standing // of every queued run by its id, those in Start too
}

// Next returns the plan for the live runs.
func Next(live []*run.Run, limits Limits) Plan {
	queued := slices.DeleteFunc(slices.Clone(live), func(r *run.Run) bool { return r.State != run.Queued })
	slices.SortFunc(queued, Compare)
	plan := Plan{Queued: make(map[string]Standing, len(queued))}
	free, holds := limits.Slots-Count(live, limits).Busy, HoldsOf(live)
	revising := map[string]bool{} // by the run that opened the pull request
	for _, r := range live {
		if r.Kind == run.KindRevision && r.State != run.Queued {
			revising[r.Parent] = true
		}
	}
	for i, r := range queued {
		standing := Standing{Place: i + 1, Why: limits.bar(r, holds), Hold: holds.On(r)}
		switch {
		case standing.Why != "":
		case revising[r.Parent]:
			standing.Why = Revising
		case len(plan.Start) >= free, r.HoldsSlot(): // its last session is still being closed
			standing.Why = NoSlot
		default:
			plan.Start = append(plan.Start, r.ID)
		}
		plan.Queued[r.ID] = standing
		if r.Kind == run.KindRevision {
			revising[r.Parent] = true
		}
	}
	return plan
}

// bar returns what keeps a queued run from starting however many slots are free, or "".
func (l Limits) bar(r *run.Run, holds Holds) Reason {
	switch {
	case len(r.Prerequisites.Unmerged()) > 0:
		return After
	case r.Prerequisites.Obstacle != "" && r.Prerequisites.Setup:
		return Setup
	case r.Prerequisites.Obstacle != "":
		return Base
	case holds.On(r) != "":
		return Held
	case l.Paused != "" && (l.Frozen || !r.Queueing.Returning):
		return Paused
	case l.Day.Reached:
		return DailyCap
	default:
		return ""
	}
}

// Compare orders runs as the queue does, the first to start first.
func Compare(a, b *run.Run) int {
	return cmp.Or(
		trueFirst(a.Queueing.Returning, b.Queueing.Returning), trueFirst(a.Queueing.Urgent, b.Queueing.Urgent),
		a.Queueing.Since.Compare(b.Queueing.Since), cmp.Compare(a.ID, b.ID))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}
