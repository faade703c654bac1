package proxy

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
)

const established = "HTTP/1.1 200 Connection established\r\n\r\n"

func TestHTTPSGoesThroughATunnel(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{})
	r.place("203.0.113.1:443", serveHTTPS(t, says("secure")))
	equal(t, r.get("https://pkg.test/"), answer{200, "secure"})
	equal(t, r.looked(), []string{"pkg.test"})
	equal(t, r.reported(), nil)
}

func TestAPlainRequestAndItsAnswerPassUnchanged(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{})
	headers := make(chan http.Header, 1)
	r.place("203.0.113.1:80", serveHTTP(t, func(w http.ResponseWriter, got *http.Request) {
		headers <- got.Header
		body, _ := io.ReadAll(got.Body)
		w.Header()["Content-Type"] = nil
		w.Header().Set("Etag", "v1")
		w.WriteHeader(http.StatusCreated)
		_, _ = fmt.Fprintf(w, "%s %s %s %s", got.Method, got.Host, got.RequestURI, body)
	}))
	conn := dial(t, "unix", r.socket)
	send(t, conn, "PUT http://pkg.test/@scope%2fname//x?a=1;b=%zz HTTP/1.1\r\nHost: other.test\r\nAuthorization: Bearer key\r\n"+
		"Proxy-Authorization: Basic eDp5\r\nProxy-Connection: keep-alive\r\nContent-Length: 4\r\n\r\nbody")
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	must(t, err)
	defer response.Body.Close()

	equal(t, answer{response.StatusCode, readAll(t, response.Body)}, answer{201, "PUT pkg.test /@scope%2fname//x?a=1;b=%zz body"})
	equal(t, receive(t, headers), http.Header{"Authorization": {"Bearer key"}, "Connection": {"close"}, "Content-Length": {"4"}})
	equal(t, response.Header.Get("Etag"), "v1")
	equal(t, response.Header.Get("Content-Type"), "")
}

func TestEventsArriveAtOnceAndStopWhenTheClientLeaves(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"http", "https"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			r := setup(t, Rules{})
			events, left := make(chan string), make(chan bool)
			stream := func(w http.ResponseWriter, request *http.Request) {
				w.Header().Set("Content-Type", "text/event-stream")
				for {
					_ = http.NewResponseController(w).Flush()
					select {
					case event := <-events:
						_, _ = io.WriteString(w, event)
					case <-request.Context().Done():
						close(left)
						return
					}
				}
			}
			r.place("203.0.113.1:80", serveHTTP(t, stream))
			r.place("203.0.113.1:443", serveHTTPS(t, stream))
			response, err := r.client().Get(scheme + "://pkg.test/")
			must(t, err)
			for _, event := range []string{"data: one\n\n", "data: two\n\n"} {
				events <- event
				hear(t, response.Body, event)
			}
			must(t, response.Body.Close())
			receive(t, left)
		})
	}
}

func TestABrokenAnswerDoesNotLookWhole(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{})
	r.place("203.0.113.1:80", serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "half")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}))
	response, err := r.client().Get("http://pkg.test/")
	must(t, err)
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err == nil {
		t.Errorf("%q ended without an error", body)
	}
}

func TestAServerMayAnswerWhileTheRequestIsStillComing(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{})
	r.place("203.0.113.1:80", serveHTTP(t, func(w http.ResponseWriter, request *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex()
		_ = http.NewResponseController(w).Flush()
		_, _ = io.Copy(w, request.Body)
	}))
	conn := dial(t, "unix", r.socket)
	send(t, conn, "POST http://pkg.test/ HTTP/1.1\r\nHost: pkg.test\r\nTransfer-Encoding: chunked\r\n\r\n3\r\none\r\n")
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	must(t, err)
	defer response.Body.Close()
	send(t, conn, "3\r\ntwo\r\n0\r\n\r\n")
	equal(t, readAll(t, response.Body), "onetwo")
}

func TestAnUploadThatFailsLeavesTheClientWorking(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{})
	client := r.client()
	for range 20 {
		response, err := client.Post("http://pkg.test/", "text/plain", strings.NewReader("body"))
		must(t, err)
		got := answer{response.StatusCode, readAll(t, response.Body)}
		must(t, response.Body.Close())
		equal(t, got, answer{502, "The proxy could not reach pkg.test:80: nothing listens at 203.0.113.1:80.\n"})
	}
}

func TestAPlainRequestCanBecomeAWebSocket(t *testing.T) {
	t.Parallel()
	const upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
	r := setup(t, Rules{})
	r.place("203.0.113.1:80", serveEach(listenTCP(t), func(conn net.Conn) {
		if request, err := http.ReadRequest(bufio.NewReader(conn)); err == nil && request.Header.Get("Upgrade") != "" {
			_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\n"+upgrade)
			_, _ = io.Copy(conn, conn)
		}
	}))
	conn := dial(t, "unix", r.socket)
	send(t, conn, "GET http://pkg.test/ HTTP/1.1\r\nHost: pkg.test\r\n"+upgrade)
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, nil)
	must(t, err)
	defer response.Body.Close()
	equal(t, response.StatusCode, 101)
	send(t, conn, "ping")
	hear(t, reader, "ping")
}

func TestATunnelCarriesEarlyBytesAndTheClientsHalfClose(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{})
	r.place("203.0.113.1:22", serveEach(listenTCP(t), answerAtEnd))
	for _, text := range []string{"", "early", strings.Repeat("long", 1<<18)} {
		got := sendAll(t, dial(t, "unix", r.socket), "CONNECT pkg.test:22 HTTP/1.0\r\n\r\n"+text)
		if got != established+"heard "+text {
			t.Errorf("for %d bytes, got %d: %.80q", len(text), len(got), got)
		}
	}
}

func TestATunnelCarriesTheServersHalfClose(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{})
	heard := make(chan string, 1)
	r.place("203.0.113.1:22", serveEach(listenTCP(t), func(conn net.Conn) {
		_, _ = io.WriteString(conn, "greeting")
		_ = closeWrite(conn)
		rest, _ := io.ReadAll(conn)
		heard <- string(rest)
	}))
	conn := dial(t, "unix", r.socket)
	send(t, conn, "CONNECT pkg.test:22 HTTP/1.0\r\n\r\n")
	equal(t, readAll(t, conn), established+"greeting")
	sendAll(t, conn, "late")
	equal(t, receive(t, heard), "late")
}

func TestAnAddressThatFailsOrIsSilentIsPassedOver(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{})
	r.name("pkg.test", "2001:db8::1", "203.0.113.9", "::ffff:203.0.113.1")
	r.place("[2001:db8::1]:80", nil)
	r.place("203.0.113.1:80", serveHTTP(t, says("third")))
	equal(t, r.get("http://pkg.test/"), answer{200, "third"})
}

func TestAHostThatIsDownOrUnknownIsNoRefusal(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{})
	r.expect(502, "pkg.test:443")
	r.expect(502, "unknown.test:443")
	equal(t, r.reported(), nil)
}

func TestARequestThatNamesNoHostIsTurnedAway(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{})
	for _, address := range []string{
		"pkg.test:0", "pkg.test:65536", ":80", "a..test:80", strings.Repeat("a", 254) + ":80", "bücher.test:80",
		"127.1:80", "2130706433:80", "0x7f000001:80", "0177.0.0.1:80", "127.0.0.1.:80",
	} {
		r.expect(400, address)
	}
	equal(t, r.ask("CONNECT", "pkg.test").Status, 400)
	equal(t, r.ask("GET", "socks5://pkg.test/").Status, 400)
	equal(t, r.ask("GET", "/path"), answer{400, "This is a proxy, and \"/path\" names no host that it can reach.\n"})
	equal(t, r.looked(), nil)
	equal(t, r.dialled(), nil)
}

func TestOpenRequestsAreLimited(t *testing.T) {
	t.Parallel()
	r := setup(t, Rules{})
	r.place("203.0.113.1:22", serveEach(listenTCP(t), answerAtEnd))
	must(t, r.proxy.requests.Acquire(t.Context(), maxRequests-1))
	conn := dial(t, "unix", r.socket)
	send(t, conn, "CONNECT pkg.test:22 HTTP/1.0\r\n\r\n")
	hear(t, conn, established)
	r.expect(503, "pkg.test:22")

	must(t, conn.Close())
	freed := make(chan error, 1)
	go func() { freed <- r.proxy.requests.Acquire(t.Context(), 1) }()
	must(t, receive(t, freed))
}
