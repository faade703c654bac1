package supervisor

import (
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
	counted map[string]queue.Spend // for each run with a session, how much of its spend is in day
	// The guard's copy is behind once anything has been spent, and misleading once the cap or the sessions have changed.
	behind, misleading bool
	shared             time.Time // when that copy was written

	announced bool // that the cap is reached; only the scheduler touches it
}

// loadDay reads the last day's spend from the journal.
func (s *Supervisor) loadDay() (err error) {
	l := &s.ledger
	l.counted = map[string]queue.Spend{}
	if l.day.Minutes, err = s.journal.Spend(time.Now().Add(-queue.Window)); err != nil {
		return err
	}
	err = s.journal.Setting(cappedSetting, &l.announced)
	l.day.Reached = l.announced
	return err
}

// replace puts other minutes in the place of the day's.
func (l *ledger) replace(minutes []queue.Minute) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.day.Minutes, l.misleading = minutes, true
}

// today returns the day as it stands now, under those caps.
func (l *ledger) today(cost float64, tokens int) queue.Day {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.misleading = l.misleading || l.day.Cap != cost || l.day.TokenCap != tokens
	l.day.Cap, l.day.TokenCap = cost, tokens
	l.day = l.day.At(time.Now())
	return l.day
}

// enter takes in one change of a run, and reports whether it has brought the day to its cap.
func (l *ledger) enter(before, r *run.Run) bool {
	spent, open := queue.SpendOf(r.Spend.Used), r.Session.Link != run.Unlinked
	more := spent.Beyond(queue.SpendOf(before.Spend.Used))
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, known := l.counted[r.ID]; known != open {
		l.misleading = true
	}
	delete(l.counted, r.ID)
	if open {
		l.counted[r.ID] = spent
	}
	if more == (queue.Spend{}) {
		return false
	}
	was := l.day.Reached
	l.day, l.behind = l.day.Add(r.Spend.Rose, more).At(time.Now()), true
	return l.day.Reached && !was
}

// share gives the guard the day, if what it has will no longer do. It finds out the rest by itself.
func (l *ledger) share(dir guard.Dir) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	// With no session left there may be no later call, and the copy is also what a lost journal is made up from.
	if !l.misleading && (!l.behind || len(l.counted) > 0 && time.Since(l.shared) < checkpoint) {
		return nil
	}
	day := guard.Day{Day: l.day, Counted: map[string]float64{}, CountedTokens: map[string]int{}}
	for id, spent := range l.counted {
		day.Counted[id], day.CountedTokens[id] = spent.Cost, spent.Unpriced
	}
	if err := dir.WriteDay(day); err != nil {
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
		news := run.Capped{Cost: day.Cap}
		if day.Relief().Cap == 0 {
			news = run.Capped{Tokens: day.TokenCap}
		}
		s.announce(news, willSpend)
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
