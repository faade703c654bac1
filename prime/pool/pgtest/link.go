package pgtest

import (
	"context"
	"net"
	"net/url"
	"sync"
	"testing"
)

// A Link is one machine's network path to a server. It is safe for concurrent use.
type Link struct {
	URL string // This reaches the database through the link.

	server   string
	listener *net.TCPListener
	workers  sync.WaitGroup

	mu      sync.Mutex
	whole   chan struct{}   // It is closed while bytes may pass.
	current context.Context // It ends with the connections that there are now.
	drop    context.CancelFunc
}

// NewLink returns a link to the database at rawURL, which is closed when the test ends.
func NewLink(tb testing.TB, rawURL string) *Link {
	tb.Helper()
	u, err := url.Parse(rawURL)
	if err != nil {
		tb.Fatal(err)
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		tb.Fatal(err)
	}
	l := &Link{server: u.Host, listener: listener, whole: make(chan struct{})}
	u.Host = listener.Addr().String()
	l.URL = u.String()
	l.current, l.drop = context.WithCancel(context.Background())
	l.Heal()

	var accepting sync.WaitGroup
	accepting.Go(l.accept)
	tb.Cleanup(func() {
		listener.Close()
		accepting.Wait()
		l.Drop()
		l.workers.Wait()
	})
	return l
}

// Cut partitions the network. Bytes are held, and so is the news that one end has closed. A new connection gets no answer.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if isClosed(l.whole) {
		l.whole = make(chan struct{})
	}
}

// Heal ends a partition. What was held is delivered late, even if its sender has since given up.
func (l *Link) Heal() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !isClosed(l.whole) {
		close(l.whole)
	}
}

// Drop resets every connection, and so loses what was held. A link that is cut stays cut.
func (l *Link) Drop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.drop()
	l.current, l.drop = context.WithCancel(context.Background())
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (l *Link) accept() {
	for {
		client, err := l.listener.AcceptTCP()
		if err != nil {
			return
		}
		l.mu.Lock()
		ctx := l.current
		l.mu.Unlock()
		l.workers.Go(func() { l.carry(ctx, client) })
	}
}

// carry connects a client to the server until both have closed, or ctx is done.
func (l *Link) carry(ctx context.Context, client *net.TCPConn) {
	defer resetWith(ctx, client)()
	if !l.awaitWhole(ctx) {
		return
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", l.server)
	if err != nil {
		return
	}
	server := conn.(*net.TCPConn)
	defer resetWith(ctx, server)()
	var directions sync.WaitGroup
	directions.Go(func() { l.forward(ctx, client, server) })
	directions.Go(func() { l.forward(ctx, server, client) })
	directions.Wait()
}

// resetWith resets conn when ctx is done. The function that it returns closes conn in the ordinary way before that.
func resetWith(ctx context.Context, conn *net.TCPConn) func() {
	stop := context.AfterFunc(ctx, func() {
		_ = conn.SetLinger(0)
		conn.Close()
	})
	return func() {
		if ctx.Err() == nil && stop() {
			conn.Close()
		}
	}
}

func (l *Link) forward(ctx context.Context, from, to *net.TCPConn) {
	buffer := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buffer)
		if !l.awaitWhole(ctx) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			_ = to.CloseWrite()
			return
		}
	}
}

// awaitWhole waits until the link is not cut, and reports false if the connection has been dropped.
func (l *Link) awaitWhole(ctx context.Context) bool {
	l.mu.Lock()
	whole := l.whole
	l.mu.Unlock()
	select {
	case <-whole:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
