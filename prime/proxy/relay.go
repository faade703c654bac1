package proxy

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
)

// tunnel answers a CONNECT.
func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request, way route) {
	far, err := p.dial(r.Context(), way)
	if err != nil {
		p.fail(w, way.target, err)
		return
	}
	near, buffer, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = far.Close()
		p.fail(w, way.target, err)
		return
	}
	_, _ = io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n") // The pipe notices a client that has left.
	pipe(withUnread(near, buffer.Reader), far)
}

// relay answers a request for an absolute URI. Each has a connection of its own, since each is judged on its own.
func (p *Proxy) relay(w http.ResponseWriter, r *http.Request, way route) {
	if r.Method == http.MethodTrace { // Its answer repeats the request, with the password of the operator's proxy.
		http.Error(w, "This proxy does not pass TRACE on.", http.StatusMethodNotAllowed)
		return
	}
	// A server may answer before it has read the whole request.
	_ = http.NewResponseController(w).EnableFullDuplex()
	// These headers are set last, since an interim answer clears them.
	setHeaders := func() {
		w.Header()["Content-Type"] = nil // Otherwise one is guessed for an answer that has none.
		if r.ContentLength != 0 {
			// In full duplex, Go's server panics if it reuses a connection whose last body was left unread.
			w.Header().Set("Connection", "close")
		}
	}
	relay := httputil.ReverseProxy{
		Transport:     p.transport(way),
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0), // The client sees a broken answer for itself.
		// ReverseProxy would drop the parts of a query that Go cannot parse.
		Rewrite: func(request *httputil.ProxyRequest) { request.Out.URL.RawQuery = request.In.URL.RawQuery },
		ModifyResponse: func(response *http.Response) error {
			// The client has no password to give, and the page that asks for one may quote the operator's.
			if way.upstream != nil && response.StatusCode == http.StatusProxyAuthRequired {
				return upstreamAnswered(response.StatusCode)
			}
			setHeaders()
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if way.upstream != nil && !errors.Is(err, errUpstream) {
				err = errUpstream
			}
			setHeaders()
			p.fail(w, way.target, err)
		},
	}
	relay.ServeHTTP(w, r)
}

// transport returns a transport for one request along a route.
func (p *Proxy) transport(way route) *http.Transport {
	transport := &http.Transport{DisableKeepAlives: true, DisableCompression: true}
	if way.upstream == nil {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return p.dial(ctx, way) }
		return transport
	}
	// A company's proxy often tunnels only to port 443, so it gets the request as it came.
	transport.Proxy = http.ProxyURL(way.upstream)
	transport.DialContext = p.network.dial
	return transport
}
