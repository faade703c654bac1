package following

import (
	"context"
	"maps"
	"time"

	"feature-factory/prime/pull"
	"feature-factory/prime/run"
)

const (
	// settledPerPass is how many pull requests one pass reads to complete their histories.
	// So an upgrade's long list of unread ones costs a few hundred requests an hour.
	settledPerPass = 5
	// settleAgain is how long to wait after a reading that has settled nothing.
	settleAgain = 24 * time.Hour
)

// An attempt is a try at learning what follows a pull request's status: its merge or close, or after a merge its commits.
type attempt struct {
	run    string
	merged bool
}

// attempts holds when each was last made.
type attempts map[attempt]time.Time

// settle learns what the histories of ended runs still lack: who committed to a pull request that
// has been merged, and what has become of one that is too old to be watched.
func (f *Following) settle(ctx context.Context, made attempts) {
	now := f.cfg.Clock.Now()
	maps.DeleteFunc(made, func(_ attempt, at time.Time) bool { return now.Sub(at) >= settleAgain })
	unsettled, _ := f.cfg.Runs.Unsettled(now) // The next pass tries again.
	left := settledPerPass
	for _, u := range unsettled {
		next := attempt{u.Run, u.Merged}
		isWatched := !u.Merged && f.cfg.Pulls.Remembers(u.Run)
		if _, tried := made[next]; tried || isWatched {
			continue
		}
		made[next] = now
		if r, err := f.cfg.Runs.Get(u.Run); err == nil {
			f.settleOne(ctx, r)
		}
		left--
		if left == 0 {
			return
		}
	}
}

// settleOne reports no failure, since the figures then say "unknown" until a later attempt succeeds.
func (f *Following) settleOne(ctx context.Context, r run.Run) {
	// This reading bypasses the reader, whose memory would put an old pull request back into the order of merges.
	client, p, err := f.cfg.Pulls.Finder.Target(r, nil).Find(ctx)
	if err != nil {
		return
	}
	f.NoteReading(r, p, pull.State{Status: p.Status, Head: p.Head})
	if p.Status != pull.Merged {
		return
	}
	commits, err := client.Commits(ctx, p.Number)
	if err != nil {
		return
	}
	if revisions, err := f.cfg.Runs.Revisions(r.ID); err == nil {
		f.amend(r.ID, run.CommitsRead{Unaided: run.WorkOf(r, revisions).Unaided(p.Head, commits)})
	}
}
