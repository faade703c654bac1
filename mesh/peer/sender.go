package peer

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"feature-factory/mesh/repowire"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

func partyOf(who repowire.Peer) run.Party {
	return run.Party{Name: who.Name, ID: who.ID, Circle: who.Circle}
}

func callerOf(who repowire.Peer, human bool) desk.Caller {
	c := desk.Caller{Party: partyOf(who), Role: desk.Peer, Dir: who.Path}
	if human || who.IsHuman() {
		c.Role = desk.Person
	}
	return c
}

// senders remembers for a moment who has just asked, which halves the calls
// that an agent polling for status costs the daemon.
type senders struct {
	mu    sync.Mutex
	since time.Time
	known map[string]repowire.Peer
}

// identify finds who sent m, waiting out a daemon that is away. One that is not
// registered, such as the repowire CLI, has only its name.
func (p *peer) identify(ctx context.Context, m repowire.Message, cached bool) (repowire.Peer, error) {
	s := &p.senders
	s.mu.Lock()
	if time.Since(s.since) > 2*time.Second {
		s.since, s.known = time.Now(), map[string]repowire.Peer{}
	}
	who, ok := s.known[m.From]
	s.mu.Unlock()
	if ok && cached {
		return who, nil
	}
	err := whileAway(ctx, func() (err error) {
		who, err = p.client.Asker(ctx, m)
		return err
	})
	if err != nil || ctx.Err() != nil {
		return repowire.Peer{Name: m.From}, ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.known[m.From] = who
	return who, nil
}

// locate finds a party now. One that has lost its id is known by its name and
// circle, and a peer with a socket comes before one without.
func (p *peer) locate(ctx context.Context, who run.Party) (repowire.Peer, error) {
	// A surface's name means the person, and not the bot that is registered under
	// it. An agent that has the person's name in another circle goes by its id.
	if human, ok := p.client.Human(); ok && p.sameName(who.Name, human.Name) && (who.ID == "" || !strings.EqualFold(who.Name, human.Name)) {
		return human, nil
	}
	var found repowire.Peer
	var err error
	if who.ID != "" {
		if found, err = p.client.Lookup(ctx, who.ID); found.Connected || errors.Is(err, repowire.ErrAway) {
			return found, err
		}
	}
	peers, err := p.client.Peers(ctx)
	for _, other := range peers {
		same := strings.EqualFold(other.Name, who.Name) && (who.Circle == "" || other.Circle == who.Circle)
		if same && (found.ID == "" || other.Connected && !found.Connected) {
			found = other
		}
	}
	if err == nil && found.ID == "" {
		err = repowire.ErrNotFound
	}
	return found, err
}
