package pool_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

// A proxy whose database is down resets each connection.
func TestAnOutageIsLoggedOnceThoughEachTryFailsInOtherWords(t *testing.T) {
	t.Parallel()
	proxy, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	rig.Must(t, err)
	defer proxy.Close()
	r := rig.New(t, primesim.Script{})
	r.Configure(fmt.Sprintf("pool: {url: 'postgres://factory@%s/factory?sslmode=disable'}", proxy.Addr()))
	r.Serve()

	for range 4 {
		conn, err := proxy.AcceptTCP()
		rig.Must(t, err)
		_, _ = conn.Read(make([]byte, 1)) // A try that has already been given up counts too.
		rig.Must(t, conn.SetLinger(0))
		conn.Close()
	}
	if n := strings.Count(r.Log(), "cut off from the pool"); n != 1 {
		t.Errorf("the log tells of the outage %d times", n)
	}
}
