package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"feature-factory/prime/guarding"
	"feature-factory/prime/holds"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/settings"
	"feature-factory/prime/statedir"
	"feature-factory/prime/util/clock"
)

// A Scheduler gives slots to queued runs, and tells askers why a run cannot start.
type Scheduler struct {
	Status *Status
	Runs   *runs.Table
	Holds  *holds.Holds
	Stops  *guarding.Stops
	Claim  *statedir.Claim
	Clock  clock.Clock
	Log    *slog.Logger

	wasReached bool               // the day was at its cap at the last look; only [Scheduler.Run] uses it
	applied    *settings.Snapshot // the last settings that every queued run has adopted; guarded by a [runs.Tx]
}

// Run fills slots as they come free, until ctx is done.
// While any run is live it also looks for stop records once a second, since nothing announces those.
func (s *Scheduler) Run(ctx context.Context) {
	for ctx.Err() == nil {
		changed := s.Runs.Changed("")
		load := s.Status.Load()
		if load.Due() {
			_ = s.Status.Settings.Refresh() // While the settings are broken, the queue moves under the last good ones.
		}
		s.announceDailyCap()
		s.ScheduleNow()
		if load.Queued > 0 {
			s.announceDelays()
		}
		var again <-chan time.Time
		if load.Unfinished() > 0 {
			again = s.Clock.After(time.Second)
		}
		select {
		case <-changed:
		case <-again:
		case <-ctx.Done():
		}
	}
}

// ScheduleNow applies any stop records, and then gives free slots to the head of the queue.
func (s *Scheduler) ScheduleNow() {
	tx := s.Runs.Begin()
	defer tx.End()
	_ = s.Stops.Sweep(tx) // An ask meets the same failure, and reports it.
	s.Schedule(tx)
}

// Schedule gives free slots to the head of the queue.
func (s *Scheduler) Schedule(tx runs.Tx) {
	s.Status.Pause.Reload()
	if err := s.ApplySettings(tx); err != nil { // No run may start under an outdated profile. The next call tries again.
		return
	}
	s.Holds.HoldAfterFailures(tx)
	if !s.Status.Load().Due() || s.Claim.Check() != nil {
		return
	}
	for _, id := range s.Status.Plan().Start {
		s.GiveSlot(tx, s.Runs.Entry(id), run.Admitted{})
	}
}

// GiveSlot starts a queued run, whether or not a slot is free.
func (s *Scheduler) GiveSlot(_ runs.Tx, e *runs.Entry, in run.Admitted) {
	s.Holds.NoteTry(e)
	_, _ = s.Runs.Apply(e, in) // This is refused only for a run that was cancelled this very moment.
	e.Wake()
}

// ApplySettings applies the operator's edits of profiles to the runs in the queue. Until it has succeeded, none may start.
func (s *Scheduler) ApplySettings(tx runs.Tx) error {
	current := s.Status.Settings.Current()
	applied := current
	for _, e := range s.Runs.Entries() {
		r := e.Run()
		// A run whose launch has failed may have been out of the queue at the time of the edit.
		upToDate := current == s.applied && r.LaunchFailure.Reason == ""
		if upToDate || !r.FollowsProfile() {
			continue
		}
		if limit := current.LimitOf(*r); limit != r.Profile.Limit {
			_, err := s.Runs.Apply(e, run.Reprofile{Limit: limit})
			if errors.Is(err, runs.ErrAway) { // Whichever machine claims it applies the edit, and that may be this one.
				applied = nil
			} else if err != nil {
				return err
			}
		}
	}
	s.applied = applied
	if s.Status.Settings.Current() != current { // An edit has come meanwhile.
		return s.ApplySettings(tx)
	}
	return nil
}

// Pause keeps the queue from starting any run until [Scheduler.Unpause].
func (s *Scheduler) Pause(by run.Principal, reason string) error {
	tx := s.Runs.Begin()
	defer tx.End()
	return s.Status.Pause.Set(by, reason)
}

// Unpause lets the queue start new runs again.
func (s *Scheduler) Unpause() error {
	tx := s.Runs.Begin()
	defer tx.End()
	if err := s.Status.Pause.clear(); err != nil {
		return err
	}
	s.Schedule(tx)
	return nil
}
