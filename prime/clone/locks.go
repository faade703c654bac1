package clone

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// abandonedLockAge is the age at which a lock in a [Home] is assumed to have been left by a crash.
// The feature skill runs git there too, and holds no lock for more than seconds.
const abandonedLockAge = 10 * time.Minute

// clearLocks removes the lock files in a git directory that are at least that old. A git
// that is killed leaves its own, and every later one would refuse to work until a person came.
func clearLocks(gitDir string, age time.Duration) {
	// If a lock cannot be found or removed here, the next git command fails and names it.
	_ = filepath.WalkDir(gitDir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case path == filepath.Join(gitDir, "objects"):
			return fs.SkipDir
		case entry.Type().IsRegular() && strings.HasSuffix(path, ".lock"):
			if info, err := entry.Info(); err == nil && (age == 0 || time.Since(info.ModTime()) >= age) {
				_ = os.Remove(path)
			}
		}
		return nil //nolint:nilerr // the walk goes on past what it cannot read
	})
}

// unlock clears the locks of a revision. Its calls never overlap one another or its session.
func (r Revision) unlock() {
	clearLocks(r.cleanDir(), 0)
	r.unlockWork()
}

func (r Revision) unlockWork() {
	var age time.Duration
	if r.Attended {
		age = liveLockAge
	}
	clearLocks(filepath.Join(r.Work(), ".git"), age)
}
