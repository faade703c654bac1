package delivery

import (
	"slices"

	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

// Recheck returns an event's run as it is now, and whether the event is still worth telling.
//
// A wait is not once it has been answered or another has followed it. A result is not once its run has been resumed, or
// if its run is an automatic revision, which its parent's result covers. Any other event is for the caller to judge.
func Recheck(source Source, e journal.RunEvent) (r run.Run, isNews bool, err error) {
	r, later, err := source.History(e.Run, e.Seq)
	if err != nil {
		return r, false, err
	}
	isLatest := !slices.ContainsFunc(later, func(other run.Event) bool { return other.Type == e.Type })
	switch e.Type {
	case run.EventWaiting:
		return r, isLatest && r.State == run.Waiting, nil
	case run.EventEnded:
		coveredByParent := r.Revision().Automatic() && r.Spend.AttemptStart.Equal(r.Asked)
		return r, isLatest && r.State == run.Ended && !coveredByParent, nil
	default:
		return r, true, nil
	}
}
