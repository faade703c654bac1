package repowire

import (
	"context"
	"strings"
	"time"

	"feature-factory/prime/util/sleep"
)

// The daemon never answers a rename, so our record is polled until it shows the name.
const (
	renamePause = 10 * time.Millisecond
	renamePolls = 30
)

// named reports whether p has our name, which the current daemon puts in lower case.
func (c *Client) named(p Peer) bool {
	return p.Name == c.cfg.Name || p.Name == strings.ToLower(c.cfg.Name)
}

// isStale reports whether p is what an earlier process of ours left behind.
func (c *Client) isStale(p Peer) bool {
	return c.named(p) && p.Role == roleService && !p.Connected
}

// claimName takes our exact name if it can be had, and returns our record.
func (c *Client) claimName(ctx context.Context, s *session) (record, error) {
	me, err := s.record(ctx, s.id)
	if err != nil || c.named(me.Peer) {
		return me, err
	}
	peers, err := s.peers(ctx)
	if err != nil {
		return me, err
	}
	for _, p := range peers {
		if !c.named(p) || p.ID == s.id || p.Status == statusOffline {
			continue
		}
		if !c.isStale(p) {
			return me, nil
		}
		// 0.17 keeps the name for a dead socket until its next repair pass.
		if err := s.post(ctx, "/peers/"+segment(p.ID)+"/offline", nil, nil); err != nil {
			return me, err
		}
	}

	// Older daemons rename on a frame.
	if err := s.write(ctx, map[string]string{"type": "update_display_name", "display_name": c.cfg.Name}); err != nil {
		return me, err
	}
	for range renamePolls {
		me, err = s.record(ctx, s.id)
		if err != nil || c.named(me.Peer) {
			return me, err
		}
		if err := sleep.For(ctx, renamePause); err != nil {
			return me, err
		}
	}
	// The current one renames when native_name changes, and only then.
	for _, name := range []string{me.Name, c.cfg.Name} {
		if err := s.post(ctx, "/peers", c.identity(s.id, name), nil); err != nil {
			return me, err
		}
	}
	return s.record(ctx, s.id)
}

// announce tells the log and the handler who we are.
func (c *Client) announce(s *session, h Handler) {
	self := s.self.Load().Peer
	s.log.Info("on the mesh", "name", self.Name, "id", self.ID, "circle", self.Circle, "url", s.URL)
	if !c.named(self) {
		s.log.Warn("another peer holds our name; using another until it leaves", "name", c.cfg.Name, "using", self.Name)
	}
	h.Joined(self)
}
