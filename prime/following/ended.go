package following

import (
	"context"
	"slices"
	"time"

	"feature-factory/prime/journal"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clock"
)

// These limit how long after the end of a run or a revision its pull request is read even if it is closed, and for how many runs.
const (
	watchedFor = 7 * 24 * time.Hour
	maxWatched = 100
)

// WatchEnded reads the pull requests of the runs that have ended lately, until ctx is done.
// The page then knows where they stand and in which order to merge them, and a digest has little left to do.
// Their histories are completed too, so that the stats never wait for GitHub.
func (f *Following) WatchEnded(ctx context.Context) {
	var lastPass, allDue time.Time
	made := attempts{}
	for clock.Sleep(ctx, f.cfg.Clock, f.cfg.Pace.Quiet/10) == nil {
		f.cfg.Pulls.Prune()
		now := f.cfg.Clock.Now()
		if now.Before(allDue) {
			f.cfg.Pulls.Refresh(ctx, f.endedSince(lastPass))
		} else {
			costly := f.cfg.Pulls.Refresh(ctx, f.allWatched(now))
			f.settle(ctx, made)
			allDue = f.cfg.Clock.Now().Add(f.intervalAfter(costly))
		}
		f.cfg.Merges.Warm(ctx)
		lastPass = now
	}
}

// intervalAfter returns how long to wait after a pass, given how many of its readings counted against the rate limit.
func (f *Following) intervalAfter(costly int) time.Duration {
	return max(time.Duration(costly)*intervalPerPull, f.cfg.Pace.Quiet)
}

// allWatched returns the runs that have ended lately, and the earlier ones whose pull requests may still be open.
func (f *Following) allWatched(now time.Time) []run.Run {
	watched := f.endedSince(now.Add(-watchedFor))
	unmerged, _ := f.cfg.Runs.Unmerged(now) // The next pass tries again.
	for _, r := range unmerged {
		isWatched := slices.ContainsFunc(watched, func(w run.Run) bool { return w.ID == r.ID })
		if !isWatched && r.PullState().Status != pull.Closed && !f.cfg.Pulls.IsUnreadable(r) {
			watched = append(watched, r)
		}
	}
	return watched
}

// endedSince returns the ended runs whose pull requests are worth reading.
// Such a pull request is not merged, and its run or one of its revisions has ended since that time.
func (f *Following) endedSince(since time.Time) (watched []run.Run) {
	ended, _ := f.cfg.Runs.Ended(journal.Filter{Since: since}, 2*maxWatched) // The next pass tries again.
	seen := map[string]bool{}
	for _, r := range ended {
		if seen[r.Root()] || r.PullRef().URL == "" || len(watched) == maxWatched {
			continue
		}
		seen[r.Root()] = true
		root, err := f.cfg.Runs.Get(r.Root())
		leftUnmerged := err == nil && root.State == run.Ended && !root.Merged()
		if leftUnmerged && !f.cfg.Pulls.IsUnreadable(root) {
			watched = append(watched, root)
		}
	}
	return watched
}

// NoteReading stores what a reading adds to an ended run's knowledge of its pull request. It implements [pullrequests.Service].
func (f *Following) NoteReading(r run.Run, p pull.Request, state pull.State) {
	// Most readings find nothing new, and must not cost a write.
	isNews := f.cfg.Pace.Record(r.History, state, r.Build().Skill.Updated, f.cfg.Clock.Now()) != r.History
	switch {
	case p.Status == pull.Merged && !r.Merged():
		f.amend(r.ID, run.Inputs{run.MergedSince{Pull: p}, run.PullRead{State: state}})
	case isNews && r.State == run.Ended:
		f.amend(r.ID, run.PullRead{State: state})
	}
}

// amend gives news to a run if that has ended. If this fails, a later reading finds the same news.
func (f *Following) amend(runID string, news run.Input) {
	tx := f.cfg.Runs.Begin()
	defer tx.End()
	_, _ = tx.AmendEnded(runID, news, "")
}
