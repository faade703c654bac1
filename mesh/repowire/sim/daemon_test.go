package sim_test

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"go.uber.org/goleak"

	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	"feature-factory/mesh/repowire/sim"
)

// Package repowire plays most scenarios on both this simulator and a real daemon.
// These are the traps that its client never falls into.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type object = map[string]any

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T) *sim.Daemon {
	t.Helper()
	d, err := sim.Start(sim.Options{})
	check(t, err)
	t.Cleanup(d.Stop)
	return d
}

func TestNames(t *testing.T) {
	t.Parallel()
	d := start(t)
	for _, tt := range []struct{ native, want string }{{"", "shop-pi"}, {"", "shop-2-pi"}, {"Mine", "mine"}, {"mine", "mine-2"}} {
		var p repowire.Peer
		in := object{"name": "ignored", "native_name": tt.native, "path": "/shop", "backend": "pi", "circle": "dev"}
		meshtest.Call(t, d.Endpoint(), http.MethodPost, "/peers", in, &p)
		if p.Name != tt.want {
			t.Errorf("native name %q gave %q, want %q", tt.native, p.Name, tt.want)
		}
	}
}

func TestSocketNeedsRegistration(t *testing.T) {
	t.Parallel()
	conn, _, err := websocket.Dial(t.Context(), start(t).URL+"/ws", nil) //nolint:bodyclose // Dial owns the body.
	check(t, err)
	err = wsjson.Write(t.Context(), conn, object{"type": "connect", "backend": "pi", "role": "service"})
	for err == nil {
		_, _, err = conn.Read(t.Context())
	}
	if websocket.CloseStatus(err) != 4003 {
		t.Fatalf("the socket ended with %v", err)
	}
}

func TestCirclesSeparateAgents(t *testing.T) {
	t.Parallel()
	d := start(t)
	alice := meshtest.Join(t, d.Endpoint(), sim.AgentConfig{Name: "alice", Circle: "one"})
	meshtest.Join(t, d.Endpoint(), sim.AgentConfig{Name: "bob", Circle: "two"})
	if err := alice.Notify(t.Context(), "bob", "hello"); sim.Status(err) != http.StatusForbidden {
		t.Fatalf("a notify across circles gave %v", err)
	}
}

func TestQueueDropsTheOldestAndReplaysFifty(t *testing.T) {
	t.Parallel()
	d := start(t)
	alice := meshtest.Join(t, d.Endpoint(), sim.AgentConfig{Name: "alice", NoSocket: true})
	for i := range 101 {
		check(t, alice.Notify(t.Context(), "alice", strconv.Itoa(i)))
	}
	check(t, d.Restart())
	check(t, alice.Reconnect(t.Context()))
	check(t, alice.Notify(t.Context(), "alice", "live"))
	_, err := alice.Await(t.Context(), func(f sim.Frame) bool { return f.Text == "live" })
	check(t, err)
	first, err := alice.Next(t.Context())
	check(t, err)
	if n := len(alice.Received()); n != 51 || first.Text != "1" {
		t.Fatalf("received %d, starting at %q", n, first.Text)
	}
}
