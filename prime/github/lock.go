package github

import (
	"context"
	"fmt"
	"time"
)

// A lock is a mutex for which a caller can stop waiting. Callers get it in the order they came.
type lock chan struct{}

// queueTimeout allows for several hundred callers ahead, as after a restart.
const queueTimeout = 5 * time.Minute

func (l lock) acquire(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, queueTimeout)
	defer cancel()
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("waiting for a turn at GitHub: %w", ctx.Err())
	}
}

func (l lock) release() { <-l }
