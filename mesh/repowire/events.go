package repowire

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

// AckFate tells what became of the text that Ack just delivered for ask id.
// A Go daemon's log makes a pushed answer to a question look Stored.
func (c *Client) AckFate(ctx context.Context, id string) Fate {
	s, err := c.joined()
	if err != nil {
		return Unknown
	}
	events, err := s.events.read(ctx, s.api)
	if err != nil {
		return Unknown
	}
	// A Go daemon logs nothing of a reply that it pushes. Its silence tells only
	// if it is the daemon that took the reply, not one started since.
	fate, notified := Unknown, false
	if s.replied.has(id) {
		fate = Pushed
	}
	for _, e := range events {
		switch {
		case e.Type == "notification" && strings.HasPrefix(e.Text, "[ack #"+id+" "):
			notified = true
		case e.Type != "ack" || e.AskID != id || !e.HasMessage:
		case !e.Delivered:
			fate = Discarded
		case e.Status != "answered" || !notified: // An answer is logged even when it was pushed.
			fate = Stored
		}
	}
	return fate
}
