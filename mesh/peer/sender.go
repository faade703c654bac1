package peer

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"feature-factory/mesh/repowire"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// A sender is whoever sent a message, as it was then. It is the desk's caller, and
// the address of the answer. One that is not registered on the mesh has only a name.
type sender struct {
	desk.Caller
	// hadSocket says that messages could be pushed to it.
	hadSocket bool
}

func senderOf(who repowire.Peer) sender {
	s := sender{hadSocket: who.Connected}
	s.Caller = desk.Caller{Principal: run.Principal{Name: who.Name, ID: who.ID, Circle: who.Circle}, Role: desk.Peer, Dir: who.Path}
	if who.IsHuman() {
		s.Role = desk.Person
	}
	return s
}

func (s sender) isRegistered() bool { return s.ID != "" }

// MarshalJSON stores what is needed to answer a sender, under the daemon's names for those fields.
func (s sender) MarshalJSON() ([]byte, error) {
	return json.Marshal(repowire.Peer{ID: s.ID, Name: s.Name, Circle: s.Circle, Connected: s.hadSocket})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (s *sender) UnmarshalJSON(data []byte) error {
	var who repowire.Peer
	if err := json.Unmarshal(data, &who); err != nil {
		return err
	}
	*s = senderOf(who)
	return nil
}

// senderCacheLife is how long a sender's identity is used again for commands that only read.
const senderCacheLife = 2 * time.Second

// A senderCache remembers for a moment who has just asked. It saves one of the two calls
// that each `status` costs the daemon, which matters when an agent polls.
type senderCache struct {
	mu      sync.Mutex
	emptied time.Time
	byName  map[string]sender
}

func (c *senderCache) get(from string) (sender, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, ok := c.byName[from]
	return s, ok && time.Since(c.emptied) <= senderCacheLife
}

func (c *senderCache) put(from string, s sender) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.emptied) > senderCacheLife {
		c.emptied = time.Now()
		c.byName = map[string]sender{}
	}
	c.byName[from] = s
}

// identify asks the daemon who sent m, and waits for a daemon that is away.
// It fails only if ctx is done first.
func (p *peer) identify(ctx context.Context, m repowire.Message) (sender, error) {
	var who repowire.Peer
	err := whileAway(ctx, func() (err error) {
		who, err = p.client.Asker(ctx, m)
		return err
	})
	if err != nil || ctx.Err() != nil { // The sender may be unregistered, as the repowire CLI is.
		return senderOf(repowire.Peer{Name: m.From}), ctx.Err()
	}
	s := senderOf(who)
	p.senders.put(m.From, s)
	return s, nil
}

// identifyFor is identify for the sender of a command. Only a command that
// changes nothing may rest on what the daemon said a moment ago.
func (p *peer) identifyFor(ctx context.Context, m repowire.Message, verb desk.Verb) (s sender, err error) {
	s, cached := p.senders.get(m.From)
	if !cached || !verb.Reads() {
		s, err = p.identify(ctx, m)
	}
	if m.Human {
		s.Role = desk.Person
	}
	return s, err
}

// locate finds someone on the mesh now. One who has lost their id is known by name
// and circle, and then a peer with a socket comes before one without.
func (p *peer) locate(ctx context.Context, who run.Principal) (repowire.Peer, error) {
	// A chat surface's name means the person, and not the bot that is registered under it.
	// An agent that has the person's name in another circle goes by its id.
	if human, ok := p.client.Human(); ok && p.sameName(who.Name, human.Name) {
		isNamesake := who.ID != "" && strings.EqualFold(who.Name, human.Name)
		if !isNamesake {
			return human, nil
		}
	}

	var found repowire.Peer
	if who.ID != "" {
		var err error
		found, err = p.client.Lookup(ctx, who.ID)
		if found.Connected || errors.Is(err, repowire.ErrAway) {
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
