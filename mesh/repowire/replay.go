package repowire

import (
	"context"
	"time"

	"feature-factory/prime/util/sleep"
)

// missed asks for a replay.
func (s *session) missed() {
	select {
	case s.unread <- struct{}{}:
	default:
	}
}

// replay hands the open asks to h whenever some may have been missed.
func (s *session) replay(ctx context.Context, h Handler) error {
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.unread:
		}
		asks, err := s.pending(ctx)
		if err != nil {
			if !failing && ctx.Err() == nil {
				s.log.Warn("cannot list open asks; will keep trying", "cause", err)
			}
			failing = true
			if err := sleep.For(ctx, checkInterval); err != nil {
				return err
			}
			s.missed()
			continue
		}
		failing = false
		if len(asks) > 0 {
			if err := s.awaitFrames(ctx, asks[len(asks)-1]); err != nil {
				return err
			}
		}
		s.receiving.Lock()
		for _, m := range asks {
			if s.live[m.ID] || ctx.Err() != nil {
				continue
			}
			if err := h.Receive(m); err != nil {
				s.log.Warn("left an open ask for the next join", "id", m.ID, "cause", err)
			}
		}
		s.live = nil
		s.receiving.Unlock()
	}
}

// awaitFrames lets asks that are on their way as frames reach the handler ahead
// of their listed copies, which lack attachments and reply_to. The daemon lists
// an ask a moment before it sends it, and a pong follows whatever it has sent.
func (s *session) awaitFrames(ctx context.Context, newest Message) error {
	const moment = 250 * time.Millisecond
	if err := sleep.For(ctx, min(moment, moment-time.Since(newest.Sent))); err != nil {
		return err
	}
	return s.ping(ctx)
}
