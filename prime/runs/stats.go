package runs

import (
	"time"

	"feature-factory/prime/journal"
	"feature-factory/prime/stats"
)

// unsettledFor limits how long after a run's end GitHub is still asked what has become of its pull request.
const unsettledFor = 366 * 24 * time.Hour

// Records returns what the stats need of the runs in scope that were asked for since that time.
// A working run's is as it was last stored, which is at most a [Checkpoint] ago.
func (x *Index) Records(scope *journal.Scope, since time.Time) (*stats.Records, error) {
	return x.journal.Records(scope, since)
}

// Unsettled returns the ended runs of whose pull requests GitHub has more to tell, newest first.
func (x *Index) Unsettled(now time.Time) ([]journal.Unsettled, error) {
	return x.journal.Unsettled(now.Add(-unsettledFor))
}
