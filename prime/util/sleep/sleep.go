// Package sleep waits for a time, and never beyond the end of a context.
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
