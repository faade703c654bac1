package proxy

import (
	"net"
	"net/netip"
	"strconv"
	"strings"

	"feature-factory/prime/util/lazy"
)

// maxName is the length of the longest name that DNS can carry.
const maxName = 253

const (
	hostName = lazy.Regexp(`^[\w-]+(\.[\w-]+)*$`)
	// The C library reads 127.1, 2130706433 and 0x7f000001 as addresses, and so may the operator's proxy. Go would
	// take them for names that do not resolve, and pass them on unjudged.
	endsInNumber = lazy.Regexp(`(?i)(^|\.)(\d+|0x[0-9a-f]*)$`)
)

// A target is what a request asks to reach. Its host is short and printable.
type target struct {
	host string
	port uint16
}

func parseTarget(address string) (target, bool) {
	hostText, portText, err := net.SplitHostPort(address)
	host, hostFits := parseHost(hostText)
	port, portFits := parsePort(portText)
	return target{host, port}, err == nil && hostFits && portFits
}

func (t target) String() string { return net.JoinHostPort(t.host, strconv.Itoa(int(t.port))) }

// plainAddresses returns the addresses of a host that needs no resolver, and nil for any other.
func (t target) plainAddresses() []netip.Addr {
	if addr, err := netip.ParseAddr(t.host); err == nil {
		return []netip.Addr{addr}
	}
	if t.host == "localhost" || strings.HasSuffix(t.host, ".localhost") {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	}
	return nil
}
