package run

import (
	"cmp"
	"slices"

	"feature-factory/prime/refusal"
)

// Prerequisites are what must be so before a run is launched, besides its having a slot.
//
// Invariant: a merge that has been seen is forgotten only when the run is freed, and a run
// that has been launched gets no new dependency.
type Prerequisites struct {
	Ticket TicketWait   `json:"ticket,omitzero"`
	Stack  bool         `json:"stack,omitempty"` // an ask has said --stack; see [Run.Stacks]
	After  []Dependency `json:"after,omitempty"`
	// PreflightFailure says what a person must mend before it can start. It is "" if nothing is known to be wrong.
	PreflightFailure string `json:"obstacle,omitempty"`
	Setup            bool   `json:"setup,omitempty"`   // that failure is in the machine or the repository, and not in the base
	Trouble          string `json:"trouble,omitempty"` // why a pull request that it comes after cannot be read
}

// A Dependency is a run whose pull request must be merged first.
type Dependency struct {
	Run    string `json:"run"`
	Merged bool   `json:"merged,omitempty"`
	Commit string `json:"commit,omitempty"` // that the base must contain; "" for a merge in another repository

	// Branch is that of its open pull request, if a stacked run may start on that, and so need not wait for the merge.
	Branch string `json:"branch,omitempty"`
	// Apart says that the run can never start on that branch, as when it is in another repository.
	Apart bool `json:"apart,omitempty"`
}

// Unmerged returns the ids of the runs whose pull requests are still waited for.
func (p Prerequisites) Unmerged() []string {
	var ids []string
	for _, d := range p.After {
		if !d.Merged {
			ids = append(ids, d.Run)
		}
	}
	return ids
}

// Below returns the dependency on whose branch the run is to start, or has started. It is zero if there is none.
func (p Prerequisites) Below() Dependency {
	if i := slices.IndexFunc(p.After, func(d Dependency) bool { return d.Branch != "" }); i >= 0 && len(p.Unmerged()) == 1 {
		return p.After[i]
	}
	return Dependency{}
}

// AwaitsOthers reports whether a run that it comes after keeps the run from starting.
func (p Prerequisites) AwaitsOthers() bool { return len(p.Unmerged()) > 0 && p.Below().Run == "" }

// Pending reports whether the run has something to wait for.
func (p Prerequisites) Pending() bool { return p.Ticket.Unread || p.PendingForLong() }

// PendingForLong is [Prerequisites.Pending] without the reading of a ticket, which is soon over unless it fails.
func (p Prerequisites) PendingForLong() bool {
	return p.Obstacle() != "" || len(p.Ticket.BlockedBy) > 0 || p.AwaitsOthers()
}

// Obstacle returns what a person must mend before the run can start, or "".
func (p Prerequisites) Obstacle() string { return cmp.Or(p.PreflightFailure, p.Ticket.Failure) }

// A PreflightFailure is what can be seen to be wrong without trying Prime. The zero PreflightFailure is none.
type PreflightFailure struct {
	Reason string
	Setup  bool // it is in the machine or the repository, and not in the base
}

// PreflightFailed is the result of an [Open] or a [StartTask] that was not begun.
type PreflightFailed struct{ PreflightFailure }

func (s *driverStep) preflightFailed(in PreflightFailed) {
	s.Link = Unlinked
	switch {
	case s.State == Finishing:
	case s.Queueing.Immediate:
		s.giveUp(End{Outcome: Failed, Reason: in.Reason, Refused: true})
	default:
		s.requeue()
		s.notePreflight(in.PreflightFailure)
	}
}

// PreflightChecked is the result of checking again what keeps a queued run from starting.
type PreflightChecked struct{ PreflightFailure }

func (s *step) notePreflight(failure PreflightFailure) {
	if s.State == Queued {
		s.Prerequisites.PreflightFailure = failure.Reason
		s.Prerequisites.Setup = failure.Setup
	}
}

// Tell records that the asker knows why a queued run cannot start, or with no reason that it can again.
// A follower is given it to pass on the news of one of its automatic revisions.
type Tell struct {
	Reason string
	Event  EventType // that tells them; "" if they have heard it of another run
}

func (s *step) tell(in Tell) {
	if s.State == Queued {
		s.Queueing.Told = in.Reason
	}
	if in.Event != "" && (s.State == Queued || s.State == Following) {
		s.emit(Event{Type: in.Event, Text: in.Reason})
	}
}

// A DependencySnapshot is what one poll found of the pull requests that a queued run comes after.
type DependencySnapshot struct {
	Merged   []Dependency      // that were not known to be
	Passed   map[string]string // by the id of a run that it comes after, the run that has that work now
	Below    Dependency        // on whose branch it may start; zero if there is none
	Apart    []string          // the ids of those on whose branches it can never start
	Trouble  string
	Hopeless string // why one of them will never be merged
	Closed   string // the id of that one, if the reason is that its pull request is closed
}

func (s *step) observeDependencies(in DependencySnapshot) {
	p := &s.Prerequisites
	if s.State != Queued {
		return
	}
	was := p.Below()
	p.After = slices.Clone(p.After)
	for i := range p.After {
		d := &p.After[i]
		d.Run = cmp.Or(in.Passed[d.Run], d.Run)
		d.Apart = slices.Contains(in.Apart, d.Run)
		d.Branch = ""
		if d.Run == in.Below.Run {
			d.Branch = in.Below.Branch
		}
	}
	p.After = distinct(p.After)
	if p.Below() != was && !p.Setup { // What was wrong with one base says nothing of another.
		p.PreflightFailure = ""
	}
	for _, merged := range in.Merged {
		if i := slices.IndexFunc(p.After, func(d Dependency) bool { return d.Run == merged.Run }); i >= 0 {
			p.After[i] = merged
			s.emit(Event{Type: EventMerged, Text: merged.Run})
		}
	}
	if in.Hopeless != "" {
		s.conclude(End{Outcome: Blocked, Reason: "it was not started, because " + in.Hopeless, Closed: in.Closed})
		return
	}
	if in.Trouble != "" && p.Trouble == "" {
		s.emit(Event{Type: EventCannotStart, Text: in.Trouble})
	}
	p.Trouble = in.Trouble
}

// distinct drops the second of two dependencies whose work has passed to one run.
func distinct(all []Dependency) (kept []Dependency) {
	for _, d := range all {
		if !slices.ContainsFunc(kept, func(other Dependency) bool { return other.Run == d.Run }) {
			kept = append(kept, d)
		}
	}
	return kept
}

// WaitsForOthers reports whether the run comes after other runs, or may wait for issues that block its own.
func (c *Common) WaitsForOthers() bool {
	return len(c.Prerequisites.After) > 0 || c.Ticket.HeedsBlockers() && c.Prerequisites.Ticket.Pending()
}

// Reorder changes where a queued run stands.
type Reorder struct {
	By     Principal
	Urgent bool     // false leaves it as it is
	Unurge bool     // it is to be urgent no longer, and get its old place back
	After  []string // runs that it is to come after as well
	Stack  bool     // false leaves it as it is
	Free   bool     // it is to come after none
}

func (s *step) reorder(in Reorder) error {
	p := &s.Prerequisites
	if in.Free && s.Stack.On != "" && s.before.HasBuilt() {
		return refusal.New("this work is %s, which has begun on the branch of %s", s.ID, s.Stack.On).
			Then("It needs that work, so ask without --after.")
	}
	if in.Free && s.State == Queued && s.WaitsForOthers() {
		ticket := p.Ticket
		*p = Prerequisites{}
		if !s.Ticket.HeedsBlockers() { // Any other's ticket has been judged, and is read only for what blocks it.
			p.Ticket = ticket
		}
		s.emit(Event{Type: EventFreed, By: in.By})
	}
	for _, id := range in.After {
		switch {
		case slices.ContainsFunc(p.After, func(d Dependency) bool { return d.Run == id }):
		case s.State != Queued || !s.Launched.IsZero():
			return refusal.New("this work is %s, which has begun, so it cannot come after %s", s.ID, id).
				Then("To build it afresh on that: cancel it, and `retry` it after the merge.")
		default:
			p.After = append(slices.Clip(p.After), Dependency{Run: id})
			s.emit(Event{Type: EventDeferred, By: in.By, Text: id})
		}
	}
	if in.Stack && s.State == Queued && s.Launched.IsZero() && !p.Stack {
		p.Stack = true
		if s.WaitsForOthers() { // Nothing changes for the first link of a chain, which may be another asker's run.
			s.emit(Event{Type: EventStacked, By: in.By})
		}
	}
	if in.Urgent && s.State == Queued && !s.Queueing.Urgent {
		s.Queueing.Urgent = true
		s.Queueing.UsualSince = s.Queueing.Since
		s.Queueing.Since = s.now // It goes behind those that were urgent before it.
		s.emit(Event{Type: EventUrged, By: in.By})
	}
	if in.Unurge && s.State == Queued && s.Queueing.Urgent {
		s.Queueing.Urgent = false
		s.Queueing.Since = cmp.Or(s.Queueing.UsualSince, s.Queueing.Since)
		s.emit(Event{Type: EventUnurged, By: in.By})
	}
	return nil
}
