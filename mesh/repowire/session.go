package repowire

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"

	"feature-factory/prime/util/clip"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"golang.org/x/sync/errgroup"
)

// A session is one stay on the mesh, from a join to the loss of its socket. It
// has its own HTTP connections, so that dead ones end with it.
type session struct {
	*api
	conn    *websocket.Conn
	log     *slog.Logger
	id      string
	human   Peer // It has no ID if the daemon has no human peer.
	self    atomic.Pointer[record]
	events  eventLog
	replied recentIDs // This daemon has accepted the replies to these asks.

	waits     socketWaits   // It lets ping tell a busy read loop from a dead socket.
	replayDue chan struct{} // It signals that open asks may have been missed.

	receiving sync.Mutex // It is locked around Receive, and guards framed.
	// framed has the asks that came as frames, which the first replay skips. It is nil after that replay.
	framed map[string]bool
}

// noSession returns what a client has in place of a session while it is away.
// Every call on it fails with ErrAway, so no caller has to check first.
func noSession() *session { return &session{api: &api{}} }

// serve runs s until it is lost, and says why it was.
func (c *Client) serve(ctx context.Context, s *session, h Handler) error {
	defer s.close()
	c.human.Store(new(s.human))
	c.session.Store(s)
	c.announce(s, h)
	s.requestReplay()
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return s.read(ctx, h) })
	g.Go(func() error { return s.replay(ctx, h) })
	g.Go(func() error { return c.watch(ctx, s, h) })
	<-ctx.Done()
	c.session.Store(noSession())
	return g.Wait()
}

func (s *session) close() {
	if s.conn != nil {
		_ = s.conn.CloseNow() // It is often closed already.
	}
	s.api.close()
}

func (s *session) write(ctx context.Context, frame any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return wsjson.Write(ctx, s.conn, frame)
}

// read handles frames until the socket fails.
func (s *session) read(ctx context.Context, h Handler) error {
	for {
		r, err := s.waits.nextFrame(ctx, s.conn)
		if err != nil {
			return fmt.Errorf("read socket: %w", err)
		}
		in, unreadable := readFrame(r)
		if _, err := io.Copy(io.Discard, r); err != nil {
			return fmt.Errorf("read socket: %w", err)
		}
		if unreadable != nil {
			s.log.Warn("skipped a frame that could not be read", "cause", unreadable)
			s.requestReplay()
			continue
		}
		if err := s.handle(ctx, h, in); err != nil {
			return fmt.Errorf("write socket: %w", err)
		}
	}
}

// readFrame decodes a frame. A field of an unexpected type reads as absent:
// upstream calls these payloads internal, and may change any of them.
func readFrame(r io.Reader) (inbound, error) {
	var in inbound
	err := decode(r, &in, maxText)
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return in, nil
	}
	return in, err
}

type pong struct {
	Type  string `json:"type"`
	Alive bool   `json:"pane_alive"`
}

type receipt struct {
	Type       string `json:"type"`
	DeliveryID string `json:"delivery_id"`
	Kind       string `json:"message_type"`
	Status     string `json:"status"`
	Detail     string `json:"detail,omitempty"`
}

func (s *session) handle(ctx context.Context, h Handler, in inbound) error {
	if in.Type == "ping" {
		return s.write(ctx, pong{Type: "pong", Alive: true})
	}
	if kind := Kind(in.Type); kind != Ask && kind != Notify && kind != Broadcast {
		return nil
	}
	m, err := s.complete(ctx, in)
	if err == nil && m.handedOn() {
		m, err = s.original(ctx, m)
	}
	if err == nil {
		s.receiving.Lock()
		if s.framed != nil && m.Kind == Ask {
			s.framed[m.ID] = true
		}
		err = h.Receive(m)
		s.receiving.Unlock()
	}
	r := receipt{Type: "delivery_ack", DeliveryID: in.DeliveryID, Kind: in.Type, Status: "injected"}
	if err != nil {
		s.log.Warn("rejected a message", "kind", in.Type, "id", in.ID, "cause", err)
		r.Status = "rejected"
		r.Detail = clip.Prefix(err.Error(), maxDetail)
	}
	if in.DeliveryID == "" {
		return nil
	}
	return s.write(ctx, r)
}

// complete turns in into a Message, fetching whatever the daemon left out.
func (s *session) complete(ctx context.Context, in inbound) (Message, error) {
	if in.isStub() {
		if err := s.get(ctx, "/messages/"+segment(in.MessageID), &in); err != nil {
			return Message{}, err
		}
	}
	m := in.message()
	if _, ok := m.withdrawal(); ok && m.From != operator {
		sender, err := s.record(ctx, m.From)
		m.Orchestrator = err == nil && sender.Role == roleOrchestrator
	}
	return m, nil
}

// original returns an ask that was handed on to us as its asker made it. Its
// frame is from whoever handed it on, under a heading that anyone could type and
// whose note is not the asker's word, so only the daemon's list is believed. An
// ask that is not listed stays its sender's.
func (s *session) original(ctx context.Context, m Message) (Message, error) {
	asks, err := s.pending(ctx)
	for _, listed := range asks {
		if listed.ID == m.ID {
			m.Human = m.Human && m.From == listed.From
			m.From = listed.From
			m.Text = listed.Text
			m.Sent = listed.Sent
		}
	}
	return m, err
}
