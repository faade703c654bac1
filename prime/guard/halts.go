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
	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
)

// A halt is kept as the name of a file, which a disk without a free block
// can still take. For one without a free inode, spare files wait to be renamed.
// A cancel's reason is the file's content, if there is room for it.
const (
	haltsDir = "halts"
	spares   = 16
	paused   = "paused" // in place of an outcome

	haltFormat     = "%d %q %q by %q turns %d tokens %d all %d time %d cost %g"
	unpricedFormat = " unpriced %d" // follows haltFormat where there are any
	maxName        = 24             // leaves room for escapes in a file name of 255 bytes
)

// prepare makes the directory, and all that must exist before the disk fills.
func (d Dir) prepare() error {
	err := cmp.Or(os.MkdirAll(d.path(haltsDir), 0o700), touch(d.path(lockFile)))
	for i := range spares {
		err = cmp.Or(err, touch(d.spare(i)))
	}
	return err
}

func (d Dir) spare(i int) string { return d.path("spare-" + strconv.Itoa(i)) }

func touch(path string) error { return os.WriteFile(path, nil, 0o600) }

func (d Dir) haltFile(h run.Halt) string {
	if h.Paused {
		h.Outcome = paused
	}
	by, u := url.PathEscape(clip.Head(h.By.Name, maxName)), h.Used
	name := fmt.Sprintf(haltFormat, h.At.UnixNano(), h.Run, h.Outcome, by, u.Turns, u.Tokens, u.AllTokens, u.Time, u.Cost)
	if u.Unpriced > 0 {
		name += fmt.Sprintf(unpricedFormat, u.Unpriced)
	}
	return d.path(haltsDir, name)
}

// Leave keeps a halt until [Dir.Forget], whatever crashes.
func (d Dir) Leave(h run.Halt) error {
	path := d.haltFile(h)
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil && os.WriteFile(path, []byte(h.Reason), 0o600) != nil {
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
		_ = dir.Sync() // the halt stands even if a failing disk cannot promise to keep it
		dir.Close()
	}
	return nil
}

// Halts returns the halts that are kept, oldest first.
func (d Dir) Halts() []run.Halt {
	var halts []run.Halt
	files, _ := os.ReadDir(d.path(haltsDir)) // absent until a service has run
	for _, file := range files {
		var h run.Halt
		var at int64
		var by string
		u := &h.Used
		fields := []any{&at, &h.Run, &h.Outcome, &by, &u.Turns, &u.Tokens, &u.AllTokens, &u.Time, &u.Cost, &u.Unpriced}
		if n, _ := fmt.Sscanf(file.Name(), haltFormat+unpricedFormat, fields...); n < len(fields)-1 {
			continue
		}
		if h.At = time.Unix(0, at); h.Outcome == paused {
			h.Outcome, h.Paused = "", true
		}
		h.By.Name, _ = url.PathUnescape(by)                     // haltFile escaped it
		reason, _ := os.ReadFile(d.path(haltsDir, file.Name())) // the halt stands without it
		h.Reason = string(reason)
		halts = append(halts, h)
	}
	return halts
}

// Forget deletes a halt that the journal has caught up with.
func (d Dir) Forget(h run.Halt) error { return errors.Join(os.Remove(d.haltFile(h)), d.prepare()) }

// Stop ends a run's session from outside the service. Leave a halt first, or the
// service will open another.
func Stop(ctx context.Context, place agent.Place) error {
	defer holdOff(ctx, place)()
	return place.End(ctx)
}

// A run's sessions share a process mark. So whoever stops one from outside holds
// a shared lock on its folder, and the service waits for that before it opens the next.
func stopLock(place agent.Place) *flock.Flock {
	return flock.New(filepath.Dir(place.File), flock.SetFlag(os.O_RDONLY))
}

const lockPoll = 10 * time.Millisecond

// holdOff takes that lock. A service that was suspended with the lock in hand
// must not save a run, so after a second the caller goes on without it.
func holdOff(ctx context.Context, place agent.Place) (release func()) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	lock := stopLock(place)
	_, _ = lock.TryRLockContext(ctx, lockPoll)
	return func() { lock.Close() }
}
