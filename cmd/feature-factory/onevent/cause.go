package onevent

import (
	"slices"

	"feature-factory/prime/journal"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// This file judges the events that say why the queue is held, or that a machine is silent. The service stores
// one for each asker, or for each run, and none when the cause is mended. The operator wants one for a cause.

// tellsOf reports whether an event tells of the reason for which the run with that id waits.
func tellsOf(e journal.RunEvent, runID, reason string) bool {
	if e.Type == run.EventUnreachable { // Machines whose names differ by a number are not alike.
		return e.Text == reason
	}
	// A provider words one failure anew for each request. But checks that
	// fail with different numbers, such as two tickets', have different causes.
	if e.Type == run.EventCannotStart && e.Run != runID {
		return e.Text == reason
	}
	return run.Alike(e.Text, reason)
}

// sameCause reports whether two events tell of one cause.
func sameCause(a, b journal.RunEvent) bool { return a.Type == b.Type && tellsOf(a, b.Run, b.Text) }

// stands reports whether the cause that an event tells of still holds the queue.
func stands(desk Desk, e journal.RunEvent) bool {
	switch e.Type {
	case run.EventFrozen:
		return desk.Frozen() != ""
	case run.EventCapped:
		return desk.Load().Capped
	default:
		return slices.ContainsFunc(desk.Live(), func(r *run.Run) bool { return suffers(r, e) })
	}
}

// suffers reports whether a run has met the failure that an event tells of, and has yet to get past it.
func suffers(r *run.Run, e journal.RunEvent) bool {
	isCause := func(reason string) bool { return reason != "" && tellsOf(e, r.ID, reason) }
	if e.Type == run.EventUnreachable {
		return r.Site.Unreachable && isCause(r.Site.Machine)
	}
	if e.Type == run.EventQueueHeld {
		return r.LaunchFailure.Reason != "" && isCause(queue.Describe(r))
	}
	return isCause(r.Prerequisites.PreflightFailure) || isCause(r.Prerequisites.Trouble)
}

// exampleOf returns a run that the event's cause holds. That is the event's own run,
// unless it has gone on or been cancelled since, or was told for its revision.
func exampleOf(desk Desk, e journal.RunEvent, own run.Run) run.Run {
	if own.State == run.Queued && e.Type != run.EventUnreachable {
		return own
	}
	for _, r := range desk.Live() {
		if suffers(r, e) {
			return *r
		}
	}
	return own
}
