package queue

import (
	"cmp"
	"slices"

	"feature-factory/prime/run"
)

// A Hold keeps the queue from feeding runs to a failure that all would meet. The zero Hold is none.
type Hold struct {
	Reason string   `json:"reason,omitempty"`
	Runs   []string `json:"runs,omitempty"` // that the failure has ended, the first one first
}

// After returns the hold once r has ended with that many runs queued, and whether it has changed.
func (h Hold) After(r run.Run, queued int) (Hold, bool) {
	switch {
	case !r.End.Shared, slices.Contains(h.Runs, r.ID):
		return h, false
	case h.Reason != "":
	case r.End.Refused && queued == 0: // a refusal costs nothing, so it holds only a queue that it would drain
		return h, false
	case r.Queueing.Retried: // a run that fails so twice may be alone in it, and leaves the proof to the next
		return h, false
	}
	return Hold{Reason: cmp.Or(h.Reason, r.End.Reason), Runs: append(slices.Clone(h.Runs), r.ID)}, true
}
