package home

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/sleep"
)

// Prime locks a file by making a folder beside it, which it touches for as long as it holds the lock.
const (
	lockSuffix = ".lock"
	lockStale  = 30 * time.Second
	lockRetry  = 20 * time.Millisecond
	lockWait   = lockStale + 5*time.Second
)

// tryLocked calls do under Prime's lock on a file. If another process has the lock, it returns [fs.ErrExist].
func tryLocked(root *os.Root, name string, do func() error) error {
	lock := name + lockSuffix
	info, err := root.Lstat(lock)
	if err == nil && time.Since(info.ModTime()) > lockStale {
		_ = root.Remove(lock) // If it stays, taking the lock fails.
	}
	if err := root.Mkdir(lock, 0o700); err != nil {
		return err
	}
	err = do()
	return errors.Join(err, root.Remove(lock))
}

// locked waits for the lock on the operator's logins, and calls do under it. Prime's readers give up after 200 ms, so do
// must be quick, and must not wait for anything that a run controls.
func (h Home) locked(ctx context.Context, do func() error) error {
	dir, name := filepath.Split(h.original(authFile))
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for start := time.Now(); time.Since(start) < lockWait; {
		if err := tryLocked(root, name, do); !errors.Is(err, fs.ErrExist) {
			return err
		}
		if err := sleep.For(ctx, lockRetry); err != nil {
			return err
		}
	}
	return refusal.New("Prime's logins stay locked by %s", filepath.Join(dir, name+lockSuffix)).
		Then("If no Prime is at work, delete that folder")
}
