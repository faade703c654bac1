// Package peer is the factory as a member of the repowire mesh. It takes asks
// and broadcasts to the desk, and delivers status, gates and results.
//
// An ask is in the journal before its receipt is sent, and stays there until its
// answer has reached the asker. So every ask is carried out once and answered,
// whatever restarts; only a crash in the instant of sending repeats an answer.
// Runs start in the order in which they were asked for, and a command waits
// behind them only if it names a run that does not exist yet. Status is best
// effort: a notify that fails is dropped, and never disturbs a run.
package peer

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"feature-factory/mesh/repowire"
	"feature-factory/prime/desk"
	"feature-factory/prime/journal"
	"feature-factory/prime/redact"
)

const (
	peerIDSetting = "mesh.peer_id"
	// farewell is how long a stop waits for what is being sent.
	farewell = 3 * time.Second
)

// Config says who the factory is on the mesh, and whom it serves.
type Config struct {
	Find   func() (repowire.Endpoint, error)
	Circle string
	Path   string // a lasting directory, which is part of our identity

	// Policy returns the policy as of the supervisor's last Refresh. It is called
	// often, and must not block. Nil means the zero Policy.
	Policy func() Policy

	Pace Pace
	Log  *slog.Logger
}

// A Policy is what the operator may change while the peer stays on the mesh.
type Policy struct {
	ReportTo []string // get every result
	Triggers []Trigger
}

type peer struct {
	Config
	desk    desk.Desk          // its access has the names under which the mesh delivers
	written func() desk.Access // the access with the names that the operator wrote
	journal *journal.Journal
	client  *repowire.Client

	ctx     context.Context // of all that the peer has under way
	sending context.Context // outlasts ctx, since a send cut short may have arrived and would be repeated
	duties  sync.WaitGroup
	joined  chan struct{} // signals each join to keepDescription
	senders senders

	mu      sync.Mutex
	stopped bool                     // no duty may be added
	threads map[string]*thread       // those with something owed
	lanes   map[string]chan struct{} // see takeTurn; each is closed when the last command in its lane has been carried out
}

// Run serves the mesh until ctx is done, or returns [repowire.ErrKilled]. The next Run
// takes up all that this one still owes, even under another name or in another circle.
func Run(ctx context.Context, d desk.Desk, cfg Config) error {
	if cfg.Policy == nil {
		cfg.Policy = func() Policy { return Policy{} }
	}
	p := &peer{Config: cfg, desk: d, journal: d.Journal(), joined: make(chan struct{}, 1), threads: map[string]*thread{}, lanes: map[string]chan struct{}{}}
	var id string
	owed, err := journal.OpenThreads[*thread](p.journal)
	reported, reportErr := p.reported()
	if err := errors.Join(err, reportErr, p.journal.Setting(peerIDSetting, &id)); err != nil {
		return err
	}
	p.client = repowire.New(repowire.Config{Find: cfg.Find, Name: d.Name, Circle: cfg.Circle, Path: cfg.Path, PeerID: id, Log: cfg.Log})
	p.written, p.desk.Access = d.CurrentAccess, p.resolvedAccess

	var stop, leave context.CancelFunc
	p.ctx, stop = context.WithCancel(ctx)
	p.sending, leave = context.WithCancel(context.WithoutCancel(ctx))
	for _, t := range owed {
		p.take(t)
	}
	p.duties.Go(p.keepGates)
	p.duties.Go(p.keepDescription)
	p.duties.Go(func() { p.keepReporting(reported) })
	left := make(chan error, 1)
	go func() {
		defer stop()
		left <- p.client.Run(p.sending, p)
	}()

	<-p.ctx.Done()
	defer time.AfterFunc(farewell, leave).Stop()
	p.mu.Lock()
	p.stopped = true
	p.mu.Unlock()
	p.duties.Wait()
	leave()
	if err := <-left; ctx.Err() == nil {
		return err
	}
	return nil
}

// Joined implements [repowire.Handler].
func (p *peer) Joined(self repowire.Peer) {
	p.warn(p.journal.SetSetting(peerIDSetting, self.ID), "cannot store our peer id")
	select {
	case p.joined <- struct{}{}:
	default:
	}
}

// Receive implements [repowire.Handler]. An error rejects the message, so that its
// sender knows at once that it was not taken.
func (p *peer) Receive(m repowire.Message) error {
	m.Text = redact.URLs(m.Text)
	switch m.Kind {
	case repowire.Ask:
		return p.open(&thread{ID: m.ID, Message: m})
	case repowire.Broadcast:
		p.hear(m)
	default: // a notify never starts anything
		if id, ok := m.Withdrawn(); ok {
			p.withdraw(id)
		}
	}
	return nil
}

// awaitMesh waits until we are on the mesh. It fails only if ctx is done first.
func (p *peer) awaitMesh(ctx context.Context) error {
	return persist(ctx, func() error {
		if _, joined := p.client.Self(); !joined {
			return repowire.ErrAway
		}
		return nil
	})
}

// latestPolicy returns the policy with any edit that the operator has just saved.
func (p *peer) latestPolicy() Policy {
	_ = p.desk.Refresh() // the last good policy holds, and the supervisor refuses new work itself
	return p.Policy()
}

func (p *peer) warn(err error, what string, args ...any) {
	if err != nil && p.ctx.Err() == nil {
		p.Log.Warn(what, append(args, "error", err)...)
	}
}

// persist calls try until it succeeds, returns a [backoff.Permanent] error, or ctx is
// done. The pause is about a third of the time spent so far, and at most a minute.
func persist(ctx context.Context, try func() error) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, Multiplier: 1.3, RandomizationFactor: 0.2, MaxInterval: time.Minute}
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, try() },
		backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	return err
}

// whileAway repeats a call for as long as the daemon is away, and returns its
// last error, or ctx's if that is done first.
func whileAway(ctx context.Context, call func() error) error {
	return persist(ctx, func() error {
		err := call()
		if errors.Is(err, repowire.ErrAway) {
			return err
		}
		return backoff.Permanent(err) // which is nil for nil
	})
}
