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

	"feature-factory/prime/github"
	"feature-factory/prime/github/sim"
)

func TestALongPauseSendsNothing(t *testing.T) {
	for name, limit := range map[string]func(*sim.Server){
		"Retry-After":       func(s *sim.Server) { s.Throttle(time.Minute) },
		"no header":         func(s *sim.Server) { s.Throttle(0) },
		"the primary limit": func(s *sim.Server) { s.SetRemaining(0, time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			w := setup(t, nil)
			limit(w.server)
			w.fails(w.tryRead(), false, "rate limit")
			w.client = w.hub.Repo(w.server.URL+"/", "acme/other", token)
			w.equal(len(w.during(func() { w.fails(w.tryRead(), false, "rate limit") })), 0)

			w.server.SetRemaining(5000, time.Hour)
			w.client = w.hub.Repo(w.server.URL, "acme/shop", "another user's token")
			w.ok(w.tryRead())
		})
	}
}

func TestAShortPauseIsSatOut(t *testing.T) {
	w := setup(t, nil)
	w.server.Throttle(time.Second)
	w.fails(w.tryRead(), false, "rate limit")
	w.ok(w.tryRead())
	requests := w.server.Requests()
	w.equal(requests[1].At.Sub(requests[0].At) >= time.Second, true)
}

func TestAReserveIsLeft(t *testing.T) {
	w := setup(t, nil)
	w.server.SetRemaining(1002, time.Hour)
	w.ok(w.tryRead())
	w.ok(w.tryRead())
	w.fails(w.tryRead(), false, "left to the token's other users")
	w.equal(len(w.server.Requests()), 2)
}

func TestThePollIntervalIsObeyed(t *testing.T) {
	w := setup(t, nil)
	w.server.SetPollInterval(time.Minute)
	w.ok(w.tryRead())
	w.fails(w.tryRead(), false, "interval")
	w.equal(len(w.server.Requests()), 1)
	must(w.client.Tip(t.Context(), "main"))
}

func TestAnOutageIsTransient(t *testing.T) {
	w := setup(t, nil)
	w.ok(w.tryRead())
	w.server.SetOutage(true)
	w.fails(w.tryRead(), false, "503") // not the cached answer
	w.server.SetOutage(false)
	w.ok(w.tryRead())
	w.server.Close()
	w.fails(w.tryRead(), false, "GET acme/shop/pulls/1")
}

func TestWritesAreASecondApart(t *testing.T) {
	w := setup(t, nil)
	client := new(github.Hub).Repo(w.server.URL, "acme/shop", token)
	start := time.Now()
	w.ok(client.Say(t.Context(), 1, 0, "one", "Done"))
	w.ok(client.Say(t.Context(), 1, 0, "two", "Done"))
	w.equal(time.Since(start) >= time.Second, true)
}

func TestTheTokenStaysWithTheAPI(t *testing.T) {
	w := setup(t, nil)
	front := httptest.NewServer(http.RedirectHandler(w.server.URL+"/repos/acme/shop/pulls/1", http.StatusMovedPermanently))
	defer front.Close()
	w.client = w.hub.Repo(front.URL, "acme/shop", token)
	w.fails(w.tryRead(), false, "outside its API")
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
	w.fails(err, false, "waiting for a turn")
	w.equal(arrivals.Load(), int32(1))
}
