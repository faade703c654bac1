package pool

import (
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"
	"time"

	"feature-factory/prime/machines"
	"feature-factory/prime/pool/store"
	"feature-factory/prime/queue"
)

// A peer is a machine of the pool, as the database last had it.
type peer struct {
	store.Machine
	report report
	seen   time.Time // by this machine's clock
	silent bool
}

// A roster has the machines as they were at the last beat. It is safe for concurrent use.
type roster struct {
	pace   Pace
	peers  atomic.Pointer[[]peer]
	relief atomic.Pointer[queue.Relief] // of the pool's daily cap, when that was last reached
}

// read brings the roster up to date, and returns it.
func (r *roster) read(ctx context.Context, c *connection) ([]peer, error) {
	rows, err := c.Machines(ctx)
	if err != nil {
		return nil, err
	}
	peers := make([]peer, len(rows))
	for i, row := range rows {
		peers[i] = peer{Machine: row, seen: time.Now().Add(-row.Silence), silent: row.Silence > r.pace.Silent || row.Forgotten}
		_ = json.Unmarshal(row.Report, &peers[i].report) // One that has been refused for its version may have given none.
	}
	r.peers.Store(&peers)
	return peers, nil
}

// all returns every machine, including those that were lately forgotten. They must not be changed.
func (r *roster) all() []peer {
	if peers := r.peers.Load(); peers != nil {
		return *peers
	}
	return nil
}

// find returns the first machine that matches, and has not been forgotten.
func (r *roster) find(match func(peer) bool) (peer, bool) {
	for _, p := range r.all() {
		if !p.Forgotten && match(p) {
			return p, true
		}
	}
	return peer{}, false
}

func named(name string) func(peer) bool {
	return func(p peer) bool { return strings.EqualFold(p.Name, strings.TrimSpace(name)) }
}

func withID(id string) func(peer) bool { return func(p peer) bool { return p.ID == id } }

func isFront(p peer) bool { return p.Front }

// state returns whether the machine takes work, given the version that all must have.
func (p peer) state(version string) machines.State {
	switch {
	case p.Version != version:
		return machines.Refused
	case p.silent:
		return machines.Silent
	case p.Draining && p.report.Live == 0:
		return machines.Drained
	case p.Draining:
		return machines.Draining
	default:
		return machines.Ready
	}
}
