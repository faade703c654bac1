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

// recordEvery is how often a record is written when only its spend has changed. The guard reads the spend by itself, so
// these writes only save a new guard from reading a long session file from its start.
const recordEvery = 30 * time.Second

// A Keeper is the service's side of the guard. It writes the runs' records, and keeps a guard running for as long as
// there are any. It is safe for concurrent use.
type Keeper struct {
	dir       Dir
	closed    chan struct{}
	closeOnce sync.Once
	monitors  sync.WaitGroup

	mu      sync.Mutex
	records map[string]writtenRecord
	running bool // A guard that this keeper has started is running.
}

// A writtenRecord is a record and the time at which it was last written.
type writtenRecord struct {
	Record
	at time.Time
}

// Keep returns the keeper of a directory. The caller must then protect or release each run that has a record there.
func Keep(dir Dir) *Keeper {
	_ = dir.prepare() // If this fails, Protect tries again and reports the error.
	return &Keeper{dir: dir, closed: make(chan struct{}), records: map[string]writtenRecord{}}
}

// Protect writes a run's record, and returns nil once a guard is running that can read it. The caller must not prompt
// the run otherwise. It is cheap to call with a record that has not changed.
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
		last = writtenRecord{rec, time.Now()}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.records[rec.Run] = last
	return k.ensureGuard()
}

// adopt keeps a guard running for the record that an earlier service wrote, if there is one.
func (k *Keeper) adopt(id string) {
	if rec, err := k.dir.read(id); err == nil {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.records[id] = writtenRecord{Record: rec}
		_ = k.ensureGuard() // The caller already has an error to report.
	}
}

// Release deletes the record of a session that has ended. It returns once nobody outside the service is still stopping
// that session, so the caller may then open the next.
func (k *Keeper) Release(ctx context.Context, id string, place agent.Place) error {
	_ = os.Remove(k.dir.path(id + recordSuffix)) // A record that stays does no harm, since its session is gone.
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

// Close stops the heartbeats. The guard keeps running if any run has a session.
func (k *Keeper) Close() {
	k.closeOnce.Do(func() { close(k.closed) })
	k.monitors.Wait()
}

// ensureGuard starts a guard unless this keeper's is running. The caller holds k.mu.
func (k *Keeper) ensureGuard() error {
	if k.running {
		return nil
	}
	process, exited, err := k.dir.start()
	if err != nil {
		return err
	}
	k.running = true
	k.monitors.Go(func() { k.monitor(process, exited) })
	return nil
}

// monitor sends heartbeats to one guard while it is needed, and replaces it if it dies.
func (k *Keeper) monitor(process *os.Process, exited <-chan struct{}) {
	beats := time.NewTicker(heartbeat)
	defer beats.Stop()
	for {
		select {
		case <-k.closed:
			k.killIfUnneeded(process)
			return
		case <-beats.C:
			if k.killIfUnneeded(process) {
				return
			}
			if k.needed() {
				// SIGCONT wakes a guard that someone has stopped. If the guard has died, exited reports that.
				_ = process.Signal(syscall.SIGCONT)
				_ = process.Signal(heartbeatSignal)
			}
		case <-exited:
			k.replace(beats.C)
			return
		}
	}
}

// replace starts a new guard at the next heartbeat, so that one that cannot work is not started in a tight loop.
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
		_ = k.ensureGuard() // If this fails, the next Protect tries again and reports the error.
	}
}

func (k *Keeper) needed() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.records) > 0
}

// killIfUnneeded ends the guard if no run has a record, and reports whether it did.
func (k *Keeper) killIfUnneeded(process *os.Process) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.records) > 0 || len(k.dir.runs()) > 0 {
		return false
	}
	_ = process.Kill() // The guard may have exited already.
	k.running = false
	return true
}
