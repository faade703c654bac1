package queue

import (
	"slices"
	"time"

	"feature-factory/prime/run"
)

const (
	// alikeToHold is how many runs must fail for a like reason before the other runs of their scopes are held.
	alikeToHold = 3
	maxFailures = 100
)

// A Failure is a run that ended failed before it had done any work.
type Failure struct {
	Run    string    `json:"run"`
	Scope  run.Scope `json:"scope"`
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
	Paid   bool      `json:"paid,omitempty"`  // The run had made some model calls.
	Holds  bool      `json:"holds,omitempty"` // Enough runs have failed alike to hold this one's scope.
}

// LaunchFailure returns the failure with which the next run of this scope waits, instead of failing in the same way.
func (f Failure) LaunchFailure() run.LaunchFailure {
	return run.LaunchFailure{Reason: f.Reason, Since: f.At, Tried: f.At, Paid: f.Paid, Unforeseen: true}
}

// Failures are the early failures that no later run has disproved, oldest first. They keep a cause that nobody foresaw
// from failing every queued run in turn. No method changes its receiver.
type Failures []Failure

// With returns the failures after a run has ended early.
func (all Failures) With(r run.Run) Failures {
	latest := Failure{Run: r.ID, Scope: r.Scope(), Reason: r.End.Reason, At: r.End.At, Paid: r.End.Paid}
	all = all.without(func(f Failure) bool { return f.Run == r.ID || !f.Holds && latest.At.Sub(f.At) > Window })
	all = append(all[max(len(all)-maxFailures+1, 0):], latest)

	var alike []int
	for i, f := range all {
		if run.Alike(f.Reason, latest.Reason) {
			alike = append(alike, i)
		}
	}
	if len(alike) >= alikeToHold {
		for _, i := range alike {
			all[i].Holds = true
		}
	}
	return all
}

// Unrefuted returns the failures without those that r disproves, because its session has the same scope and has got
// past the point at which they failed. A session that was opened before a failure says nothing about it.
func (all Failures) Unrefuted(r *run.Run) Failures {
	return all.without(func(f Failure) bool {
		return f.Scope == r.Scope() && r.Session().Opened.After(f.At) && r.Session().Proof >= f.LaunchFailure().Disproof()
	})
}

// Unlike returns the failures whose reasons are not like that one.
func (all Failures) Unlike(reason string) Failures {
	return all.without(func(f Failure) bool { return run.Alike(f.Reason, reason) })
}

// Holding returns the failures that hold their scopes.
func (all Failures) Holding() Failures {
	return all.without(func(f Failure) bool { return !f.Holds })
}

// Of returns the failure of the run with that id, and whether it has one.
func (all Failures) Of(id string) (Failure, bool) {
	if i := slices.IndexFunc(all, func(f Failure) bool { return f.Run == id }); i >= 0 {
		return all[i], true
	}
	return Failure{}, false
}

func (all Failures) without(match func(Failure) bool) Failures {
	return slices.DeleteFunc(slices.Clone(all), match)
}
