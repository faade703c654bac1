// Package sim simulates the current repowire daemon on a loopback port, and
// has an Agent that plays an asker against it or against a real daemon.
//
// The simulator keeps the real one's traps: a requested name is ignored unless
// it is sent as native_name, a socket needs a registration first, a reply to an
// asker that once waited is never pushed and yet is logged like one that is, an
// ask that is handed on does not come from its asker, and a restart forgets every
// ask. It has no timers: [Daemon.Reap] and [Daemon.Expire] do what those would.
package sim

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"

	"feature-factory/mesh/repowire"
)

// Options configure a Daemon.
type Options struct {
	Token string // Without a token, anyone is let in.
	Pull  bool   // The daemon sends stubs to peers that have not asked for whole messages.
	Human string // It is the name of the human peer. The default is "human".
}

// A Daemon is a simulated mesh daemon. Stop and Restart must not overlap
// one another; everything else is safe for concurrent use.
type Daemon struct {
	URL  string
	opts Options
	stop func()

	mu       sync.Mutex // Every handler locks it, except within unlocked.
	peers    []*peer
	retired  map[string]bool
	asks     []*ask
	messages []message              // These have been sent or queued, oldest first.
	receipts map[string]chan string // The key is a delivery's id.
	inbox    []Frame
	jobs     map[string]*job
	files    map[string][]byte
	events   []object
}

// An object is a JSON answer.
type object = map[string]any

// Start runs a daemon on a free loopback port.
func Start(opts Options) (*Daemon, error) {
	human := repowire.Peer{ID: humanID, Name: cmp.Or(opts.Human, "human"), Circle: "global", Role: "human", Status: online}
	d := &Daemon{
		opts:     opts,
		peers:    []*peer{{Peer: human}},
		retired:  map[string]bool{},
		receipts: map[string]chan string{},
		jobs:     map[string]*job{},
		files:    map[string][]byte{},
	}
	addr, err := d.listen("127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	d.URL = "http://" + addr
	return d, nil
}

// Endpoint says how to reach d.
func (d *Daemon) Endpoint() repowire.Endpoint {
	return repowire.Endpoint{URL: d.URL, Token: d.opts.Token}
}

// Stop closes every connection and forgets every ask. It may be repeated.
func (d *Daemon) Stop() { d.stop() }

// Restart stops d if it runs and starts it on the same port. Identities, queued
// notifies, jobs and files survive.
func (d *Daemon) Restart() error {
	d.stop()
	_, err := d.listen(strings.TrimPrefix(d.URL, "http://"))
	return err
}

func (d *Daemon) listen(addr string) (string, error) {
	l, err := net.Listen("tcp", addr)
	if err != nil {
		return "", fmt.Errorf("simulated mesh: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.RWMutex // Each handler holds a read lock, so that stop can wait for them, which Close does not.
	routes := d.routes()
	server := &http.Server{
		BaseContext: func(net.Listener) context.Context { return ctx },
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			serving.RLock()
			defer serving.RUnlock()
			if ctx.Err() == nil {
				routes.ServeHTTP(w, r)
			}
		}),
	}
	go server.Serve(l) //nolint:errcheck // It ends only when closed.
	d.stop = func() {
		_ = errors.Join(server.Close(), l.Close()) // Serve may not have taken l yet.
		cancel()
		serving.Lock()
		defer serving.Unlock()
		d.mu.Lock()
		defer d.mu.Unlock()
		d.asks = nil
	}
	return l.Addr().String(), nil
}

func (d *Daemon) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /ws", d.socket)
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"status":"ok","version":"simulated"}`)
	})
	for pattern, h := range map[string]handler{
		"GET /peers":                        d.listPeers,
		"POST /peers":                       withBody(d.register),
		"GET /peers/{id}":                   d.getPeer,
		"POST /peers/{id}/description":      withBody(d.describe),
		"POST /peers/{id}/message-delivery": withBody(d.setDelivery),
		"POST /kill-peer":                   withBody(d.kill),
		"POST /notify":                      withBody(d.postNotify),
		"POST /broadcast":                   withBody(d.broadcast),
		"GET /messages":                     d.listMessages,
		"GET /inbox":                        d.getInbox,
		"POST /asks/{id}/delegate":          withBody(d.delegate),
		"GET /messages/{id}":                d.getMessage,
		"POST /ask":                         withBody(d.postAsk),
		"GET /asks/pending":                 d.pending,
		"POST /asks/{id}/wait":              withBody(d.wait),
		"GET /traces/{id}":                  d.trace,
		"POST /ack":                         withBody(d.ack),
		"POST /answer":                      withBody(d.answer),
		"POST /decline":                     withBody(d.decline),
		"POST /jobs":                        withBody(d.createJob),
		"GET /jobs/{id}":                    d.getJob,
		"PATCH /jobs/{id}":                  withBody(d.updateJob),
		"POST /jobs/{id}/cancel":            d.cancelJob,
		"POST /attachments":                 d.upload,
		"GET /attachments/{id}":             d.download,
		"GET /events":                       d.listEvents,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			status, body := d.serve(h, r)
			w.WriteHeader(status)
			_, _ = w.Write(body) // The caller may have left.
		})
	}
	return mux
}

// A handler answers a request with bytes, or with a value to be sent as JSON.
type handler func(*http.Request) (any, error)

func (d *Daemon) serve(h handler, r *http.Request) (status int, body []byte) {
	if d.opts.Token != "" && r.Header.Get("Authorization") != "Bearer "+d.opts.Token {
		return http.StatusUnauthorized, []byte(`{"detail":"Missing authorization header"}`)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	status = http.StatusOK
	out, err := h(r)
	if err != nil {
		refusal, ok := errors.AsType[*StatusError](err)
		if !ok {
			refusal = &StatusError{http.StatusUnprocessableEntity, err.Error()}
		}
		status = refusal.Status
		out = object{"detail": refusal.Detail}
	}
	if raw, ok := out.([]byte); ok {
		return status, raw
	}
	body, _ = json.Marshal(out) // Handlers return plain data.
	return status, body
}

func withBody[In any](h func(*http.Request, In) (any, error)) handler {
	return func(r *http.Request) (any, error) {
		var in In
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
			return nil, err
		}
		return h(r, in)
	}
}

// unlocked lets other handlers run while f blocks.
func (d *Daemon) unlocked(f func()) {
	d.mu.Unlock()
	defer d.mu.Lock()
	f()
}

// A StatusError is a daemon's refusal of a request.
type StatusError struct {
	Status int
	Detail string
}

func (e *StatusError) Error() string { return fmt.Sprintf("status %d: %s", e.Status, e.Detail) }

func refuse(status int, format string, args ...any) error {
	return &StatusError{status, fmt.Sprintf(format, args...)}
}

func done(err error) (any, error) { return object{"ok": true}, err }

func newID(prefix string) string { return prefix + uuid.NewString()[:8] }

func (d *Daemon) log(kind string, e object) {
	e["id"] = uuid.NewString()
	e["type"] = kind
	d.events = append(d.events[max(0, len(d.events)-499):], e)
}

func (d *Daemon) listEvents(r *http.Request) (any, error) {
	since := r.URL.Query().Get("since")
	seen := slices.IndexFunc(d.events, func(e object) bool { return e["id"] == since })
	return append([]object{}, d.events[seen+1:]...), nil
}
