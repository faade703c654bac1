package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/gofrs/flock"

	"feature-factory/prime/guard"
	"feature-factory/prime/run"
)

// Commands find the service, and the guard finds its runs, through the state directory.
// A service that has lost it can no longer be stopped, and so must stop by itself.

var (
	// ErrRunning is returned by [Open] while another supervisor holds the state directory.
	ErrRunning = errors.New("another feature-factory service is running")

	errDeleted = errors.New("the state directory was deleted under the running service")
	errMoved   = errors.New("the state directory was moved away under the running service")
)

// A claim is a service's hold on its state directory. It is safe for concurrent use.
type claim struct {
	dir     string
	journal fs.FileInfo // as it was opened

	mu       sync.Mutex
	lock     *flock.Flock
	relocked bool  // the lock's file has been deleted before
	lost     error // why the claim no longer holds
}

func lockFile(stateDir string) string    { return filepath.Join(stateDir, "service.lock") }
func journalFile(stateDir string) string { return filepath.Join(stateDir, "journal.db") }

// lockStateDir takes the state directory, or returns [ErrRunning].
func lockStateDir(dir string) (*flock.Flock, error) {
	lock := flock.New(lockFile(dir))
	if ok, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the state directory: %w", err)
	} else if !ok {
		return nil, ErrRunning
	}
	_ = os.WriteFile(lockFile(dir), []byte(strconv.Itoa(os.Getpid())), 0o600) // the service's socket tells it too
	return lock, nil
}

// IsHeld reports whether a process holds a state directory.
func IsHeld(stateDir string) bool {
	lock := flock.New(lockFile(stateDir), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return !free && err == nil
}

// Holder returns the id of the process that holds a state directory, or 0 if none is known to.
// It is how a service that does not answer is found.
func Holder(stateDir string) int {
	if !IsHeld(stateDir) {
		return 0
	}
	text, _ := os.ReadFile(lockFile(stateDir)) // without it, nobody is known
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return pid
}

// check returns why the claim no longer holds, or nil. It replaces a lock that alone has been deleted.
func (c *claim) check() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	held, err := c.lock.Stat()
	if c.lost != nil || err != nil {
		return c.lost
	}
	locked, journalled := isAt(held, lockFile(c.dir)), isAt(c.journal, journalFile(c.dir))
	switch {
	case locked && (journalled || !c.relocked):
	case journalled:
		lock, err := lockStateDir(c.dir)
		if err == nil {
			c.lock.Close()
			c.lock, c.relocked = lock, true
		} else if errors.Is(err, ErrRunning) {
			c.lost = err
		}
	case !locked && held.Sys().(*syscall.Stat_t).Nlink > 0:
		c.lost = errMoved
	default:
		c.lost = errDeleted
	}
	return c.lost
}

// isAt reports whether a file is still at its path. If that cannot be told, it is taken to be.
func isAt(file fs.FileInfo, path string) bool {
	now, err := os.Stat(path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return os.SameFile(file, now)
}

func (c *claim) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if held, err := c.lock.Stat(); err == nil && isAt(held, lockFile(c.dir)) {
		_ = os.Truncate(lockFile(c.dir), 0) // the next holder writes its own id in any case
	}
	return c.lock.Close()
}

// checkStateDir reports whether the state directory is still this supervisor's.
func (s *Supervisor) checkStateDir() bool {
	if s.claim.check() == nil {
		return true
	}
	s.evict()
	return false
}

// Evicted returns a channel that is closed once the supervisor has lost its state directory.
// It starts nothing from then on, and its owner must call [Supervisor.WindUp].
func (s *Supervisor) Evicted() <-chan struct{} { return s.evicted.Done() }

// WindUp ends what an evicted supervisor has running, and returns why it was evicted.
// If the journal is gone it cancels every run, so that each asker can still be told.
func (s *Supervisor) WindUp(ctx context.Context) error {
	cause := s.claim.check()
	if errors.Is(cause, ErrRunning) { // that one takes the runs up
		return cause
	}
	if errors.Is(cause, errDeleted) {
		everyone := Asker{Party: run.Party{Name: "the factory"}, Local: true, Controls: func(run.Run) bool { return true }}
		runs, _ := s.CancelAll(everyone, cause.Error()) // whatever that misses is stopped below
		for _, r := range runs {
			s.awaitStop(ctx, r.ID)
		}
	}
	s.stopLoops()
	for _, e := range s.entries() {
		if r := e.run(); r.HoldsSlot() {
			// With no record of why it was ended, the next service would take the session for one that was stopped by hand.
			s.heed(e, []run.Halt{{Run: r.ID, At: haltTime(r), Paused: true}})
			_ = s.journal.Save(*e.run(), nil, "") // the session must end in any case
			cause = errors.Join(cause, guard.Stop(ctx, s.place(*r)))
		}
	}
	return cause
}
