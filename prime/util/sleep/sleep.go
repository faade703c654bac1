// Package sleep waits in a way that can be interrupted.
package sleep

import (
	"context"
	"time"
)

// For waits until d has passed or ctx is done, and returns ctx's error.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
