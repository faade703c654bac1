package control

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/google/uuid"

	"feature-factory/prime/desk"
	"feature-factory/prime/offline"
	"feature-factory/prime/refusal"
)

const (
	// Patience is how long a service gets to come up.
	Patience = 10 * time.Second
	// restartGrace is how long a service that has vanished is left to its service
	// manager, before a client starts one of its own.
	restartGrace = 2 * time.Second
)

// ErrNoService is returned when no service answers and the client may not start one.
var ErrNoService = errors.New("no feature-factory service is running")

// A Client calls the service. It is safe for concurrent use.
type Client struct {
	Socket  string
	Version string
	Dir     string   // the caller's working directory
	Env     []string // passed to the runs that it starts or resumes
	// Role is the caller's. Whoever can open the socket is the operator, and may give up some of those rights.
	Role desk.Role
	// Key makes a command take effect once however many clients give it, so a client
	// that has one is for one command. "" gives each call a key of its own.
	Key string

	// Start, if set, starts a service when none answers. Several clients may do
	// so at once, since only one service can take the lock. It runs beside the
	// call, so it may go on to watch the service for as long as [Patience], and
	// return why that failed. Its error counts only if no service answers.
	Start func() error
	// StartsToRead, if set, reports whether a call that only reads is worth starting a service for.
	StartsToRead func() bool
	// Offline, if set, opens the factory for a call that reads or stops, when the service does not answer it.
	// It also returns the factory's name.
	Offline func(context.Context, Need) (*offline.State, string, error)

	// anyVersion has the client speak as whichever version the service is. What stops
	// work keeps its form from one version to the next, so that an upgrade never stands in its way.
	anyVersion bool
	reached    atomic.Bool // a service has answered this client before
}

func (c *Client) caller() desk.Caller {
	return desk.Caller{Role: c.Role, Dir: c.Dir, Env: c.Env, Key: cmp.Or(c.Key, uuid.NewString()), Zone: desk.ZoneOf(time.Now())}
}

// Direct returns a client for the same caller that only calls a running service:
// it starts none, and does nothing without one.
func (c *Client) Direct() *Client {
	return &Client{Socket: c.Socket, Version: c.Version, Dir: c.Dir, Env: c.Env, Role: c.Role, Key: c.Key}
}

// call repeats a call until it is answered. If no service is there, it starts one if c allows.
func (m method[In, Out]) call(ctx context.Context, c *Client, in In) (Out, error) {
	req := request[In]{Caller: c.caller(), In: in}
	version := c.Version
	began := time.Now()
	var started chan error // nil until this call has started a service; closed once Start has returned
	pauses := &backoff.ExponentialBackOff{
		InitialInterval: time.Millisecond, Multiplier: 1.3, MaxInterval: 100 * time.Millisecond,
	}

	return backoff.Retry(ctx, func() (out Out, err error) {
		// This is read first, because a start can fail while another client's succeeds.
		var failure error
		watching := started != nil
		select {
		case failure = <-started:
			watching = false
		default:
		}
		err = c.post(ctx, m.path, version, req, &out)
		dial, _ := errors.AsType[*net.OpError](err)
		mismatch, mismatched := errors.AsType[versionError](err)
		switch {
		case err != nil && ctx.Err() != nil:
			return out, backoff.Permanent(ctx.Err())
		case err == nil || errors.Is(err, errCutOff):
			began = time.Now()
			started = nil
			return out, err
		case mismatched && c.anyVersion && version == c.Version:
			version = mismatch.version()
			return out, err
		case dial == nil || dial.Op != "dial":
			return out, backoff.Permanent(err)
		case c.Start == nil:
			return out, backoff.Permanent(ErrNoService)
		case failure != nil:
			return out, backoff.Permanent(failure)
		case !watching && time.Since(began) > Patience:
			return out, backoff.Permanent(fmt.Errorf("%w, and none came up; `feature-factory serve` shows why", ErrNoService))
		case started == nil && (!c.reached.Load() || time.Since(began) > restartGrace):
			started = c.start()
		}
		return out, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(200))
}

// start calls Start beside the caller, and closes the channel after its result.
func (c *Client) start() chan error {
	result := make(chan error, 1)
	go func() {
		defer close(result)
		result <- c.Start()
	}()
	return result
}

// A versionError says that the service is another version of this program.
type versionError string

func (e versionError) Error() string { return string(e) }

// version returns the service's version. Released services give it only in the words of their refusal.
func (e versionError) version() string {
	_, rest, _ := strings.Cut(string(e), " is feature-factory ")
	version, _, _ := strings.Cut(rest, ", and this client is ")
	return version
}

// errCutOff marks a call that the service may have carried out before it went away.
var errCutOff = errors.New("the service went away")

// post makes one call on a connection of its own, so that none is ever stale.
func (c *Client) post(ctx context.Context, path, version string, in, out any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://service"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set(versionHeader, version)
	conn, err := new(net.Dialer).DialContext(ctx, "unix", c.Socket)
	if err != nil {
		return err
	}
	c.reached.Store(true)
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return conn, nil },
	}
	defer conn.Close()
	resp, err := transport.RoundTrip(req)
	if err == nil {
		defer resp.Body.Close()
		body, err = io.ReadAll(resp.Body)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", errCutOff, err)
	case resp.StatusCode == http.StatusOK:
		return decodeReply(body, out)
	case resp.StatusCode == http.StatusUnprocessableEntity:
		return &refusal.Error{Cause: strings.TrimSpace(string(body))}
	case resp.StatusCode == http.StatusConflict:
		return versionError(strings.TrimSpace(string(body)))
	default:
		return errors.New(strings.TrimSpace(string(body)))
	}
}
