package peer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/repowire"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// Allow lists who may ask: the named peers, and everyone in the named circles.
// The zero value allows all.
type Allow struct{ Peers, Circles []string }

func listed(names []string, name string) bool {
	return name != "" && slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

func (p Policy) allowed(who repowire.Peer) bool {
	return len(p.Allow.Peers)+len(p.Allow.Circles) == 0 || p.approves(who.Name) ||
		listed(p.Allow.Peers, who.Name) || listed(p.Allow.Circles, who.Circle)
}

func (p Policy) approves(name string) bool { return listed([]string{p.Approver}, name) }

func partyOf(who repowire.Peer) run.Party {
	return run.Party{Name: who.Name, ID: who.ID, Circle: who.Circle}
}

func (p Policy) caller(who repowire.Peer, m repowire.Message) supervisor.Caller {
	c := supervisor.Caller{
		Party:    partyOf(who),
		Human:    m.Human || who.IsHuman(),
		Approver: p.approves(who.Name),
		Dir:      who.Path,
	}
	c.Overruled = p.Approver != "" && !c.Approver && !c.Human
	return c
}

// permit refuses what the configuration keeps from a sender. Who may control
// which run is the supervisor's to say.
func (p Policy) permit(who repowire.Peer, c supervisor.Caller, verb ask.Verb) error {
	switch {
	case !p.allowed(who):
		return refusal.New("%s is not among the peers or circles that may ask this factory", who.Name).
			Then("Its operator can add it under allow in the configuration.")
	case (verb == ask.Approve || verb == ask.Changes) && c.Overruled:
		return refusal.New("gates here are answered by %s", p.Approver).Then("Nothing was decided.")
	}
	return nil
}

// addressee returns who is asked a run's questions, and false if nobody on the mesh is.
func (p Policy) addressee(r run.Run) (run.Party, bool) {
	if p.Approver != "" {
		return run.Party{Name: p.Approver}, true
	}
	return r.Asker(), r.Asker().Name != ""
}

func (p Policy) addresses(r run.Run, who run.Party) bool {
	if p.Approver != "" {
		return p.approves(who.Name)
	}
	return r.Asker().Is(who)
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
	err := persist(ctx, func() (err error) {
		if who, err = p.client.Asker(ctx, m); errors.Is(err, repowire.ErrAway) || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		} else if err != nil {
			who = repowire.Peer{Name: m.From}
		}
		return nil
	})
	if who.ID != "" {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.known[m.From] = who
	}
	return who, err
}

// locate finds a party now. One that has lost its id is known by its name and
// circle, and a peer with a socket comes before one without.
func (p *peer) locate(ctx context.Context, who run.Party) (repowire.Peer, error) {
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
