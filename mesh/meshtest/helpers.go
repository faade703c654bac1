package meshtest

import (
	"context"
	"net"
	"testing"
	"time"

	"feature-factory/mesh/repowire"
	"feature-factory/mesh/repowire/sim"
)

// Call makes a JSON request of any daemon, decodes a success into out unless
// that is nil, and returns the status. It fails the test if there is none.
func Call(tb testing.TB, ep repowire.Endpoint, method, path string, in, out any) (status int) {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), patience)
	defer cancel()
	err := sim.Call(ctx, ep, method, path, in, out)
	if status := sim.Status(err); status != 0 {
		return status
	}
	must(tb, err)
	return 200
}

// Join puts an agent on any daemon for the length of the test.
func Join(tb testing.TB, ep repowire.Endpoint, cfg sim.AgentConfig) *sim.Agent {
	tb.Helper()
	a, err := sim.Join(tb.Context(), ep, cfg)
	must(tb, err)
	tb.Cleanup(a.Close)
	return a
}

// Eventually polls until ok, for what another process gives no signal of.
func Eventually(tb testing.TB, what string, ok func() bool) {
	tb.Helper()
	deadline := time.Now().Add(patience)
	for !ok() {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func listen(tb testing.TB) net.Listener {
	tb.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(tb, err)
	return l
}

// reservePort finds a free port for a daemon that takes seconds to bind it. It leaves a
// closed connection on the port, which keeps the kernel from handing it to another test.
func reservePort(tb testing.TB) *net.TCPAddr {
	tb.Helper()
	l := listen(tb)
	defer l.Close()
	caller, err := net.Dial("tcp", l.Addr().String())
	must(tb, err)
	defer caller.Close()
	accepted, err := l.Accept()
	must(tb, err)
	must(tb, accepted.Close()) // The end that closes first is the one that lingers.
	return l.Addr().(*net.TCPAddr)
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
