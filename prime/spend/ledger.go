// Package spend keeps what all runs together have spent in the last 24 hours.
//
// The [Ledger] counts each change of a run as it is made, and so is ahead of the journal.
// It gives the guard a copy, from which the guard enforces the daily cap without the service.
package spend

import (
	"sync"
	"time"

	"feature-factory/prime/guard"
	"feature-factory/prime/journal"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clock"
)

// announcedSetting is the journal's key for whether the askers have been told that the cap is reached.
const announcedSetting = "capped"

// copyEvery is how far the guard's copy of the spend may lag. The guard reads the rest from the sessions' files.
const copyEvery = 30 * time.Second

// A Ledger is the day's spend. It is safe for concurrent use.
type Ledger struct {
	journal *journal.Journal
	guard   guard.Dir
	clock   clock.Clock

	mu        sync.Mutex
	day       queue.Day
	counted   map[string]queue.Spend // for each run with a session, how much of its spend is in day
	announced bool
	share     *queue.Share // nil without a pool

	// These describe the guard's copy.
	copiedAt  time.Time
	copyLags  bool // something has been spent since
	copyWrong bool // the cap or the set of sessions has changed since
}

// Load reads the last day's spend from the journal. live are the journal's live runs.
func Load(j *journal.Journal, dir guard.Dir, c clock.Clock, live []*run.Run) (*Ledger, error) {
	l := &Ledger{journal: j, guard: dir, clock: c, counted: map[string]queue.Spend{}}
	minutes, err := j.Spend(c.Now().Add(-queue.Window))
	if err != nil {
		return nil, err
	}
	if err := j.Setting(announcedSetting, &l.announced); err != nil {
		return nil, err
	}
	l.day = queue.Day{Minutes: minutes, Reached: l.announced}
	for _, r := range live {
		l.Count(r, r)
	}
	return l, nil
}

// Today returns the day as it stands now, under those caps and any share.
func (l *Ledger) Today(maxCost float64, maxTokens int) queue.Day {
	l.mu.Lock()
	defer l.mu.Unlock()
	caps := queue.Spend{Cost: maxCost, Unpriced: maxTokens}
	if l.share != nil {
		caps = caps.Within(l.share.Limit)
	}
	if l.day.Cap != caps.Cost || l.day.TokenCap != caps.Unpriced {
		l.day.Cap = caps.Cost
		l.day.TokenCap = caps.Unpriced
		l.copyWrong = true
	}
	l.day = l.day.At(l.clock.Now())
	l.day.Reached = l.day.Reached || l.share != nil && l.share.Closed
	return l.day
}

// Share returns this machine's share of a pool's caps. It is nil without a pool.
func (l *Ledger) Share() *queue.Share {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.share
}

// SetShare bounds the day by a share, from the next [Ledger.Today] on. Whether that is used up is then
// judged afresh, since the pool has decided when runs may go on after a cap.
func (l *Ledger) SetShare(share queue.Share) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.share = &share
	l.day.Reached = false
	l.copyWrong = true
}

// Count adds what a run has spent in one change, and reports whether that has brought the day to its cap.
func (l *Ledger) Count(before, after *run.Run) bool {
	spent := queue.SpendOf(after.Spend.Used)
	more := spent.Beyond(queue.SpendOf(before.Spend.Used))
	hasSession := after.Link() != run.Unlinked

	l.mu.Lock()
	defer l.mu.Unlock()
	if _, hadSession := l.counted[after.ID]; hadSession != hasSession {
		l.copyWrong = true
	}
	delete(l.counted, after.ID)
	if hasSession {
		l.counted[after.ID] = spent
	}
	if more == (queue.Spend{}) {
		return false
	}
	wasReached := l.day.Reached
	l.day = l.day.Add(after.Spend.Rose, more).At(l.clock.Now())
	l.copyLags = true
	return l.day.Reached && !wasReached
}

// CopyToGuard writes the guard's copy of the day, unless the copy that it has is still good enough.
func (l *Ledger) CopyToGuard() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The copy must not lag once no session is left. There may be no later call, and a lost journal's day is restored from it.
	mayLag := len(l.counted) > 0 && clock.Since(l.clock, l.copiedAt) < copyEvery
	outdated := l.copyWrong || (l.copyLags && !mayLag)
	if !outdated {
		return nil
	}
	day := guard.Day{Day: l.day, Counted: map[string]float64{}, CountedTokens: map[string]int{}}
	for id, spent := range l.counted {
		day.Counted[id] = spent.Cost
		day.CountedTokens[id] = spent.Unpriced
	}
	if err := l.guard.WriteDay(day); err != nil {
		return err
	}
	l.copyLags = false
	l.copyWrong = false
	l.copiedAt = l.clock.Now()
	return nil
}

// Restore replaces the day with the guard's copy, plus what the sessions have spent since that was written.
// records must be current. It is for a journal that cannot be trusted, and reports false if there is no copy.
func (l *Ledger) Restore(records []guard.Record) bool {
	shared, err := l.guard.ReadDay()
	if err != nil {
		return false
	}
	day, now := shared.Day, l.clock.Now()
	for _, rec := range records {
		day = day.Add(now, queue.SpendOf(rec.Meter.Used).Beyond(shared.CountedOf(rec.Run)))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.day.Minutes = day.At(now).Minutes
	l.copyWrong = true
	return true
}

// Store replaces the journal's last day with the ledger's.
func (l *Ledger) Store() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.journal.ReplaceSpend(l.clock.Now().Add(-queue.Window), l.day.Minutes)
}

// Announced reports whether the askers were last told that the cap is reached.
func (l *Ledger) Announced() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.announced
}

// SetAnnounced stores what the askers have been told. It holds in memory even if that fails.
func (l *Ledger) SetAnnounced(reached bool) error {
	l.mu.Lock()
	l.announced = reached
	l.mu.Unlock()
	return l.journal.SetSetting(announcedSetting, reached)
}

// SpentAway returns what the journal knows other machines' runs to have spent in the last 24 hours.
func (l *Ledger) SpentAway() queue.Spend {
	minutes, _ := l.journal.SpendAway(l.clock.Now().Add(-queue.Window)) // A journal that cannot be read is reported by itself.
	return queue.Day{Minutes: minutes}.Spent()
}

// ByDay returns what all runs together have spent on each of the n calendar days that end with today.
func (l *Ledger) ByDay(today time.Time, n int) ([]queue.Spend, error) {
	days, err := l.journal.SpendByDay(today, n)
	if err != nil {
		return nil, err
	}
	stored, err := l.journal.Spend(today.Add(-queue.Window))
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	notYetStored := l.day.At(today).Spent().Beyond(queue.Day{Minutes: stored}.Spent())
	days[n-1] = days[n-1].Plus(notYetStored)
	return days, nil
}
