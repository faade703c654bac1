package github

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	gh "github.com/google/go-github/v93/github"
)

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

// A request is for one route, which is below the repository unless atRoot is set.
type request struct {
	method string // It is GET if unset.
	route  string
	atRoot bool   // The route is below the API's own address.
	query  bool   // It is a POST to GraphQL, which only reads and has a primary limit of its own.
	body   any    // It is nil for no body.
	etag   string // Without one, the request is unconditional.
	into   any    // A 200 is decoded into this, or dropped if this is nil.
}

func (r request) verb() string { return cmp.Or(r.method, http.MethodGet) }

func (r request) isWrite() bool { return r.verb() != http.MethodGet && !r.query }

func (r request) isAboutIssue() bool { return strings.HasPrefix(r.route, "/issues/") }

func (c Client) address(r request) string {
	switch {
	case r.query: // On an Enterprise Server, GraphQL is beside /api/v3 and not below it.
		return strings.TrimSuffix(c.api, "/v3") + "/graphql"
	case r.atRoot:
		return c.api + r.route
	}
	return c.root() + r.route
}

// send returns the reply to a request, which may be a 304 or a redirect to
// outside the API. Its body has been read and closed.
func (c Client) send(ctx context.Context, r request) (*gh.Response, error) {
	address := c.address(r)
	for range maxRedirects {
		resp, err := c.exchange(ctx, address, r)
		if err != nil {
			return nil, err
		}
		moved := resp.StatusCode == http.StatusMovedPermanently || resp.StatusCode == http.StatusTemporaryRedirect
		location := resp.Header.Get("Location")
		if !moved || !strings.HasPrefix(location, c.api+"/") {
			return resp, nil
		}
		address, err = c.redirect(ctx, r, address, location)
		if err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("GitHub keeps redirecting %s", c.describe(r))
}

// redirect returns where to send a request that GitHub has redirected from one address of its API to another.
func (c Client) redirect(ctx context.Context, r request, from, to string) (string, error) {
	if !r.isAboutIssue() {
		// A redirect counts against the limit, so a repository's new address is kept.
		if below, ok := strings.CutPrefix(to, c.api+"/repositories/"); ok {
			id, _, _ := strings.Cut(below, "/")
			c.account.moved.Store(c.name, c.api+"/repositories/"+id)
		}
		return to, nil
	}
	// A transferred issue redirects just as a renamed repository does, and may even keep its number.
	// Only the repository's own route tells the two apart.
	if _, err := get(ctx, c, "", (*gh.Repository).GetID); err != nil {
		return "", err
	}
	if c.address(r) == from {
		text := fmt.Sprintf("GitHub answered %s with 301: the issue has been transferred", c.describe(r))
		return "", &replyError{status: http.StatusMovedPermanently, text: text, noIssue: true}
	}
	return c.address(r), nil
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
	req, err := api.NewRequest(timed, r.verb(), address, r.body, c.authorize)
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

func (c Client) describe(r request) string {
	if r.query {
		return "a GraphQL query about " + c.name
	}
	path, _, _ := strings.Cut(r.route, "?")
	if r.atRoot {
		return r.verb() + " " + path
	}
	return r.verb() + " " + c.name + path
}
