package runs

import (
	"time"

	"feature-factory/prime/run"
)

// These limit how long after a run's end its pull request is still looked after, and for how many runs.
const (
	unmergedFor = 30 * 24 * time.Hour
	maxUnmerged = 200
)

// Unmerged returns the runs that have ended lately with a pull request of their own, and have not seen it merged.
func (x *Index) Unmerged(now time.Time) ([]run.Run, error) {
	return x.journal.Unmerged(now.Add(-unmergedFor), maxUnmerged)
}

// Stranded returns the runs that have ended since that time, and whose work was merged into a branch that leads nowhere.
func (x *Index) Stranded(since time.Time) ([]run.Run, error) {
	return x.journal.Stranded(since, maxUnmerged)
}
