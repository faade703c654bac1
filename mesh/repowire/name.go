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
	renameLooks = 30
)

// named reports whether p has our name, which the current daemon puts in lower case.
func (c *Client) named(p Peer) bool {
	return p.Name == c.cfg.Name || p.Name == strings.ToLower(c.cfg.Name)
}

// isGhost reports whether p is what an earlier process of ours left behind.
func (c *Client) isGhost(p Peer) bool {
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
		switch {
		case !c.named(p) || p.ID == s.id || p.Status == statusOffline:
		case !c.isGhost(p):
			return me, nil
		default:
			// 0.17 keeps the name for a dead socket until its next repair pass.
			if err := s.post(ctx, "/peers/"+segment(p.ID)+"/offline", nil, nil); err != nil {
				return me, err
			}
		}
	}

	// Older daemons rename on a frame.
	if err := s.write(ctx, map[string]string{"type": "update_display_name", "display_name": c.cfg.Name}); err != nil {
		return me, err
	}
	for range renameLooks {
		if me, err = s.record(ctx, s.id); err != nil || c.named(me.Peer) {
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
		s.log.Warn("another peer holds our name; using a stand-in until it leaves", "name", c.cfg.Name, "using", self.Name)
	}
	h.Joined(self)
}
