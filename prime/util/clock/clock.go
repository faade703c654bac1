// Package clock lets code that waits for minutes or hours be given its time from outside.
package clock

import (
	"context"
	"time"
)

// A Clock tells the time and measures waits. It is safe for concurrent use.
type Clock interface {
	Now() time.Time
	After(d time.Duration) <-chan time.Time
}

// System is the machine's own clock.
type System struct{}

// Now is [time.Now].
func (System) Now() time.Time { return time.Now() }

// After is [time.After].
func (System) After(d time.Duration) <-chan time.Time { return time.After(d) }

// Since returns the time that has passed on c since t.
func Since(c Clock, t time.Time) time.Duration { return c.Now().Sub(t) }

// WithTimeout returns a context that is cancelled once d has passed on c. The caller must call cancel.
func WithTimeout(ctx context.Context, c Clock, d time.Duration) (_ context.Context, cancel context.CancelFunc) {
	ctx, cancel = context.WithCancel(ctx)
	go func() {
		defer cancel()
		_ = Sleep(ctx, c, d) // the context is cancelled in either case
	}()
	return ctx, cancel
}

// Sleep waits until d has passed on c. It returns ctx's error if ctx is done first.
func Sleep(ctx context.Context, c Clock, d time.Duration) error {
	select {
	case <-c.After(d):
		return ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}
