package proxy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"feature-factory/prime/refusal"
)

func TestRefusedAddressesAreNeverDialled(t *testing.T) {
	t.Parallel()
	for setting, hosts := range map[string][]string{
		"confine.ports: [8080]": {"127.0.0.1", "127.8.9.10", "::1", "::ffff:127.0.0.1"},
		"confine.network: host": {
			"192.168.1.5", "::ffff:192.168.1.5", "2001:db8::5", "0.0.0.0", "0.1.2.3", "::", "64:ff9b::7f00:1", "64:ff9b::c0a8:105",
			"169.254.169.254", "169.254.0.1", "::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe", "fe80::1",
			"224.0.0.1", "ff02::1", "255.255.255.255",
			"100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::254", "fd20:ce::254", "fd00:c1::a9fe:a9fe",
		},
	} {
		for _, host := range hosts {
			t.Run(host, func(t *testing.T) {
				t.Parallel()
				// Listing a host does not lift a refusal.
				for _, listed := range [][]string{nil, {host, "*.test"}} {
					r := setup(t, Rules{Hosts: listed})
					r.name("alias.test", host)
					r.name("mixed.test", "203.0.113.1", host)
					for _, name := range []string{host, "alias.test", "mixed.test"} {
						r.expect(403, net.JoinHostPort(name, "8080"))
					}
					equal(t, r.dialled(), nil)
					equal(t, r.reported()[0][1], setting)
				}
			})
		}
	}
}

func TestOtherSpellingsOfRefusedHostsAreNotEvenResolved(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{})
	for _, host := range []string{"localhost", "LocalHost.", "app.localhost", "[fe80::1%25eth0]", "Metadata.Google.Internal."} {
		r.expect(403, host+":80")
	}
	equal(t, r.looked(), nil)
	equal(t, r.dialled(), nil)
}

func TestPrivateNetworksAreReached(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{})
	server := serveHTTP(t, says("private"))
	for _, host := range []string{"10.1.2.3", "172.16.0.9", "192.168.1.6", "100.64.0.7", "fd12::1", "64:ff9b::cb00:7101"} {
		r.place(net.JoinHostPort(host, "8080"), server)
		r.name("wiki_1.corp.test", host)
		r.expect(200, net.JoinHostPort(host, "8080"))
		r.expect(200, "wiki_1.corp.test:8080")
	}
}

func TestOnlyListedPortsOfLoopbackAreReached(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{Ports: []int{5432, 3000}, Hosts: []string{"db.test"}})
	server := serveHTTP(t, says("local"))
	for _, address := range []string{"127.0.0.1:5432", "127.0.0.1:5433", "192.168.1.5:5432", "[::1]:3000"} {
		r.place(address, server)
	}
	r.name("db.test", "127.0.0.1")
	for _, address := range []string{"127.0.0.1:5432", "localhost:5432", "db.test:5432", "[::1]:3000", "localhost:3000"} {
		r.expect(200, address)
	}
	r.expect(403, "127.0.0.1:5433")
	r.expect(403, "192.168.1.5:5432")
}

func TestTheRealNetworkIsUsedByDefault(t *testing.T) {
	t.Parallel()
	server := serveHTTP(t, says("real")).(*net.TCPAddr)
	p, err := New(Rules{Ports: []int{server.Port}})
	must(t, err)
	way, err := p.judge(t.Context(), target{"127.0.0.1", uint16(server.Port)}, "http")
	must(t, err)
	conn, err := p.dial(t.Context(), way)
	must(t, err)
	defer conn.Close()
	equal(t, conn.RemoteAddr().String(), server.String())

	own, err := p.network.own()
	must(t, err)
	if !slices.Contains(own, netip.MustParseAddr("127.0.0.1")) {
		t.Errorf("the machine's addresses are %v", own)
	}
}

func TestNothingIsAllowedWhileTheMachinesAddressesAreUnknown(t *testing.T) {
	t.Parallel()
	p, err := New(Rules{})
	must(t, err)
	p.network = network{own: func() ([]netip.Addr, error) { return nil, errors.New("no descriptors") }}
	if _, err := p.judge(t.Context(), target{"203.0.113.1", 80}, "http"); err == nil {
		t.Error("the address was allowed")
	}
}

func meshAt(addresses ...string) (servers []Server) {
	for _, address := range addresses {
		servers = append(servers, Server{Name: "the mesh", Address: address})
	}
	return servers
}

func TestEachClosedServerIsRefusedUnderItsOwnName(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{Closed: append(meshAt("127.0.0.1:8377"), Server{Name: "the database", Address: "db.test:5432"})})
	r.name("db.test", "10.0.0.7")
	r.expect(403, "10.0.0.7:5432")
	r.expect(403, "localhost:8377")
	equal(t, r.dialled(), nil)
	equal(t, r.reported(), [][2]string{{"to reach the database", ""}, {"to reach the mesh", ""}})
}

func TestAMeshOnThisMachineIsRefusedUnderAnyNameThoughItsPortIsListed(t *testing.T) {
	t.Parallel()
	for _, mesh := range []string{"127.0.0.1", "localhost", "[::1]", "0.0.0.0", "192.168.1.5", "laptop.test"} {
		r := setup(t, Rules{Closed: meshAt(mesh + ":8377"), Ports: []int{8377}})
		r.name("laptop.test", "192.168.1.5")
		r.name("alias.test", "127.0.0.1")
		for _, host := range []string{
			"127.0.0.1", "127.0.0.2", "[::1]", "[::ffff:127.0.0.1]", "0.0.0.0", "192.168.1.5",
			"LOCALHOST.", "a.localhost", "alias.test", "laptop.test",
		} {
			r.expect(403, host+":8377")
		}
		equal(t, r.dialled(), nil)
		equal(t, r.reported(), [][2]string{{"to reach the mesh", ""}})

		r.place("203.0.113.1:8377", serveHTTP(t, says("another host")))
		r.expect(200, "pkg.test:8377")
	}
}

func TestAMeshOnAnotherHostIsRefusedUnderAnyNameThoughItIsListed(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{Closed: meshAt("mesh.test:443"), Hosts: []string{"*.test", "10.0.0.7"}})
	r.name("mesh.test", "10.0.0.7", "fd12::7")
	r.name("alias.test", "203.0.113.1", "fd12::7")
	for _, host := range []string{"mesh.test", "Mesh.Test.", "alias.test", "10.0.0.7", "[64:ff9b::a00:7]"} {
		r.expect(403, host+":443")
	}
	equal(t, r.reported(), [][2]string{{"to reach the mesh", ""}})

	r.name("mesh.test") // While its name fails to resolve, any host may be it.
	r.expect(502, "10.0.0.7:443")
	equal(t, r.dialled(), nil)

	r.place("10.0.0.7:8080", serveHTTP(t, says("another port")))
	r.expect(200, "10.0.0.7:8080")
}

func TestEachRequestOfAConnectionIsJudgedAnew(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{})
	r.place("203.0.113.1:80", serveHTTP(t, says("outside")))
	client := r.client()
	for _, want := range []int{200, 403} {
		response, err := client.Get("http://pkg.test/")
		must(t, err)
		readAll(t, response.Body)
		must(t, response.Body.Close())
		equal(t, response.StatusCode, want)
		r.name("pkg.test", "127.0.0.1")
	}
	equal(t, r.looked(), []string{"pkg.test", "pkg.test"})
	equal(t, r.dialled(), []string{"203.0.113.1:80"})
}

func TestHosts(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ rule, allowed, refused string }{
		{"pkg.test", "pkg.test:80 PKG.test.:8443", "a.pkg.test:80 apkg.test:80 pkg.test.evil.test:80 203.0.113.1:80"},
		{" Pkg.Test. ", "pkg.test:80", "other.test:80"},
		{"*.pkg.test", "a.pkg.test:80 a.b.pkg.test:80", "pkg.test:80 apkg.test:80"},
		{"pkg.test:8443", "pkg.test:8443", "pkg.test:80"},
		{"*.pkg.test:8443", "a.pkg.test:8443", "a.pkg.test:80"},
		{"203.0.113.1", "203.0.113.1:80 [::ffff:203.0.113.1]:80", "pkg.test:80 203.0.113.2:80"},
		{"2001:DB8:0::1", "[2001:db8::1]:80", "[2001:db8::2]:80"},
		{"[2001:db8::1]:80", "[2001:db8::1]:80", "[2001:db8::1]:8443"},
	} {
		t.Run(c.rule, func(t *testing.T) {
			t.Parallel()
			must(t, CheckHost(c.rule))
			r := setup(t, Rules{Hosts: []string{c.rule}})
			server := serveHTTP(t, says("listed"))
			for _, address := range []string{"203.0.113.1:80", "203.0.113.1:8443", "[2001:db8::1]:80"} {
				r.place(address, server)
			}
			r.name("a.pkg.test", "203.0.113.1")
			r.name("a.b.pkg.test", "203.0.113.1")
			for address := range strings.FieldsSeq(c.refused) {
				r.expect(403, address)
			}
			equal(t, r.looked(), nil)
			equal(t, r.dialled(), nil)
			for address := range strings.FieldsSeq(c.allowed) {
				r.expect(200, address)
			}
		})
	}
}

func TestARuleThatCannotBeReadIsRefused(t *testing.T) {
	t.Parallel()
	for _, entry := range []string{"", "*", "*.", "a.*.test", "https://pkg.test", "pkg.test/a", "pkg.test:0", "10.0.0.0/8", "a b"} {
		_, err := New(Rules{Hosts: []string{entry}})
		if !refusal.Is(err) || !refusal.Is(CheckHost(entry)) {
			t.Errorf("%q: got %v, want a refusal", entry, err)
		}
	}
	if _, err := New(Rules{Closed: meshAt("mesh.test")}); !refusal.Is(err) {
		t.Errorf("a mesh with no port: got %v, want a refusal", err)
	}
}

func TestEachRefusalIsReportedOnceWithItsSetting(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{Hosts: []string{"pkg.test"}, Closed: meshAt("127.0.0.1:8377")})
	for _, address := range []string{
		"other.test:443", "Other.Test:80", "localhost:5432", "127.0.0.1:5432", "localhost:80", "192.168.1.5:3000",
		"169.254.169.254:80", "localhost:8377",
	} {
		r.expect(403, address)
	}
	equal(t, r.reported(), [][2]string{
		{"to reach other.test", "confine.hosts: [other.test]"},
		{"to reach port 5432 of this machine", "confine.ports: [5432]"},
		{"to reach port 80 of this machine", "confine.network: host"},
		{"to reach this machine at 192.168.1.5:3000", "confine.network: host"},
		{"to reach 169.254.169.254, which is a link-local, multicast or cloud metadata address", "confine.network: host"},
		{"to reach the mesh", ""},
	})
	const advice = " Do not try another way: go on without it, or report that you need it.\n"
	equal(t, r.get("http://other.test/").Body,
		"This run is not allowed to reach other.test. Only the operator can allow it, with confine.hosts: [other.test]."+advice)
	equal(t, r.get("http://localhost:8377/").Body, "This run is not allowed to reach the mesh."+advice)
}

func TestReportsAreLimitedButRefusalsAreNot(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{Hosts: []string{"pkg.test"}})
	for i := range maxReports + 5 {
		r.expect(403, fmt.Sprintf("host%d.test:443", i))
	}
	equal(t, len(r.reported()), maxReports)
}
