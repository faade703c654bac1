package peer

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"feature-factory/mesh/repowire"
	"feature-factory/prime/delivery"
	"feature-factory/prime/desk"
	"feature-factory/prime/redact"
)

const (
	peerIDSetting = "mesh.peer_id"
	// stopGrace is how long a stop waits for what is being sent.
	stopGrace = 3 * time.Second
)

// Config says who the peer is on the mesh, and whom it serves.
type Config struct {
	Find   func() (repowire.Endpoint, error)
	Circle string
	// Path is a lasting directory. The mesh takes it as part of the peer's identity.
	Path  string
	Store Store

	// Policy returns the policy as of the desk's last Refresh. It is called
	// often, and must not block. Nil means the zero Policy.
	Policy func() Policy

	Pace Pace
	Log  *slog.Logger
}

// A Policy is what the operator may change while the peer stays on the mesh.
type Policy struct {
	// ReportTo names the peers that get a copy of every result.
	ReportTo []string
	Triggers []Trigger
}

// Pace says how often an asker hears of a run. Each notify can cost it a paid turn.
type Pace struct {
	// Gap is the least time between two reports of a new phase.
	Gap time.Duration
	// Heartbeat is the longest silence while a run works.
	Heartbeat time.Duration
	// AskAgain is the pause before a gate that got no clear answer is asked again. It grows fivefold each time.
	AskAgain time.Duration
	// JobPoll is the time between two checks of whether a job has been cancelled.
	JobPoll time.Duration
	// Inbox is how long a result or a gate can be undeliverable before the daemon's human peer is told too.
	Inbox time.Duration
}

// DefaultPace returns the pace that the manual describes.
func DefaultPace() Pace {
	return Pace{
		Gap:       2 * time.Minute,
		Heartbeat: time.Hour,
		AskAgain:  2 * time.Second,
		JobPoll:   5 * time.Second,
		Inbox:     10 * time.Minute,
	}
}

type peer struct {
	Config
	client *repowire.Client
	// desk knows people by the names under which the mesh delivers their messages.
	desk desk.Desk
	// configuredAccess returns the access with the names that the operator wrote.
	configuredAccess func() desk.Access

	// ctx ends all that the peer has under way.
	ctx context.Context
	// sending outlasts ctx, since a send that is cut short may have arrived, and would be repeated.
	sending    context.Context
	goroutines sync.WaitGroup
	// joined tells maintainDescription of each join.
	joined    chan struct{}
	senders   senderCache
	sequencer sequencer

	mu      sync.Mutex
	stopped bool                // Once it is set, no message gets a goroutine.
	inbox   map[string]*inbound // These messages have yet to be answered.
}

// Run serves the mesh until ctx is done, or returns [repowire.ErrKilled]. The next Run resumes
// all that this one leaves unanswered, even under another name or in another circle.
func Run(ctx context.Context, d desk.Desk, cfg Config) error {
	if cfg.Policy == nil {
		cfg.Policy = func() Policy { return Policy{} }
	}
	p := &peer{
		Config:           cfg,
		desk:             d,
		configuredAccess: d.CurrentAccess,
		joined:           make(chan struct{}, 1),
		inbox:            map[string]*inbound{},
	}
	p.desk.Access = p.resolvedAccess

	var id string
	idErr := p.Store.Setting(peerIDSetting, &id)
	unanswered, inboxErr := loadInbox(p.Store, d.Name)
	copied, copiedErr := p.loadCopiesCursor()
	if err := errors.Join(idErr, inboxErr, copiedErr); err != nil {
		return err
	}
	p.client = repowire.New(repowire.Config{
		Find: cfg.Find, Name: d.Name, Circle: cfg.Circle, Path: cfg.Path, PeerID: id, Log: cfg.Log,
	})

	var stop, leave context.CancelFunc
	p.ctx, stop = context.WithCancel(ctx)
	p.sending, leave = context.WithCancel(context.WithoutCancel(ctx))
	for _, t := range unanswered {
		p.serve(t)
	}
	p.goroutines.Go(p.askAtGates)
	p.goroutines.Go(p.maintainDescription)
	p.goroutines.Go(func() { p.copyResults(copied) })
	left := make(chan error, 1)
	go func() {
		defer stop()
		left <- p.client.Run(p.sending, p)
	}()

	<-p.ctx.Done()
	defer time.AfterFunc(stopGrace, leave).Stop()
	p.mu.Lock()
	p.stopped = true
	p.mu.Unlock()
	p.goroutines.Wait()
	leave()
	err := <-left
	if ctx.Err() != nil {
		return nil // The caller asked for the stop, so the client's error is only its echo.
	}
	return err
}

// Joined implements [repowire.Handler].
func (p *peer) Joined(self repowire.Peer) {
	p.warn(p.Store.SetSetting(peerIDSetting, self.ID), "cannot store our peer id")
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
		return p.receiveAsk(m)
	case repowire.Broadcast:
		p.receiveBroadcast(m)
	default: // A notify never starts anything.
		if id, ok := m.Withdrawn(); ok {
			p.withdraw(id)
		}
	}
	return nil
}

// awaitMesh waits until we are on the mesh. It fails only if ctx is done first.
func (p *peer) awaitMesh(ctx context.Context) error {
	return delivery.Retry(ctx, func() error {
		if _, joined := p.client.Self(); !joined {
			return repowire.ErrAway
		}
		return nil
	})
}

// latestPolicy returns the policy with any edit that the operator has just saved.
func (p *peer) latestPolicy() Policy {
	_ = p.desk.Refresh() // While the settings are broken, the last good policy stays in force.
	return p.Policy()
}

// warn logs err unless it is nil, or the peer is stopping.
func (p *peer) warn(err error, what string, args ...any) {
	if err != nil && p.ctx.Err() == nil {
		p.Log.Warn(what, append(args, "error", err)...)
	}
}

// whileAway repeats a call for as long as the daemon is away. It returns
// the call's last error, or ctx's if that is done first.
func whileAway(ctx context.Context, call func() error) error {
	return delivery.Retry(ctx, func() error {
		err := call()
		if errors.Is(err, repowire.ErrAway) {
			return err
		}
		return delivery.Permanent(err)
	})
}
