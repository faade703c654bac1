package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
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

const (
	// foldersSetting names the time up to which the runs' folders have been compared with the journal.
	foldersSetting = "folders-compared"
	// recentFolder is the age up to which a folder counts if that has never been done.
	recentFolder = 7 * 24 * time.Hour
)

// journalIsBehind reports whether the journal has lost what it once knew. The note of its
// progress may have been deleted or restored with it, and then only the runs' folders tell.
func (s *Supervisor) journalIsBehind() (bool, error) {
	if behind, err := s.journal.Behind(); behind || err != nil {
		return behind, err
	}
	compared, err := s.foldersCompared()
	if err != nil {
		return false, err
	}
	folders, _ := os.ReadDir(s.Dir("")) // absent until the first run
	return slices.ContainsFunc(folders, func(folder fs.DirEntry) bool {
		info, err := folder.Info()
		return err == nil && run.IsID(folder.Name()) && info.ModTime().After(compared) && s.folderKnowsMore(folder.Name())
	}), nil
}

func (s *Supervisor) foldersCompared() (time.Time, error) {
	compared := time.Now().Add(-recentFolder)
	err := s.journal.Setting(foldersSetting, &compared)
	return compared, err
}

// folderKnowsMore reports whether the journal lacks a run that has a folder, or lacks that it has been started.
func (s *Supervisor) folderKnowsMore(id string) bool {
	started := exists(s.SessionFile(id)) // this is read first, since a service may be starting the run
	r, err := s.journal.Run(id)
	return errors.Is(err, journal.ErrNotFound) || started && r.State == run.Queued && r.Session.Count == 0
}

// acceptFolders keeps a loss that has been noticed from pausing the queue again at each start.
func (s *Supervisor) acceptFolders() {
	if compared, err := s.foldersCompared(); err == nil && compared.Before(time.Now()) {
		_ = s.journal.SetSetting(foldersSetting, time.Now()) // a full disk must not keep the service from holding the caps
	}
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
