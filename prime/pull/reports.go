package pull

import "slices"

// Reports are all that GitHub's three systems say of one commit, superseded runs included.
type Reports struct {
	Runs      []Run   // of Actions
	CheckRuns []Check // of every app, Actions too
	Statuses  []Check
	Partial   bool // the token may not read check runs, so those of other apps are missing
}

// A Check is a check run, a job or a status.
type Check struct {
	ID    int64  `json:"id,omitempty"`
	Name  string `json:"name"`
	State string `json:"state"`           // GitHub's word: the conclusion once there is one, else the status
	Suite int64  `json:"suite,omitempty"` // of a check run or a Run, and the same for a Run and its check runs
	Note  string `json:"note,omitempty"`  // the description of a status, or why a job never started
	// Unstarted says that it is a job which failed before any step, as one does that is refused for billing.
	Unstarted bool `json:"unstarted,omitempty"`
	// RanTests says that it is a job in which a step has passed that [IsTestStep].
	RanTests bool `json:"ran_tests,omitempty"`
}

// A Run is one run of an Actions workflow, at its latest attempt.
type Run struct {
	Check
	Workflow int64  `json:"workflow"`
	Event    string `json:"event"`
	Attempt  int    `json:"attempt"`

	// Jobs may be unset for a run whose check runs show that all went well.
	Jobs []Check `json:"jobs,omitempty"`
}

// A Failure is a check that failed, with what it takes to find out why.
type Failure struct {
	Name     string `json:"name"`                // the job's, where jobs are known; the same on every commit
	Workflow int64  `json:"workflow,omitempty"`  // zero if it is not of Actions
	Run      int64  `json:"run,omitempty"`       // likewise
	Attempt  int    `json:"attempt,omitempty"`   // of Run
	Job      int64  `json:"job,omitempty"`       // zero if Run failed and none of its jobs did
	CheckRun int64  `json:"check_run,omitempty"` // set for another app's check run
	Note     string `json:"note,omitempty"`      // the description of a status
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
	r.Runs = slices.DeleteFunc(slices.Clone(r.Runs), func(run Run) bool {
		dropped[run.Suite] = !slices.Contains([]string{"push", "pull_request", "merge_group"}, run.Event)
		return dropped[run.Suite]
	})
	r.CheckRuns = slices.DeleteFunc(slices.Clone(r.CheckRuns), func(check Check) bool { return dropped[check.Suite] })
	return r
}
