package repowire

import (
	"context"
	"net/url"
	"slices"
	"time"

	"feature-factory/prime/util/sleep"
)

// requestReplay has the open asks replayed. It does not wait for that.
func (s *session) requestReplay() {
	select {
	case s.replayDue <- struct{}{}:
	default:
	}
}

// replay hands the open asks to h whenever some may have been missed.
func (s *session) replay(ctx context.Context, h Handler) error {
	failing := false
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.replayDue:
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
			s.requestReplay()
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
			if s.framed[m.ID] || ctx.Err() != nil {
				continue
			}
			if err := h.Receive(m); err != nil {
				s.log.Warn("left an open ask for the next join", "id", m.ID, "cause", err)
			}
		}
		s.framed = nil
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

// pending lists the asks that wait for our ack, oldest first, without their
// attachments. 0.17 lists only the newest ten, so absence proves nothing.
func (s *session) pending(ctx context.Context) ([]Message, error) {
	var list struct {
		Asks []inbound `json:"asks"`
	}
	if err := s.get(ctx, "/asks/pending?peer_id="+url.QueryEscape(s.id), &list); err != nil {
		return nil, err
	}
	var asks []Message
	for _, in := range slices.Backward(list.Asks) {
		in.Type = string(Ask)
		m, err := s.complete(ctx, in)
		if err != nil {
			return nil, err
		}
		asks = append(asks, m)
	}
	return asks, nil
}
