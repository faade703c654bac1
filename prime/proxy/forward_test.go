package proxy

import (
	"context"
	"io"
	"net"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

// forward runs Forward until the test ends, and returns the address at which it listens.
func forward(t *testing.T, socket string, port int) string {
	listener, done := listenTCP(t), make(chan bool)
	go func() {
		Forward(t.Context(), listener, socket, port)
		close(done)
	}()
	t.Cleanup(func() { receive(t, done) })
	return listener.Addr().String()
}

func TestForwardPassesBytesAndAHalfCloseToAnySocket(t *testing.T) {
	t.Parallel()
	address := forward(t, serveEach(listenUnix(t), answerAtEnd).String(), 0)
	first, second := dial(t, "tcp", address), dial(t, "tcp", address)
	equal(t, sendAll(t, second, "two"), "heard two")
	equal(t, sendAll(t, first, "one"), "heard one")
}

func TestForwardPassesAListedPortToAServerThatSpeaksFirst(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{Ports: []int{3306}})
	r.place("127.0.0.1:3306", serveEach(listenTCP(t), func(conn net.Conn) {
		_, _ = io.WriteString(conn, "greeting")
		answerAtEnd(conn)
	}))
	conn := dial(t, "tcp", forward(t, r.socket, 3306))
	hear(t, conn, "greeting")
	equal(t, sendAll(t, conn, "query"), "heard query")
}

func TestForwardHangsUpWhenThereIsNoWayOn(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{Ports: []int{8377}, Closed: meshAt("127.0.0.1:8377")})
	for _, address := range []string{
		forward(t, r.socket, 8377), forward(t, r.socket, 5432), forward(t, filepath.Join(t.TempDir(), "gone"), 0),
	} {
		equal(t, readAll(t, dial(t, "tcp", address)), "")
	}
	equal(t, r.dialled(), nil)
	equal(t, r.reported(), [][2]string{{"to reach the mesh", ""}, {"to reach port 5432 of this machine", "confine.ports: [5432]"}})
}

func TestForwardEndsItsConnectionsWithItsContext(t *testing.T) {
	t.Parallel()
	socket := serveEach(listenUnix(t), func(conn net.Conn) { _, _ = io.Copy(conn, conn) }).String()
	ctx, cancel := context.WithCancel(t.Context())
	listener, done := listenTCP(t), make(chan bool)
	go func() {
		Forward(ctx, listener, socket, 0)
		close(done)
	}()
	conn := dial(t, "tcp", listener.Addr().String())
	send(t, conn, "ping")
	hear(t, conn, "ping")
	cancel()
	receive(t, done)
	equal(t, readAll(t, conn), "")
}

func TestAddressAvoidsThePassedPorts(t *testing.T) {
	t.Parallel()
	equal(t, Address([]int{5432}), "127.0.0.1:31283")
	equal(t, Address([]int{31284, 31283}), "127.0.0.1:31285")
}

// TestOpen is one test, since Open listens on a fixed port.
func TestOpen(t *testing.T) {
	t.Parallel()
	const port = usualPort + 10
	r := setup(t, Rules{Ports: []int{port}})
	passed := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
	r.place(passed, serveHTTP(t, says("a local model")))

	taken := listenTCP(t).Addr().(*net.TCPAddr).Port
	if err := Open(t.Context(), r.socket, []int{port, taken}); err == nil {
		t.Fatal("a port that is taken was opened")
	}
	// This succeeds only if the failure has left no listener behind.
	ports := []int{port, port}
	must(t, Open(t.Context(), r.socket, ports))
	t.Cleanup(func() { awaitFree(t, Address(ports), passed) })

	t.Run("a passed port", func(t *testing.T) {
		t.Parallel()
		c := newClients(t, Address(ports))
		equal(t, c.run("curl", "-sS", "http://"+passed), "a local model")
	})
	t.Run("the proxy", func(t *testing.T) {
		t.Parallel()
		r.place("203.0.113.1:443", serveHTTPS(t, says("secure")))
		c := newClients(t, Address(ports))
		equal(t, c.run("curl", "-sS", "https://pkg.test/"), "secure")
	})
}

// awaitFree polls, because Open gives no signal when its listeners have closed.
func awaitFree(t *testing.T, addresses ...string) {
	deadline := time.Now().Add(patience)
	for _, address := range addresses {
		listener, err := net.Listen("tcp", address)
		for err != nil && time.Now().Before(deadline) {
			time.Sleep(time.Millisecond)
			listener, err = net.Listen("tcp", address)
		}
		must(t, err)
		must(t, listener.Close())
	}
}
