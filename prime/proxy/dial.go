package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	socks "golang.org/x/net/proxy"
)

const (
	dialLimit = 30 * time.Second
	// headStart is how long an address is tried alone. A host's IPv6 address is often listed and never answers.
	headStart = 300 * time.Millisecond
)

// dial opens a connection along a route.
func (p *Proxy) dial(ctx context.Context, r route) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialLimit)
	defer cancel()
	if r.upstream == nil {
		return p.dialFirst(ctx, r.addresses, r.port)
	}
	address := net.JoinHostPort(r.upstream.Hostname(), cmp.Or(r.upstream.Port(), defaultPorts[r.upstream.Scheme]))
	conn, err := p.network.dial(ctx, "tcp", address)
	if err != nil {
		return nil, errUpstream
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	tunnel, err := throughUpstream(conn, r)
	if err != nil {
		return nil, err // The deferred cancel closes the connection.
	}
	stop()
	return tunnel, nil
}

// errUpstream stands in for errors that would tell the sandbox where the operator's proxy is.
var errUpstream = errors.New("the operator's proxy did not make the connection")

func upstreamAnswered(status int) error {
	return fmt.Errorf("%w, and answered %d %s", errUpstream, status, http.StatusText(status))
}

// dialFirst returns a connection to whichever of the addresses answers first.
func (p *Proxy) dialFirst(ctx context.Context, addresses []netip.Addr, port uint16) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	opened := make(chan net.Conn)
	failed := make(chan error, len(addresses))
	try := func(addr netip.Addr) {
		conn, err := p.network.dial(ctx, "tcp", netip.AddrPortFrom(addr.Unmap(), port).String())
		if err != nil {
			failed <- err
			return
		}
		select {
		case opened <- conn:
		case <-ctx.Done():
			_ = conn.Close()
			failed <- ctx.Err()
		}
	}
	var first error
	for started, ended := 0, 0; ended < len(addresses); {
		var next <-chan time.Time
		if started < len(addresses) {
			go try(addresses[started])
			started++
			next = time.After(headStart)
		}
		select {
		case conn := <-opened:
			return conn, nil
		case err := <-failed:
			first = cmp.Or(first, err)
			ended++
		case <-next:
		}
	}
	return nil, cmp.Or(first, errors.New("it has no address"))
}

// throughUpstream turns a connection to the operator's proxy into one to the route's target.
func throughUpstream(conn net.Conn, r route) (net.Conn, error) {
	switch r.upstream.Scheme {
	case "http":
		return connect(conn, r.String(), r.upstream.User)
	case "https":
		return connect(tls.Client(conn, &tls.Config{ServerName: r.upstream.Hostname()}), r.String(), r.upstream.User)
	}
	dialer, err := socks.FromURL(r.upstream, dialled{conn})
	if err != nil {
		return nil, errUpstream
	}
	if _, err := dialer.Dial("tcp", r.String()); err != nil {
		return nil, errUpstream
	}
	return conn, nil
}

// dialled hands the SOCKS client a connection that is already open.
type dialled struct{ conn net.Conn }

func (d dialled) Dial(_, _ string) (net.Conn, error) { return d.conn, nil }

// connect asks the HTTP proxy at the other end of conn for a tunnel to address.
func connect(conn net.Conn, address string, user *url.Userinfo) (net.Conn, error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		login := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+login)
	}
	if err := request.Write(conn); err != nil {
		return nil, errUpstream
	}
	reader := bufio.NewReader(io.LimitReader(conn, http.DefaultMaxHeaderBytes))
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return nil, errUpstream
	}
	if response.StatusCode/100 != 2 {
		return nil, upstreamAnswered(response.StatusCode)
	}
	return withUnread(conn, reader), nil
}
