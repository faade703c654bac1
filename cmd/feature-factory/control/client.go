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
	"feature-factory/prime/refusal"
	"feature-factory/prime/supervisor"
)

const (
	// Patience is how long a service gets to come up.
	Patience = 10 * time.Second
	// comeback is how long a service that has vanished is left to its service
	// manager, before a client starts one of its own.
	comeback = 2 * time.Second
)

// ErrNoService is returned when no service answers and the client may not start one.
var ErrNoService = errors.New("no feature-factory service is running")

// A Client calls the service. It is safe for concurrent use.
type Client struct {
	Socket  string
	Version string
	Dir     string   // the caller's working directory
	Env     []string // lent to the runs that it starts or resumes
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
	// Offline, if set and Start is not, opens a desk to read from when no service answers.
	Offline func() (desk.Desk, error)
	// Standby, if set, opens the desk that carries out a vital verb
	// when the service has failed to.
	Standby func(context.Context) (desk.Desk, error)

	reached atomic.Bool
}

func (c *Client) caller() desk.Caller {
	return desk.Caller{Role: c.Role, Dir: c.Dir, Env: c.Env, Key: cmp.Or(c.Key, uuid.NewString())}
}

// Do is [desk.Desk.Do].
func (c *Client) Do(ctx context.Context, command desk.Command) (desk.Reply, error) {
	command.Given = time.Now() // it must not act on what happens while a service starts or is stuck
	if row, _ := command.Verb.Row(); row.Vital && c.Standby != nil {
		return c.doRegardless(ctx, command)
	}
	return doMethod.call(ctx, c, command)
}

// Launch is [desk.Desk.Launch].
func (c *Client) Launch(ctx context.Context, l supervisor.Launch) (desk.Launched, error) {
	return launchMethod.call(ctx, c, l)
}

// Wait is [desk.Desk.Wait], for at most limit.
func (c *Client) Wait(ctx context.Context, run string, cursor int64, limit time.Duration) (desk.Update, error) {
	return waitMethod.call(ctx, c, waitArgs{run, cursor, limit})
}

// Report is [desk.Desk.Report].
func (c *Client) Report(ctx context.Context, run string) (desk.Report, error) {
	return reportMethod.call(ctx, c, run)
}

// Artifact returns a file that was shown at a run's last gate.
func (c *Client) Artifact(ctx context.Context, run, name string) (string, error) {
	return artifactMethod.call(ctx, c, artifactArgs{run, name})
}

// Log is [desk.Desk.Log].
func (c *Client) Log(ctx context.Context, req desk.LogRequest) (desk.Log, error) {
	return logMethod.call(ctx, c, req)
}

// Sandboxes is [desk.Desk.SandboxesOf].
func (c *Client) Sandboxes(ctx context.Context, measure bool) ([]supervisor.Holding, error) {
	return sandboxesMethod.call(ctx, c, measure)
}

// Serve hands repositories to the service.
func (c *Client) Serve(ctx context.Context, repos []supervisor.Repo) error {
	_, err := serveMethod.call(ctx, c, repos)
	return err
}

// Info describes the service, whatever its version.
func (c *Client) Info(ctx context.Context) (Info, error) { return infoMethod.call(ctx, c, struct{}{}) }

func (m method[In, Out]) call(ctx context.Context, c *Client, in In) (Out, error) {
	req := request[In]{Caller: c.caller(), In: in}
	began := time.Now()
	var started chan error // nil until this call has started a service; closed once Start has returned
	pauses := &backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 1.3, MaxInterval: 100 * time.Millisecond}

	return backoff.Retry(ctx, func() (out Out, err error) {
		// This is read first, because a start can fail while another client's succeeds.
		var failure error
		watching := started != nil
		select {
		case failure = <-started:
			watching = false
		default:
		}
		err = c.post(ctx, m.path, req, &out)
		dial, _ := errors.AsType[*net.OpError](err)
		switch {
		case err != nil && ctx.Err() != nil:
			return out, backoff.Permanent(ctx.Err())
		case err == nil || errors.Is(err, errCutOff):
			began, started = time.Now(), nil
			return out, err
		case dial == nil || dial.Op != "dial":
			return out, backoff.Permanent(err)
		case c.Start == nil && c.Offline != nil:
			return m.offline(ctx, c, req)
		case c.Start == nil:
			return out, backoff.Permanent(ErrNoService)
		case failure != nil:
			return out, backoff.Permanent(failure)
		case !watching && time.Since(began) > Patience:
			return out, backoff.Permanent(fmt.Errorf("%w, and none came up; `feature-factory serve` shows why", ErrNoService))
		case started == nil && (!c.reached.Load() || time.Since(began) > comeback):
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

func (m method[In, Out]) offline(ctx context.Context, c *Client, req request[In]) (out Out, err error) {
	d, err := c.Offline()
	if err != nil {
		return out, backoff.Permanent(err)
	}
	defer d.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if m.path == waitMethod.path { // nothing changes without a service
		cancel()
	}
	out, err = m.do(ctx, d, req.Caller, req.In)
	return out, backoff.Permanent(err)
}

// A versionError says that the service is another version of this program.
type versionError string

func (e versionError) Error() string { return string(e) }

// errCutOff marks a call that the service may have carried out before it went away.
var errCutOff = errors.New("the service went away")

// post makes one call on a connection of its own, so that none is ever stale.
func (c *Client) post(ctx context.Context, path string, in, out any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://service"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set(versionHeader, c.Version)
	conn, err := new(net.Dialer).DialContext(ctx, "unix", c.Socket)
	if err != nil {
		return err
	}
	c.reached.Store(true)
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}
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
