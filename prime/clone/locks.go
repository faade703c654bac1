package clone

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// abandonedLockAge is the age at which a lock in a [Home] or a [Mirror] is assumed to have been left by a crash.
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

// beside returns the name of a hidden neighbour of dir.
func beside(dir, suffix string) string {
	return filepath.Join(filepath.Dir(dir), "."+filepath.Base(dir)+suffix)
}

// locked runs f while no other caller works on dir.
func locked(ctx context.Context, dir string, f func() error) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return diskFailure(err)
	}
	lock := flock.New(beside(dir, ".lock"))
	if held, err := lock.TryLockContext(ctx, 20*time.Millisecond); !held && ctx.Err() != nil {
		return ctx.Err()
	} else if !held {
		return diskFailure(err)
	}
	defer lock.Close()
	return f()
}
