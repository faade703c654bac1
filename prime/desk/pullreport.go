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
	// Machine names the machine of the pool that has its run. It is "" without a pool.
	Machine string `json:"machine,omitempty"`
	// Repairable says that it is red or in conflict, that no run is repairing it, and that the command in Repair would.
	Repairable bool   `json:"repairable,omitempty"`
	Repair     string `json:"repair,omitempty"`

	Cost          float64 `json:"cost_usd"`                 // of that run alone
	Revisions     int     `json:"revision_count,omitempty"` // among the summary's runs
	RevisionsCost float64 `json:"revisions_cost_usd,omitempty"`

	// These are the tokens that the two costs leave out, since they have no price.
	Unpriced          int `json:"unpriced_tokens,omitempty"`
	RevisionsUnpriced int `json:"revisions_unpriced_tokens,omitempty"`
}

// pullReports reports on each pull request that the runs have opened or revised, and returns the present outlook.
func (d Desk) pullReports(ctx context.Context, c call, runs []*run.Run) ([]PullReport, outlook, error) {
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
			return nil, outlook{}, err
		}
		roots = append(roots, root)
	}
	sees := d.visibility(c.caller)
	states, open, err := d.read.Merges.Read(ctx, roots, sees, c.caller.Env)
	if err != nil {
		return nil, outlook{}, err
	}
	now := outlook{open, d.read.Merges.Now(ctx, open, sees, c.caller.Env)}
	reports := make([]PullReport, len(roots))
	for i, state := range states {
		r := roots[i]
		reports[i] = now.reportOn(r, state)
		reports[i].Machine = d.builtOn(r)
		for _, revision := range revisions[r.ID] {
			reports[i].Revisions++
			reports[i].RevisionsCost += revision.Spend.Used.Cost
			reports[i].RevisionsUnpriced += revision.Spend.Used.Unpriced
			if revision.State != run.Ended {
				reports[i].Pull.Revising = cmp.Or(reports[i].Pull.Revising, revision.ID)
			}
		}
	}
	order := []pull.Status{pull.Open, "", pull.Closed, pull.Merged}
	slices.SortStableFunc(reports, func(a, b PullReport) int {
		return slices.Index(order, a.Pull.State) - slices.Index(order, b.Pull.State)
	})
	return reports, now, ctx.Err()
}

func (o outlook) reportOn(r run.Run, state pull.State) PullReport {
	used := r.Spend.Used
	report := PullReport{
		Run:      r.ID,
		URL:      r.PullRef().URL,
		Title:    r.FullTitle(),
		Pull:     *newPull(r, state),
		Cost:     used.Cost,
		Unpriced: used.Unpriced,
	}
	p := o.pullOf(r.ID)
	if p == nil {
		return report
	}
	report.Pull.Conflict = p.InConflict()
	if broken := brokenOf(p); broken != nil {
		report.Repair = broken.Repair
		report.Repairable = broken.Repair != ""
	}
	return report
}
