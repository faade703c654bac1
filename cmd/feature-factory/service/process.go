package service

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/prime/util/sleep"
)

// endTimeout is longer than a stopping service waits for a prompt that it is sending.
const endTimeout = time.Minute

// End stops the service that client reaches, whoever started it and whatever its
// version, and returns what it was doing. It returns [control.ErrNoService] if
// there is none. The client must not be one that starts a service.
func End(ctx context.Context, client *control.Client) (control.Info, error) {
	ctx, cancel := context.WithTimeout(ctx, endTimeout)
	defer cancel()
	info, err := client.Info(ctx)
	if err != nil {
		return info, err
	}
	if info.PID <= 0 { // kill would take it for a process group
		return info, errors.New("the service does not tell its process id")
	}
	if err = syscall.Kill(info.PID, syscall.SIGTERM); err == nil {
		err = Await(ctx, func() bool {
			now, err := client.Info(ctx)
			return errors.Is(err, control.ErrNoService) || err == nil && now.PID != info.PID
		})
	}
	if err != nil {
		return info, fmt.Errorf("stop the service (pid %d): %w", info.PID, err)
	}
	return info, nil
}

// Await polls another process until done, or until ctx is.
func Await(ctx context.Context, done func() bool) error {
	for !done() {
		if err := sleep.For(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}
