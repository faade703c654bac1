package sim

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/coder/websocket"

	"feature-factory/mesh/repowire"
)

const (
	humanID = "repow-global-human"
	online  = "online"
	offline = "offline"
)

type peer struct {
	repowire.Peer
	Backend  string `json:"backend"`
	Metadata struct {
		Capabilities []string `json:"capabilities,omitempty"`
	} `json:"metadata"`

	pid        int
	nativeName string
	pull       bool
	conn       *websocket.Conn
	queue      []Frame
}

// A hello is the body of POST /peers, and the connect frame.
type hello struct {
	Type         string   `json:"type,omitempty"`
	PeerID       string   `json:"peer_id,omitempty"`
	Name         string   `json:"name"`
	DisplayName  string   `json:"display_name,omitempty"`
	NativeName   string   `json:"native_name,omitempty"`
	Path         string   `json:"path"`
	Backend      string   `json:"backend"`
	Circle       string   `json:"circle"`
	Role         string   `json:"role"`
	PID          int      `json:"agent_pid,omitempty"`
	Capabilities []string `json:"capabilities,omitempty"`
	Token        string   `json:"auth_token,omitempty"`
}

func validName(s string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyz0123456789._-"
	return s != "" && len(s) <= 64 && strings.Trim(strings.ToLower(s), allowed) == ""
}

func (d *Daemon) register(_ *http.Request, in hello) (any, error) {
	switch {
	case !validName(in.Name) || !validName(in.Circle) || in.Path == "/":
		return nil, refuse(http.StatusUnprocessableEntity, "invalid name, circle or path")
	case d.retired[in.PeerID]:
		return nil, refuse(http.StatusConflict, "peer_closed: %s was closed and cannot be reclaimed", in.PeerID)
	}
	p := d.byID(in.PeerID)
	if p == nil || p.Backend != in.Backend || p.Path != in.Path || p.Connected && p.pid != in.PID {
		p = &peer{Backend: in.Backend, pull: d.opts.Pull}
		p.Peer = repowire.Peer{
			ID: newID("repow-" + in.Circle + "-"), Circle: in.Circle, Role: cmp.Or(in.Role, "agent"), Path: in.Path,
		}
		if in.NativeName == "" {
			d.name(p, path.Base(in.Path), "-"+in.Backend)
		}
		d.peers = append(d.peers, p)
	}
	p.Status = online
	p.pid = in.PID
	d.applyNativeName(p, in.NativeName)
	return object{"ok": true, "peer_id": p.ID, "display_name": p.Name}, nil
}

// applyNativeName acts only on a change: a repeat does not retry a taken name.
func (d *Daemon) applyNativeName(p *peer, name string) {
	if name != "" && name != p.nativeName {
		p.nativeName = name
		d.name(p, strings.ToLower(name), "")
	}
}

// name gives p the first of stem, stem-2 and so on that no live peer in its
// circle holds. An offline holder is evicted.
func (d *Daemon) name(p *peer, stem, suffix string) {
	p.Name = stem + suffix
	holds := func(q *peer) bool { return q != p && q.Name == p.Name && q.Circle == p.Circle }
	live := func(q *peer) bool { return holds(q) && q.Status != offline }
	for n := 2; slices.ContainsFunc(d.peers, live); n++ {
		p.Name = fmt.Sprintf("%s-%d%s", stem, n, suffix)
	}
	d.peers = slices.DeleteFunc(d.peers, holds)
}

func (d *Daemon) byID(id string) *peer {
	if i := slices.IndexFunc(d.peers, func(p *peer) bool { return p.ID == id }); i >= 0 {
		return d.peers[i]
	}
	return nil
}

func (d *Daemon) find(nameOrID string) (*peer, error) {
	var all, live []*peer
	for _, p := range d.peers {
		if p.ID == nameOrID || p.Name == nameOrID {
			all = append(all, p)
			if p.Status != offline {
				live = append(live, p)
			}
		}
	}
	switch {
	case len(all) == 0:
		return nil, refuse(http.StatusNotFound, "Unknown peer: %s", nameOrID)
	case len(live) == 1:
		return live[0], nil
	case len(all) == 1:
		return all[0], nil
	}
	return nil, refuse(http.StatusConflict, "Ambiguous peer name %q", nameOrID)
}

// sender resolves a from_peer, which may be any string at all.
func (d *Daemon) sender(from string) repowire.Peer {
	if p, err := d.find(from); err == nil {
		return p.Peer
	}
	return repowire.Peer{ID: from, Name: from}
}

// reaches reports whether circles allow a message: they separate only agents.
func reaches(from, to repowire.Peer) bool {
	return from.Role != "agent" || to.Role != "agent" || from.Circle == to.Circle
}

func (d *Daemon) listPeers(*http.Request) (any, error) { return object{"peers": d.peers}, nil }

func (d *Daemon) getPeer(r *http.Request) (any, error) { return d.find(r.PathValue("id")) }

func (d *Daemon) change(nameOrID string, f func(*peer)) error {
	p, err := d.find(nameOrID)
	if err == nil {
		f(p)
	}
	return err
}

func (d *Daemon) describe(r *http.Request, in struct{ Description string }) (any, error) {
	return done(d.change(r.PathValue("id"), func(p *peer) { p.Description = in.Description }))
}

func (d *Daemon) setDelivery(r *http.Request, in struct{ Mode string }) (any, error) {
	return done(d.change(r.PathValue("id"), func(p *peer) { p.pull = in.Mode == "pull" }))
}

type killRequest struct {
	Peer string `json:"peer_identifier"`
}

func (d *Daemon) kill(_ *http.Request, in killRequest) (any, error) {
	return done(d.change(in.Peer, func(p *peer) {
		d.retired[p.ID] = true
		d.remove(p)
	}))
}

// Reap drops a peer and its asks, as happens after ten minutes offline.
func (d *Daemon) Reap(nameOrID string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.change(nameOrID, func(p *peer) {
		d.asks = slices.DeleteFunc(d.asks, func(a *ask) bool { return a.from.ID == p.ID || a.to == p })
		d.log("peer_reaped", object{"peer_id": p.ID})
		d.remove(p)
	})
}

func (d *Daemon) remove(p *peer) {
	d.peers = slices.DeleteFunc(d.peers, func(q *peer) bool { return q == p })
	p.attach(nil, websocket.StatusGoingAway, "peer closed")
}
