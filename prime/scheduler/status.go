package scheduler

import (
	"sync/atomic"

	"feature-factory/prime/queue"
	"feature-factory/prime/refusal"
	"feature-factory/prime/runs"
	"feature-factory/prime/settings"
	"feature-factory/prime/spend"
)

// A Status says how busy the service is, and where each queued run stands. It changes nothing.
type Status struct {
	Runs     *runs.Index
	Settings *settings.Source
	Ledger   *spend.Ledger
	Pause    *Pause
	// Offers is how many runs this machine could claim from its pool.
	Offers atomic.Int64
}

// Limits returns what limits the queue now.
func (s *Status) Limits() queue.Limits {
	current := s.Settings.Current()
	pause := s.Pause.current()
	return queue.Limits{
		Slots:  current.MaxRuns,
		Paused: pause.reason,
		Frozen: pause.frozen,
		Day:    s.Ledger.Today(current.MaxDailyCost, current.MaxDailyTokens),
		Share:  s.Ledger.Share(),
		Offers: int(s.Offers.Load()),
	}
}

// Load counts the runs.
func (s *Status) Load() queue.Load { return queue.Count(s.Runs.Live(), s.Limits()) }

// Plan returns which runs start next, and why the others wait.
func (s *Status) Plan() queue.Plan { return queue.Next(s.Runs.Live(), s.Limits()) }

// CheckMoving refuses a launch that skips the queue while the queue may start nothing.
func (s *Status) CheckMoving() error {
	s.Pause.Reload()
	limits := s.Limits()
	if limits.Share != nil {
		return refusal.New("a run of `launch` is neither confined nor claimed, so a machine of a pool starts none").
			Then("Queue the work with `feature-factory run`.")
	}
	if limits.Paused != "" {
		return refusal.New("the factory has been paused %s", limits.Paused).Then("To end that: feature-factory resume all")
	}
	if !limits.Day.Reached {
		return nil
	}
	day, relief := limits.Day, limits.Day.Relief()
	cause := refusal.New("all runs together have cost $%.2f in the last 24 hours, and the daily cap is $%.2f",
		day.Spent().Cost, day.Cap)
	if relief.Cap == 0 {
		const format = "all runs together have used %d tokens that have no price in the last 24 hours, and the daily cap is %d"
		cause = refusal.New(format, day.Spent().Unpriced, day.TokenCap)
	}
	return cause.Then("Raise %s in the configuration, or queue the work with `feature-factory run`.", relief.Setting())
}
