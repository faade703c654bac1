package repowire

import (
	"context"
	"errors"
	"slices"
)

const (
	roleService      = "service"
	roleHuman        = "human"
	roleOrchestrator = "orchestrator"
	statusOffline    = "offline"
)

// A Peer is a member of the mesh, as the daemon lists it.
type Peer struct {
	ID          string `json:"peer_id"`
	Name        string `json:"display_name"`
	Circle      string `json:"circle,omitempty"`
	Role        string `json:"role,omitempty"`
	Status      string `json:"status,omitempty"`
	Path        string `json:"path,omitempty"`
	Description string `json:"description,omitempty"`
	// Connected says whether it has a socket. Status can lag half a minute behind.
	Connected bool `json:"ws_connected,omitempty"`
}

// IsHuman reports whether a person is behind p. The chat bots register as
// services, and the dashboard sends without registering, so they go by name.
func (p Peer) IsHuman() bool {
	surface := slices.Contains([]string{"telegram", "slack", "dashboard", "human"}, p.Name)
	return p.Role == roleHuman || surface && (p.Role == roleService || p.Role == "")
}

// Lookup finds a peer. It returns ErrNotFound or ErrAmbiguous if there is not
// exactly one.
func (c *Client) Lookup(ctx context.Context, nameOrID string) (Peer, error) {
	s, err := c.joined()
	if err != nil {
		return Peer{}, err
	}
	r, err := s.record(ctx, nameOrID)
	return r.Peer, err
}

// Peers lists the members of the mesh, those that are offline included.
func (c *Client) Peers(ctx context.Context) ([]Peer, error) {
	s, err := c.joined()
	if err != nil {
		return nil, err
	}
	return s.peers(ctx)
}

// Asker finds the sender of m. Where several peers have its name, an ask's
// delivery trace tells which it was.
func (c *Client) Asker(ctx context.Context, m Message) (Peer, error) {
	s, err := c.joined()
	if err != nil {
		return Peer{}, err
	}
	r, err := s.record(ctx, m.From)
	if !errors.Is(err, ErrAmbiguous) || m.ID == "" {
		return r.Peer, err
	}
	var trace struct {
		Stages []struct {
			From string `json:"from_peer_id"`
		} `json:"stages"`
	}
	if s.get(ctx, "/traces/"+segment(m.ID), &trace) == nil {
		for _, stage := range trace.Stages {
			if stage.From != "" {
				return c.Lookup(ctx, stage.From)
			}
		}
	}
	return Peer{}, err
}

// Describe sets the line shown beside us in lists of peers. The daemon may
// blank it after 15 minutes.
func (c *Client) Describe(ctx context.Context, text string) error {
	s, err := c.joined()
	if err != nil {
		return err
	}
	return s.post(ctx, "/peers/"+segment(s.id)+"/description", map[string]string{"description": text}, nil)
}

// A record is a peer with what it declared when its socket connected.
type record struct {
	Peer
	Metadata struct {
		Capabilities []string `json:"capabilities"`
	} `json:"metadata"`
}

func (a *api) record(ctx context.Context, nameOrID string) (record, error) {
	var r record
	err := a.get(ctx, "/peers/"+segment(nameOrID), &r)
	return r, err
}

func (a *api) peers(ctx context.Context) ([]Peer, error) {
	var list struct {
		Peers []Peer `json:"peers"`
	}
	err := a.get(ctx, "/peers", &list)
	return list.Peers, err
}
