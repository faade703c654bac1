package proxy

import (
	"context"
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
	transport := &http.Transport{DisableKeepAlives: true, DisableCompression: true}
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if way.upstream != nil {
			return p.network.dial(ctx, network, address)
		}
		return p.dial(ctx, way)
	}
	// A company's proxy often tunnels only to port 443, so it gets the request as it came.
	transport.Proxy = http.ProxyURL(way.upstream)

	// A server may answer before it has read the whole request.
	_ = http.NewResponseController(w).EnableFullDuplex()
	relay := httputil.ReverseProxy{
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0), // The client sees a broken answer for itself.
		// ReverseProxy would drop the parts of a query that Go cannot parse.
		Rewrite: func(request *httputil.ProxyRequest) { request.Out.URL.RawQuery = request.In.URL.RawQuery },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if way.upstream != nil {
				err = errUpstream
			}
			p.fail(w, way.target, err)
		},
	}
	relay.ServeHTTP(w, r)
}
