package desk

import (
	"feature-factory/prime/run"
)

// Awaited is a run whose pull request must be merged before another run can start.
type Awaited struct {
	ID    string `json:"id"`
	Title string `json:"title,omitempty"` // "" if some who see the run that waits may not see this one
	Repo  string `json:"repo,omitempty"`  // "" for the same repository
	PRURL string `json:"pr_url,omitempty"`

	Stopped bool `json:"stopped,omitempty"` // it has ended without a pull request
	Closed  bool `json:"closed,omitempty"`  // the closing of its pull request is what ended the run that waited
}

// awaited returns the runs that now do the work which r comes after.
func (d Desk) awaited(r run.Run, after []string) (all []Awaited) {
	for _, id := range after {
		first, err := d.read.Runs.Successor(id)
		if err != nil {
			all = append(all, Awaited{ID: id})
			continue
		}
		link := first.PullRef().URL
		a := Awaited{
			ID:      first.ID,
			Stopped: first.State == run.Ended && link == "",
			Closed:  r.End.Closed == first.ID,
		}
		if d.mayShow(r, first) {
			a.Title = first.FullTitle()
			a.PRURL = link
			if first.RepoName != r.RepoName {
				a.Repo = first.RepoName
			}
		}
		all = append(all, a)
	}
	return all
}

// isReplacedLink reports whether a run has ended waiting for another, and will not be queued again with that one.
func (d Desk) isReplacedLink(r run.Run) bool {
	wasLeftBehind := r.End.Outcome == run.Blocked && r.Launched.IsZero() && len(r.Prerequisites.Unmerged()) > 0
	return r.State == run.Ended && wasLeftBehind && d.read.Planner.IsReplaced(r)
}

// mayShow reports whether the view of r may say more of another run than its id.
// The mesh sees every run of a served repository, and must learn nothing through it of a private one.
func (d Desk) mayShow(r, other run.Run) bool {
	return other.Repo == r.Repo || d.serves(other.Repo) || !d.serves(r.Repo)
}

func (d Desk) serves(path string) bool {
	_, served := d.read.Settings.Current().ServedAt(path)
	return served
}

// waitsFor returns the ids of the runs that keep a queued run from starting.
func waitsFor(r *run.Run) []string {
	if !r.Prerequisites.AwaitsOthers() {
		return nil
	}
	return r.Prerequisites.Unmerged()
}
