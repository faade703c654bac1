package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/guard"
	"feature-factory/prime/journal"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// A journal that has been emptied, or restored from a backup, would have finished and cancelled
// work done again, and would forget the day's spend. So the queue is frozen until a person has looked.

const lostReason = "by the factory: its journal knows less than the files beside it, so it may have been emptied or " +
	"restored from a backup. Queued runs may have been finished or cancelled since: cancel those first"

// recentFolder is the age up to which a run's folder that the journal lacks shows a loss. It counts
// only at the first start on a state directory whose journal's progress has never been noted.
const recentFolder = 7 * 24 * time.Hour

// journalIsBehind reports whether the journal has lost what it once knew.
func (s *Supervisor) journalIsBehind() (bool, error) {
	behind, err := s.journal.Behind()
	if !errors.Is(err, journal.ErrUnnoted) {
		return behind, err
	}
	folders, _ := os.ReadDir(s.Dir("")) // absent until the first run
	for _, folder := range folders {
		info, err := folder.Info()
		if err != nil || !run.IsID(folder.Name()) || time.Since(info.ModTime()) > recentFolder {
			continue
		}
		if _, err := s.journal.Run(folder.Name()); errors.Is(err, journal.ErrNotFound) {
			return true, nil
		}
	}
	return false, nil
}

// checkJournal freezes the queue and recovers the day's spend if the journal is behind.
// It must come before anything else is written there.
func (s *Supervisor) checkJournal() error {
	behind, err := s.journalIsBehind()
	if err != nil {
		return err
	}
	if behind {
		if err := os.WriteFile(s.frozenFile(), nil, 0o600); err != nil {
			return fmt.Errorf("pause the queue, since the journal knows less than the files beside it: %w", err)
		}
		s.cfg.Log.Error("the queue is paused " + lostReason + ". Then: feature-factory resume all")
		s.readPause()
		if err := s.recoverSpend(); err != nil {
			return err
		}
		s.announce(run.Frozen{Reason: lostReason}, willSpend)
	}
	_ = s.journal.NoteProgress() // a full disk must not keep the service from holding the caps
	return nil
}

// recoverSpend takes the day's spend from the guard's copy.
func (s *Supervisor) recoverSpend() error {
	ctx, cancel := context.WithTimeout(s.ctx, glanceLimit)
	defer cancel()
	records := s.guard.Records()
	guard.Refresh(ctx, records)
	day, found := s.guardsDay(records)
	if !found {
		return nil
	}
	// That day has what the journal's live runs have spent since they were stored, which must not count again.
	for _, e := range s.entries() {
		r := *e.run()
		file, _, _ := agent.Transcript{}.Advance(s.SessionFile(r.ID)) // if it cannot be read, the next look counts it
		r.Spend.Used = r.Meter().Read(file, agent.Usage{}, 0).Used
		r.Spend.Rose = time.Now()
		if err := s.journal.Save(r, nil, ""); err != nil {
			return err
		}
		e.current.Store(&r)
		s.ledger.enter(&r, &r)
	}
	s.ledger.replace(day.Minutes)
	return s.journal.ReplaceSpend(time.Now().Add(-queue.Window), day.Minutes)
}

// guardsDay returns the day that the last service gave the guard, with what the records have beyond it.
func (s *Supervisor) guardsDay(records []guard.Record) (day queue.Day, found bool) {
	shared, err := s.guard.ReadDay()
	day, now := shared.Day, time.Now()
	for _, rec := range records {
		day = day.Add(now, queue.SpendOf(rec.Meter.Used).Beyond(shared.CountedOf(rec.Run)))
	}
	return day.At(now), err == nil
}
