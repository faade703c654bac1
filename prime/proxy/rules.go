package proxy

import (
	"net"
	"net/netip"
	"strconv"
	"strings"

	"feature-factory/prime/refusal"
)

// Rules say what may be reached. The zero value allows every other host, and nothing of this machine.
type Rules struct {
	// Ports are the ports of this machine's loopback that may be reached.
	Ports []int `json:"ports,omitempty"`
	// Hosts, if there are any, are the only other hosts that may be reached. "example.com" is that name alone, and
	// "*.example.com" is every name under it, at any depth, but not itself. An address allows requests for that
	// address. An entry that ends in a port, such as ":8443", allows only that port. Letter case and a trailing dot
	// make no difference.
	Hosts []string `json:"hosts,omitempty"`
	// Closed has the servers that are refused whatever Ports and Hosts say.
	Closed []Server `json:"closed,omitempty"`
	// Upstream is the operator's own proxy. It may hold a password.
	Upstream Upstream `json:"upstream,omitzero"`
}

// A Server is one entry of [Rules.Closed].
type Server struct {
	Name    string `json:"name"`    // Name is what a refusal calls it, such as "the mesh".
	Address string `json:"address"` // Address is its host and port.
}

// A closedServer is a [Server] whose address has been read.
type closedServer struct {
	target
	name string
}

func (s closedServer) denial() error { return &denial{what: "to reach " + s.name} }

// A hostRule is one entry of [Rules.Hosts].
type hostRule struct {
	host  string
	under bool   // under is set if the rule is for the names under host.
	port  uint16 // port is 0 for every port.
}

// CheckHost returns a refusal if entry cannot stand in [Rules.Hosts].
func CheckHost(entry string) error {
	_, err := parseHostRule(entry)
	return err
}

func parseHostRule(entry string) (hostRule, error) {
	var rule hostRule
	text := strings.TrimSpace(entry)
	portFits := true
	if host, port, err := net.SplitHostPort(text); err == nil {
		text = host
		rule.port, portFits = parsePort(port)
	}
	text, rule.under = strings.CutPrefix(text, "*.")
	host, hostFits := parseHost(strings.Trim(text, "[]"))
	if !hostFits || !portFits {
		return rule, refusal.New("%q is not a host", entry).
			Then("Write it like pkg.example, *.pkg.example or pkg.example:8443.")
	}
	rule.host = host
	return rule, nil
}

func (r hostRule) allows(t target) bool {
	if r.port != 0 && r.port != t.port {
		return false
	}
	if r.under {
		return strings.HasSuffix(t.host, "."+r.host)
	}
	return t.host == r.host
}

func parsePort(text string) (uint16, bool) {
	port, err := strconv.ParseUint(text, 10, 16)
	return uint16(port), err == nil && port != 0
}

// parseHost returns the one spelling of a name or an address by which it is compared.
func parseHost(text string) (string, bool) {
	if addr, err := netip.ParseAddr(text); err == nil {
		return addr.Unmap().WithZone("").String(), true
	}
	name := strings.TrimSuffix(text, ".")
	return strings.ToLower(name), len(name) <= maxName && hostName.Matches(name) && !endsInNumber.Matches(name)
}
