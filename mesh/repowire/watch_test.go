package repowire

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// scripted returns a session whose daemon has logged events, and the daemon's
// end of its socket: for states that a real one takes minutes to reach.
func scripted(t *testing.T, events string) (*session, *websocket.Conn) {
	t.Helper()
	accepted := make(chan *websocket.Conn, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/events" {
			_, _ = io.WriteString(w, events)
		} else if conn, err := websocket.Accept(w, r, nil); err == nil {
			accepted <- conn
		}
	}))
	t.Cleanup(server.Close)
	conn, _, err := websocket.Dial(t.Context(), server.URL, nil) //nolint:bodyclose // Dial owns the body.
	if err != nil {
		t.Fatal(err)
	}
	s := &session{
		api: newAPI(Endpoint{URL: server.URL}), conn: conn, id: "us",
		log: slog.New(slog.DiscardHandler), replayDue: make(chan struct{}, 1),
	}
	far := <-accepted
	go s.read(t.Context(), nil) //nolint:errcheck // It ends with the test.
	t.Cleanup(func() {
		s.close()
		_ = far.CloseNow()
	})
	return s, far
}

func TestOnlyAKillIsAKill(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		events            string
		gap               time.Duration
		restarted, killed bool
	}{
		"killed":         {events: `[{"type":"peer_reaped","peer_id":"another"}]`, killed: true},
		"reaped":         {events: `[{"type":"peer_reaped","peer_id":"us"}]`},
		"after a sleep":  {events: `[]`, gap: time.Hour},
		"another daemon": {events: `[]`, restarted: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, far := scripted(t, tt.events)
			far.CloseRead(t.Context())
			if tt.restarted {
				_ = far.CloseNow()
			}
			if err := s.whyGone(t.Context(), tt.gap); err == nil || errors.Is(err, ErrKilled) != tt.killed {
				t.Fatalf("whyGone = %v", err)
			}
		})
	}
}

func TestPingIsAnsweredAfterNoise(t *testing.T) {
	t.Parallel()
	s, far := scripted(t, "")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, frame := range []string{`not JSON`, `{"type":"novel"}`, `[]`, `{"type":"ping"}`} {
		if err := far.Write(ctx, websocket.MessageText, []byte(frame)); err != nil {
			t.Fatal(err)
		}
	}
	var got pong
	if err := wsjson.Read(ctx, far, &got); err != nil || got != (pong{Type: "pong", Alive: true}) {
		t.Fatalf("answer = %+v, %v", got, err)
	}
	if len(s.replayDue) == 0 {
		t.Error("an unreadable frame, which may have been an ask, asked for no replay")
	}
}
