package mesh

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// A Fate is what the daemon did with a reply that it accepted.
type Fate int

// The fates of a reply.
const (
	Unknown   Fate = iota // The daemon's log does not say.
	Pushed                // Sent to the asker, or queued for it, as a notify.
	Stored                // Kept for the asker to fetch, because it once waited.
	Discarded             // Dropped, because the asker has left the mesh.
)

const (
	eventWindow  = 500 // As many as the daemon keeps.
	maxEventText = 128 // Enough for the "[ack #id from" that starts a reply.
)

type event struct {
	ID         string `json:"id"`
	Type       string `json:"type"`
	PeerID     string `json:"peer_id"`
	AskID      string `json:"correlation_id"`
	Text       string `json:"text"`
	Status     string `json:"status"`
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
	if err := a.send(ctx, http.MethodGet, path, "application/json", nil, into(&fresh, maxEventText)); err != nil {
		return nil, err
	}
	all := slices.Concat(l.events, fresh)
	l.events = all[max(0, len(all)-eventWindow):]
	return l.events, nil
}

// AckFate tells what became of the text that Ack just delivered for ask id.
func (c *Client) AckFate(ctx context.Context, id string) Fate {
	s, err := c.joined()
	if err != nil {
		return Unknown
	}
	events, err := s.events.read(ctx, s.api)
	if err != nil {
		return Unknown
	}
	fate := Unknown
	for _, e := range events {
		switch {
		case e.Type == "notification" && strings.HasPrefix(e.Text, "[ack #"+id+" "):
			fate = Pushed
		case e.Type != "ack" || e.AskID != id || !e.HasMessage:
		case !e.Delivered:
			fate = Discarded
		case e.Status != "answered" || fate != Pushed: // An answer is logged even when it was pushed.
			fate = Stored
		}
	}
	return fate
}
