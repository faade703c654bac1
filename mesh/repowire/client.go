package repowire

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"time"

	"feature-factory/prime/util/sleep"

	"github.com/cenkalti/backoff/v5"
)

// Config says who to be on the mesh.
type Config struct {
	// Find locates the daemon. It is asked again on every join.
	Find func() (Endpoint, error)
	// Name is the name to hold, and Circle the circle to join ("default" if
	// empty). Path is a directory that exists and, like them, is part of the
	// identity: with another one the daemon gives another id.
	Name, Circle, Path string
	// PeerID is the id we had last time. It may be empty, stale or retired.
	PeerID string
	// Log receives changes of state. Nil discards them.
	Log *slog.Logger
}

// A Handler is what a Client serves. Both methods may call the Client.
type Handler interface {
	// Joined is called after each join, before any Receive, and again if our
	// name changes. It must not block.
	Joined(self Peer)
	// Receive is called for one message at a time, in order of arrival. The
	// receipt is sent when it returns; an error rejects the message, which
	// closes an ask and fails its sender.
	Receive(Message) error
}

// A Client is one peer on the mesh. Its calls are safe for concurrent use, have
// time limits, and fail with ErrAway while it is not joined.
type Client struct {
	cfg     Config
	session atomic.Pointer[session] // It is never nil: see noSession.
	human   atomic.Pointer[Peer]    // It is the daemon's human peer as of the last join.

	// Only Run uses these.
	id        string // id is the one to claim at the next join.
	hasJoined bool   // This process has joined under that id.
}

// New returns a client that is away until Run is called.
func New(cfg Config) *Client {
	cfg.Circle = cmp.Or(cfg.Circle, "default")
	cfg.Path = filepath.Clean(cfg.Path)
	cfg.Log = cmp.Or(cfg.Log, slog.New(slog.DiscardHandler))
	c := &Client{cfg: cfg, id: cfg.PeerID}
	c.session.Store(noSession())
	return c
}

// Run joins the mesh and serves h, rejoining whenever it must. It returns ctx's
// error, or ErrKilled, and calls h no more after that.
func (c *Client) Run(ctx context.Context, h Handler) error {
	pause := backoff.ExponentialBackOff{
		InitialInterval:     25 * time.Millisecond,
		MaxInterval:         2 * time.Second,
		Multiplier:          1.5,
		RandomizationFactor: 0.25,
	}
	var logged string // This is the last failure that was logged, so that a lasting one is logged once.
	for {
		s, err := c.join(ctx)
		if err == nil {
			logged = ""
			began := time.Now()
			err = c.serve(ctx, s, h)
			// A session that dies at once must not make for a tight loop.
			if time.Since(began) > pause.MaxInterval {
				pause.Reset()
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, ErrKilled) {
			return ErrKilled
		}
		trouble := err.Error()
		if s != nil || errors.Is(err, ErrAway) { // These are one failure, however each is worded.
			trouble = ErrAway.Error()
		}
		if trouble != logged {
			logged = trouble
			c.cfg.Log.Warn("not on the mesh; will keep trying", "cause", err)
		}
		if err := sleep.For(ctx, pause.NextBackOff()); err != nil {
			return err
		}
	}
}

// Self returns who we are now, and false while we are away.
func (c *Client) Self() (Peer, bool) {
	if self := c.session.Load().self.Load(); self != nil {
		return self.Peer, true
	}
	return Peer{}, false
}
