package repowire

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/google/uuid"
)

const (
	joinTimeout = 15 * time.Second
	// backend is what we pose as: repowire has no custom one, and every
	// generation knows this one.
	backend = "pi"

	closeBadToken    websocket.StatusCode = 4001
	closeBadIdentity websocket.StatusCode = 4003
)

// An identity is the body of POST /peers and, with more, the connect frame.
type identity struct {
	PeerID     string `json:"peer_id,omitempty"`
	Name       string `json:"name"`
	NativeName string `json:"native_name"`
	Path       string `json:"path"`
	Circle     string `json:"circle"`
	Backend    string `json:"backend"`
	Role       string `json:"role"`
	PID        int    `json:"agent_pid"` // While it lives, a Go daemon does not reap us.
}

func (c *Client) identity(id, name string) identity {
	return identity{id, c.cfg.Name, name, c.cfg.Path, c.cfg.Circle, backend, roleService, os.Getpid()}
}

// join registers, connects a socket and claims our name.
func (c *Client) join(ctx context.Context) (_ *session, err error) {
	ep, err := c.cfg.Find()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	s := &session{api: newAPI(ep), log: c.cfg.Log, replayDue: make(chan struct{}, 1), framed: map[string]bool{}}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	s.human, err = s.findHuman(ctx)
	if err != nil {
		return nil, err
	}
	me, err := c.register(ctx, s.api)
	if err != nil {
		return nil, err
	}
	c.id = me.ID
	if err := c.connect(ctx, s, me); err != nil {
		return nil, err
	}
	// Older daemons lack the route, and stubs are fetched if they come anyway.
	_ = s.post(ctx, "/peers/"+segment(s.id)+"/message-delivery", map[string]string{"mode": "push"}, nil)
	self, err := c.claimName(ctx, s)
	if err != nil {
		return nil, err
	}
	s.self.Store(&self)
	c.id = s.id
	c.hasJoined = true
	return s, nil
}

// register gets a place in the registry, under our old id where possible: open
// asks and queued notifies are filed under it.
func (c *Client) register(ctx context.Context, a *api) (Peer, error) {
	id := c.id
	if !c.hasJoined {
		peers, err := a.peers(ctx)
		if err != nil {
			return Peer{}, err
		}
		if !slices.ContainsFunc(peers, func(p Peer) bool { return p.ID == id }) {
			for _, p := range peers {
				if c.isStale(p) && p.Path == c.cfg.Path && p.Circle == c.cfg.Circle {
					id = p.ID
				}
			}
		}
	}
	me, err := a.register(ctx, c.identity(id, c.cfg.Name))
	if c.hasJoined && hasStatus(err, http.StatusConflict, "peer_closed") {
		return Peer{}, ErrKilled
	}
	retiredEarlier := hasStatus(err, http.StatusConflict, "")
	wrongCircle := err == nil && id != "" && me.Circle != c.cfg.Circle // An id keeps its first circle.
	if retiredEarlier || wrongCircle {
		return a.register(ctx, c.identity("", c.cfg.Name))
	}
	return me, err
}

func (a *api) register(ctx context.Context, who identity) (Peer, error) {
	var p Peer
	if err := a.post(ctx, "/peers", who, &p); err != nil {
		return Peer{}, err
	}
	r, err := a.record(ctx, p.ID)
	return r.Peer, err
}

// connect opens the socket of the registered peer me.
func (c *Client) connect(ctx context.Context, s *session, me Peer) error {
	options := &websocket.DialOptions{HTTPClient: s.http}
	conn, _, err := websocket.Dial(ctx, s.URL+"/ws", options) //nolint:bodyclose // Dial owns the body.
	if err != nil {
		return fmt.Errorf("%w: %w", ErrAway, err)
	}
	s.conn = conn
	hello := struct {
		identity
		Type         string   `json:"type"`
		DisplayName  string   `json:"display_name"`
		Token        string   `json:"auth_token,omitempty"`
		Capabilities []string `json:"capabilities"`
	}{
		c.identity(me.ID, c.cfg.Name), "connect", me.Name, s.Token,
		// The daemon copies these into our record. The last is unique to this socket, so
		// watch can tell when another socket has taken its place.
		[]string{"delivery_receipts", "runtime_inbox", "socket-" + uuid.NewString()[:8]},
	}
	hello.Circle = me.Circle
	var answer struct {
		Type  string `json:"type"`
		ID    string `json:"session_id"`
		Error string `json:"error"`
	}
	// A refusal is an error frame and then a close, whose code says more.
	err = wsjson.Write(ctx, conn, hello)
	for err == nil && answer.Type != "connected" {
		err = wsjson.Read(ctx, conn, &answer)
	}
	code := websocket.CloseStatus(err)
	switch {
	case err == nil:
		s.id = answer.ID
		conn.SetReadLimit(-1) // decode bounds what is kept.
		return nil
	case code == closeBadToken:
		return ErrUnauthorized
	case code == closeBadIdentity:
		c.id = ""
	case answer.Error == "":
		return fmt.Errorf("%w: %w", ErrAway, err)
	}
	return fmt.Errorf("connect refused: %s: %w", answer.Error, err)
}
