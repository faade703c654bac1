package web

import (
	"crypto/subtle"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

const (
	// policy is the Content-Security-Policy of every response.
	policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	// maxForm leaves room for the longest text that a run takes, escaped, so that the desk is the one to refuse it.
	maxForm = 2 << 20
)

// These are the answers to a request that is turned away.
const (
	wrongHost = "This page answers only at 127.0.0.1 or localhost. From another machine, reach it through ssh -L."
	noToken   = "Open the link that feature-factory web has printed. It has a new one each time it starts."
)

// authorize lets through only the requests that this server's own pages could have made.
func (s *Server) authorize(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(next, maxForm))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")

		// Any port will do, since ssh may forward from another. A browser keeps one
		// jar for all the ports of a host, so each port has a cookie of its own name.
		host := url.URL{Host: r.Host}
		name := "feature-factory-" + host.Port()
		switch cookie, err := r.Cookie(name); {
		case !slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, strings.ToLower(host.Hostname())):
			http.Error(w, wrongHost, http.StatusMisdirectedRequest)
		case r.Method == http.MethodGet && s.isToken(r.URL.Query().Get("token")):
			http.SetCookie(w, &http.Cookie{
				Name: name, Value: s.token, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode,
			})
			// A page forwards the browser, because after a redirect the visit would
			// still count as coming from another site, and so lack the strict cookie.
			h.Set("Content-Type", "text/html; charset=utf-8")
			fmt.Fprint(w, forwardTo(withoutToken(r.URL)))
		case err != nil || !s.isToken(cookie.Value):
			http.Error(w, noToken, http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (s *Server) isToken(text string) bool {
	return subtle.ConstantTimeCompare([]byte(text), []byte(s.token)) == 1
}

// withoutToken returns the address of the page that a link is to. It is always one of this server's.
func withoutToken(link *url.URL) string {
	query := link.Query()
	query.Del("token")
	page := url.URL{Path: path.Clean("/" + link.Path), RawQuery: query.Encode()}
	return page.RequestURI()
}

// forwardTo returns a page that gives its place in the browser's history to another.
func forwardTo(address string) string {
	return fmt.Sprintf(`<!doctype html><meta name="color-scheme" content="light dark">`+
		`<meta http-equiv="refresh" content="0; url=%s">`+
		`<title>feature-factory</title><a href="%[1]s">Open feature-factory</a>`, html.EscapeString(address))
}
