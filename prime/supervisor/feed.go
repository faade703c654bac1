package supervisor

import (
	"slices"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/run"
	"feature-factory/prime/util/sleep"
)

// With many pull requests, a quiet one is read only about hourly. News of it then comes
// from a few requests for its whole repository, which cost nothing while there is none.

// skew allows for GitHub's clock and ours to differ.
const skew = time.Minute

// A feed is the news of one repository.
type feed struct {
	github.Feed
	tips map[string]string // of each base, since its moving can make a conflict
}

// fed reports whether quiet pull requests depend on the feeds.
func (s *Supervisor) fed() bool { return s.quietPause() > s.cfg.Rules.Pull.Quiet }

// keepFeeding wakes each followed run when its repository's feed has news of it.
func (s *Supervisor) keepFeeding() {
	type source struct{ checkout, repo string }
	feeds := map[source]*feed{}
	for sleep.For(s.ctx, s.cfg.Rules.Pull.Quiet/3) == nil {
		followers := map[source][]*run.Run{}
		if s.fed() {
			for _, r := range s.Live() {
				if from := (source{r.Repo, r.Follow.Pull.Repo}); r.State == run.Following && from.repo != "" {
					followers[from] = append(followers[from], r)
				}
			}
		}
		if len(followers) == 0 && len(feeds) > 0 { // their long pauses relied on the feeds
			for _, e := range s.entries() {
				e.poke()
			}
		}
		next := map[source]*feed{}
		for from, runs := range followers {
			if next[from] = feeds[from]; next[from] == nil {
				oldest := slices.MinFunc(runs, func(a, b *run.Run) int { return a.Follow.Pull.Looked.Compare(b.Follow.Pull.Looked) })
				next[from] = &feed{Feed: github.Feed{Since: oldest.Follow.Pull.Looked.Add(-skew)}, tips: map[string]string{}}
			}
			s.poll(next[from], runs)
		}
		feeds = next
	}
}

// poll reads a feed for the runs of its repository. What fails is read the next time,
// and a lasting failure shows in each run's own looks.
func (s *Supervisor) poll(f *feed, runs []*run.Run) {
	first, err := s.withRemotes(s.ctx, *runs[0])
	if err != nil {
		return
	}
	env, _ := s.lastingEnvironment(first.Repo) // without it there is no token, and so no client
	client, err := s.gitHub(s.ctx, first.Repo, first.Origin, first.Follow.Pull.Repo, env)
	if err != nil {
		return
	}
	pulls, heads, _ := f.Poll(s.ctx, client)
	moved := map[string]bool{}
	for _, r := range runs {
		if _, asked := moved[r.Base]; !asked {
			tip, err := client.Tip(s.ctx, r.Base)
			if moved[r.Base] = err == nil && f.tips[r.Base] != "" && f.tips[r.Base] != tip; err == nil {
				f.tips[r.Base] = tip
			}
		}
		number, _ := pullNumber(r.Factory.PRURL)
		if e := s.entry(r.ID); e != nil && (moved[r.Base] || pulls[number].After(r.Follow.Pull.Looked.Add(-skew)) || slices.Contains(heads, r.Follow.Pull.Head)) {
			e.poke()
		}
	}
}
