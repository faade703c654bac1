package repowire

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// surfaces are where a person meets the mesh. Older daemons take each for a peer
// of its own. On the current one they all show the inbox of one human peer.
var surfaces = []string{"telegram", "slack", "dashboard"}

// IsHuman reports whether a person is behind p. The chat bots register as
// services, and the dashboard sends without registering, so they go by name.
func (p Peer) IsHuman() bool {
	surface := p.Name == "human" || slices.Contains(surfaces, p.Name)
	return p.Role == roleHuman || surface && (p.Role == roleService || p.Role == "")
}

// Human returns the human peer of the daemon that was last joined, and false if
// it has none. That peer is a durable inbox, under a name that the user chooses.
func (c *Client) Human() (Peer, bool) {
	if human := c.human.Load(); human != nil && human.ID != "" {
		return *human, true
	}
	return Peer{}, false
}

// Resolve returns the name under which name's messages come and go: the human's
// for a surface, if there is a [Client.Human], and otherwise name itself.
func (c *Client) Resolve(name string) string {
	if human, ok := c.Human(); ok && slices.Contains(surfaces, strings.ToLower(name)) {
		return human.Name
	}
	return name
}

// findHuman returns the daemon's human peer, or the zero Peer if it has none.
func (a *api) findHuman(ctx context.Context) (Peer, error) {
	var inbox struct {
		Name string `json:"human"`
		ID   string `json:"human_peer_id"`
	}
	// Any answer but the inbox means that there is none: older daemons lack the route.
	if err := a.get(ctx, "/inbox?limit=1", &inbox); errors.Is(err, ErrAway) {
		return Peer{}, err
	}
	return Peer{ID: inbox.ID, Name: inbox.Name, Role: roleHuman, Connected: true}, nil
}

// reachable marks the human peer as connected, since its inbox needs no socket.
func (s *session) reachable(p Peer) Peer {
	p.Connected = p.Connected || p.ID != "" && p.ID == s.human.ID
	return p
}
