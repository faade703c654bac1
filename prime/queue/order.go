package queue

import (
	"cmp"
	"slices"
	"time"

	"feature-factory/prime/pull"
	"feature-factory/prime/run"
)

// Order returns the queued runs, the first to start first.
//
// Begun work finishes first: the runs that have given up their slot, then revisions and resumed runs. The urgent
// ones follow, and then the rest in the order asked. But a chain takes as long as all its links together,
// so within the places that one asker's runs have, those that carry the tallest stacks go first.
// A revision carries what its pull request does, since nothing is stacked on that until it has ended.
func Order(live []*run.Run) []*run.Run {
	queued, _ := orderWithHeights(live)
	return queued
}

// orderWithHeights returns what [Order] does, and what [heightsAbove] does for those runs.
func orderWithHeights(live []*run.Run) (queued []*run.Run, heights map[string]int) {
	queued = slices.DeleteFunc(slices.Clone(live), func(r *run.Run) bool { return r.State != run.Queued })
	slices.SortFunc(queued, Compare)
	heights = heightsAbove(queued)
	if len(heights) == 0 {
		return queued, heights
	}

	type group struct {
		asker run.Principal
		rank  int
	}
	groupOf := func(r *run.Run) group { return group{r.Asker(), Rank(r)} }
	groups := map[group][]*run.Run{}
	for _, r := range queued {
		groups[groupOf(r)] = append(groups[groupOf(r)], r)
	}
	for _, members := range groups {
		slices.SortStableFunc(members, func(a, b *run.Run) int { return heights[b.Root()] - heights[a.Root()] })
	}
	for i, r := range queued {
		g := groupOf(r)
		queued[i] = groups[g][0]
		groups[g] = groups[g][1:]
	}
	return queued, heights
}

// Compare orders two runs as [Order] does where nothing is stacked.
func Compare(a, b *run.Run) int {
	return cmp.Or(Rank(a)-Rank(b), a.Queueing.Since.Compare(b.Queueing.Since), cmp.Compare(a.ID, b.ID))
}

// Rank returns a number that is lower for a run that goes first, whenever it was queued.
func Rank(r *run.Run) int {
	var class int
	switch {
	case r.Queueing.Returning:
		class = 0
	case r.IsRevision() || r.HasBuilt():
		class = 2
	default:
		class = 4
	}
	if !r.Queueing.Urgent {
		return class + 1
	}
	return class
}

// heightsAbove returns, by a run's id, the length of the longest chain of queued runs that are to be stacked on it.
func heightsAbove(queued []*run.Run) map[string]int {
	above := map[string][]string{}
	for _, r := range queued {
		if !r.WaitsToStack() || r.HasBuilt() {
			continue
		}
		for _, below := range r.Prerequisites.After {
			if below.MayCarry() {
				above[below.Run] = append(above[below.Run], r.ID)
			}
		}
	}
	heights := make(map[string]int, len(above))
	var measure func(id string) int
	measure = func(id string) int {
		if height, known := heights[id]; known || len(above[id]) == 0 {
			return height
		}
		heights[id] = 0 // This ends a cycle, which lasts only until its runs' next polls.
		for _, next := range above[id] {
			heights[id] = max(heights[id], measure(next)+1)
		}
		return heights[id]
	}
	for id := range above {
		measure(id)
	}
	return heights
}

// keepFor is how long a slot is kept for the checks of one head.
const keepFor = 30 * time.Minute

// isKeptSlot reports whether a free slot is kept for a run that waits only for the checks of the one that it is to be stacked on.
//
// A ticket that took the slot meanwhile would hold it for hours, and the chain would wait for another at each link. That
// delays the end of the whole queue if the rest of the chain has as many links as there are queued runs for each slot.
// height is how many links wait above r.
func isKeptSlot(r *run.Run, live []*run.Run, height, queued, slots int) bool {
	isLong := height > 0 && (1+height)*slots >= queued
	if !isLong || !r.WaitsToStack() {
		return false
	}
	awaited := r.Prerequisites.Unmerged()
	if len(awaited) != 1 {
		return false
	}
	isBelow := func(other *run.Run) bool { return other.ID == awaited[0] && maySoonCarry(other) }
	return slices.ContainsFunc(live, isBelow)
}

// maySoonCarry reports whether a run follows a new head, of which nothing is known to be wrong.
func maySoonCarry(r *run.Run) bool {
	state := r.PullState()
	hasFailed := len(state.Checks.Failed) > 0 || !state.Rerun.Asked.IsZero() || state.Checks.Color == pull.Stuck
	isTroubled := state.Conflict || state.Trouble != "" || r.Stack.Trouble != "" || r.Follower().Revising != ""
	return r.State == run.Following && !hasFailed && !isTroubled && state.Polled.Sub(state.Arrived) < keepFor
}

// WantsSlotOf reports whether a queued run could use the slot that a run holds while it waits for a person.
// Opening a session again costs a model call, so only as many are wanted as are needed, from those that have waited longest.
func WantsSlotOf(waiting *run.Run, live []*run.Run, limits Limits) bool {
	live = slices.DeleteFunc(slices.Clone(live), func(r *run.Run) bool { return r.Site.Away })
	plan := Next(live, limits)
	lacking := max(limits.Offers-plan.Free, 0)
	for _, position := range plan.Queued {
		if position.Why == NoSlot {
			lacking++
		}
	}
	for _, r := range live {
		isEarlier := cmp.Or(r.Wait.Since.Compare(waiting.Wait.Since), cmp.Compare(r.ID, waiting.ID)) < 0
		if r.State == run.Waiting && r.HoldsSlot() && isEarlier {
			lacking--
		}
	}
	return lacking > 0
}
