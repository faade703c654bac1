package proxy

import (
	"net"
	"net/netip"
	"slices"
)

// A place says where an address leads.
type place int

const (
	elsewhere place = iota
	loopback
	thisMachine // thisMachine is any of the machine's addresses but its loopback.
	reserved    // reserved is a link-local, multicast or metadata address.
)

var (
	thisNetwork = netip.MustParsePrefix("0.0.0.0/8")
	// nat64 addresses carry an IPv4 address in their last four bytes, to which a router passes them on.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")

	// reservedRanges has broadcast, and the metadata services that are not at a link-local address.
	reservedRanges = []netip.Prefix{
		netip.MustParsePrefix("255.255.255.255/32"),
		netip.MustParsePrefix("100.100.100.200/32"),     // Alibaba
		netip.MustParsePrefix("168.63.129.16/32"),       // Azure
		netip.MustParsePrefix("192.0.0.192/32"),         // Oracle
		netip.MustParsePrefix("fd00:c1::a9fe:a9fe/128"), // Oracle
		netip.MustParsePrefix("fd00:ec2::/32"),          // Amazon
		netip.MustParsePrefix("fd20:ce::254/128"),       // Google
	}
	// metadataNames are refused by name, because the operator's proxy may resolve them where this machine cannot.
	metadataNames = []string{"metadata", "metadata.google.internal", "metadata.goog", "instance-data"}
)

// canonical returns the one form of an address by which it is compared.
func canonical(addr netip.Addr) netip.Addr {
	addr = addr.Unmap().WithZone("")
	if nat64.Contains(addr) {
		return netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	return addr
}

// locate says where addr leads from a machine whose interfaces have the addresses own.
func locate(addr netip.Addr, own []netip.Addr) place {
	if addr.IsLoopback() {
		return loopback
	}
	addr = canonical(addr)
	switch {
	case addr.IsLoopback(), addr.IsUnspecified(), thisNetwork.Contains(addr), slices.Contains(own, addr):
		return thisMachine
	case addr.IsLinkLocalUnicast(), addr.IsMulticast():
		return reserved
	case slices.ContainsFunc(reservedRanges, func(p netip.Prefix) bool { return p.Contains(addr) }):
		return reserved
	}
	return elsewhere
}

// sameMachine reports whether two addresses are known to lead to one machine.
func sameMachine(a, b netip.Addr, own []netip.Addr) bool {
	here := func(addr netip.Addr) bool {
		where := locate(addr, own)
		return where == loopback || where == thisMachine
	}
	return canonical(a) == canonical(b) || here(a) && here(b)
}

// interfaceAddresses is asked for each request, since a laptop's addresses change while a run lives.
func interfaceAddresses() ([]netip.Addr, error) {
	found, err := net.InterfaceAddrs()
	var own []netip.Addr
	for _, each := range found {
		if prefix, err := netip.ParsePrefix(each.String()); err == nil {
			own = append(own, canonical(prefix.Addr()))
		}
	}
	return own, err
}
