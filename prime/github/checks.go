package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"feature-factory/prime/pull"

	gh "github.com/google/go-github/v93/github"
)

// Checks returns the checks of a commit. The token must be able to read
// statuses, and at least one of check runs and Actions.
func (c Client) Checks(ctx context.Context, commit string) (pull.Reports, error) {
	statuses, err := c.statuses(ctx, commit)
	if err != nil {
		return pull.Reports{}, err
	}
	checkRuns, allowed, err := optional(c, "checks", func() ([]pull.Check, error) { return c.checkRuns(ctx, commit) })
	if err != nil {
		return pull.Reports{}, err
	}
	checks := pull.Reports{Statuses: statuses, CheckRuns: checkRuns, Partial: !allowed}
	if checks.Partial {
		checks.Runs, err = c.runs(ctx, commit)
	} else {
		checks.Runs, _, err = optional(c, "actions", func() ([]pull.WorkflowRun, error) { return c.runs(ctx, commit) })
	}
	if err != nil {
		return pull.Reports{}, err
	}
	for i, run := range checks.Runs {
		if wentWell(run, checks.CheckRuns) {
			continue
		}
		if checks.Runs[i].Jobs, err = c.jobs(ctx, run.ID); err != nil {
			return pull.Reports{}, err
		}
	}
	return checks, c.findTests(ctx, checks)
}

// findTests reads the jobs of more runs until one is known to have run tests.
// A job that is called "build" often does, which only its steps show.
func (c Client) findTests(ctx context.Context, checks pull.Reports) (err error) {
	for i, run := range checks.Runs {
		if run.Jobs != nil || run.State != "success" {
			continue
		}
		if judged := pull.Judge(checks, pull.Demands{}); judged.Tested || len(judged.Running)+len(judged.Failed) > 0 {
			return nil
		}
		if checks.Runs[i].Jobs, err = c.jobs(ctx, run.ID); err != nil {
			return err
		}
	}
	return nil
}

// wentWell reports whether a run's check runs account for it, and show nothing amiss.
func wentWell(r pull.WorkflowRun, checkRuns []pull.Check) bool {
	own := func(check pull.Check) bool { return check.Suite == r.Suite }
	unexpected := func(check pull.Check) bool { return own(check) && check.State != "success" && check.State != "skipped" }
	return !unexpected(r.Check) && slices.ContainsFunc(checkRuns, own) && !slices.ContainsFunc(checkRuns, unexpected)
}

// statuses returns a commit's statuses. It ignores their combined state, which is "pending" when there are none.
func (c Client) statuses(ctx context.Context, commit string) ([]pull.Check, error) {
	return getAll(ctx, c, "/commits/"+url.PathEscape(commit)+"/status", func(w *gh.CombinedStatus) []pull.Check {
		return each(w.Statuses, func(s *gh.RepoStatus) pull.Check {
			return pull.Check{Name: s.GetContext(), State: s.GetState(), Note: s.GetDescription()}
		})
	})
}

func (c Client) checkRuns(ctx context.Context, commit string) ([]pull.Check, error) {
	return getAll(ctx, c, "/commits/"+url.PathEscape(commit)+"/check-runs", func(w *gh.ListCheckRunsResults) []pull.Check {
		return each(w.CheckRuns, func(r *gh.CheckRun) pull.Check {
			check := checkOf(r)
			check.Suite = r.GetCheckSuite().GetID()
			return check
		})
	})
}

func (c Client) runs(ctx context.Context, commit string) ([]pull.WorkflowRun, error) {
	route := "/actions/runs?exclude_pull_requests=true&head_sha=" + url.QueryEscape(commit)
	return getAll(ctx, c, route, func(w *gh.WorkflowRuns) []pull.WorkflowRun {
		return each(w.WorkflowRuns, func(r *gh.WorkflowRun) pull.WorkflowRun {
			run := pull.WorkflowRun{
				Check: checkOf(r), Workflow: r.GetWorkflowID(), Event: r.GetEvent(), Attempt: r.GetRunAttempt(),
			}
			run.Suite = r.GetCheckSuiteID()
			return run
		})
	})
}

func (c Client) jobs(ctx context.Context, run int64) ([]pull.Check, error) {
	jobs, err := getAll(ctx, c, fmt.Sprintf("/actions/runs/%d/jobs", run), func(w *gh.Jobs) []pull.Check {
		return each(w.Jobs, func(j *gh.WorkflowJob) pull.Check {
			job := checkOf(j)
			// An empty list of steps shows that the job never started. A list that is left out shows nothing.
			job.Unstarted = job.State == "failure" && j.Steps != nil && len(j.Steps) == 0
			job.RanTests = slices.ContainsFunc(j.Steps, func(step *gh.TaskStep) bool {
				return step.GetConclusion() == "success" && pull.IsTestStep(step.GetName())
			})
			return job
		})
	})
	// One cause refuses all jobs of a run, so one of them is enough to ask about.
	i := slices.IndexFunc(jobs, func(job pull.Check) bool { return job.Unstarted })
	if err != nil || i < 0 {
		return jobs, err
	}
	annotations, err := c.annotations(ctx, jobs[i].ID)
	for j := range jobs {
		if jobs[j].Unstarted && len(annotations) > 0 {
			jobs[j].Note = annotations[0].Message
		}
	}
	return jobs, err
}

// A wireCheck is what check runs, jobs and Actions runs have in common.
type wireCheck interface {
	GetID() int64
	GetName() string
	GetStatus() string
	GetConclusion() string
}

func checkOf(w wireCheck) pull.Check {
	check := pull.Check{ID: w.GetID(), Name: w.GetName(), State: w.GetStatus()}
	if check.State == "completed" && w.GetConclusion() != "" {
		check.State = w.GetConclusion()
	}
	return check
}

// Rerun starts the failed jobs of an Actions run again. The run keeps its id, and its attempt rises.
func (c Client) Rerun(ctx context.Context, run int64) error {
	_, err := c.fetch(ctx, request{route: fmt.Sprintf("/actions/runs/%d/rerun-failed-jobs", run), method: http.MethodPost})
	return err
}
