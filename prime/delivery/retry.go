package delivery

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// ErrGaveUp is returned, with the last attempt's error, when a delivery's patience has run out.
var ErrGaveUp = errors.New("the delivery was not confirmed in time")

// Send calls try until it returns nil, which confirms the delivery. The context that try gets
// ends with the patience. Send returns nil, [ErrGaveUp], or ctx's error if ctx is done first.
func Send(ctx context.Context, patience time.Duration, try func(context.Context) error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	patient, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	var last error
	err := Retry(patient, func() error {
		last = try(patient)
		return last
	})
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	default:
		return fmt.Errorf("%w: %w", ErrGaveUp, last)
	}
}

// Retry calls try until it succeeds, it returns an error marked [Permanent], or ctx is done.
// It always calls it once. Each pause is about a third of the time spent so far, up to about
// a minute, so a short outage is noticed to be over at once and a long one costs little.
func Retry(ctx context.Context, try func() error) error {
	pauses := &backoff.ExponentialBackOff{
		InitialInterval:     50 * time.Millisecond,
		Multiplier:          1.3,
		RandomizationFactor: 0.2,
		MaxInterval:         time.Minute,
	}
	operation := func() (struct{}, error) { return struct{}{}, try() }
	_, err := backoff.Retry(ctx, operation, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	return err
}

// Permanent marks an error that another try would only meet again. It returns nil for nil.
func Permanent(err error) error { return backoff.Permanent(err) }
