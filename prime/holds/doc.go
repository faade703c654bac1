// Package holds keeps runs in the queue while launches like theirs are failing.
//
// Runs with the same repository, model and credentials have one [run.Scope]. When a launch fails for
// a cause outside the run, such as a rejected key, that run goes back to the queue and holds
// the others of its scope. The package guarantees that:
//
//   - one run at a time is tried in place of the held ones, at growing intervals;
//   - it is tried at once when the operator edits what it depends on, or another run gets past the same failure;
//   - three runs that end alike before doing any work start a hold too, which outlives a restart.
package holds
