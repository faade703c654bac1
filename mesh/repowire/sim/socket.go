package sim

import (
	"context"
	"net/http"
	"slices"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// A signal is a frame from a peer, after its hello.
type signal struct {
	Type       string `json:"type"`
	DeliveryID string `json:"delivery_id,omitempty"`
	Kind       string `json:"message_type,omitempty"`
	Status     string `json:"status,omitempty"`
}

// attach makes conn, which may be nil, the socket of p, and closes any other.
func (p *peer) attach(conn *websocket.Conn, code websocket.StatusCode, reason string) {
	if p.conn != nil {
		go p.conn.Close(code, reason) // It waits for an echo that may never come.
	}
	p.conn = conn
	p.Connected = conn != nil
	p.Status = offline
	if p.Connected {
		p.Status = online
	}
}

func (d *Daemon) socket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // It is often closed already.
	ctx := r.Context()
	var in hello
	if wsjson.Read(ctx, conn, &in) != nil {
		return
	}
	p, code, reason := d.admit(ctx, conn, in)
	if p == nil {
		_ = wsjson.Write(ctx, conn, object{"type": "error", "error": reason})
		_ = conn.Close(code, reason)
		return
	}
	for err == nil {
		var s signal
		err = wsjson.Read(ctx, conn, &s)
		d.mu.Lock()
		switch {
		case p.conn != conn:
		case err != nil:
			p.attach(nil, websocket.StatusNormalClosure, "")
		case s.Type == "delivery_ack":
			select {
			case d.receipts[s.DeliveryID] <- s.Status:
			default:
			}
		case s.Type == "status" && s.Status == "busy":
			p.Status = s.Status
		case s.Type == "status":
			p.Status = online
			p.drain(ctx)
		}
		d.mu.Unlock()
	}
}

// admit connects the peer that in describes, or says how to refuse it.
func (d *Daemon) admit(ctx context.Context, conn *websocket.Conn, in hello) (p *peer, code websocket.StatusCode, why string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	p = d.byID(in.PeerID)
	switch {
	case d.opts.Token != "" && in.Token != d.opts.Token:
		return nil, 4001, "Authentication failed"
	case !slices.Contains([]string{"claude-code", "codex", "opencode", "pi"}, in.Backend),
		!slices.Contains([]string{"agent", "service", "orchestrator", "human"}, in.Role):
		return nil, 4002, "Invalid backend or role"
	case p == nil || p.Name != in.DisplayName || p.Backend != in.Backend ||
		p.Circle != in.Circle || p.Role != in.Role || p.Path != in.Path:
		return nil, 4003, "A pane-less peer must match its registration"
	}
	d.applyNativeName(p, in.NativeName)
	p.Metadata.Capabilities = in.Capabilities
	p.attach(conn, websocket.StatusNormalClosure, "superseded by reconnect")
	// A write that fails also fails the first read.
	_ = wsjson.Write(ctx, conn, object{"type": "connected", "session_id": p.ID, "display_name": p.Name})
	p.drain(ctx)
	return p, 0, ""
}

// drain writes what is queued for p to its socket, and forgets it, read or not.
func (p *peer) drain(ctx context.Context) {
	for range min(replayPerConnect, len(p.queue)) {
		if wsjson.Write(ctx, p.conn, p.queue[0]) != nil {
			return
		}
		p.queue = p.queue[1:]
	}
}
