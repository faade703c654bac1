// Package queue decides which runs start next, and why the others wait. It is pure.
//
// It guarantees that no more runs are started than there are free slots, that
// none is started while the queue is held, and that runs start in the order in
// which they were queued. Only a run that gave up its slot to wait for a person
// goes ahead of the others. One revision at a time works on a pull request.
package queue

import (
	"cmp"
	"slices"

	"feature-factory/prime/run"
)

// Limits are what bounds the queue besides the runs themselves.
type Limits struct {
	Slots int // how many runs may work at once
	Hold  Hold
}

// A Reason says why a queued run waits.
type Reason string

// The reasons.
const (
	NoSlot   Reason = "no-slot"
	Held     Reason = "held"
	Revising Reason = "revising" // another revision of its pull request goes first
)

// A Standing is where a queued run stands.
type Standing struct {
	Place int    // counts from 1
	Why   Reason // "" if the run starts now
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
	free := limits.Slots - Count(live, limits).Busy
	revising := map[string]bool{} // by the run that opened the pull request
	for _, r := range live {
		if r.Kind == run.KindRevision && r.State != run.Queued {
			revising[r.Parent] = true
		}
	}
	for i, r := range queued {
		standing := Standing{Place: i + 1}
		switch {
		case limits.Hold.Reason != "":
			standing.Why = Held
		case revising[r.Parent]:
			standing.Why = Revising
		case len(plan.Start) >= free, r.HoldsSlot(): // its last session is still being closed
			standing.Why = NoSlot
		default:
			plan.Start = append(plan.Start, r.ID)
		}
		if plan.Queued[r.ID] = standing; r.Kind == run.KindRevision {
			revising[r.Parent] = true
		}
	}
	return plan
}

// Compare orders runs as the queue does, the first to start first.
func Compare(a, b *run.Run) int {
	switch {
	case a.Queueing.Returning == b.Queueing.Returning:
		return cmp.Or(a.Queueing.Since.Compare(b.Queueing.Since), cmp.Compare(a.ID, b.ID))
	case a.Queueing.Returning:
		return -1
	default:
		return 1
	}
}
