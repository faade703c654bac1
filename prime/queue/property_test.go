package queue

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
)

// A night is a backlog, and all that happens around it. It keeps its own account of
// the money and the merges, by which it judges each plan.
type night struct {
	*rand.Rand
	t       *testing.T
	seed    uint64
	now     time.Time
	limits  Limits
	runs    []*run.Run
	stacks  bool // Some runs may start on another's branch.
	merged  map[string]bool
	bills   map[time.Time]float64
	reasons map[Reason]bool // These reasons have been given so far.
}

func (n *night) promise(kept bool, format string, args ...any) {
	n.t.Helper()
	if !kept {
		n.t.Fatalf("seed %d: %s", n.seed, fmt.Sprintf(format, args...))
	}
}

func (n *night) in(states ...run.State) []*run.Run {
	return slices.DeleteFunc(slices.Clone(n.runs), func(r *run.Run) bool { return !slices.Contains(states, r.State) })
}

func (n *night) toOne(state run.State, do func(*run.Run)) {
	if runs := n.in(state); len(runs) > 0 {
		do(runs[n.IntN(len(runs))])
	}
}

// spent returns the cost of the last 24 hours. The night's clock moves by whole minutes.
func (n *night) spent() (cost float64) {
	for at, bill := range n.bills {
		if n.now.Sub(at) <= Window {
			cost += bill
		}
	}
	return cost
}

func (n *night) ask() {
	r := &run.Run{Common: run.Common{ID: fmt.Sprint(len(n.runs)), State: run.Queued}, Kind: run.Feature{}}
	r.Queueing = run.Queueing{Since: n.now, Urgent: n.IntN(6) == 0}
	r.Repo = []string{"/shop", "/billing"}[n.IntN(2)]
	r.Askers = []run.Principal{{Name: r.Repo}}
	if n.IntN(4) == 0 {
		runtest.Edit(r, func(v *run.Revision) { v.Parent = fmt.Sprint("parent ", n.IntN(2)) })
	} else {
		for range min(n.IntN(3), len(n.runs)) {
			r.Prerequisites.After = append(r.Prerequisites.After, run.Dependency{Run: fmt.Sprint(n.IntN(len(n.runs)))})
		}
		r.Prerequisites.Ticket.Unread = n.IntN(2) == 0
		r.Prerequisites.Stack = n.stacks && n.IntN(2) == 0
	}
	n.runs = append(n.runs, r)
}

func (n *night) work(r *run.Run) {
	cost := float64(1 + n.IntN(9))
	r.LaunchFailure = run.LaunchFailure{}
	if !r.IsRevision() {
		runtest.Edit(r, func(f *run.Feature) { f.Skill.Status = factory.Running })
	}
	n.bills[n.now] += cost
	n.limits.Day = n.limits.Day.Add(n.now, dollars(cost))
	if n.IntN(3) == 0 {
		r.State = run.Ended
	}
}

func comeBack(r *run.Run) {
	r.State = run.Queued
	r.Queueing.Returning = true
}

func (n *night) pollDependencies(r *run.Run) {
	for i, d := range r.Prerequisites.After {
		r.Prerequisites.After[i].Merged = n.merged[d.Run]
		r.Prerequisites.After[i].Branch = ""
		isOpen := !n.merged[d.Run] && slices.ContainsFunc(n.in(run.Ended), func(other *run.Run) bool { return other.ID == d.Run })
		if isOpen && r.Stacks() {
			r.Prerequisites.After[i].Branch = "feature/" + d.Run
		}
	}
	r.Prerequisites.PreflightFailure = ""
}

func (n *night) readTicket(r *run.Run) {
	wait := &r.Prerequisites.Ticket
	switch roll := n.IntN(6); {
	case !wait.Pending():
	case roll == 0:
		wait.Late = true
	case roll == 1:
		wait.Failure = "the tracker is down"
	case roll == 2:
		*wait = run.TicketWait{BlockedBy: []run.Issue{{Number: 1}}}
	default:
		*wait = run.TicketWait{}
	}
}

func (n *night) happen() {
	n.toOne(run.Queued, n.readTicket)
	switch roll := n.IntN(100); {
	case roll < 20:
		n.ask()
	case roll < 55:
		n.toOne(run.Working, n.work)
	case roll < 60:
		n.toOne(run.Working, func(r *run.Run) { r.State = run.Waiting })
	case roll < 63:
		n.toOne(run.Waiting, comeBack)
	case roll < 65:
		n.toOne(run.Waiting, func(r *run.Run) { r.State = run.Queued }) // It is cancelled, and resumed.
	case roll < 72:
		n.toOne(run.Ended, func(r *run.Run) { n.merged[r.ID] = true })
	case roll < 82:
		n.toOne(run.Queued, n.pollDependencies)
	case roll < 85:
		n.toOne(run.Queued, func(r *run.Run) {
			r.Prerequisites.PreflightFailure = "unreachable"
			r.Prerequisites.Setup = n.IntN(2) == 0
		})
	case roll < 88:
		n.toOne(run.Queued, func(r *run.Run) {
			r.Queueing.Urgent = true
			r.Queueing.Since = n.now
		})
	case roll < 92:
		n.limits.Paused = []string{"", "by the operator"}[n.IntN(2)]
	case roll < 95:
		n.toOne(run.Queued, func(r *run.Run) {
			r.LaunchFailure = run.LaunchFailure{Reason: "no key", Due: n.IntN(3) == 0, Alone: n.IntN(3) == 0}
		})
	case roll < 97:
		n.limits.Day.Cap = []float64{-1, 20, 60}[n.IntN(3)]
	default:
		n.limits.Slots = 1 + n.IntN(4)
	}
}

func hasBegun(r *run.Run) bool { return r.IsRevision() || r.Build().Skill.Status != "" }

// awaitsMerge reports whether a run needs more of others than one branch to start on.
func awaitsMerge(r *run.Run) bool {
	unmerged := slices.DeleteFunc(slices.Clone(r.Prerequisites.After), func(d run.Dependency) bool { return d.Merged })
	return len(unmerged) > 1 || len(unmerged) == 1 && unmerged[0].Branch == ""
}

// ahead is a second statement of the queue's order, without stacks. No two runs are queued or made urgent in the same minute.
func ahead(a, b *run.Run) bool {
	switch p, q := a.Queueing, b.Queueing; {
	case p.Returning != q.Returning:
		return p.Returning
	case !p.Returning && hasBegun(a) != hasBegun(b):
		return hasBegun(a)
	case p.Urgent != q.Urgent:
		return p.Urgent
	default:
		return p.Since.Before(q.Since)
	}
}

// causes returns every reason but the lack of a slot that is true of a queued run.
func (n *night) causes(r *run.Run) map[Reason]bool {
	holdsIt := func(other *run.Run) bool {
		sameScope := other.Repo == r.Repo && other.KindName() == r.KindName()
		shares := sameScope && !other.LaunchFailure.Alone && !other.Prerequisites.Pending()
		return other.LaunchFailure.Reason != "" && (other == r || shares)
	}
	return map[Reason]bool{
		Held:   !r.LaunchFailure.Due && slices.ContainsFunc(n.runs, holdsIt),
		Paused: n.limits.Paused != "" && !r.Queueing.Returning, DailyCap: n.limits.Day.Reached,
		After:   awaitsMerge(r),
		Base:    r.Prerequisites.PreflightFailure != "" && !r.Prerequisites.Setup,
		Setup:   r.Prerequisites.PreflightFailure != "" && r.Prerequisites.Setup || r.Prerequisites.Ticket.Failure != "",
		Ticket:  r.Prerequisites.Ticket.Unread,
		Blocked: len(r.Prerequisites.Ticket.BlockedBy) > 0,
		Revising: r.Parent() != "" && slices.ContainsFunc(n.runs, func(other *run.Run) bool {
			goesFirst := other.State != run.Queued || ahead(other, r)
			return other != r && other.Parent() == r.Parent() && other.State != run.Ended && goesFirst
		}),
	}
}

// isAhead is [ahead], except that stacks may reorder the runs that differ only in when they were queued.
func (n *night) isAhead(plan Plan, a, b *run.Run) bool {
	p, q := a.Queueing, b.Queueing
	alike := p.Returning == q.Returning && (p.Returning || hasBegun(a) == hasBegun(b)) && p.Urgent == q.Urgent
	if n.stacks && alike {
		return plan.Queued[a.ID].Place < plan.Queued[b.ID].Place
	}
	return ahead(a, b)
}

// schedule lets time pass, judges the plan, and carries it out.
func (n *night) schedule(pass time.Duration) {
	n.now = n.now.Add(pass)
	n.limits.Day = n.limits.Day.At(n.now)
	day, spent := n.limits.Day, n.spent()
	n.promise(day.Reached || day.Cap <= 0 || spent < day.Cap, "$%v are spent, and the cap of $%v does not hold", spent, day.Cap)
	n.promise(!day.Reached || day.Cap > 0 && spent > 0.9*day.Cap, "the cap of $%v holds at $%v", day.Cap, spent)
	if day.Reached {
		for _, r := range n.in(run.Working) {
			comeBack(r)
		}
	}

	live, queued := n.in(run.Queued, run.Working, run.Waiting), n.in(run.Queued)
	plan := Next(live, n.limits)
	free := max(n.limits.Slots-len(n.in(run.Working)), 0)
	n.promise(len(plan.Start) <= free, "%v start in %d slots", plan.Start, free)
	n.promise(len(plan.Start) == 0 || Count(live, n.limits).Due(), "%v would not be looked for", plan.Start)
	for _, r := range queued {
		standing, causes := plan.Queued[r.ID], n.causes(r)
		before := slices.DeleteFunc(slices.Clone(queued), func(other *run.Run) bool { return !n.isAhead(plan, other, r) })
		n.promise(standing.Place == len(before)+1, "%s has place %d behind %d", r.ID, standing.Place, len(before))
		starts := slices.Contains(plan.Start, r.ID)
		n.promise(starts == (standing.Why == ""), "%s stands at %+v, and %v start", r.ID, standing, plan.Start)
		takers := slices.DeleteFunc(before, func(other *run.Run) bool {
			isKeptFor := plan.Queued[other.ID].Why == Ticket && !other.Prerequisites.Ticket.Late
			return !isKeptFor && !slices.Contains(plan.Start, other.ID)
		})
		causes[NoSlot] = len(takers) == free // The runs ahead of it, and none behind it, have taken the slots.
		for why, holds := range causes {
			n.promise(!holds || standing.Why != "", "%s starts in spite of %s", r.ID, why)
		}
		n.promise(standing.Why == "" || causes[standing.Why], "%s waits for %s, which is untrue", r.ID, standing.Why)
		n.reasons[standing.Why] = true
	}
	for _, r := range queued {
		if slices.Contains(plan.Start, r.ID) {
			r.State = run.Working
			r.Queueing.Returning = false
		}
	}
}

func TestNothingStarvesAndNoSlotPauseCapOrDependencyIsBroken(t *testing.T) {
	t.Parallel()
	reasons := map[Reason]bool{}
	for seed := range uint64(60) {
		n := &night{
			Rand: rand.New(rand.NewPCG(seed, 0)), t: t, seed: seed, now: midnight, limits: Limits{Slots: 2, Day: Day{Cap: 40}},
			merged: map[string]bool{}, bills: map[time.Time]float64{}, reasons: reasons, stacks: seed%2 == 1,
		}
		for range 80 {
			n.happen()
			n.schedule(time.Duration(1+n.IntN(90)) * time.Minute)
		}

		// In the morning people do their part, but the cap stays.
		n.limits.Paused = ""
		for turn := 0; len(n.in(run.Ended)) < len(n.runs); turn++ {
			n.promise(turn < 2000, "runs starve: %+v", Next(n.in(run.Queued), n.limits))
			n.toOne(run.Working, n.work)
			n.toOne(run.Waiting, comeBack)
			for _, r := range n.runs {
				n.merged[r.ID] = r.State == run.Ended
				n.pollDependencies(r)
				n.readTicket(r)
				r.LaunchFailure.Due = true
			}
			n.schedule(3 * time.Hour)
		}
	}
	for _, why := range []Reason{"", NoSlot, Held, Paused, DailyCap, After, Base, Setup, Ticket, Blocked, Revising} {
		if !reasons[why] {
			t.Errorf("no run stood at %q, so the test has grown blind to it", why)
		}
	}
}
