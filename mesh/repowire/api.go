package repowire

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	// callTimeout outlasts the 25 s for which the current daemon may hold a
	// message for a peer that has not had its first turn.
	callTimeout = 30 * time.Second
	// idleTimeout is below the 5 s after which 0.17 closes a connection. A POST
	// that meets that close fails, and cannot safely be repeated.
	idleTimeout = 4 * time.Second
	// maxDetail bounds the reason for a failure, whether the daemon gives it or we do.
	maxDetail = 1 << 10
)

// An api makes HTTP calls to one daemon.
type api struct {
	Endpoint
	http *http.Client // It is nil if there is no daemon to call.
}

func newAPI(ep Endpoint) *api {
	return &api{ep, &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment, // This never uses a proxy for loopback.
			IdleConnTimeout:     idleTimeout,
			MaxIdleConnsPerHost: 16,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (a *api) close() { a.http.CloseIdleConnections() }

func (a *api) get(ctx context.Context, path string, out any) error {
	return a.do(ctx, http.MethodGet, path, nil, out)
}

func (a *api) post(ctx context.Context, path string, in, out any) error {
	return a.do(ctx, http.MethodPost, path, in, out)
}

// do sends in as JSON and decodes the answer into out. Either may be nil.
func (a *api) do(ctx context.Context, method, path string, in, out any) error {
	var body []byte
	if in != nil {
		var err error
		body, err = json.Marshal(in)
		if err != nil {
			return fmt.Errorf("%s %s: %w", method, path, err)
		}
	}
	return a.send(ctx, method, path, "application/json", body, out, maxText)
}

// send makes one call, and decodes its answer into out with strings cut to limit.
func (a *api) send(ctx context.Context, method, path, contentType string, body []byte, out any, limit int) (err error) {
	if a.http == nil {
		return ErrAway
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s %s: %w", method, path, err)
		}
	}()
	limited, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(limited, method, a.URL+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", contentType)
	if a.Token != "" {
		req.Header.Set("Authorization", "Bearer "+a.Token)
	}
	resp, err := a.http.Do(req)
	if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrAway, errors.Unwrap(err)))
	}
	defer resp.Body.Close()
	switch {
	case resp.StatusCode/100 != 2:
		detail, _ := io.ReadAll(io.LimitReader(resp.Body, maxDetail)) // The status is an answer even without its detail.
		if resp.StatusCode == http.StatusUnauthorized {
			return ErrUnauthorized
		}
		return &statusError{resp.StatusCode, strings.TrimSpace(string(detail))}
	case out == nil:
		// The status is the answer; reading on only frees the connection.
		_, _ = io.Copy(io.Discard, resp.Body)
		return nil
	default:
		return decode(resp.Body, out, limit)
	}
}

// segment makes s one element of a path. Daemons route on the decoded path, so
// escaping is not enough for a name that is empty, dots or has a slash. No peer,
// ask or job has such a name, and none has the one that replaces it.
func segment(s string) string {
	if strings.Trim(s, ".") == "" || strings.Contains(s, "/") {
		return "%20"
	}
	return url.PathEscape(s)
}

// Probe asks the daemon at ep for its version and its peers, without joining.
// The version is "unknown" if the daemon does not tell.
func Probe(ctx context.Context, ep Endpoint) (version string, peers []Peer, err error) {
	a := newAPI(ep)
	defer a.close()
	var health struct {
		Version string `json:"version"`
	}
	if err := a.get(ctx, "/health", &health); err != nil {
		return "", nil, err
	}
	peers, err = a.peers(ctx)
	return cmp.Or(health.Version, "unknown"), peers, err
}
