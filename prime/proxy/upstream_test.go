package proxy

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"feature-factory/prime/refusal"
)

// login is the user "ann" with the password "p@ss", as it is written in a variable.
const login = "ann:p%40ss@"

// companyProxy wants the password, and answers with what it was asked for. A tunnel's far end speaks first.
func companyProxy(w http.ResponseWriter, r *http.Request) {
	given := r.Header.Get("Proxy-Authorization")
	if given != "Basic "+base64.StdEncoding.EncodeToString([]byte("ann:p@ss")) {
		http.Error(w, "proxy.test does not know "+given, http.StatusProxyAuthRequired)
		return
	}
	if r.Method != http.MethodConnect {
		_, _ = io.WriteString(w, "proxied "+r.RequestURI)
		return
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\n\r\n"+r.RequestURI+" ")
	answerAtEnd(conn)
}

// tunnelSays sends a word through a tunnel, and returns what comes back.
func (r *rig) tunnelSays(address string) string {
	r.t.Helper()
	got := sendAll(r.t, dial(r.t, "unix", r.socket), "CONNECT "+address+" HTTP/1.0\r\n\r\nhello")
	return strings.TrimPrefix(got, established)
}

func TestTheOperatorsProxyIsGivenTheNameAndThePassword(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		variable, address string
		serve             func(*testing.T, http.HandlerFunc) net.Addr
	}{
		"http":        {"HTTP_PROXY=http://" + login + "proxy.test:3128", "proxy.test:3128", serveHTTP},
		"https":       {"all_proxy=https://" + login + "proxy.test", "proxy.test:443", serveHTTPS},
		"no scheme":   {"http_proxy=" + login + "proxy.test:3128", "proxy.test:3128", serveHTTP},
		"on loopback": {"ALL_PROXY=http://" + login + "127.0.0.1:3128", "127.0.0.1:3128", serveHTTP},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := setup(t, Rules{Upstream: UpstreamFrom([]string{c.variable})})
			r.place(c.address, c.serve(t, companyProxy))
			// Behind a company's proxy, outside names often do not resolve.
			for _, host := range []string{"pkg.test", "unknown.test"} {
				equal(t, r.get("http://"+host+"/a?b"), answer{200, "proxied http://" + host + "/a?b"})
				equal(t, r.tunnelSays(host+":443"), host+":443 heard hello")
			}
			r.expect(403, "127.0.0.1:3128")
			equal(t, r.ask("TRACE", "http://pkg.test/").Status, 405)
			equal(t, r.dialled(), []string{c.address, c.address, c.address, c.address})
		})
	}
}

func TestTheOperatorsProxyMayBeSOCKS(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{Upstream: Upstream{All: "socks5h://" + login + "proxy.test"}})
	r.place("proxy.test:1080", serveEach(listenTCP(t), func(conn net.Conn) {
		read := func(n byte) []byte {
			data := make([]byte, n)
			_, _ = io.ReadFull(conn, data)
			return data
		}
		field := func() []byte { return read(read(1)[0]) }
		read(1) // RFC 1928: the version, and the ways to log in.
		field()
		_, _ = conn.Write([]byte{5, 2})
		read(1) // RFC 1929: the version, the user and the password.
		user, password := field(), field()
		_, _ = conn.Write([]byte{1, 0})
		read(4) // The version, the command, a reserved byte and the kind of address.
		host, port := field(), binary.BigEndian.Uint16(read(2))
		_, _ = conn.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
		_, _ = fmt.Fprintf(conn, "%s %s %s:%d ", user, password, host, port)
		answerAtEnd(conn)
	}))
	equal(t, r.tunnelSays("pkg.test:443"), "ann p@ss pkg.test:443 heard hello")
}

func TestWhichRequestsGoToTheOperatorsProxy(t *testing.T) {
	t.Parallel()
	both := Upstream{HTTPS: "secure.test:1", HTTP: "plain.test:1", All: "all.test:1", No: "other.test, .corp.test,10.0.0.0/8"}
	for _, c := range []struct {
		upstream             Upstream
		method, uri, dialled string
	}{
		{both, "CONNECT", "pkg.test:443", "secure.test:1"},
		{both, "CONNECT", "pkg.test:80", "plain.test:1"},
		{both, "GET", "http://pkg.test/", "plain.test:1"},
		{both, "CONNECT", "wiki.corp.test:443", "10.0.0.2:443"},
		{both, "GET", "http://wiki.corp.test/", "10.0.0.2:80"},
		{both, "CONNECT", "10.0.0.3:443", "10.0.0.3:443"},
		{both, "CONNECT", "127.0.0.1:5432", "127.0.0.1:5432"},
		{both, "CONNECT", "db.test:5432", "127.0.0.1:5432"},
		{Upstream{HTTPS: "secure.test:1"}, "GET", "http://pkg.test/", "203.0.113.1:80"},
		{Upstream{HTTP: "plain.test:1"}, "CONNECT", "pkg.test:443", "plain.test:1"},
		{Upstream{All: "all.test:1", No: "*"}, "CONNECT", "pkg.test:443", "203.0.113.1:443"},
	} {
		r := setup(t, Rules{Upstream: c.upstream, Ports: []int{5432}})
		r.name("wiki.corp.test", "10.0.0.2")
		r.name("db.test", "127.0.0.1")
		r.ask(c.method, c.uri)
		equal(t, r.dialled(), []string{c.dialled})
	}
}

func TestTheRulesHoldBehindTheOperatorsProxy(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{
		Upstream: Upstream{All: login + "127.0.0.1:3128"},
		Hosts:    []string{"*.pkg.test"},
		Closed:   meshAt("127.0.0.1:8377", "mesh.pkg.test:443"),
	})
	r.place("127.0.0.1:3128", serveHTTP(t, companyProxy))
	r.name("alias.pkg.test", "192.168.1.5")
	for _, address := range []string{
		"other.test:443", "alias.pkg.test:443", "169.254.169.254:80", "localhost:8377", "mesh.pkg.test:443",
	} {
		r.expect(403, address)
	}
	equal(t, r.dialled(), nil)

	// The operator's proxy might resolve either of these names to the mesh, so it is given neither.
	r.name("slow.pkg.test")
	r.name("fickle.pkg.test", "203.0.113.1")
	r.expect(502, "slow.pkg.test:8377")
	r.expect(502, "fickle.pkg.test:8377")
	equal(t, r.dialled(), []string{"203.0.113.1:8377", "203.0.113.1:8377"})

	r.expect(200, "slow.pkg.test:443")
}

func TestAFailureSaysNothingOfTheOperatorsProxy(t *testing.T) {
	t.Parallel()
	const failed = "The proxy could not reach pkg.test:80: the operator's proxy did not make the connection"
	for upstream, want := range map[string]string{
		"http://ann:wrong@proxy.test":         failed + ", and answered 407 Proxy Authentication Required.\n",
		"http://" + login + "down.test":       failed + ".\n",
		"https://" + login + "impostor.test":  failed + ".\n",
		"socks5://" + login + "hangs-up.test": failed + ".\n",
	} {
		r := setup(t, Rules{Upstream: Upstream{All: upstream}})
		r.place("proxy.test:80", serveHTTP(t, companyProxy))
		r.place("impostor.test:443", serveHTTPS(t, companyProxy))
		r.place("hangs-up.test:1080", serveEach(listenTCP(t), func(net.Conn) {}))
		equal(t, r.ask("CONNECT", "pkg.test:80"), answer{502, want})
		equal(t, r.get("http://pkg.test/"), answer{502, want})
		equal(t, r.reported(), nil)
	}
}

func TestAProxyThatCannotBeUsedIsRefusedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	for _, value := range []string{"socks4://ann:hunter2@proxy.test", "http://ann:hunter2%@proxy.test", "http://ann:hunter2@"} {
		for _, upstream := range []Upstream{{HTTPS: value}, {HTTPS: "proxy.test", HTTP: value}, {All: value}} {
			if _, err := New(Rules{Upstream: upstream}); !refusal.Is(err) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%v: got %v", upstream, err)
			}
		}
	}
}

func TestUpstreamFromPrefersLowerCaseAndTheLastValue(t *testing.T) {
	t.Parallel()
	got := UpstreamFrom([]string{
		"https_proxy=lower", "HTTPS_PROXY=upper", "http_proxy=", "HTTP_PROXY=first", "HTTP_PROXY=last", "NO_PROXY= a,b ",
	})
	equal(t, got, Upstream{HTTPS: "lower", HTTP: "last", No: "a,b"})
}
