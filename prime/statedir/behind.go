package statedir

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"feature-factory/prime/journal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/files"
)

const (
	// comparedSetting names the time up to which the runs' folders have been compared with the journal.
	comparedSetting = "folders-compared"
	// recentFolder is the age up to which a folder counts if they have never been compared.
	recentFolder = 7 * 24 * time.Hour
)

// JournalIsBehind reports whether the journal has lost what it once knew, as it has if it was emptied or restored
// from a backup. The note of its progress may have been restored with it, and then only the runs' folders tell.
func (d Dir) JournalIsBehind(j *journal.Journal, now time.Time) (bool, error) {
	if behind, err := j.Behind(); behind || err != nil {
		return behind, err
	}
	compared, err := lastCompared(j, now)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(d.Runs(), func(folder fs.DirEntry) bool {
		info, err := folder.Info()
		isNew := err == nil && run.IsID(folder.Name()) && info.ModTime().After(compared)
		return isNew && d.folderKnowsMore(j, folder.Name())
	}), nil
}

// NoteCompared keeps a loss that has been noticed from stopping the queue again at each start.
// It reports no failure, since a full disk must not keep the service from holding the caps.
func NoteCompared(j *journal.Journal, now time.Time) {
	if compared, err := lastCompared(j, now); err == nil && compared.Before(now) {
		_ = j.SetSetting(comparedSetting, now)
	}
}

func lastCompared(j *journal.Journal, now time.Time) (time.Time, error) {
	compared := now.Add(-recentFolder)
	err := j.Setting(comparedSetting, &compared)
	return compared, err
}

// folderKnowsMore reports whether the journal lacks a run that has a folder, or lacks that it has been started.
func (d Dir) folderKnowsMore(j *journal.Journal, id string) bool {
	started := files.Exists(d.Transcript(id)) // this is read first, since a service may be starting the run
	r, err := j.Run(id)
	if errors.Is(err, journal.ErrNotFound) {
		return true
	}
	return started && r.State == run.Queued && r.Session().Count == 0
}
