package agent

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"syscall"
	"time"
)

const (
	greetingLimit = 10 * time.Second
	// queryLimit is for commands that only read.
	queryLimit = 15 * time.Second
	// actionLimit is longer than the 30 s that a daemon gives its worker, so that the daemon can report a worker's
	// failure before the call gives up.
	actionLimit = 45 * time.Second
)

// Hello is a daemon's greeting.
type Hello struct {
	AppVersion string `json:"appVersion"`
	Protocol   struct {
		Name    string `json:"name"`
		Version int    `json:"version"`
	} `json:"protocol"`
	PID          int      `json:"supervisorPid"`
	StartID      string   `json:"supervisorProcessStartId"`
	Capabilities []string `json:"serverCapabilities"`
}

// Identity tells one daemon process from another, even one with the same pid.
func (h Hello) Identity() string { return strconv.Itoa(h.PID) + "@" + h.StartID }

// A Client is one connection to a daemon. It runs no goroutines, and is for
// one goroutine at a time. It stays usable after a call is refused or gives up
// waiting: a late answer is skipped.
type Client struct {
	Hello Hello

	conn net.Conn
	in   *bufio.Reader
	// id is random because a daemon may answer a command id that it has seen
	// before from its journal, without running the command.
	id   string
	sent int
}

// Dial connects to the daemon on socket and waits for its greeting.
func Dial(ctx context.Context, socket string) (*Client, error) {
	if err := checkSocket(socket); err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	switch {
	case errors.Is(err, syscall.ENOENT), errors.Is(err, syscall.ECONNREFUSED):
		return nil, fmt.Errorf("%w on %s", ErrNoDaemon, socket)
	case err != nil:
		return nil, err
	}
	c, err := greet(ctx, conn)
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) { // A warden hangs up if its daemon is not there.
		return nil, fmt.Errorf("%w on %s: %w", ErrNoDaemon, socket, err)
	}
	return c, err
}

// greet waits for the daemon's greeting on conn, and returns a client. If that fails, it closes conn.
func greet(ctx context.Context, conn net.Conn) (*Client, error) {
	c := &Client{conn: conn, in: bufio.NewReader(conn), id: rand.Text()}
	err := c.within(ctx, greetingLimit, func() error {
		for l := new(line); ; {
			if err := l.read(c.in); err != nil {
				return err
			}
			var greeting struct {
				Type string `json:"type"`
				Hello
			}
			if decode(l.data, &greeting) && greeting.Type == "daemon_hello" {
				c.Hello = greeting.Hello
				return nil
			}
		}
	})
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("wait for the daemon's greeting: %w", err)
	}
	return c, nil
}

// Close closes the connection. The daemon and its sessions carry on.
func (c *Client) Close() error { return c.conn.Close() }

// call sends cmd once and, unless result is nil, decodes the answer into it.
func (c *Client) call(ctx context.Context, limit time.Duration, cmd command, result any) error {
	c.sent++
	cmd.ID = c.id + "-" + strconv.Itoa(c.sent)
	request, err := json.Marshal(envelope{"command", cmd.ID, protocol{"prime-agent.daemon", 7}, c.id, cmd})
	if err != nil {
		return fmt.Errorf("%s: %w", cmd.Type, err)
	}

	var (
		written int
		answer  response
	)
	err = c.within(ctx, limit, func() (err error) {
		written, err = c.conn.Write(append(request, '\n'))
		if err != nil {
			c.conn.Close() // Half a command would corrupt the next one.
			return err
		}
		answer, err = c.await(cmd.ID)
		return err
	})
	switch {
	case err != nil && written > 0:
		err = fmt.Errorf("%w: %w", ErrUnconfirmed, err)
	case err != nil:
	case !*answer.Success:
		err = refusal(cmp.Or(answer.Error, "refused without a reason"))
	case result != nil:
		err = json.Unmarshal(answer.Data, result)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", cmd.Type, err)
	}
	return nil
}

// await reads up to the response to the command with that id.
func (c *Client) await(id string) (response, error) {
	quoted := []byte(strconv.Quote(id))
	for l := new(line); ; {
		if err := l.read(c.in); err != nil {
			return response{}, err
		}
		if !bytes.Contains(l.data, quoted) {
			continue
		}
		if l.oversized() {
			return response{}, fmt.Errorf("the answer has %d bytes, over the limit of %d", l.size, maxLine)
		}
		var r response
		if json.Unmarshal(l.data, &r) == nil && r.Type == "response" && r.ID == id && r.Success != nil {
			return r, nil
		}
	}
}

// within runs exchange, and interrupts its reads and writes when ctx ends or
// limit has passed.
func (c *Client) within(ctx context.Context, limit time.Duration, exchange func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := c.conn.SetDeadline(time.Now().Add(limit)); err != nil {
		return err
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = c.conn.SetDeadline(time.Unix(1, 0)) // This fails only on a closed connection, which interrupts too.
	})
	err := exchange()
	if stop() {
		return err
	}
	<-interrupted // Otherwise the expired deadline could hit the next call.
	if err != nil {
		return ctx.Err()
	}
	return nil
}
