package queue

import (
	"slices"
	"strings"

	"feature-factory/prime/run"
)

// Holds are the reasons for which runs are held, by scope: the repository, model and credentials that runs share. They
// are not stored. A scope is held for as long as one of its runs has a launch failure.
type Holds map[run.Scope]string

// HoldsOf returns the holds that follow from the live runs.
func HoldsOf(live []*run.Run) Holds {
	var holds Holds
	var unconfirmed []*run.Run
	for _, r := range live {
		if !r.Holds() {
			continue
		}
		if r.LaunchFailure.Unconfirmed {
			unconfirmed = append(unconfirmed, r)
			if countAlike(unconfirmed, r) < alikeToHold {
				continue
			}
		}
		if holds == nil {
			holds = Holds{}
		}
		if holds[r.Scope()] == "" {
			holds[r.Scope()] = Describe(r)
		}
	}
	return holds
}

// countAlike returns how many of the runs have r's scope, and a launch failure like r's.
func countAlike(runs []*run.Run, r *run.Run) (n int) {
	for _, other := range runs {
		if other.Scope() == r.Scope() && run.Alike(other.LaunchFailure.Reason, r.LaunchFailure.Reason) {
			n++
		}
	}
	return n
}

// On returns why a queued run is held, or "" if it is not. A run that is due to be tried again is not held.
func (h Holds) On(r *run.Run) string {
	switch {
	case r.LaunchFailure.Due:
		return ""
	case r.LaunchFailure.Reason != "":
		return Describe(r)
	case len(h) == 0:
		return ""
	default:
		return h[r.Scope()]
	}
}

// String lists the reasons.
func (h Holds) String() string {
	var reasons []string
	for _, reason := range h {
		reasons = append(reasons, reason)
	}
	slices.Sort(reasons)
	return strings.Join(slices.Compact(reasons), "; ")
}

// Describe words a run's launch failure, and names its repository.
func Describe(r *run.Run) string {
	where := "in " + r.RepoName
	if r.Site.Machine != "" {
		where += " on " + r.Site.Machine
	}
	if r.LaunchFailure.Unforeseen {
		return where + ", runs fail before they do any work: " + r.LaunchFailure.Reason
	}
	return where + ", " + r.LaunchFailure.Reason
}
