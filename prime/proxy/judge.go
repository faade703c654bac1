package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"time"
)

const (
	lookupLimit = 15 * time.Second
	// proxiedLookupLimit is short because, behind a company's proxy, a query for an outside name may get no answer.
	proxiedLookupLimit = 2 * time.Second

	// hostNetwork is the setting that allows what no narrower one does.
	hostNetwork = "confine.network: host"
	// firstUserPort is the lowest port on which [Open] can listen without being root.
	firstUserPort = 1024
)

// A route is the way to a target that has been allowed.
type route struct {
	target
	addresses []netip.Addr // addresses are the ones that were judged.
	upstream  *url.URL     // upstream is nil if the addresses are to be dialled.
}

// A denial says what the rules refuse, and the setting that would allow it, if there is one.
type denial struct{ what, setting string }

func (d *denial) Error() string {
	sentence := "This run is not allowed " + d.what + "."
	if d.setting != "" {
		sentence += " Only the operator can allow it, with " + d.setting + "."
	}
	return sentence + " Do not try another way: go on without it, or report that you need it."
}

// judge returns the route to t, or a denial, or the error that kept it from deciding.
func (p *Proxy) judge(ctx context.Context, t target, scheme string) (route, error) {
	r := route{target: t, addresses: t.plainAddresses(), upstream: p.upstreamFor(scheme, t)}
	closed := slices.IndexFunc(p.closed, func(server closedServer) bool { return server.target == t })
	switch {
	case closed >= 0:
		return r, p.closed[closed].denial()
	case slices.Contains(metadataNames, t.host):
		return r, reservedDenial(t)
	case r.addresses == nil && !p.listed(t):
		return r, hostDenial(t)
	}

	var err error
	r.addresses, err = p.resolve(ctx, t, r.upstream != nil)
	if err != nil && r.upstream == nil {
		return r, fmt.Errorf("its name does not resolve: %w", err)
	}
	own, err := p.network.own()
	if err != nil {
		return r, fmt.Errorf("this machine's own addresses cannot be read: %w", err)
	}
	if err := p.judgeClosed(ctx, r, own); err != nil {
		return r, err
	}
	for _, addr := range r.addresses {
		if err := p.judgeAddress(t, locate(addr, own)); err != nil {
			return r, err
		}
	}
	// To the operator's proxy, loopback would mean its own machine.
	if slices.ContainsFunc(r.addresses, netip.Addr.IsLoopback) {
		r.upstream = nil
	}
	return r, nil
}

// upstreamFor keeps a closed server's port from the operator's proxy, which resolves a name anew and could be led to it.
// The web's ports are excepted, since nothing else could be reached without them.
func (p *Proxy) upstreamFor(scheme string, t target) *url.URL {
	onClosedPort := slices.ContainsFunc(p.closed, func(server closedServer) bool { return server.port == t.port })
	if onClosedPort && t.port != 80 && t.port != 443 {
		return nil
	}
	return p.upstream(scheme, t)
}

func (p *Proxy) judgeAddress(t target, where place) error {
	switch {
	case where == loopback && !slices.Contains(p.ports, int(t.port)):
		return portDenial(t)
	case where == thisMachine:
		return &denial{fmt.Sprintf("to reach this machine at %s", t), hostNetwork}
	case where == reserved:
		return reservedDenial(t)
	case where == elsewhere && !p.listed(t):
		return hostDenial(t)
	}
	return nil
}

// judgeClosed refuses a route that leads to a closed server under another name or address.
func (p *Proxy) judgeClosed(ctx context.Context, r route, own []netip.Addr) error {
	for _, server := range p.closed {
		if server.port != r.port {
			continue
		}
		addresses, err := p.resolve(ctx, server.target, r.upstream != nil)
		if err != nil && r.upstream == nil && !isUnknownName(err) {
			return fmt.Errorf("it may be %s, whose name cannot be resolved at present", server.name)
		}
		for _, addr := range addresses {
			if slices.ContainsFunc(r.addresses, func(asked netip.Addr) bool { return sameMachine(asked, addr, own) }) {
				return server.denial()
			}
		}
	}
	return nil
}

func (p *Proxy) listed(t target) bool {
	return len(p.hosts) == 0 || slices.ContainsFunc(p.hosts, func(rule hostRule) bool { return rule.allows(t) })
}

func (p *Proxy) resolve(ctx context.Context, t target, proxied bool) ([]netip.Addr, error) {
	if addresses := t.plainAddresses(); addresses != nil {
		return addresses, nil
	}
	limit := lookupLimit
	if proxied {
		limit = proxiedLookupLimit
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return p.network.lookup(ctx, "ip", t.host)
}

func isUnknownName(err error) bool {
	failure, ok := errors.AsType[*net.DNSError](err)
	return ok && failure.IsNotFound
}

func portDenial(t target) error {
	what := fmt.Sprintf("to reach port %d of this machine", t.port)
	if t.port < firstUserPort {
		return &denial{what, hostNetwork}
	}
	return &denial{what, fmt.Sprintf("confine.ports: [%d]", t.port)}
}

func hostDenial(t target) error {
	return &denial{"to reach " + t.host, "confine.hosts: [" + t.host + "]"}
}

func reservedDenial(t target) error {
	return &denial{"to reach " + t.host + ", which is a link-local, multicast or cloud metadata address", hostNetwork}
}
