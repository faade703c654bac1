package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"

	"golang.org/x/sync/semaphore"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/clip"
)

const (
	// maxRequests bounds what a sandbox can make this process hold, which its own limits do not cover.
	maxRequests = 2048
	maxReports  = 100
	maxQuoted   = 80
)

// A Proxy is an HTTP forward proxy that obeys [Rules]. Set its fields before it serves.
type Proxy struct {
	// Refused, if set, is told what the rules refused, such as "to reach pkg.example", and the setting that would allow
	// it, or "" if none would. It hears of each refusal once, of a hundred at most, and of one at a time.
	Refused func(what, setting string)

	ports    []int
	hosts    []hostRule
	closed   []closedServer
	upstream func(scheme string, t target) *url.URL
	network  network
	requests *semaphore.Weighted

	mu       sync.Mutex
	reported map[denial]bool
}

// A network is all that a Proxy asks of the machine.
type network struct {
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
	own    func() ([]netip.Addr, error)
}

// New returns a proxy, or a refusal if a rule cannot be read.
func New(rules Rules) (*Proxy, error) {
	upstream, err := rules.Upstream.chooser()
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		ports:    rules.Ports,
		upstream: upstream,
		network:  network{net.DefaultResolver.LookupNetIP, new(net.Dialer).DialContext, interfaceAddresses},
		requests: semaphore.NewWeighted(maxRequests),
		reported: map[denial]bool{},
	}
	for _, entry := range rules.Hosts {
		rule, err := parseHostRule(entry)
		if err != nil {
			return nil, err
		}
		p.hosts = append(p.hosts, rule)
	}
	for _, server := range rules.Closed {
		t, ok := parseTarget(server.Address)
		if !ok {
			return nil, refusal.New("The address of %s, %q, is not a host and a port", server.Name, server.Address)
		}
		p.closed = append(p.closed, closedServer{t, server.Name})
	}
	return p, nil
}

// ServeHTTP answers a CONNECT, or a request for an absolute URI.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !p.requests.TryAcquire(1) {
		http.Error(w, "This run has too many connections open.", http.StatusServiceUnavailable)
		return
	}
	defer p.requests.Release(1)

	t, scheme, ok := requested(r)
	if !ok {
		asked := clip.Head(r.RequestURI, maxQuoted)
		http.Error(w, fmt.Sprintf("This is a proxy, and %+q names no host that it can reach.", asked), http.StatusBadRequest)
		return
	}
	ctx, serve := r.Context(), p.relay
	if r.Method == http.MethodConnect {
		// The server takes a client's half-close for its leaving, and would cancel a tunnel that is still wanted.
		ctx, serve = context.WithoutCancel(ctx), p.tunnel
	}
	way, err := p.judge(ctx, t, scheme)
	if err != nil {
		p.fail(w, t, err)
		return
	}
	serve(w, r.WithContext(ctx), way)
}

// requested returns a request's target, and the scheme by which the operator's proxy is chosen for it.
func requested(r *http.Request) (t target, scheme string, ok bool) {
	if r.Method != http.MethodConnect {
		scheme = r.URL.Scheme
		t, ok = parseTarget(net.JoinHostPort(r.URL.Hostname(), cmp.Or(r.URL.Port(), defaultPorts[scheme])))
		return t, scheme, ok && (scheme == "http" || scheme == "https")
	}
	t, ok = parseTarget(r.URL.Host)
	if t.port == 80 { // Node tunnels plain HTTP too.
		return t, "http", ok
	}
	return t, "https", ok
}

func (p *Proxy) fail(w http.ResponseWriter, t target, err error) {
	denied, ok := errors.AsType[*denial](err)
	if !ok {
		http.Error(w, fmt.Sprintf("The proxy could not reach %s: %v.", t, err), http.StatusBadGateway)
		return
	}
	p.report(*denied)
	http.Error(w, denied.Error(), http.StatusForbidden)
}

func (p *Proxy) report(d denial) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.Refused == nil || p.reported[d] || len(p.reported) == maxReports {
		return
	}
	p.reported[d] = true
	p.Refused(d.what, d.setting)
}
