package sim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/coder/websocket/wsjson"

	"feature-factory/mesh/repowire"
)

const (
	receiptWait      = 750 * time.Millisecond
	writeTimeout     = 10 * time.Second
	queueLength      = 100
	replayPerConnect = 50
	maxAttachment    = 10 << 20
)

// A Frame is a message as a peer receives it.
type Frame struct {
	Type        string                `json:"type,omitempty"` // It is ask, notify or broadcast.
	DeliveryID  string                `json:"delivery_id,omitempty"`
	MessageID   string                `json:"message_id,omitempty"`
	ID          string                `json:"correlation_id,omitempty"`
	From        string                `json:"from_peer"`
	FromRole    string                `json:"from_role,omitempty"`
	To          string                `json:"to_peer,omitempty"`
	Text        string                `json:"text"` // An ask's text ends with the hint line.
	ReplyTo     string                `json:"reply_to,omitempty"`
	Question    *Question             `json:"question,omitempty"`
	Attachments []repowire.Attachment `json:"attachments,omitempty"`

	answers string // answers is the ask whose reply this notify carries. It is not sent.
}

// A Question gives an ask the form of its answer.
type Question struct {
	Kind    string            `json:"kind"` // It is choice or text.
	Prompt  string            `json:"prompt,omitempty"`
	Options []repowire.Choice `json:"options,omitempty"`
}

var errNoSocket = errors.New("no live connection")

// deliver sends f and returns the status of its receipt, "" if none came in time.
func (d *Daemon) deliver(ctx context.Context, from repowire.Peer, to *peer, f Frame) (status string, err error) {
	f.From = from.Name
	f.To = to.Name
	if from.Role == "human" {
		f.FromRole = from.Role
	}
	if to.ID == humanID {
		d.inbox = append(d.inbox, f)
		return "", nil
	}
	conn := to.conn
	if conn == nil {
		return "", errNoSocket
	}
	f.MessageID = d.record(to, f)
	if to.pull {
		f.Text = fmt.Sprintf("[message %s from @%s, %d chars]", f.MessageID, f.From, len([]rune(f.Text)))
		f.Attachments = nil
		f.Question = nil
	}
	if f.Type == "ask" {
		f.Text += fmt.Sprintf("\n↳ ack(%[1]q), ack(%[1]q, \"reply\") or decline(%[1]q, \"reason\")", f.ID)
	}
	receipt := make(chan string, 1)
	if f.Type == "broadcast" {
		close(receipt)
	} else {
		f.DeliveryID = newID(f.Type + "-delivery-")
		d.receipts[f.DeliveryID] = receipt
		defer delete(d.receipts, f.DeliveryID)
	}
	d.unlocked(func() {
		// The sender's leaving must not close the receiver's socket.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
		defer cancel()
		err = wsjson.Write(ctx, conn, f)
		if err == nil {
			select {
			case status = <-receipt:
			case <-time.After(receiptWait):
			}
		}
	})
	return status, err
}

// notify delivers a notify and returns the status of its receipt. It queues one for
// a peer that has no socket, or that takes none until its turn ends.
func (d *Daemon) notify(ctx context.Context, from repowire.Peer, to *peer, f Frame) (status string, queued bool) {
	f.Type = "notify"
	if to.Status != "busy" || slices.Contains(to.Metadata.Capabilities, "runtime_inbox") {
		if status, err := d.deliver(ctx, from, to, f); err == nil {
			return status, false
		}
	}
	f.From = from.Name
	f.To = to.Name
	f.DeliveryID = newID("qd-")
	f.MessageID = d.record(to, f)
	to.queue = append(to.queue[max(0, len(to.queue)+1-queueLength):], f)
	d.log("notification", object{"to_peer_id": to.ID, "text": f.Text, "delivery_status": "queued"})
	return "", true
}

// ends resolves the sender and the receiver of a request to /notify or /ask.
func (d *Daemon) ends(in Frame) (from repowire.Peer, to *peer, err error) {
	from = d.sender(alias(in.From))
	to, err = d.find(alias(in.To))
	if err == nil && !reaches(from, to.Peer) {
		err = refuse(http.StatusForbidden, "Circle boundary: %s cannot reach %s", from.Name, to.Name)
	}
	return from, to, err
}

func (d *Daemon) postNotify(r *http.Request, in Frame) (any, error) {
	from, to, err := d.ends(in)
	if err != nil {
		return nil, err
	}
	status, queued := d.notify(r.Context(), from, to, Frame{Text: in.Text})
	return object{"queued": queued, "hook_delivery": object{"status": status}}, nil
}

func (d *Daemon) broadcast(r *http.Request, in Frame) (any, error) {
	from := d.sender(in.From)
	for _, to := range slices.Clone(d.peers) {
		if to.ID != from.ID && to.Connected && reaches(from, to.Peer) {
			_, _ = d.deliver(r.Context(), from, to, Frame{Type: "broadcast", Text: in.Text}) // A broadcast is never queued.
		}
	}
	return done(nil)
}

func (d *Daemon) upload(r *http.Request) (any, error) {
	file, header, err := r.FormFile("file")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if header.Size > maxAttachment {
		return nil, refuse(http.StatusRequestEntityTooLarge, "File too large (max 10MB)")
	}
	a := repowire.Attachment{
		ID: newID(""), Filename: header.Filename, Size: header.Size, ContentType: header.Header.Get("Content-Type"),
	}
	d.files[a.ID], err = io.ReadAll(file)
	return a, err
}

func (d *Daemon) download(r *http.Request) (any, error) {
	content, ok := d.files[r.PathValue("id")]
	if !ok {
		return nil, refuse(http.StatusNotFound, "Attachment not found")
	}
	return content, nil
}
