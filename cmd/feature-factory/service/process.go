package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/cmd/feature-factory/control"
	"feature-factory/prime/util/sleep"
)

const (
	// answerTimeout is how long a service gets to say who it is.
	answerTimeout = 5 * time.Second
	// endTimeout is longer than a stopping service waits for a prompt that it is sending.
	endTimeout = 30 * time.Second
)

// Find returns the service that works on a state directory, whoever started it and whatever
// its version, or [control.ErrNoService]. Of one that does not answer, only the PID is set.
// The client must not be one that starts a service.
func Find(ctx context.Context, client *control.Client, paths config.Paths) (control.Info, error) {
	limited, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	info, err := client.Info(limited)
	if err != nil && ctx.Err() == nil {
		if pid := paths.StateDir().Holder(); pid > 0 {
			return control.Info{PID: pid, Name: "feature-factory"}, nil
		}
	}
	if err == nil && info.PID <= 0 { // kill would take such a pid for a process group.
		err = errors.New("the service does not tell its process id")
	}
	return info, err
}

// End stops the service that [Find] has found, by force if it must.
func End(ctx context.Context, found control.Info, paths config.Paths) error {
	gone := func() bool {
		return syscall.Kill(found.PID, 0) != nil || !paths.StateDir().IsHeld() || isReplaced(found, paths)
	}
	var err error
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		// It is signalled even if it seems gone, since one whose state has been deleted holds no lock.
		if err := syscall.Kill(found.PID, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
			return fmt.Errorf("stop the service (pid %d): %w", found.PID, err)
		}
		_ = syscall.Kill(found.PID, syscall.SIGCONT) // A suspended process acts on SIGTERM only once it is continued.
		limited, cancel := context.WithTimeout(ctx, endTimeout)
		err = Await(limited, gone)
		cancel()
		if err == nil || ctx.Err() != nil {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("stop the service (pid %d): %w", found.PID, err)
	}
	return nil
}

// isReplaced reports whether another service has taken the place of the one that was found.
func isReplaced(found control.Info, paths config.Paths) bool {
	holder := paths.StateDir().Holder()
	return holder > 0 && holder != found.PID
}

// Await polls done until it reports true, or until ctx is done. It is for what another process does without a signal.
func Await(ctx context.Context, done func() bool) error {
	for !done() {
		if err := sleep.For(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// stoppedFile returns the file that records the operator's stop, so that an agent which only reads does not undo it.
func stoppedFile(paths config.Paths) string { return filepath.Join(paths.State, "stopped") }

// NoteStop records that the operator has stopped the service.
func NoteStop(paths config.Paths) error { return os.WriteFile(stoppedFile(paths), nil, 0o600) }

// NoteStart records that a service runs again.
func NoteStart(paths config.Paths) error {
	if err := os.Remove(stoppedFile(paths)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// WasStopped reports whether the operator has stopped the service, and none has started since.
func WasStopped(paths config.Paths) bool {
	_, err := os.Stat(stoppedFile(paths))
	return err == nil
}
