package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	gh "github.com/google/go-github/v93/github"

	"feature-factory/prime/util/clip"
)

// ErrDenied is matched by the error for a 401, a 404, and a 403 that is no rate
// limit. A 404 is among them because GitHub hides what a token may not see.
var ErrDenied = errors.New("GitHub denied the request")

const (
	requestTimeout = 30 * time.Second
	maxReply       = 32 << 20
	maxRedirects   = 3
)

// transport is this package's own pool of connections, so that no other code in the process can close them under a
// request. Each httptest.Server does that to the default transport when it closes.
var transport = http.DefaultTransport.(*http.Transport).Clone()

// rest returns the go-github client that builds requests and reads their replies. It has no token and follows no
// redirect, since Go would replay a POST as a GET, and would keep the token for another port. Its own rate check is
// off, since that would mix all accounts up.
var rest = sync.OnceValues(func() (*gh.Client, error) {
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return gh.NewClient(
		gh.WithHTTPClient(&http.Client{Transport: transport, CheckRedirect: stay}),
		gh.WithUserAgent("feature-factory"),
		gh.WithDisableRateLimitCheck(),
	)
})

// A request is for one route below a repository.
type request struct {
	route string
	post  bool   // The request is a GET unless this is set.
	query bool   // It is a POST to GraphQL, which only reads and has a primary limit of its own.
	body  any    // It is nil for no body.
	etag  string // Without one, the request is unconditional.
	into  any    // A 200 is decoded into this, or dropped if this is nil.
}

// A replyError is a reply that is neither an answer nor a rate limit.
type replyError struct {
	status int
	text   string
}

func (e *replyError) Error() string { return e.text }

func (e *replyError) Is(target error) bool {
	denials := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}
	return target == ErrDenied && slices.Contains(denials, e.status)
}

func hasStatus(err error, status int) bool {
	reply, ok := errors.AsType[*replyError](err)
	return ok && reply.status == status
}

// send returns the reply to a request, which may be a 304 or a redirect to
// outside the API. Its body has been read and closed.
func (c Client) send(ctx context.Context, r request) (*gh.Response, error) {
	address := c.root() + r.route
	if r.query { // On an Enterprise Server, GraphQL is beside /api/v3 and not below it.
		address = strings.TrimSuffix(c.api, "/v3") + "/graphql"
	}
	for range maxRedirects {
		resp, err := c.exchange(ctx, address, r)
		if err != nil {
			return nil, err
		}
		moved := resp.StatusCode == http.StatusMovedPermanently || resp.StatusCode == http.StatusTemporaryRedirect
		address = resp.Header.Get("Location")
		within, ok := strings.CutPrefix(address, c.api+"/")
		if !moved || !ok {
			return resp, nil
		}
		// A redirect counts against the limit, so a repository's new address is kept.
		if below, ok := strings.CutPrefix(within, "repositories/"); ok {
			id, _, _ := strings.Cut(below, "/")
			c.account.moved.Store(c.name, c.api+"/repositories/"+id)
		}
	}
	return nil, fmt.Errorf("GitHub keeps redirecting %s", c.describe(r))
}

// fetch is like send, for the routes that have no reason to lead elsewhere.
func (c Client) fetch(ctx context.Context, r request) (*gh.Response, error) {
	resp, err := c.send(ctx, r)
	if err == nil && resp.StatusCode >= 300 && (resp.StatusCode != http.StatusNotModified || r.etag == "") {
		return nil, fmt.Errorf("GitHub answered %s with %d, which leads outside its API", c.describe(r), resp.StatusCode)
	}
	return resp, err
}

// exchange makes one request in the account's turn, and tells the pace what came of it.
func (c Client) exchange(ctx context.Context, address string, r request) (*gh.Response, error) {
	api, err := rest()
	if err != nil {
		return nil, err
	}
	if err := c.account.turn.acquire(ctx); err != nil {
		return nil, err
	}
	defer c.account.turn.release()
	pace := &c.account.pace
	if r.query {
		pace = &c.account.queryPace
	}
	if err := pace.admit(ctx, r); err != nil {
		return nil, err
	}

	timed, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	req, err := api.NewRequest(timed, r.method(), address, r.body, c.authorize)
	if err != nil {
		return nil, err
	}
	if r.etag != "" {
		req.Header.Set("If-None-Match", r.etag)
	}
	resp, err := api.BareDo(req)
	if resp == nil {
		if ctx.Err() == nil {
			pace.failed()
		}
		return nil, fmt.Errorf("asking GitHub for %s: %w", c.describe(r), err)
	}
	defer resp.Body.Close()

	var unreadable error
	if resp.StatusCode == http.StatusOK && r.into != nil {
		unreadable = json.NewDecoder(io.LimitReader(resp.Body, maxReply)).Decode(r.into)
	}
	answer, mayBeLimited := r.into.(limitable)
	switch {
	case isRateLimit(resp, err), mayBeLimited && answer.isRateLimit():
		pace.limited(resp)
		return nil, pace.pause
	case resp.StatusCode >= 500:
		pace.failed()
	default:
		pace.answered(resp)
	}
	if resp.StatusCode >= 400 {
		return nil, c.explain(r, resp, err)
	}
	if unreadable != nil {
		return nil, fmt.Errorf("reading GitHub's answer to %s: %w", c.describe(r), unreadable)
	}
	return resp, nil
}

// isRateLimit reports whether a reply is a refusal because of a rate limit. It also reads the message, since a
// secondary limit need not come with any header.
func isRateLimit(resp *gh.Response, err error) bool {
	_, primary := errors.AsType[*gh.RateLimitError](err)
	_, secondary := errors.AsType[*gh.AbuseRateLimitError](err)
	saysSo := resp.Header.Get("Retry-After") != "" || strings.Contains(message(err), "rate limit")
	return primary || secondary || resp.StatusCode == http.StatusTooManyRequests ||
		resp.StatusCode == http.StatusForbidden && saysSo
}

func message(err error) string {
	if reply, ok := errors.AsType[*gh.ErrorResponse](err); ok {
		return reply.Message
	}
	return ""
}

func (c Client) explain(r request, resp *gh.Response, err error) error {
	said := cmp.Or(clip.HeadWords(message(err), 300), http.StatusText(resp.StatusCode))
	reply := &replyError{resp.StatusCode, fmt.Sprintf("GitHub answered %s with %d: %s", c.describe(r), resp.StatusCode, said)}
	if wanted := resp.Header.Get("X-Accepted-GitHub-Permissions"); wanted != "" && reply.Is(ErrDenied) {
		reply.text += " (the token needs " + wanted + ")"
	}
	return reply
}

func (r request) method() string {
	if r.post {
		return http.MethodPost
	}
	return http.MethodGet
}

func (c Client) describe(r request) string {
	if r.query {
		return "a GraphQL query about " + c.name
	}
	path, _, _ := strings.Cut(r.route, "?")
	return r.method() + " " + c.name + path
}
