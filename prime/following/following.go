// Package following watches the pull requests of runs, and acts on what the rules make of them.
//
// A [Follower] belongs to the loop of one run that follows its pull request. The package guarantees that:
//
//   - all quiet pull requests together cost GitHub about one request a second, however many there are;
//   - polls never keep a revision's push waiting for long, even when the rate limit runs low;
//   - a cancel does not wait for GitHub.
package following

import (
	"time"

	"golang.org/x/sync/semaphore"

	"feature-factory/prime/admission"
	"feature-factory/prime/commands"
	"feature-factory/prime/guarding"
	"feature-factory/prime/merging"
	"feature-factory/prime/pull"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/runs"
	"feature-factory/prime/scheduler"
	"feature-factory/prime/util/clock"
)

// intervalPerPull is the time that each followed pull request adds to the interval between polls of a quiet one.
const intervalPerPull = 7 * time.Second

// pollsAtOnce is how many followed pull requests are read at a time. Requests to GitHub take
// turns, so when its budget runs low, dozens of polls would keep a push waiting for minutes.
const pollsAtOnce = 2

// Config is what following needs.
type Config struct {
	Runs     *runs.Table
	Pulls    *pullrequests.Reader
	Merges   *merging.Forecaster
	Queue    *scheduler.Status
	Admitter *admission.Admitter
	Commands *commands.Commands
	Stops    *guarding.Stops
	Pace     pull.Pace
	Clock    clock.Clock
}

// Following is what the followers of all runs share. It is safe for concurrent use.
type Following struct {
	cfg   Config
	polls *semaphore.Weighted
}

// New returns a Following. Its owner must run [Following.WatchFeeds] and [Following.WatchEnded].
func New(cfg Config) *Following {
	return &Following{cfg: cfg, polls: semaphore.NewWeighted(pollsAtOnce)}
}

// pollInterval returns how long to wait between two polls of a pull request in that state.
func (f *Following) pollInterval(state pull.State) time.Duration {
	switch pace := f.cfg.Pace; {
	case state.Trouble != "":
		return min(max(state.Blind/4, pace.Active), pace.Quiet)
	case pace.IsActive(state, f.cfg.Clock.Now()):
		return pace.Active
	default:
		return f.quietInterval()
	}
}

// quietInterval grows with the number of followed pull requests, so that all quiet ones together cost a fixed rate.
func (f *Following) quietInterval() time.Duration {
	return max(f.cfg.Pace.Quiet, time.Duration(f.cfg.Queue.Load().Following)*intervalPerPull)
}

// needsFeeds reports whether quiet pull requests are polled so seldom that news of them must come from the feeds.
func (f *Following) needsFeeds() bool { return f.quietInterval() > f.cfg.Pace.Quiet }
