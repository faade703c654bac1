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
	// comparedSetting is the journal's key for the time up to which the runs' folders have been compared with it.
	comparedSetting = "folders-compared"
	// recentFolder limits the first comparison to the folders that are younger than this.
	recentFolder = 7 * 24 * time.Hour
)

// JournalIsBehind reports whether the journal has lost what it once knew, as it has if it was emptied or restored
// from a backup. The journal's own check fails if its progress file was restored too, so the runs' folders are compared as well.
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

// NoteCompared stores that the folders have been compared up to now, so that one loss freezes the queue only once.
// It reports no failure, since a full disk must not keep the service from enforcing the caps.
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

// folderKnowsMore reports whether a run that has a folder is missing from the journal,
// or has a transcript although the journal says that it never started.
func (d Dir) folderKnowsMore(j *journal.Journal, id string) bool {
	started := files.Exists(d.Transcript(id)) // This is read first, since a service may be starting the run.
	r, err := j.Run(id)
	if errors.Is(err, journal.ErrNotFound) {
		return true
	}
	return started && r.State == run.Queued && r.Session().Count == 0
}
