package supervisor

import (
	"maps"
	"sync"
	"time"

	"feature-factory/prime/guard"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

const cappedSetting = "capped"

// A ledger keeps the day's spend as the runs report it, ahead of the journal.
type ledger struct {
	mu      sync.Mutex
	day     queue.Day
	counted map[string]float64 // for each run with a session, how much of its cost is in day
	// The guard's copy is behind once anything has been spent, and misleading once the cap or the sessions have changed.
	behind, misleading bool
	shared             time.Time // when that copy was written

	announced bool // that the cap is reached; only the scheduler touches it
}

// loadDay reads the last day's spend from the journal.
func (s *Supervisor) loadDay() (err error) {
	l := &s.ledger
	l.counted = map[string]float64{}
	if l.day.Minutes, err = s.journal.Spend(time.Now().Add(-queue.Window)); err != nil {
		return err
	}
	err = s.journal.Setting(cappedSetting, &l.announced)
	l.day.Reached = l.announced
	return err
}

// today returns the day as it stands now, under that cap.
func (l *ledger) today(limit float64) queue.Day {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.misleading = l.misleading || l.day.Cap != limit
	l.day.Cap = limit
	l.day = l.day.At(time.Now())
	return l.day
}

// enter takes in one change of a run, and reports whether it has brought the day to its cap.
func (l *ledger) enter(before, r *run.Run) bool {
	cost, open := r.Spend.Used.Cost-before.Spend.Used.Cost, r.Session.Link != run.Unlinked
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, known := l.counted[r.ID]; known != open {
		l.misleading = true
	}
	if delete(l.counted, r.ID); open {
		l.counted[r.ID] = r.Spend.Used.Cost
	}
	if cost <= 0 {
		return false
	}
	was := l.day.Reached
	l.day, l.behind = l.day.Add(r.Spend.Rose, cost).At(time.Now()), true
	return l.day.Reached && !was
}

// share gives the guard the day, if what it has will no longer do. It finds out the rest by itself.
func (l *ledger) share(dir guard.Dir) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.misleading && (!l.behind || time.Since(l.shared) < checkpoint) {
		return nil
	}
	if err := dir.WriteDay(guard.Day{Day: l.day, Counted: maps.Clone(l.counted)}); err != nil {
		return err
	}
	l.behind, l.misleading, l.shared = false, false, time.Now()
	return nil
}

// keepDay brings the guard and the runs up to date with the daily cap. At the cap,
// each party that has a run with work left is told once.
func (s *Supervisor) keepDay() {
	day := s.limits().Day
	_ = s.ledger.share(s.guard) // a run's loop says so if this matters
	if day.Reached == s.ledger.announced {
		return
	}
	s.ledger.announced = day.Reached
	if day.Reached {
		for _, e := range s.entries() {
			e.poke()
		}
		s.announce(run.Capped{Cap: day.Cap}, nil, willSpend)
	} else {
		s.cfg.Log.Info("a tenth of the daily cap is free, so runs go on")
	}
	// This comes last, since it is better that a crash repeats the news than that it loses it.
	if err := s.journal.SetSetting(cappedSetting, day.Reached); err != nil {
		s.cfg.Log.Warn("cannot store whether the daily cap is reached", "error", err)
	}
}

// willSpend reports whether the daily cap stands in a run's way. A run answers for the revisions that it has ordered.
func willSpend(r *run.Run) bool {
	if r.State == run.Following {
		return r.Follow.Revising != ""
	}
	return r.State != run.Finishing && !r.Dependent()
}
