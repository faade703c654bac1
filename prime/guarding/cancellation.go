package guarding

import (
	"slices"
	"time"

	"feature-factory/prime/guard"
	"feature-factory/prime/run"
)

// A Cancellation is a cancel that cannot be stored in the journal.
type Cancellation struct {
	Cancel run.Cancel
	Runs   []*run.Run
	// Everything says that Runs are all the live ones. One record then covers them, and any that the journal could not list.
	Everything bool
}

// Record leaves the stop records of the cancellation in the guard's directory, and returns them.
// It fails only if a run depends on a record that could not be written.
func (c Cancellation) Record(dir guard.Dir, now time.Time) (stops []run.StopRecord, err error) {
	if c.Everything {
		stops = append(stops, run.StopRecord{At: now})
	}
	for _, r := range c.Runs {
		// A run with a session gets a record of its own in any case, which keeps what it has spent.
		if !c.Everything || r.Link() != run.Unlinked {
			stop := stopFor(r, now)
			stop.Used = r.Spend.Used
			stops = append(stops, stop)
		}
	}
	for i := range stops {
		stop := &stops[i]
		stop.Outcome = run.Cancelled
		stop.By = c.Cancel.By
		stop.Reason = c.Cancel.Reason
		// The caller ends each session, which stops its run in any case. Only a run without one depends on the record.
		depends := func(r *run.Run) bool { return covers(*stop, r) && (r.Link() == run.Unlinked || r.Site.Away) }
		failure := dir.Leave(*stop)
		if failure != nil && slices.ContainsFunc(c.Runs, depends) {
			err = failure
		}
	}
	return stops, err
}

// AsCancel returns the cancel that an input amounts to, and false if it is neither a cancel nor the answer "stop".
func AsCancel(in run.Input) (run.Cancel, bool) {
	if answer, ok := in.(run.Answer); ok {
		return run.Cancel{By: answer.By, Reason: answer.Text}, answer.Decision == run.Stop
	}
	cancel, ok := in.(run.Cancel)
	return cancel, ok
}
