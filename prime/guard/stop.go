package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"feature-factory/prime/agent"
	"feature-factory/prime/processes"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
)

// A stop record is stored in the name of a file, because a disk without a free block can still take an empty file. For
// a disk without a free inode, spare files wait to be renamed. The reason for a cancel is the file's content, and is
// lost if there is no room for it.
const (
	stopsDir  = "halts"
	spares    = 16
	suspended = "paused" // A file name has this in place of an outcome if the run is only suspended.

	stopFormat     = "%d %q %q by %q turns %d tokens %d all %d time %d cost %g"
	unpricedFormat = " unpriced %d" // This follows stopFormat if some tokens have no price.
	maxName        = 24             // An asker's name is cut to this, so that its escapes fit a file name of 255 bytes.
)

// prepare makes the directory, and all that must exist before the disk fills.
func (d Dir) prepare() error {
	err := cmp.Or(os.MkdirAll(d.path(stopsDir), 0o700), touch(d.path(lockFile)))
	for i := range spares {
		err = cmp.Or(err, touch(d.spare(i)))
	}
	return err
}

func (d Dir) spare(i int) string { return d.path("spare-" + strconv.Itoa(i)) }

func touch(path string) error { return os.WriteFile(path, nil, 0o600) }

func (d Dir) stopFile(stop run.StopRecord) string {
	if stop.Suspended {
		stop.Outcome = suspended
	}
	by := url.PathEscape(clip.Head(stop.By.Name, maxName))
	used := stop.Used
	name := fmt.Sprintf(stopFormat, stop.At.UnixNano(), stop.Run, stop.Outcome, by,
		used.Turns, used.Tokens, used.AllTokens, used.Time, used.Cost)
	if used.Unpriced > 0 {
		name += fmt.Sprintf(unpricedFormat, used.Unpriced)
	}
	return d.path(stopsDir, name)
}

// Leave writes a stop record, which survives any crash and stays until [Dir.Forget] deletes it.
func (d Dir) Leave(stop run.StopRecord) error {
	path := d.stopFile(stop)
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil && os.WriteFile(path, []byte(stop.Reason), 0o600) != nil {
		err = touch(path)
	}
	for i := 0; err != nil && i < spares; i++ {
		if os.Rename(d.spare(i), path) == nil {
			err = nil
		}
	}
	if err != nil {
		return fmt.Errorf("note the stop: %w", err)
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // The record is in force even if a failing disk cannot promise to keep it.
		dir.Close()
	}
	return nil
}

// StopRecords returns the stop records, oldest first.
func (d Dir) StopRecords() []run.StopRecord {
	var stops []run.StopRecord
	files, _ := os.ReadDir(d.path(stopsDir)) // The directory is absent until a service has run.
	for _, file := range files {
		var stop run.StopRecord
		var at int64
		var by string
		used := &stop.Used
		fields := []any{
			&at, &stop.Run, &stop.Outcome, &by,
			&used.Turns, &used.Tokens, &used.AllTokens, &used.Time, &used.Cost, &used.Unpriced,
		}
		// The last field is optional.
		if n, _ := fmt.Sscanf(file.Name(), stopFormat+unpricedFormat, fields...); n < len(fields)-1 {
			continue
		}
		stop.At = time.Unix(0, at)
		if stop.Outcome == suspended {
			stop.Outcome = ""
			stop.Suspended = true
		}
		stop.By.Name, _ = url.PathUnescape(by)                  // This cannot fail, since stopFile has escaped it.
		reason, _ := os.ReadFile(d.path(stopsDir, file.Name())) // The record is valid without its reason.
		stop.Reason = string(reason)
		stops = append(stops, stop)
	}
	return stops
}

// Forget deletes a stop record once the journal has what it says, and replaces any spare file that was used.
func (d Dir) Forget(stop run.StopRecord) error {
	return errors.Join(os.Remove(d.stopFile(stop)), d.prepare())
}

// Stop ends a run's session from outside the service. Write a stop record first, or the service will open another
// session.
func Stop(ctx context.Context, runner processes.Runner, place agent.Place) error {
	unlock := lockForStop(ctx, place)
	defer unlock()
	return runner.EndSession(ctx, place)
}

// stopLock returns the lock on a run's folder. All sessions of a run share one process mark, so ending an old session
// could end a new one too. Whoever stops a session from outside therefore takes this lock shared, and the service waits
// for it before it opens the next session.
func stopLock(place agent.Place) *flock.Flock {
	return flock.New(filepath.Dir(place.File), flock.SetFlag(os.O_RDONLY))
}

const lockPoll = 10 * time.Millisecond

// lockForStop takes the run's [stopLock]. A service that hangs while it has the lock must not keep a run alive, so
// after a second the caller goes on without it.
func lockForStop(ctx context.Context, place agent.Place) (unlock func()) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	lock := stopLock(place)
	_, _ = lock.TryRLockContext(ctx, lockPoll)
	return func() { lock.Close() }
}
