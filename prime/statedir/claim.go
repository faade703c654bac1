package statedir

import (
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

	"feature-factory/prime/journal"
)

// These errors say why a service does not hold its state directory, or no longer does.
var (
	ErrRunning = errors.New("another feature-factory service is running")
	ErrDeleted = errors.New("the state directory was deleted under the running service")
	ErrMoved   = errors.New("the state directory was moved away under the running service")
)

// A Claim is a service's lock on its state directory, with the journal that the lock protects.
//
// Commands find the service, and the guard finds its runs, through the state directory.
// A service that has lost it can no longer be stopped, and so must stop by itself.
// A Claim is safe for concurrent use.
type Claim struct {
	Journal *journal.Journal

	dir         Dir
	journalFile fs.FileInfo // as it was opened
	lost        chan struct{}

	mu       sync.Mutex
	lock     *flock.Flock
	relocked bool  // the lock's file has been deleted before
	err      error // why the claim no longer holds
}

// Claim locks the state directory and opens its journal, which it migrates if need be.
// It returns [ErrRunning] while another process holds the directory.
func (d Dir) Claim() (*Claim, error) {
	lock, err := d.lock()
	if err != nil {
		return nil, err
	}
	j, err := journal.Open(d.Journal())
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	c := &Claim{Journal: j, dir: d, lock: lock, lost: make(chan struct{})}
	if c.journalFile, err = os.Stat(d.Journal()); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (d Dir) lockFile() string { return filepath.Join(d.Path, "service.lock") }

func (d Dir) lock() (*flock.Flock, error) {
	lock := flock.New(d.lockFile())
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the state directory: %w", err)
	}
	if !locked {
		return nil, ErrRunning
	}
	// If this fails, the service's socket still tells its process id.
	_ = os.WriteFile(d.lockFile(), []byte(strconv.Itoa(os.Getpid())), 0o600)
	return lock, nil
}

// IsHeld reports whether a process holds the state directory.
func (d Dir) IsHeld() bool {
	lock := flock.New(d.lockFile(), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return !free && err == nil
}

// Holder returns the id of the process that holds the state directory, or 0 if none is known to.
// It is how a service that does not answer is found.
func (d Dir) Holder() int {
	if !d.IsHeld() {
		return 0
	}
	text, _ := os.ReadFile(d.lockFile()) // If the file cannot be read, no holder is known.
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return pid
}

// Lost returns a channel that is closed once [Claim.Check] has found that the claim no longer holds.
func (c *Claim) Lost() <-chan struct{} { return c.lost }

// IsLost reports whether [Claim.Check] has found that the claim no longer holds.
func (c *Claim) IsLost() bool {
	select {
	case <-c.lost:
		return true
	default:
		return false
	}
}

// Check returns why the claim no longer holds, or nil. If only the lock's file has been deleted, it makes another.
func (c *Claim) Check() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return c.err
	}
	c.err = c.verify()
	if c.err != nil {
		close(c.lost)
	}
	return c.err
}

func (c *Claim) verify() error {
	held, err := c.lock.Stat()
	if err != nil {
		return nil //nolint:nilerr // what cannot be told is no reason to stop
	}
	hasLock := isAt(held, c.dir.lockFile())
	hasJournal := isAt(c.journalFile, c.dir.Journal())
	switch {
	case hasLock && (hasJournal || !c.relocked):
		return nil
	case hasJournal:
		return c.relock()
	case !hasLock && hasName(held):
		return ErrMoved
	default:
		return ErrDeleted
	}
}

// hasName reports whether an open file is still linked into some directory, as it is after a move but not after a deletion.
func hasName(file fs.FileInfo) bool { return file.Sys().(*syscall.Stat_t).Nlink > 0 }

// relock makes a new lock file. It fails only if another service has taken the directory.
// After any other failure, the next check tries again.
func (c *Claim) relock() error {
	lock, err := c.dir.lock()
	if errors.Is(err, ErrRunning) {
		return err
	}
	if err == nil {
		c.lock.Close()
		c.lock = lock
		c.relocked = true
	}
	return nil
}

// isAt reports whether a file is still at its path. If that cannot be told, it is taken to be.
func isAt(file fs.FileInfo, path string) bool {
	now, err := os.Stat(path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return os.SameFile(file, now)
}

// Close closes the journal, and then gives up the directory.
func (c *Claim) Close() error {
	journalErr := c.Journal.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	if held, err := c.lock.Stat(); err == nil && isAt(held, c.dir.lockFile()) {
		_ = os.Truncate(c.dir.lockFile(), 0) // The next holder writes its own id in any case.
	}
	return errors.Join(journalErr, c.lock.Close())
}
