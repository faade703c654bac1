package desk

import (
	"context"
	"slices"
	"time"

	"feature-factory/prime/issues"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

// The methods in this file are for the door on GitHub, and for what the operator is told of it.

const (
	// maxExposed is how many ended runs are searched for one that has held the token.
	maxExposed = 1000
	// clockMargin is how far GitHub's clock may be from ours.
	clockMargin = time.Minute
)

// Tracker returns the issues of the checkout at root.
func (d Desk) Tracker(ctx context.Context, root string) (issues.Tracker, error) {
	return d.read.Issues.Open(ctx, root, nil)
}

// TokenWasExposed reports whether a run can hold the GitHub token now, or may have done so at that time or since.
// What the token's account has done may then be a driver's doing. A zero time asks only about now.
func (d Desk) TokenWasExposed(at time.Time) bool {
	if d.read.Settings.Current().AnyUnconfined() {
		return true
	}

	since := d.read.Clock.Now()
	if !at.IsZero() {
		since = at.Add(-clockMargin)
	}
	// The live runs are read first, so that one which ends meanwhile is among the ended ones.
	runs := d.read.Runs.Live()
	ended, err := d.read.Runs.Ended(journal.Filter{Since: since}, maxExposed)
	for i := range ended {
		runs = append(runs, &ended[i])
	}
	heldToken := func(r *run.Run) bool {
		unconfined := r.ConfineMode() != "" && !r.IsConfined()
		return unconfined && (r.HasDriver() || r.Session().Observed.After(since))
	}
	return err != nil || slices.ContainsFunc(runs, heldToken)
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
