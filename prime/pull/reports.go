package pull

import "slices"

// Reports are all that GitHub says of one commit through its three systems: Actions, check runs and statuses. They
// include superseded runs.
type Reports struct {
	Runs      []WorkflowRun
	CheckRuns []Check // These are of every app, including Actions.
	Statuses  []Check
	Partial   bool // The token may not read check runs, so those of other apps are missing.
}

// A Check is a check run, a job or a status.
type Check struct {
	ID    int64  `json:"id,omitempty"`
	Name  string `json:"name"`
	State string `json:"state"`           // It is the conclusion once there is one, and else the status.
	Suite int64  `json:"suite,omitempty"` // A WorkflowRun and its check runs share one suite.
	Note  string `json:"note,omitempty"`  // It is the description of a status, or why a job never started.
	// Unstarted says that it is a job which failed before any step, as one does that is refused for billing.
	Unstarted bool `json:"unstarted,omitempty"`
	// RanTests says that it is a job in which a step has passed that [IsTestStep].
	RanTests bool `json:"ran_tests,omitempty"`
}

// A WorkflowRun is one run of an Actions workflow, at its latest attempt.
type WorkflowRun struct {
	Check
	Workflow int64  `json:"workflow"`
	Event    string `json:"event"`
	Attempt  int    `json:"attempt"`

	// Jobs may be unset for a run whose check runs show that all went well.
	Jobs []Check `json:"jobs,omitempty"`
}

// A Failure is a check that failed, with what it takes to find out why.
type Failure struct {
	Name string `json:"name"` // It is the job's name where jobs are known, and is the same on every commit.
	// Workflow, Run and Attempt identify an Actions run. They are zero for other checks.
	Workflow int64  `json:"workflow,omitempty"`
	Run      int64  `json:"run,omitempty"`
	Attempt  int    `json:"attempt,omitempty"`
	Job      int64  `json:"job,omitempty"`       // It is zero if the run failed and none of its jobs did.
	CheckRun int64  `json:"check_run,omitempty"` // It is set for another app's check run.
	Note     string `json:"note,omitempty"`      // It is the description of a status.
}

// FailsOnlyAs reports whether some check has failed, and each that has also fails among other.
func (c Checks) FailsOnlyAs(other Checks) bool {
	isOwn := func(f Failure) bool { return !slices.ContainsFunc(other.Failed, f.isOf) }
	return len(c.Failed) > 0 && !slices.ContainsFunc(c.Failed, isOwn)
}

// isOf reports whether two commits fail the same check. Jobs of different workflows may
// share a name, and a coverage that fails on both has measured two different changes.
func (f Failure) isOf(other Failure) bool {
	return f.Name == other.Name && f.Workflow == other.Workflow && !coverageApp.Matches(f.Name)
}

// OfCode returns the reports on a base's tip without the Actions runs that no change of code has
// started. A schedule or a deployment attaches to that commit too, and says nothing of its code.
func (r Reports) OfCode() Reports {
	dropped := map[int64]bool{}
	r.Runs = slices.DeleteFunc(slices.Clone(r.Runs), func(run WorkflowRun) bool {
		dropped[run.Suite] = !slices.Contains([]string{"push", "pull_request", "merge_group"}, run.Event)
		return dropped[run.Suite]
	})
	r.CheckRuns = slices.DeleteFunc(slices.Clone(r.CheckRuns), func(check Check) bool { return dropped[check.Suite] })
	return r
}
