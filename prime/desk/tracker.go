package desk

import (
	"context"
	"slices"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/issues"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
)

// The methods in this file are for the door on GitHub, and for what the operator is told of it.

// maxExposed is how many ended runs are searched for one that has held the token.
const maxExposed = 1000

// Tracker returns the issues of the checkout at root.
func (d Desk) Tracker(ctx context.Context, root string) (issues.Tracker, error) {
	return d.read.Issues.Open(ctx, root, nil)
}

// TokenWasExposed reports whether a run can hold the GitHub token now, or may have done so at that time or since.
// What the token's account has done may then be a driver's doing. A zero time asks only about now.
func (d Desk) TokenWasExposed(at time.Time) bool {
	current := d.read.Settings.Current()
	isOff := func(repo settings.Repo) bool { return current.ConfineOf(repo).Off }
	unconfined := func(r *run.Run) bool { return r.ConfineMode() != "" && !r.IsConfined() && r.HasDriver() }
	if current.Confine.Off || slices.ContainsFunc(current.Repos, isOff) {
		return true
	}
	// The live runs are read first, so that one which ends meanwhile is among the ended ones.
	live := d.read.Runs.Live()
	if slices.ContainsFunc(live, unconfined) {
		return true
	}
	if at.IsZero() {
		return false
	}
	ended, err := d.read.Runs.Ended(journal.Filter{Since: at.Add(-time.Minute)}, maxExposed) // GitHub has its own clock.
	for i := range ended {
		live = append(live, &ended[i])
	}
	workedSince := func(r *run.Run) bool {
		return r.ConfineMode() != "" && !r.IsConfined() && r.Session().Observed.After(at.Add(-time.Minute))
	}
	return err != nil || slices.ContainsFunc(live, workedSince)
}

// HasRuns reports whether the checkout at root has had a run. If that cannot be read, it may have.
func (d Desk) HasRuns(root string) bool {
	checkouts, err := d.read.Runs.Checkouts()
	return err != nil || slices.ContainsFunc(factory.Worktrees(root), func(path string) bool { return slices.Contains(checkouts, path) })
}

// NoteStanding stores what the operator should know of the polling of the checkout at root.
func (d Desk) NoteStanding(root string, standing issues.Standing) error {
	return d.read.Standings.Set(root, standing)
}

// A LabelReport says what a repository's label is not starting.
type LabelReport struct {
	Repo  string `json:"repo"`
	Label string `json:"label"`

	// Earlier has the numbers of the open issues that had the label before it was turned on, and have had no run.
	Earlier []int `json:"not_started,omitempty"`
	// Trouble says why labels and comments are not being acted on.
	Trouble string `json:"trouble,omitempty"`
}

// labelReports returns a report for each repository of which there is something to say.
func (d Desk) labelReports() (reports []LabelReport, err error) {
	for _, repo := range d.Repos() {
		standing, err := d.read.Standings.Of(repo)
		if err != nil {
			return nil, err
		}
		report := LabelReport{Repo: repo.Name, Label: repo.Label, Trouble: standing.Trouble}
		for _, issue := range standing.Earlier {
			if has, err := d.HasRun(issue.String()); err == nil && !has {
				report.Earlier = append(report.Earlier, issue.Number)
			}
		}
		if report.Trouble != "" || len(report.Earlier) > 0 {
			reports = append(reports, report)
		}
	}
	return reports, nil
}
