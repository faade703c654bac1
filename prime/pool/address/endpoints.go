package address

import (
	"context"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	lookupLimit = 2 * time.Second
	// socketPrefix is what comes before the port in the name of a server's socket.
	socketPrefix = ".s.PGSQL."
)

// usualSocketFolders are where Linux's packages, and PostgreSQL's own builds, have the server put its socket.
var usualSocketFolders = []string{"/var/run/postgresql", "/tmp"}

// Endpoints returns where the URL leads: a host and port, or the path of a Unix socket, for each of its hosts.
// It returns none if pgx cannot read the URL, and so cannot connect.
func Endpoints(rawURL string) []string {
	// A certificate that cannot be read must not hide where the server is.
	config, err := Parse(withParameter(rawURL, "sslmode=disable&sslrootcert=&sslcertmode=disable&sslnegotiation=postgres"))
	if err != nil {
		return nil
	}
	_, first := pgconn.NetworkAddress(config.Host, config.Port)
	endpoints := []string{first}
	for _, fallback := range config.Fallbacks {
		_, next := pgconn.NetworkAddress(fallback.Host, fallback.Port)
		endpoints = append(endpoints, next)
	}
	return slices.Compact(endpoints)
}

// AllEndpoints returns [Endpoints], and the other ways into a server on this machine: its port on the loopback, and its
// sockets in the usual folders, where it may ask for no password. It may wait two seconds for a name to resolve.
func AllEndpoints(rawURL string) []string {
	var all []string
	for _, endpoint := range Endpoints(rawURL) {
		all = append(all, endpoint)
		port := Port(endpoint)
		var sockets []string
		for _, folder := range usualSocketFolders {
			sockets = append(sockets, filepath.Join(folder, socketPrefix+port))
		}
		switch {
		case filepath.IsAbs(endpoint):
			all = slices.Concat(all, sockets, []string{net.JoinHostPort("localhost", port)})
		case MayBeLocal(endpoint):
			all = append(all, sockets...)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Port returns the port of an endpoint. A socket has it in its name.
func Port(endpoint string) string {
	if filepath.IsAbs(endpoint) {
		return strings.TrimPrefix(filepath.Base(endpoint), socketPrefix)
	}
	_, port, _ := net.SplitHostPort(endpoint)
	return port
}

// MayBeLocal reports whether an endpoint is on this machine. If that cannot be found out in two seconds, it may be.
func MayBeLocal(endpoint string) bool {
	if filepath.IsAbs(endpoint) {
		return true
	}
	host, _, _ := net.SplitHostPort(endpoint)
	ctx, cancel := context.WithTimeout(context.Background(), lookupLimit)
	defer cancel()
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	return err != nil || slices.ContainsFunc(addresses, isOwn)
}

func isOwn(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	own, err := net.InterfaceAddrs()
	hasIt := func(each net.Addr) bool { return strings.HasPrefix(each.String(), addr.String()+"/") }
	return addr.IsLoopback() || addr.IsUnspecified() || err != nil || slices.ContainsFunc(own, hasIt)
}
