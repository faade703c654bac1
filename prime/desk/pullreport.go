package desk

import (
	"cmp"
	"context"
	"slices"

	"feature-factory/prime/pull"
	"feature-factory/prime/run"
)

// A PullReport says where one pull request stands. If the pull request or its checks could not
// be read, Pull.State or Pull.Checks is unset, and Pull.Trouble says why.
type PullReport struct {
	Run   string `json:"run"` // that opened it
	URL   string `json:"url"`
	Title string `json:"title"`
	Pull  Pull   `json:"pull"`
	// Repairable says that it is red or in conflict, and that asking for its run until green would have it repaired.
	Repairable bool `json:"repairable,omitempty"`

	Cost          float64 `json:"cost_usd"`                 // of that run alone
	Revisions     int     `json:"revision_count,omitempty"` // among the summary's runs
	RevisionsCost float64 `json:"revisions_cost_usd,omitempty"`

	// These are the tokens that the two costs leave out, since they have no price.
	Unpriced          int `json:"unpriced_tokens,omitempty"`
	RevisionsUnpriced int `json:"revisions_unpriced_tokens,omitempty"`
}

// pullReports reports on each pull request that the runs have opened or revised.
func (d Desk) pullReports(ctx context.Context, c call, runs []*run.Run) ([]PullReport, error) {
	var roots []run.Run
	seen := map[string]bool{}
	revisions := map[string][]*run.Run{}
	for _, r := range runs {
		if r.Parent() != "" {
			revisions[r.Parent()] = append(revisions[r.Parent()], r)
		}
		if r.PullRef().URL == "" || seen[r.PullRef().URL] {
			continue
		}
		seen[r.PullRef().URL] = true
		root, err := d.root(r)
		if err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
	reports := make([]PullReport, len(roots))
	for i, state := range d.read.Pulls.States(ctx, roots, c.caller.Env) {
		r := roots[i]
		reports[i] = reportOn(r, state)
		for _, revision := range revisions[r.ID] {
			reports[i].Revisions++
			reports[i].RevisionsCost += revision.Spend.Used.Cost
			reports[i].RevisionsUnpriced += revision.Spend.Used.Unpriced
			if revision.State != run.Ended {
				reports[i].Pull.Revising = cmp.Or(reports[i].Pull.Revising, revision.ID)
			}
		}
		reports[i].Repairable = repairable(r, reports[i].Pull)
	}
	order := []pull.Status{pull.Open, "", pull.Closed, pull.Merged}
	slices.SortStableFunc(reports, func(a, b PullReport) int {
		return slices.Index(order, a.Pull.State) - slices.Index(order, b.Pull.State)
	})
	return reports, ctx.Err()
}

func reportOn(r run.Run, state pull.State) PullReport {
	used := r.Spend.Used
	return PullReport{
		Run:      r.ID,
		URL:      r.PullRef().URL,
		Title:    r.FullTitle(),
		Pull:     *newPull(r, state),
		Cost:     used.Cost,
		Unpriced: used.Unpriced,
	}
}

// repairable reports whether an open pull request is red or in conflict, with no run left to repair it.
func repairable(r run.Run, p Pull) bool {
	unfollowed := r.State == run.Ended && r.End.Outcome == run.Completed
	broken := p.Checks == pull.Red || p.Conflict
	return unfollowed && broken && p.State == pull.Open && p.Revising == ""
}
