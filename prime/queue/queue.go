// Package queue decides which runs start next, and why the others wait. It is pure.
//
// It guarantees that:
//
//   - no more runs are started than there are free slots;
//   - none is started while a daily cap is reached or the queue is frozen, and no new one while it is paused;
//   - a launch failure holds the runs that have the same repository, model and credentials, and no others;
//   - none is started before its ticket has been read, and a free slot is kept for it unless its tracker is slow;
//   - none is started before the pull requests that it comes after are merged and in its base, unless it is stacked on one;
//   - in a pool, none is started unless this machine has claimed it, and has a share of the daily caps;
//   - one revision at a time works on a pull request;
//   - runs start in the order that [Order] gives, and a run that cannot start holds up no other, except
//     that a free slot is kept for the next link of a long stack while the checks below it run.
package queue

import (
	"feature-factory/prime/run"
)

// Limits are what bounds the queue besides the runs themselves.
type Limits struct {
	Slots  int    // This many runs may work at once.
	Paused string // It says who has paused the queue and why, or is "" if nobody has.
	Frozen bool   // The pause also applies to the runs that have already begun.
	Day    Day

	// These are unset without a pool.
	Share  *Share // It bounds Day.
	Offers int    // This machine could claim that many runs, if it had the slots.
}

// A Reason says why a queued run waits.
type Reason string

// These are the reasons for which a run waits.
const (
	NoSlot   Reason = "no-slot"
	Held     Reason = "held"
	Paused   Reason = "paused"
	DailyCap Reason = "daily-cap"
	After    Reason = "after"    // A pull request that the run comes after has not been merged.
	Base     Reason = "base"     // Its base lacks that merge, or cannot be fetched.
	Setup    Reason = "setup"    // Something is wrong with the machine, the repository, the credentials or the tracker.
	Ticket   Reason = "ticket"   // Its ticket is being read.
	Blocked  Reason = "blocked"  // An issue that blocks its own is open, and has no run.
	Revising Reason = "revising" // Another revision of its pull request goes first.

	Unclaimed Reason = "unclaimed" // It waits for a machine of the pool to take it.
	NoShare   Reason = "no-share"  // Its machine has yet to be given a share of the daily cap.
	CutOff    Reason = "cut-off"   // This machine cannot reach its pool. Only [Load.Stoppages] gives it.

	NoService Reason = "no-service" // The run would start in its turn, but no service is running.
)

// A Position is a queued run's place in the queue, and why it waits.
type Position struct {
	Place int    // The first run has place 1.
	Why   Reason // It is "" if the run starts now.
	Hold  string // It says why the run's scope is held, or is "" if it is not.
}

// A Plan is what follows from the live runs and the limits.
type Plan struct {
	Start  []string            // These are the ids of the runs that get a slot now, in order.
	Queued map[string]Position // It has every queued run by its id, including those in Start.
	Free   int                 // This many slots are neither in use, nor given by Start, nor kept for a run.
}

// Next returns the plan for the live runs.
func Next(live []*run.Run, limits Limits) Plan {
	queued, heights := orderWithHeights(live)
	plan := Plan{Queued: make(map[string]Position, len(queued))}
	free := limits.Slots - Count(live, limits).Busy
	holds := HoldsOf(live)
	revising := map[string]bool{} // Its keys are the ids of the runs that opened the pull requests.
	for _, r := range live {
		if r.IsRevision() && r.State != run.Queued {
			revising[r.Parent()] = true
		}
	}
	for i, r := range queued {
		standing := Position{Place: i + 1, Why: limits.blocker(r, holds), Hold: holds.On(r)}
		switch {
		case standing.Why == After && isKeptSlot(r, live, heights[r.ID], len(queued), limits.Slots):
			free--
		case standing.Why == NoShare:
			free--
		case standing.Why != "":
		case revising[r.Parent()]:
			standing.Why = Revising
		case len(plan.Start) >= free, r.HoldsSlot(): // A queued run keeps its slot until its last session is closed.
			standing.Why = NoSlot
		case r.Prerequisites.Ticket.Unread:
			standing.Why = Ticket
			if !r.Prerequisites.Ticket.Late {
				free--
			}
		default:
			plan.Start = append(plan.Start, r.ID)
		}
		plan.Queued[r.ID] = standing
		if r.IsRevision() {
			revising[r.Parent()] = true
		}
	}
	plan.Free = max(free-len(plan.Start), 0)
	return plan
}

// blocker returns what keeps a queued run from starting however many slots are free, or "".
func (l Limits) blocker(r *run.Run, holds Holds) Reason {
	switch {
	case r.Prerequisites.AwaitsOthers():
		return After
	case r.Prerequisites.PreflightFailure != "" && r.Prerequisites.Setup:
		return Setup
	case r.Prerequisites.PreflightFailure != "":
		return Base
	case r.Prerequisites.Ticket.Failure != "":
		return Setup
	case len(r.Prerequisites.Ticket.BlockedBy) > 0:
		return Blocked
	case holds.On(r) != "":
		return Held
	case l.Paused != "" && (l.Frozen || !r.Queueing.Returning):
		return Paused
	case l.Capped() != run.Capped{}:
		return DailyCap
	case r.Site.Offered, l.Share != nil && r.NeedsClaim():
		if r.Prerequisites.Ticket.Unread {
			return Ticket
		}
		return Unclaimed
	case r.Site.Away:
		return NoSlot
	case l.Day.Reached:
		return NoShare
	default:
		return ""
	}
}
