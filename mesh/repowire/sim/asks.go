package sim

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"feature-factory/mesh/repowire"
)

// operator sends the daemon's own notices.
var operator = repowire.Peer{ID: "repowire:operator", Name: "repowire:operator"}

type ask struct {
	Frame
	from    repowire.Peer
	to      *peer
	former  []string // It has been moved from the peers with these ids.
	created time.Time
	waited  bool // The asker has waited, so the reply is kept for it and not pushed.
	reply   repowire.Reply
	closed  chan struct{}
}

func (a *ask) isOpen() bool { return a.reply.Reason == "" }

func (a *ask) close(reply repowire.Reply) {
	if a.isOpen() {
		reply.Responder = a.to.Name
		a.reply = reply
		close(a.closed)
	}
}

func (d *Daemon) findAsk(id string) (*ask, error) {
	if i := slices.IndexFunc(d.asks, func(a *ask) bool { return a.ID == id }); i >= 0 {
		return d.asks[i], nil
	}
	return nil, refuse(http.StatusNotFound, "No open ask with correlation_id: %s", id)
}

func (d *Daemon) postAsk(r *http.Request, in Frame) (any, error) {
	from, to, err := d.ends(in)
	if err != nil {
		return nil, err
	}
	id, err := d.open(r.Context(), from, to, in)
	if prior, unknown := d.findAsk(in.ReplyTo); err == nil && unknown == nil {
		prior.close(repowire.Reply{Reason: "reply_to"})
	}
	return object{"correlation_id": id}, err
}

// open makes an ask and delivers it. One that cannot be delivered is not queued.
func (d *Daemon) open(ctx context.Context, from repowire.Peer, to *peer, f Frame) (id string, err error) {
	f.Type = "ask"
	f.ID = newID("ask-")
	a := &ask{Frame: f, from: from, to: to, created: time.Now().UTC(), closed: make(chan struct{})}
	d.asks = append(d.asks, a)
	if status, err := d.deliver(ctx, from, to, f); err != nil || status == "rejected" || status == "failed" {
		a.close(repowire.Reply{Reason: "send_failed"})
		return "", refuse(http.StatusServiceUnavailable, "Delivery of %s to %s failed", a.ID, to.Name)
	}
	return a.ID, nil
}

func (d *Daemon) pending(r *http.Request) (any, error) {
	p, err := d.find(r.URL.Query().Get("peer_id"))
	if err != nil {
		return nil, err
	}
	rows := []object{}
	for _, a := range slices.Backward(d.asks) {
		if a.isOpen() && a.to == p {
			rows = append(rows, object{"correlation_id": a.ID, "from_peer": a.from.Name, "text": a.Text, "created_at": a.created})
		}
	}
	return object{"asks": rows}, nil
}

type waitRequest struct {
	PeerID  string  `json:"peer_id"`
	Seconds float64 `json:"timeout_seconds"`
}

type waitAnswer struct {
	repowire.Reply
	Status string `json:"status"`
}

func (d *Daemon) wait(r *http.Request, in waitRequest) (any, error) {
	a, err := d.findAsk(r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	if in.PeerID != a.from.ID && in.PeerID != a.from.Name {
		return nil, refuse(http.StatusForbidden, "not_the_asker")
	}
	a.waited = true
	d.unlocked(func() {
		select {
		case <-a.closed:
		case <-r.Context().Done():
		case <-time.After(time.Duration(in.Seconds * float64(time.Second))):
		}
	})
	if a.isOpen() {
		return waitAnswer{Status: "pending"}, nil
	}
	return waitAnswer{a.reply, "resolved"}, nil
}

func (d *Daemon) trace(r *http.Request) (any, error) {
	a, err := d.findAsk(r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return object{"stages": []object{{"stage": "created", "from_peer_id": a.from.ID, "peer_id": a.to.ID}}}, nil
}

// Cancel closes an ask as the operator does, telling its asker and its holder.
func (d *Daemon) Cancel(ctx context.Context, askID, reason string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	a, err := d.claim(askID, operator.ID)
	if err != nil {
		return err
	}
	d.resolve(ctx, a, operator, repowire.Reply{Text: "Cancelled: " + reason, Reason: "cancelled"},
		fmt.Sprintf("[ask #%s cancelled by the operator] %s", a.ID, reason))
	notice := fmt.Sprintf("[ask #%s from @%s cancelled by the operator: %s]", a.ID, a.from.Name, reason)
	d.notify(ctx, operator, a.to, Frame{Text: notice})
	return nil
}

// Reassign moves an ask to another peer as the operator does, telling the peer
// that held it.
func (d *Daemon) Reassign(ctx context.Context, askID, to, reason string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	a, err := d.claim(askID, operator.ID)
	if err != nil {
		return err
	}
	former := a.to
	heading := fmt.Sprintf("[reassigned by the operator from @%s for @%s: %s]", former.Name, a.from.Name, reason)
	if err := d.move(ctx, a, operator, to, heading); err != nil {
		return err
	}
	d.notify(ctx, operator, former, Frame{
		Text: fmt.Sprintf("[ask #%s moved to @%s by the operator: %s]", a.ID, a.to.Name, reason),
	})
	return nil
}

type delegation struct {
	From string `json:"from_peer"`
	To   string `json:"to_peer"`
	Note string `json:"note"`
}

func (d *Daemon) delegate(r *http.Request, in delegation) (any, error) {
	a, err := d.claim(r.PathValue("id"), in.From)
	if err != nil {
		return nil, err
	}
	heading := fmt.Sprintf("[delegated by @%s for @%s: %s]", a.to.Name, a.from.Name, in.Note)
	return done(d.move(r.Context(), a, a.to.Peer, in.To, heading))
}

// move hands a to another peer under a heading, in a frame that comes from the mover.
// The ask keeps its asker and its text, and goes back if it cannot be delivered.
func (d *Daemon) move(ctx context.Context, a *ask, mover repowire.Peer, to, heading string) error {
	holder, err := d.find(to)
	if err != nil {
		return err
	}
	moved := a.Frame
	moved.Text = heading + "\n" + a.Text
	moved.ReplyTo = ""
	former := a.to
	a.former = append(a.former, former.ID)
	a.to = holder
	if status, err := d.deliver(ctx, mover, holder, moved); err != nil || status == "rejected" {
		a.to = former
		return refuse(http.StatusServiceUnavailable, "Delivery to %s failed; the ask stays with %s", holder.Name, former.Name)
	}
	return nil
}
