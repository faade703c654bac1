package sim

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
)

// A message is the daemon's record of a frame that it sent to a peer, or queued
// for it. A reply that is kept for a wait has none.
type message struct {
	Frame
	to string // to is the receiver's id.
}

// record files f as a message to a peer, and returns its id.
func (d *Daemon) record(to *peer, f Frame) string {
	f.MessageID = newID("msg-")
	d.messages = append(d.messages, message{f, to.ID})
	return f.MessageID
}

// view is how a list of messages shows m.
func (m message) view() object {
	if m.answers != "" {
		return object{"kind": "reply", "correlation_id": m.answers}
	}
	return object{"kind": m.Type, "correlation_id": m.ID}
}

func (d *Daemon) getMessage(r *http.Request) (any, error) {
	i := slices.IndexFunc(d.messages, func(m message) bool { return m.MessageID == r.PathValue("id") })
	if i < 0 {
		return nil, refuse(http.StatusNotFound, "No message with id: %s", r.PathValue("id"))
	}
	m := d.messages[i]
	return object{"text": m.Text, "attachments": m.Attachments, "question": m.Question}, nil
}

func (d *Daemon) listMessages(r *http.Request) (any, error) {
	p, err := d.find(r.URL.Query().Get("peer"))
	if err != nil {
		return nil, err
	}
	limit, _ := strconv.Atoi(r.URL.Query().Get("limit")) // Without a number, the default applies.
	views := []object{}
	for _, m := range slices.Backward(d.messages) {
		if m.to == p.ID && len(views) < cmp.Or(limit, 20) {
			views = append(views, m.view())
		}
	}
	return object{"messages": views}, nil
}
