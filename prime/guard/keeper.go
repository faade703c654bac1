package guard

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"sync"
	"syscall"
	"time"

	"feature-factory/prime/agent"
)

// recordEvery is how often a record's spend is brought up to date. It only saves
// a new guard from reading a long session file from its start.
const recordEvery = 30 * time.Second

// A Keeper is the service's side of the guard: it keeps the records, and a guard
// for as long as there are any. It is safe for concurrent use.
type Keeper struct {
	dir       Dir
	closed    chan struct{}
	closeOnce sync.Once
	duty      sync.WaitGroup

	mu      sync.Mutex
	records map[string]written
	running bool // a guard of ours is at work
}

type written struct {
	Record
	at time.Time
}

// Keep takes charge of the directory. The caller then protects or releases each run that has a record.
func Keep(dir Dir) *Keeper {
	_ = dir.prepare() // Protect tries again, and says what is wrong
	return &Keeper{dir: dir, closed: make(chan struct{}), records: map[string]written{}}
}

// Protect returns nil once a guard is at work that has the record. It is cheap
// unless the record has changed.
func (k *Keeper) Protect(rec Record) error {
	k.mu.Lock()
	last, known := k.records[rec.Run]
	k.mu.Unlock()
	changed := !reflect.DeepEqual(last.withoutSpend(), rec.withoutSpend())
	if changed || time.Since(last.at) > recordEvery {
		if err := k.dir.Write(rec); err != nil && changed {
			if !known {
				k.adopt(rec.Run)
			}
			return err
		}
		last = written{rec, time.Now()}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.records[rec.Run] = last
	return k.ensure()
}

// adopt keeps a guard at work on the record that an earlier service wrote, if there is one.
func (k *Keeper) adopt(id string) {
	if rec, err := k.dir.read(id); err == nil {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.records[id] = written{Record: rec}
		_ = k.ensure() // the caller already has an error to report
	}
}

// Release takes back the record of a session that has ended. It returns once
// nobody outside the service is still stopping that session.
func (k *Keeper) Release(ctx context.Context, id string, place agent.Place) error {
	_ = os.Remove(k.dir.path(id + recordSuffix)) // one that stays does no harm, since its session is gone
	k.mu.Lock()
	delete(k.records, id)
	k.mu.Unlock()
	lock := stopLock(place)
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("wait for the guard: %w", err)
	}
	return nil
}

// Close stops attending. The guard goes on if any run has a session.
func (k *Keeper) Close() {
	k.closeOnce.Do(func() { close(k.closed) })
	k.duty.Wait()
}

// ensure starts a guard unless ours is at work. The caller holds k.mu.
func (k *Keeper) ensure() error {
	if k.running {
		return nil
	}
	process, exited, err := k.dir.start()
	if err != nil {
		return err
	}
	k.running = true
	k.duty.Go(func() { k.attend(process, exited) })
	return nil
}

// attend beats for one guard while it is needed, and replaces it if it dies.
func (k *Keeper) attend(process *os.Process, exited <-chan struct{}) {
	beats := time.NewTicker(beat)
	defer beats.Stop()
	for {
		select {
		case <-k.closed:
			k.dismiss(process)
			return
		case <-beats.C:
			if k.dismiss(process) {
				return
			}
			if k.needed() {
				// If it has died, exited says so.
				_ = process.Signal(syscall.SIGCONT)
				_ = process.Signal(beatSignal)
			}
		case <-exited:
			k.replace(beats.C)
			return
		}
	}
}

// replace waits for the next beat, so that a guard that cannot work is not started in a tight loop.
func (k *Keeper) replace(beats <-chan time.Time) {
	k.mu.Lock()
	k.running = false
	k.mu.Unlock()
	select {
	case <-beats:
	case <-k.closed:
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.records) > 0 {
		_ = k.ensure() // the next Protect tries again, and reports it
	}
}

func (k *Keeper) needed() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.records) > 0
}

// dismiss ends the guard if no run has a record, and reports whether it did.
func (k *Keeper) dismiss(process *os.Process) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.records) > 0 || len(k.dir.runs()) > 0 {
		return false
	}
	_ = process.Kill() // it may have exited by itself
	k.running = false
	return true
}
