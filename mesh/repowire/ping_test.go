package repowire

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
)

// A bufferedConn takes writes without waiting for its reader, as a TCP socket does and a pipe does not.
type bufferedConn struct {
	net.Conn
	writes chan []byte
}

func (c bufferedConn) Write(b []byte) (int, error) {
	c.writes <- slices.Clone(b)
	return len(b), nil
}

// A oneConnListener accepts one connection.
type oneConnListener struct{ conns chan net.Conn }

func (l oneConnListener) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (oneConnListener) Close() error   { return nil }
func (oneConnListener) Addr() net.Addr { return &net.TCPAddr{} }

// socketPair returns both ends of a websocket that is all in memory, so that it can run on synctest's clock.
func socketPair(t *testing.T, daemon *websocket.AcceptOptions) (near, far *websocket.Conn) {
	t.Helper()
	nearPipe, farPipe := net.Pipe()
	buffered := bufferedConn{farPipe, make(chan []byte, 1000)}
	listener := oneConnListener{make(chan net.Conn, 1)}
	listener.conns <- buffered
	close(listener.conns)

	accepted := make(chan *websocket.Conn, 1)
	var running sync.WaitGroup
	running.Go(func() {
		// Serve returns once it has accepted the one connection, which it goes on serving.
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			conn, err := websocket.Accept(w, r, daemon)
			if err != nil {
				t.Error(err)
			}
			accepted <- conn
		}))
	})
	running.Go(func() {
		for {
			select {
			case b := <-buffered.writes:
				_, _ = farPipe.Write(b) // It fails only as the test ends.
			case <-t.Context().Done():
				return
			}
		}
	})

	dial := func(context.Context, string, string) (net.Conn, error) { return nearPipe, nil }
	options := &websocket.DialOptions{HTTPClient: &http.Client{Transport: &http.Transport{DialContext: dial}}}
	near, _, err := websocket.Dial(t.Context(), "ws://daemon.invalid", options) //nolint:bodyclose // Dial owns the body.
	if err != nil {
		t.Fatal(err)
	}
	near.SetReadLimit(-1)
	far = <-accepted
	t.Cleanup(func() {
		_ = near.CloseNow()
		_ = far.CloseNow()
		running.Wait()
	})
	return near, far
}

// A slowHandler takes an hour over each message.
type slowHandler struct{}

func (slowHandler) Joined(Peer) {}

func (slowHandler) Receive(Message) error {
	time.Sleep(time.Hour)
	return nil
}

// reading returns a session whose read loop serves a slowHandler, and the daemon's end of its socket.
func reading(t *testing.T, daemon *websocket.AcceptOptions) (*session, *websocket.Conn) {
	t.Helper()
	near, far := socketPair(t, daemon)
	s := &session{conn: near, log: slog.New(slog.DiscardHandler)}
	go s.read(t.Context(), slowHandler{}) //nolint:errcheck // It ends with the test.
	return s, far
}

func TestASlowHandlerDoesNotLoseTheSocket(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s, far := reading(t, nil)
		far.CloseRead(t.Context()) // This answers pings.
		if err := far.Write(t.Context(), websocket.MessageText, []byte(`{"type":"notify","text":"hello"}`)); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		time.Sleep(time.Second) // The handler then ends between two time limits of the ping, and not at one.

		began := time.Now()
		if err := s.ping(t.Context()); err != nil {
			t.Fatal(err)
		}
		if waited := time.Since(began); waited <= pingTimeout {
			t.Errorf("the pong came after %s, so the handler did not delay it", waited)
		}
	})
}

// beginFrame starts a frame from the daemon's end, and returns a function that sends more of it.
func beginFrame(t *testing.T, far *websocket.Conn) (sendMore func()) {
	t.Helper()
	frame, err := far.Writer(t.Context(), websocket.MessageText)
	if err != nil {
		t.Fatal(err)
	}
	return func() {
		if _, err := frame.Write(bytes.Repeat([]byte(" "), 1<<16)); err != nil {
			t.Error(err)
		}
		synctest.Wait()
	}
}

func TestAFrameThatArrivesSlowlyDoesNotLoseTheSocket(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s, far := reading(t, &websocket.AcceptOptions{OnPingReceived: func(context.Context, []byte) bool { return false }})
		far.CloseRead(t.Context()) // This takes pings, whose pongs would have to wait behind the frame.
		sendMore := beginFrame(t, far)
		failed := make(chan error, 1)
		go func() { failed <- s.ping(t.Context()) }()

		for range 6 {
			time.Sleep(pingTimeout * 2 / 5)
			sendMore()
		}
		select {
		case err := <-failed:
			t.Fatalf("the ping ended while a frame was arriving: %v", err)
		default:
		}
		if err := <-failed; err == nil {
			t.Error("the ping succeeded, though the socket fell silent in the middle of a frame")
		}
	})
}

func TestASilentSocketIsLost(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s, _ := reading(t, nil)
		if err := s.ping(t.Context()); err == nil {
			t.Error("a ping that nobody answered succeeded")
		}
	})
}
