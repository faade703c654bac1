// Package machinestest has a pool that needs no database, for the tests of the desk and the doors.
package machinestest

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"feature-factory/prime/machines"
	"feature-factory/prime/queue"
	"feature-factory/prime/refusal"
)

// A Pool is a [machines.Pool] in memory. It is safe for concurrent use.
type Pool struct {
	machines.Pool // It is nil, so a call that no door makes by itself panics.

	mu   sync.Mutex
	all  []machines.Machine
	down error
}

// New returns a pool as its front sees it. The front is hub. The member mac-mini is at work, and attic is silent.
func New() *Pool {
	now := time.Now()
	return &Pool{all: []machines.Machine{{
		Name: "hub", Front: true, State: machines.Ready, Version: "1.0", Tags: []string{},
		Repos: []string{"github.com/example/shop"}, Slots: 2, Seen: now,
	}, {
		Name: "attic", State: machines.Silent, Version: "1.0", Tags: []string{"gpu"},
		Repos: []string{"github.com/example/shop"}, Slots: 2, Busy: 1, Live: 1, Seen: now.Add(-12 * time.Minute),
	}, {
		Name: "mac-mini", State: machines.Ready, Version: "1.0", Tags: []string{"macos", "xcode"},
		Repos: []string{"github.com/example/payroll", "github.com/example/shop"}, Slots: 4, Busy: 2, Live: 3, Seen: now,
		Spent: queue.Spend{Cost: 12.5}, Share: queue.Spend{Cost: 40},
		Faults: []string{"payroll has no token"},
	}}}
}

// SetDown has every call that needs the database fail with err.
func (p *Pool) SetDown(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = err
}

// Name implements [machines.Pool].
func (p *Pool) Name() string { return "hub" }

// IsFront implements [machines.Pool].
func (p *Pool) IsFront() bool { return true }

// PrivatePlaces implements [machines.Pool].
func (p *Pool) PrivatePlaces() []string { return []string{"/Users/builder"} }

// Send implements [machines.Pool]. No other machine answers.
func (p *Pool) Send(context.Context, machines.Letter) (json.RawMessage, error) {
	return nil, machines.ErrUnheard
}

// Machines implements [machines.Pool].
func (p *Pool) Machines(context.Context) ([]machines.Machine, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.down != nil {
		return nil, p.down
	}
	return slices.Clone(p.all), nil
}

// LastKnown implements [machines.Pool].
func (p *Pool) LastKnown() []machines.Machine {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.all)
}

// Change implements [machines.Pool].
func (p *Pool) Change(_ context.Context, action machines.Action, name string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.down != nil {
		return p.down
	}
	i := slices.IndexFunc(p.all, func(m machines.Machine) bool { return strings.EqualFold(m.Name, name) })
	if i < 0 {
		return refusal.New("there is no machine %q", name).Then("`machines` shows them.")
	}
	switch m := &p.all[i]; {
	case action == machines.Forget && m.State != machines.Silent:
		return refusal.New("%s is still heard from", m.Name).Then("Stop its service first.")
	case action == machines.Forget:
		p.all = slices.Delete(p.all, i, i+1)
	case m.State == machines.Silent: // That state hides the others.
	case action == machines.Resume:
		m.State = machines.Ready
	case m.Live > 0:
		m.State = machines.Draining
	default:
		m.State = machines.Drained
	}
	return nil
}

// Load implements [machines.Pool].
func (p *Pool) Load(own queue.Load) queue.Load {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.down != nil {
		own.PoolDown = p.down.Error()
	}
	return own
}
