package github

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	gh "github.com/google/go-github/v93/github"
)

// Checks is all that GitHub's three systems say of one commit, superseded runs included.
type Checks struct {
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
	Note  string `json:"note,omitempty"`  // the description of a status
}

// A Run is one run of an Actions workflow, at its latest attempt.
type Run struct {
	Check
	Workflow int64  `json:"workflow"`
	Event    string `json:"event"`
	Attempt  int    `json:"attempt"`

	// Jobs is unset for a superseded run, and for one whose check runs show that all went well.
	Jobs []Check `json:"jobs,omitempty"`
}

// A Failure is a check that failed, with what [Client.Log] needs to explain it.
type Failure struct {
	Name     string `json:"name"`                // the job's, where jobs are known; the same on every commit
	Run      int64  `json:"run,omitempty"`       // zero if it is not of Actions
	Attempt  int    `json:"attempt,omitempty"`   // of Run
	Job      int64  `json:"job,omitempty"`       // zero if Run failed and none of its jobs did
	CheckRun int64  `json:"check_run,omitempty"` // set for another app's check run
	Note     string `json:"note,omitempty"`      // the description of a status
}

// Superseded reports whether the same event has started r's workflow again since.
func (c Checks) Superseded(r Run) bool {
	return slices.ContainsFunc(c.Runs, func(other Run) bool {
		return other.Workflow == r.Workflow && other.Event == r.Event && other.ID > r.ID
	})
}

// Checks returns the checks of a commit. The token must be able to read
// statuses, and at least one of check runs and Actions.
func (c Client) Checks(ctx context.Context, commit string) (Checks, error) {
	statuses, err := c.statuses(ctx, commit)
	if err != nil {
		return Checks{}, err
	}
	checkRuns, allowed, err := optional(c, "checks", func() ([]Check, error) { return c.checkRuns(ctx, commit) })
	if err != nil {
		return Checks{}, err
	}
	checks := Checks{Statuses: statuses, CheckRuns: checkRuns, Partial: !allowed}
	if checks.Partial {
		checks.Runs, err = c.runs(ctx, commit)
	} else {
		checks.Runs, _, err = optional(c, "actions", func() ([]Run, error) { return c.runs(ctx, commit) })
	}
	if err != nil {
		return Checks{}, err
	}
	for i, run := range checks.Runs {
		if checks.Superseded(run) || checks.wentWell(run) {
			continue
		}
		if checks.Runs[i].Jobs, err = c.jobs(ctx, run.ID); err != nil {
			return Checks{}, err
		}
	}
	return checks, nil
}

// wentWell reports whether a run's jobs could add nothing to its check runs.
func (c Checks) wentWell(r Run) bool {
	own := func(check Check) bool { return check.Suite == r.Suite }
	amiss := func(check Check) bool { return own(check) && check.State != "success" && check.State != "skipped" }
	return !amiss(r.Check) && slices.ContainsFunc(c.CheckRuns, own) && !slices.ContainsFunc(c.CheckRuns, amiss)
}

// statuses leaves out the combined state, which is "pending" when there are none.
func (c Client) statuses(ctx context.Context, commit string) ([]Check, error) {
	return getAll(ctx, c, "/commits/"+url.PathEscape(commit)+"/status", func(w *gh.CombinedStatus) []Check {
		return each(w.Statuses, func(s *gh.RepoStatus) Check {
			return Check{Name: s.GetContext(), State: s.GetState(), Note: s.GetDescription()}
		})
	})
}

func (c Client) checkRuns(ctx context.Context, commit string) ([]Check, error) {
	return getAll(ctx, c, "/commits/"+url.PathEscape(commit)+"/check-runs", func(w *gh.ListCheckRunsResults) []Check {
		return each(w.CheckRuns, func(r *gh.CheckRun) Check {
			check := checkOf(r)
			check.Suite = r.GetCheckSuite().GetID()
			return check
		})
	})
}

func (c Client) runs(ctx context.Context, commit string) ([]Run, error) {
	return getAll(ctx, c, "/actions/runs?exclude_pull_requests=true&head_sha="+url.QueryEscape(commit), func(w *gh.WorkflowRuns) []Run {
		return each(w.WorkflowRuns, func(r *gh.WorkflowRun) Run {
			run := Run{Check: checkOf(r), Workflow: r.GetWorkflowID(), Event: r.GetEvent(), Attempt: r.GetRunAttempt()}
			run.Suite = r.GetCheckSuiteID()
			return run
		})
	})
}

func (c Client) jobs(ctx context.Context, run int64) ([]Check, error) {
	return getAll(ctx, c, fmt.Sprintf("/actions/runs/%d/jobs", run), func(w *gh.Jobs) []Check {
		return each(w.Jobs, func(j *gh.WorkflowJob) Check { return checkOf(j) })
	})
}

// A wireCheck is what check runs, jobs and Actions runs have in common.
type wireCheck interface {
	GetID() int64
	GetName() string
	GetStatus() string
	GetConclusion() string
}

func checkOf(w wireCheck) Check {
	check := Check{ID: w.GetID(), Name: w.GetName(), State: w.GetStatus()}
	if check.State == "completed" && w.GetConclusion() != "" {
		check.State = w.GetConclusion()
	}
	return check
}

// Rerun starts the failed jobs of an Actions run again. The run keeps its id, and its attempt rises.
func (c Client) Rerun(ctx context.Context, run int64) error {
	_, err := c.fetch(ctx, request{route: fmt.Sprintf("/actions/runs/%d/rerun-failed-jobs", run), post: true})
	return err
}
