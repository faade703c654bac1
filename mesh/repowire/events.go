package repowire

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// A DeliveryStatus is what the daemon did with a reply that it accepted.
type DeliveryStatus int

// These are the things that can become of a reply.
const (
	Unknown   DeliveryStatus = iota // The daemon's log does not say.
	Pushed                          // It was sent to the asker as a notify.
	Queued                          // It is queued as a notify until the asker has a socket, or its turn has ended.
	Stored                          // It is stored for the asker to fetch, because the asker once waited.
	Discarded                       // It was dropped, because the asker has left the mesh.
)

const (
	eventWindow   = 500 // The daemon keeps so many events.
	maxEventText  = 128 // This is enough for the "[ack #id from" that starts a reply.
	messageWindow = 100 // An asker gets fewer messages between an ack and the check of its status.
)

type event struct {
	ID         string `json:"id"`
	Type       string `json:"type"`
	PeerID     string `json:"peer_id"`
	ToPeerID   string `json:"to_peer_id"`
	Delivery   string `json:"delivery_status"`
	AskID      string `json:"correlation_id"`
	Text       string `json:"text"`
	Delivered  bool   `json:"delivered"`
	HasMessage bool   `json:"has_message"`
}

// An eventLog mirrors the end of the daemon's log, fetching each event once.
type eventLog struct {
	mu     sync.Mutex
	events []event
}

// read returns the latest events, oldest first.
func (l *eventLog) read(ctx context.Context, a *api) ([]event, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	path := "/events"
	if n := len(l.events); n > 0 {
		path += "?since=" + url.QueryEscape(l.events[n-1].ID)
	}
	var fresh []event
	if err := a.send(ctx, http.MethodGet, path, "application/json", nil, &fresh, maxEventText); err != nil {
		return nil, err
	}
	all := slices.Concat(l.events, fresh)
	l.events = all[max(0, len(all)-eventWindow):]
	return l.events, nil
}

// recentIDs remembers the last ids added to it.
type recentIDs struct {
	mu  sync.Mutex
	ids []string
}

func (r *recentIDs) add(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ids = append(r.ids[max(0, len(r.ids)-eventWindow):], id)
}

func (r *recentIDs) has(id string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Contains(r.ids, id)
}

// AckStatus tells what became of the text that Ack just delivered for ask id. The
// early Go daemon makes a pushed answer to a question look Stored.
func (c *Client) AckStatus(ctx context.Context, id string) DeliveryStatus {
	s := c.session.Load()
	events, err := s.events.read(ctx, s.api)
	if err != nil {
		return Unknown
	}
	i := slices.IndexFunc(events, func(e event) bool { return e.Type == "ack" && e.AskID == id && e.HasMessage })
	switch {
	case i >= 0 && events[i].Delivered:
		return s.deliveredStatus(ctx, events[i], events[:i])
	case i >= 0:
		return s.undeliveredStatus(ctx, events[i], events[:i])
	case s.replied.has(id):
		// Older daemons log no ack for a reply that they push. That silence means something
		// only on the daemon that took the reply, not on one that has started since.
		return Pushed
	default:
		return Unknown
	}
}

// deliveredStatus tells a pushed reply from a stored one, whose ack events can be
// alike. Only a pushed one leaves another trace: 0.17 logs its notify, and the
// current daemon lists it among the asker's messages.
func (s *session) deliveredStatus(ctx context.Context, ack event, before []event) DeliveryStatus {
	notify := func(e event) bool {
		return e.Type == "notification" && strings.HasPrefix(e.Text, "[ack #"+ack.AskID+" ")
	}
	// The human's inbox has every reply, and is not among the messages.
	if slices.ContainsFunc(before, notify) || s.human.ID != "" && ack.ToPeerID == s.human.ID {
		return Pushed
	}
	var list struct {
		Messages []struct {
			Kind  string `json:"kind"`
			AskID string `json:"correlation_id"`
		} `json:"messages"`
	}
	// Older daemons lack the route. In doubt Stored is the safe answer, since it gets the asker a pointer.
	_ = s.get(ctx, fmt.Sprintf("/messages?peer=%s&limit=%d", url.QueryEscape(ack.ToPeerID), messageWindow), &list)
	for _, m := range list.Messages {
		if m.Kind == "reply" && m.AskID == ack.AskID {
			return Pushed
		}
	}
	return Stored
}

// undeliveredStatus tells a queued reply from a discarded one. A queued one follows
// the event of its notify, and lasts only as long as the asker is registered.
func (s *session) undeliveredStatus(ctx context.Context, ack event, before []event) DeliveryStatus {
	queued := func(e event) bool {
		return e.Type == "notification" && e.Delivery == "queued" && e.ToPeerID == ack.ToPeerID
	}
	if !slices.ContainsFunc(before, queued) {
		return Discarded
	}
	if _, err := s.record(ctx, ack.ToPeerID); errors.Is(err, ErrNotFound) {
		return Discarded
	}
	return Queued
}
