package following

import (
	"context"
	"maps"
	"slices"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clock"
)

// skew allows for GitHub's clock and ours to differ.
const skew = time.Minute

// A feed tells which pull requests of one repository have changed.
type feed struct {
	news github.Feed
	tips map[string]string // the last commit of each base branch, since a new one can cause a conflict
}

// A source is a repository on GitHub, with the checkout whose token is used for it.
type source struct{ checkout, repo string }

// WatchFeeds wakes each following run when its repository has news of it, until ctx is done.
//
// With many pull requests, a quiet one is polled only about hourly. News of it then comes
// from a few requests for its whole repository, which cost nothing while there is none.
func (f *Following) WatchFeeds(ctx context.Context) {
	feeds := map[source]*feed{}
	for clock.Sleep(ctx, f.cfg.Clock, f.cfg.Pace.Quiet/3) == nil {
		followers := f.followersBySource()
		if len(followers) == 0 && len(feeds) > 0 { // Their long intervals relied on the feeds, which are no longer read.
			for _, e := range f.cfg.Runs.Entries() {
				e.Wake()
			}
		}
		maps.DeleteFunc(feeds, func(from source, _ *feed) bool { return followers[from] == nil })
		for from, all := range followers {
			if feeds[from] == nil {
				feeds[from] = newFeed(all)
			}
			f.readFeed(ctx, feeds[from], all)
		}
	}
}

// followersBySource returns the runs that depend on a feed.
func (f *Following) followersBySource() map[source][]*run.Run {
	if !f.needsFeeds() {
		return nil
	}
	followers := map[source][]*run.Run{}
	for _, r := range f.cfg.Runs.Own() {
		if r.State == run.Following && r.PullState().Repo != "" {
			from := source{r.Repo, r.PullState().Repo}
			followers[from] = append(followers[from], r)
		}
	}
	return followers
}

func newFeed(followers []*run.Run) *feed {
	oldest := slices.MinFunc(followers, func(a, b *run.Run) int { return a.PullState().Polled.Compare(b.PullState().Polled) })
	return &feed{news: github.Feed{Since: oldest.PullState().Polled.Add(-skew)}, tips: map[string]string{}}
}

// readFeed reads a feed for the runs of its repository. What fails is read the next time,
// and a lasting failure shows in each run's own polls.
func (f *Following) readFeed(ctx context.Context, fd *feed, followers []*run.Run) {
	first := *followers[0]
	client, err := f.cfg.Pulls.Finder.Target(first, nil).Client(ctx, first.PullState().Repo)
	if err != nil {
		return
	}
	updated, checkedHeads, _ := fd.news.Poll(ctx, client)
	baseMoved := map[string]bool{}
	for _, r := range followers {
		if _, asked := baseMoved[r.Base]; !asked {
			baseMoved[r.Base] = fd.hasMoved(ctx, client, r.Base)
		}
		state := r.PullState()
		number, _ := pullrequests.Number(r.PullRef().URL)
		updatedSincePoll := updated[number].After(state.Polled.Add(-skew))
		hasNews := baseMoved[r.Base] || updatedSincePoll || slices.Contains(checkedHeads, state.Head)
		if e := f.cfg.Runs.Entry(r.ID); e != nil && hasNews {
			e.Wake()
		}
	}
}

// hasMoved reports whether a branch's tip has changed since it was last read.
func (fd *feed) hasMoved(ctx context.Context, client github.Client, branch string) bool {
	tip, err := client.Tip(ctx, branch)
	if err != nil {
		return false
	}
	last := fd.tips[branch]
	fd.tips[branch] = tip
	return last != "" && last != tip
}
