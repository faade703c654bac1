//go:debug x509usefallbackroots=1

package proxy

import (
	"bufio"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"
)

// patience is how long a test waits for what should happen at once.
const patience = 30 * time.Second

// certificate is the only one that these tests trust. It is for pkg.test and proxy.test.
var certificate tls.Certificate

func TestMain(m *testing.M) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		log.Fatal(err)
	}
	template := &x509.Certificate{
		DNSNames: []string{"pkg.test", "proxy.test"}, IsCA: true, BasicConstraintsValid: true,
		KeyUsage:  x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	template.Subject.CommonName = "pkg.test"
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		log.Fatal(err)
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		log.Fatal(err)
	}
	certificate = tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
	roots := x509.NewCertPool()
	roots.AddCert(leaf)
	x509.SetFallbackRoots(roots)
	goleak.VerifyTestMain(m)
}

// A rig is a Proxy on a Unix socket, in a made-up network. No name is really resolved, and a dial either fails or
// leads to one of the test's own listeners.
type rig struct {
	t      *testing.T
	proxy  *Proxy
	socket string

	mu       sync.Mutex
	names    map[string][]string
	servers  map[string]net.Addr // A nil address never answers.
	lookups  []string
	dials    []string
	refusals [][2]string
}

func setup(t *testing.T, rules Rules) *rig {
	t.Helper()
	p, err := New(rules)
	must(t, err)
	r := &rig{t: t, proxy: p, servers: map[string]net.Addr{}, names: map[string][]string{"pkg.test": {"203.0.113.1"}}}
	p.network = network{r.lookup, r.dial, func() ([]netip.Addr, error) { return addresses("192.168.1.5", "2001:db8::5"), nil }}
	p.Refused = func(what, setting string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.refusals = append(r.refusals, [2]string{what, setting})
	}
	listener := listenUnix(t)
	r.socket = listener.Addr().String()
	server := &http.Server{Handler: p, ErrorLog: log.New(failer{t}, "", 0)}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return r
}

// A failer fails the test if the server logs anything, as it does for a panic.
type failer struct{ t *testing.T }

func (f failer) Write(p []byte) (int, error) {
	f.t.Errorf("the server logged: %s", p)
	return len(p), nil
}

func (r *rig) lookup(_ context.Context, _, host string) ([]netip.Addr, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lookups = append(r.lookups, host)
	found, known := r.names[host]
	if len(found) == 0 {
		return nil, &net.DNSError{Name: host, Err: "no answer", IsNotFound: !known}
	}
	return addresses(found...), nil
}

func (r *rig) dial(ctx context.Context, _, address string) (net.Conn, error) {
	r.mu.Lock()
	r.dials = append(r.dials, address)
	server, known := r.servers[address]
	r.mu.Unlock()
	if !known {
		return nil, errors.New("nothing listens at " + address)
	}
	if server == nil {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return new(net.Dialer).DialContext(ctx, server.Network(), server.String())
}

// name makes host resolve to the addresses. With none, its lookup fails for the moment.
func (r *rig) name(host string, addresses ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.names[host] = addresses
}

// place puts one of the test's servers at an address of the made-up network.
func (r *rig) place(address string, server net.Addr) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.servers[address] = server
}

func (r *rig) looked() []string      { return snapshot(r, &r.lookups) }
func (r *rig) dialled() []string     { return snapshot(r, &r.dials) }
func (r *rig) reported() [][2]string { return snapshot(r, &r.refusals) }

func snapshot[T any](r *rig, list *[]T) []T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(*list)
}

// client returns a client that asks the proxy for everything.
func (r *rig) client() *http.Client {
	transport := &http.Transport{
		Proxy:              http.ProxyURL(&url.URL{Scheme: "http", Host: "sandbox.test"}),
		DialContext:        func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", r.socket) },
		DisableCompression: true,
	}
	r.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: patience}
}

// An answer is a response's status and its whole body.
type answer struct {
	Status int
	Body   string
}

func (r *rig) get(address string) answer {
	r.t.Helper()
	response, err := r.client().Get(address)
	must(r.t, err)
	defer response.Body.Close()
	return answer{response.StatusCode, readAll(r.t, response.Body)}
}

// ask sends a request line as it is. Of a tunnel it returns only the status.
func (r *rig) ask(method, uri string) answer {
	r.t.Helper()
	conn := dial(r.t, "unix", r.socket)
	defer conn.Close()
	send(r.t, conn, fmt.Sprintf("%s %s HTTP/1.1\r\nHost: pkg.test\r\n\r\n", method, uri))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	must(r.t, err)
	if method == http.MethodConnect && response.StatusCode == http.StatusOK {
		return answer{Status: http.StatusOK}
	}
	defer response.Body.Close()
	return answer{response.StatusCode, readAll(r.t, response.Body)}
}

// expect checks the status of both a tunnel and a plain request to a host and port.
func (r *rig) expect(status int, address string) {
	r.t.Helper()
	for _, got := range []answer{r.ask("CONNECT", address), r.ask("GET", "http://"+address+"/")} {
		if got.Status != status {
			r.t.Errorf("%s: got %v, want status %d", address, got, status)
		}
	}
}

func says(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

func serveHTTP(t *testing.T, handler http.HandlerFunc) net.Addr {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr()
}

func serveHTTPS(t *testing.T, handler http.HandlerFunc) net.Addr {
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.Listener.Addr()
}

// serveEach hands each of a listener's connections to handle, and then closes it.
func serveEach(listener net.Listener, handle func(net.Conn)) net.Addr {
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr()
}

// answerAtEnd answers only when the client has closed its half.
func answerAtEnd(conn net.Conn) {
	heard, _ := io.ReadAll(conn)
	_, _ = fmt.Fprintf(conn, "heard %s", heard)
}

func listenTCP(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func listenUnix(t *testing.T) net.Listener {
	t.Helper()
	dir, err := os.MkdirTemp("", "proxy") //nolint:usetesting // A test's own folder is too long for a socket's path.
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	listener, err := net.Listen("unix", filepath.Join(dir, "sock"))
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func dial(t *testing.T, network, address string) net.Conn {
	t.Helper()
	conn, err := net.Dial(network, address)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

func send(t *testing.T, w io.Writer, text string) {
	t.Helper()
	_, err := io.WriteString(w, text)
	must(t, err)
}

// sendAll sends text, closes that half of the connection, and returns all that comes back.
func sendAll(t *testing.T, conn net.Conn, text string) string {
	t.Helper()
	send(t, conn, text)
	must(t, closeWrite(conn))
	return readAll(t, conn)
}

func readAll(t *testing.T, r io.Reader) string {
	t.Helper()
	data, err := io.ReadAll(r)
	must(t, err)
	return string(data)
}

// hear checks that want comes next, without waiting for more.
func hear(t *testing.T, r io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	_, err := io.ReadFull(r, got)
	must(t, err)
	equal(t, string(got), want)
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("the signal did not come")
	}
	return value
}

func addresses(texts ...string) (parsed []netip.Addr) {
	for _, text := range texts {
		parsed = append(parsed, netip.MustParseAddr(text))
	}
	return parsed
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
