package repowire

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"feature-factory/prime/util/sleep"
)

const (
	checkInterval = 3 * time.Second
	pingTimeout   = 5 * time.Second
	// longGap between two checks means that this process was not running.
	longGap = time.Minute
)

var (
	errSuperseded = errors.New("the daemon no longer uses our socket")
	errReaped     = errors.New("the daemon took us for dead and dropped us")
)

// watch finds the losses that leave a socket open and silent: a half-open
// connection, a second socket under our id, a reap and a kill. It also takes our
// name back once that is free.
func (c *Client) watch(ctx context.Context, s *session, h Handler) error {
	for {
		lastCheck := time.Now().Round(0) // Only the wall clock runs while a laptop sleeps.
		if err := sleep.For(ctx, checkInterval); err != nil {
			return err
		}
		if err := s.ping(ctx); err != nil {
			return err
		}
		was := s.self.Load()
		now, err := s.record(ctx, s.id)
		switch {
		case errors.Is(err, ErrNotFound):
			return s.whyGone(ctx, time.Since(lastCheck))
		case err != nil:
			return err
		case !now.Connected || now.Status == statusOffline,
			!slices.Equal(now.Metadata.Capabilities, was.Metadata.Capabilities):
			return errSuperseded
		case !c.named(now.Peer):
			now, err = c.claimName(ctx, s)
			if err != nil {
				return err
			}
		}
		s.self.Store(&now)
		if now.Name != was.Name {
			c.announce(s, h)
		}
	}
}

// whyGone explains our absence from the registry, gap after we were last in it.
// Older daemons mark a kill in no other way, so it is whatever is left when the
// other causes are ruled out: stopping by mistake is the worse error.
func (s *session) whyGone(ctx context.Context, gap time.Duration) error {
	events, err := s.events.read(ctx, s.api)
	if err != nil {
		return err
	}
	reaped := func(e event) bool { return e.Type == "peer_reaped" && e.PeerID == s.id }
	if gap > longGap || slices.ContainsFunc(events, reaped) {
		return errReaped
	}
	// Only a pong shows that the daemon that forgot us is the one we joined.
	if err := s.ping(ctx); err != nil {
		return err
	}
	return ErrKilled
}

// ping waits for a pong. One can be read only between frames, so it waits
// longer for as long as the read loop is at work.
func (s *session) ping(ctx context.Context) error {
	for {
		before := s.waits.current()
		limited, cancel := context.WithTimeout(ctx, pingTimeout)
		err := s.conn.Ping(limited)
		cancel()
		if err == nil {
			return nil
		}
		silent := before != notWaiting && before == s.waits.current()
		if silent || ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("ping: %w", err)
		}
	}
}
