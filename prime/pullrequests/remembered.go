package pullrequests

import (
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
)

// Unsettled returns the ids of the runs whose pull requests were open when they were last read, or could not be read.
func (x *Reader) Unsettled() []string { return x.cache.Unsettled() }

// LastRequest returns a run's pull request as it was last read, and does not ask GitHub. It is zero if it has not been read.
func (x *Reader) LastRequest(r run.Run) pull.Request { return x.cache.Last(r.ID).Pull }

// Remembers reports whether there is a recent reading of the pull request of the run with that id, even a failed one.
func (x *Reader) Remembers(id string) bool {
	last := x.cache.Last(id)
	return last.Pull.Status != "" || last.Err != nil
}
