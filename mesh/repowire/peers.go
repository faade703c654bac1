package repowire

import (
	"context"
	"errors"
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
	// Connected says whether a message reaches it now: it has a socket, or is the
	// [Client.Human]. Status can lag half a minute behind.
	Connected bool `json:"ws_connected,omitempty"`
}

// Lookup finds a peer. It returns ErrNotFound or ErrAmbiguous if there is not
// exactly one.
func (c *Client) Lookup(ctx context.Context, nameOrID string) (Peer, error) {
	s := c.session.Load()
	r, err := s.record(ctx, nameOrID)
	return s.reachable(r.Peer), err
}

// Peers lists the members of the mesh, those that are offline included.
func (c *Client) Peers(ctx context.Context) ([]Peer, error) {
	s := c.session.Load()
	peers, err := s.peers(ctx)
	for i, p := range peers {
		peers[i] = s.reachable(p)
	}
	return peers, err
}

// Asker finds the peer that m is from. Where several peers have its name, an ask's
// delivery trace tells which it was.
func (c *Client) Asker(ctx context.Context, m Message) (Peer, error) {
	s := c.session.Load()
	r, err := s.record(ctx, m.From)
	if !errors.Is(err, ErrAmbiguous) || m.ID == "" {
		return s.reachable(r.Peer), err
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
	s := c.session.Load()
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
