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
		// The mesh sees every run of a served repository, and must learn nothing through it of a private one.
		mayShow := first.Repo == r.Repo || d.serves(first.Repo) || !d.serves(r.Repo)
		if mayShow {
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

func (d Desk) serves(path string) bool {
	_, served := d.read.Settings.Current().ServedAt(path)
	return served
}

// awaitedBy returns the ids of the runs that keep a queued run from starting.
func awaitedBy(r *run.Run) []string {
	if !r.Prerequisites.AwaitsOthers() {
		return nil
	}
	return r.Prerequisites.Unmerged()
}
