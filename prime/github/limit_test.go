package github_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"feature-factory/prime/github/sim"
)

func TestALongPauseSendsNothing(t *testing.T) {
	for name, limit := range map[string]func(*sim.Server){
		"Retry-After":       func(s *sim.Server) { s.Throttle(time.Hour) },
		"no header":         func(s *sim.Server) { s.Throttle(0) },
		"the primary limit": func(s *sim.Server) { s.SetRemaining(0, time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			w := setup(t, nil)
			limit(w.server)
			w.fails(w.tryRead(), "rate limit")
			w.client = w.hub.Repo(w.server.URL+"/", "acme/other", token)
			w.equal(len(w.during(func() { w.fails(w.tryRead(), "rate limit") })), 0)

			w.server.SetRemaining(5000, time.Hour)
			w.client = w.hub.Repo(w.server.URL, "acme/shop", "another user's token")
			w.ok(w.tryRead())
		})
	}
}

func TestAReserveIsLeft(t *testing.T) {
	w := setup(t, nil)
	w.server.SetRemaining(1002, time.Hour)
	w.ok(w.tryRead())
	w.ok(w.tryRead())
	w.fails(w.tryRead(), "left to the token's other users")
	w.equal(len(w.server.Requests()), 2)
}

func TestThePollIntervalIsObeyed(t *testing.T) {
	w := setup(t, nil)
	w.server.SetPollInterval(time.Hour)
	w.ok(w.tryRead())
	w.fails(w.tryRead(), "interval")
	w.equal(len(w.server.Requests()), 1)
	must(w.client.Tip(t.Context(), "main"))
}

func TestAnOutageIsTransient(t *testing.T) {
	w := setup(t, nil)
	w.ok(w.tryRead())
	w.server.SetOutage(true)
	w.fails(w.tryRead(), "503") // The cached answer is not given instead.
	w.server.SetOutage(false)
	w.ok(w.tryRead())
}

// Closing a server would not do here, since another test's server could take over its port.
func TestABrokenConnectionIsTransient(t *testing.T) {
	w := setup(t, nil)
	broken := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer broken.Close()
	w.client = w.hub.Repo(broken.URL, "acme/shop", token)
	w.fails(w.tryRead(), "GET acme/shop/pulls/1")
}

func TestTheTokenStaysWithTheAPI(t *testing.T) {
	w := setup(t, nil)
	front := httptest.NewServer(http.RedirectHandler(w.server.URL+"/repos/acme/shop/pulls/1", http.StatusMovedPermanently))
	defer front.Close()
	w.client = w.hub.Repo(front.URL, "acme/shop", token)
	w.fails(w.tryRead(), "outside its API")
	w.equal(len(w.server.Requests()), 0)
	w.equal(strings.Contains(fmt.Sprintf("%+v %#v", w.client, w.hub), token), false)
}

func TestRequestsGoOneAtATime(t *testing.T) {
	w := setup(t, nil)
	var arrivals atomic.Int32
	arrived := make(chan struct{}, 2)
	stuck := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		arrivals.Add(1)
		arrived <- struct{}{}
		<-r.Context().Done()
	}))
	defer stuck.Close()
	client := w.hub.Repo(stuck.URL, "acme/shop", token)
	first, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	go client.Pull(first, 1) //nolint:errcheck // it is there only to hold the turn
	<-arrived

	second, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := client.Pull(second, 2)
	w.fails(err, "waiting for a turn")
	w.equal(arrivals.Load(), int32(1))
}
