package sim

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"feature-factory/mesh/repowire"
)

// AgentConfig says who an Agent is. Only Name is required.
type AgentConfig struct {
	Name    string
	Role    string // The default is "agent".
	Circle  string // The default is "default".
	Backend string // The default is "claude-code".
	// Path is made up if empty. 0.17 keeps an id over a restart only if it exists.
	Path string
	// PeerID takes over a peer that is registered already. The fields above must match it.
	PeerID string
	// NoSocket leaves it as an agent with MCP and no hook: it can send and wait,
	// but nothing is pushed to it.
	NoSocket bool
	// Receipt is the status with which it takes messages: "injected" if empty.
	Receipt string
}

// An Agent is a scripted peer. It works with every generation of the daemon.
// Disconnect, Reconnect and SetStatus must not overlap one another; everything else is
// safe for concurrent use.
type Agent struct {
	cfg    AgentConfig
	ep     repowire.Endpoint
	hangUp func()
	conn   *websocket.Conn

	mu      sync.Mutex
	id      string
	frames  []Frame
	unread  []Frame
	arrived chan struct{} // It is closed and replaced on each frame.
}

// Join puts an agent on the mesh under its exact name. ctx bounds only the joining.
func Join(ctx context.Context, ep repowire.Endpoint, cfg AgentConfig) (*Agent, error) {
	cfg.Role = cmp.Or(cfg.Role, "agent")
	cfg.Circle = cmp.Or(cfg.Circle, "default")
	cfg.Backend = cmp.Or(cfg.Backend, "claude-code")
	cfg.Path = cmp.Or(cfg.Path, "/agents/"+cfg.Name)
	a := &Agent{cfg: cfg, ep: ep, id: cfg.PeerID, hangUp: func() {}, arrived: make(chan struct{})}
	err := a.Reconnect(ctx) // Older daemons rename only over a socket.
	if err == nil && cfg.NoSocket {
		err = a.Disconnect(ctx)
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// Name returns the agent's name.
func (a *Agent) Name() string { return a.cfg.Name }

// ID returns the agent's peer id, which a Reconnect may change.
func (a *Agent) ID() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.id
}

// Close drops the socket, if there is one.
func (a *Agent) Close() { a.hangUp() }

// Disconnect drops the socket and waits until the daemon has noticed.
func (a *Agent) Disconnect(ctx context.Context) error {
	a.hangUp()
	return a.until(ctx, func(p repowire.Peer) bool { return !p.Connected })
}

// Reconnect registers again and opens a new socket. An agent never does so unasked.
func (a *Agent) Reconnect(ctx context.Context) error {
	a.hangUp()
	in := hello{
		PeerID: a.ID(), Name: a.cfg.Name, NativeName: a.cfg.Name,
		Path: a.cfg.Path, Backend: a.cfg.Backend, Circle: a.cfg.Circle, Role: a.cfg.Role,
	}
	var me repowire.Peer
	err := a.post(ctx, "/peers", in, &me)
	if Status(err) == http.StatusConflict { // The id was reaped or killed.
		in.PeerID = ""
		err = a.post(ctx, "/peers", in, &me)
	}
	if err != nil {
		return err
	}
	conn, _, err := websocket.Dial(ctx, a.ep.URL+"/ws", nil) //nolint:bodyclose // Dial owns the body.
	if err != nil {
		return err
	}
	conn.SetReadLimit(-1)
	a.conn = conn
	in.Type = "connect"
	in.PeerID = me.ID
	in.DisplayName = me.Name
	in.Token = a.ep.Token
	in.Capabilities = []string{"delivery_receipts"}
	var reading sync.WaitGroup
	reading.Go(func() { a.read(conn) })
	a.hangUp = func() {
		_ = conn.Close(websocket.StatusNormalClosure, "") // The daemon may have gone first.
		reading.Wait()
	}
	a.mu.Lock()
	a.id = me.ID
	a.mu.Unlock()
	for _, frame := range []any{in, object{"type": "update_display_name", "display_name": a.cfg.Name}} {
		if err := wsjson.Write(ctx, conn, frame); err != nil {
			return err
		}
	}
	return a.until(ctx, func(p repowire.Peer) bool { return p.Connected && p.Name == a.cfg.Name })
}

// SetStatus makes the agent "busy" or "online", and waits until the daemon has noticed.
func (a *Agent) SetStatus(ctx context.Context, status string) error {
	if err := wsjson.Write(ctx, a.conn, signal{Type: "status", Status: status}); err != nil {
		return err
	}
	return a.until(ctx, func(p repowire.Peer) bool { return p.Status == status })
}

// until waits for the daemon's record of a to satisfy ok.
func (a *Agent) until(ctx context.Context, ok func(repowire.Peer) bool) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var last repowire.Peer
	for {
		var p repowire.Peer
		if err := Call(ctx, a.ep, http.MethodGet, "/peers/"+a.ID(), nil, &p); err != nil {
			return fmt.Errorf("agent %s, last listed as %+v: %w", a.cfg.Name, last, err)
		}
		if ok(p) {
			return nil
		}
		last = p
		time.Sleep(5 * time.Millisecond)
	}
}

func (a *Agent) read(conn *websocket.Conn) {
	ctx := context.Background() // Closing conn ends it.
	for {
		var f Frame
		if wsjson.Read(ctx, conn, &f) != nil {
			return
		}
		// A write that fails also fails the next read.
		switch f.Type {
		case "ping":
			_ = wsjson.Write(ctx, conn, object{"type": "pong", "pane_alive": true})
		case "ask", "notify", "broadcast":
			a.mu.Lock()
			a.frames = append(a.frames, f)
			a.unread = append(a.unread, f)
			close(a.arrived)
			a.arrived = make(chan struct{})
			a.mu.Unlock()
			if f.DeliveryID != "" {
				_ = wsjson.Write(ctx, conn, signal{"delivery_ack", f.DeliveryID, f.Type, cmp.Or(a.cfg.Receipt, "injected")})
			}
		}
	}
}

// Next returns the oldest message that neither it nor Await has returned yet,
// waiting for one if need be.
func (a *Agent) Next(ctx context.Context) (Frame, error) {
	return a.Await(ctx, func(Frame) bool { return true })
}

// Await is Next among the messages that match. The others stay unread. match
// must not call the agent.
func (a *Agent) Await(ctx context.Context, match func(Frame) bool) (Frame, error) {
	for {
		a.mu.Lock()
		if i := slices.IndexFunc(a.unread, match); i >= 0 {
			f := a.unread[i]
			a.unread = slices.Delete(a.unread, i, i+1)
			a.mu.Unlock()
			return f, nil
		}
		arrived := a.arrived
		a.mu.Unlock()
		select {
		case <-arrived:
		case <-ctx.Done():
			return Frame{}, fmt.Errorf("agent %s awaiting a message: %w", a.cfg.Name, ctx.Err())
		}
	}
}

// Received returns every message so far, read or not, oldest first.
func (a *Agent) Received() []Frame {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.frames)
}
