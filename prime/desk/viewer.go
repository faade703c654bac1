package desk

import (
	"path/filepath"
	"sync"

	"feature-factory/prime/factory"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/util/files"
)

// View returns a run as askers see it.
func (d Desk) View(r run.Run) View { return d.viewer()(r) }

// viewer returns a function that makes views. It sorts the queue at most once, however many views it makes.
func (d Desk) viewer() func(run.Run) View {
	plan := sync.OnceValue(d.read.Queue.Plan)
	load := sync.OnceValue(d.Load)
	failures := d.read.Failures.List()
	site := d.siteViewer()
	return func(r run.Run) View {
		var position queue.Position
		if r.State == run.Queued {
			position = plan().Queued[r.ID]
			onlyAwaitsSlot := position.Why == "" || position.Why == queue.NoSlot || position.Why == queue.Ticket
			if d.service == nil && onlyAwaitsSlot {
				position.Why = queue.NoService
			}
		}
		v := NewView(r, position)
		v.Unwatched = d.service == nil && r.State != run.Ended
		site.addTo(&v, r)
		if failure, _ := failures.Of(r.ID); failure.Holds && r.State == run.Ended {
			v.Held = failure.Reason
		} else if r.Site.ExpectedBack {
			v.Held = r.End.Reason
		}
		v.Awaits = d.awaited(r, v.After)
		v.Replaced = d.isReplacedLink(r)
		if position.Why == queue.DailyCap {
			v.Relief = load().Relief
		}
		v.Broken = d.lastBroken(r)
		d.addFromRevisions(&v, r)
		v.Stack = d.stackOf(r)
		d.addPaths(&v, r)
		return v
	}
}

// addFromRevisions adds to a view what the run's revisions have done, and which of them awaits an answer.
func (d Desk) addFromRevisions(v *View, r run.Run) {
	if v.Pull != nil && (r.State == run.Ended || r.AwaitsReview()) {
		revisions, _ := d.read.Runs.Revisions(r.ID) // Without them, the view still shows the run's last poll.
		v.Pull.addRevisions(r, revisions)
	}
	if id := r.Follower().Revising; id != "" && r.State == run.Following {
		if revision, err := d.Get(id); err == nil && revision.State == run.Waiting {
			v.RevisionWaits = id
		}
	}
}

// addPaths adds to a view where the run's artifacts and its work are on disk now.
func (d Desk) addPaths(v *View, r run.Run) {
	if v.Away || v.Lost { // The run itself says all that is known of another machine's disk.
		return
	}
	if v.Wait != nil {
		v.Wait.Dir = d.read.Workspace.ArtifactDir(r)
	}
	hasClone := r.Revision().Cloned != "" && r.End.Outcome != run.Completed && !r.Cleaned
	if hasClone {
		v.Sandbox = d.read.Dir.WorkDir(r)
	}
	// A sandbox whose bootstrap failed has no run.json, so the run does not know of it.
	if v.Sandbox == "" && v.RetriedAs != "" {
		path := factory.SandboxPath(r.FactoryRoot(), r.Build().FactoryID)
		if r.SetAside() {
			path = factory.AsidePath(r.Repo, r.ID)
		}
		if filepath.IsAbs(path) && files.Exists(path) {
			v.Sandbox = path
		}
	}
}

// Views is [Desk.View] for several runs, at little more than the cost of one.
func (d Desk) Views(runs ...run.Run) []View {
	view, views := d.viewer(), make([]View, len(runs))
	for i, r := range runs {
		views[i] = view(r)
	}
	return views
}

// replyAbout returns a reply with the views of those runs.
func (d Desk) replyAbout(runs ...run.Run) Reply { return Reply{Runs: d.Views(runs...)} }
