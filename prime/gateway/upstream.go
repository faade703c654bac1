package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/github/hosts"
)

const (
	maxRedirects = 4
	maxBody      = 32 << 20 // It bounds each body that is held in memory.
)

// An upstream is the GitHub that has the run's repository.
type upstream struct {
	host   hosts.Host
	api    string        // It is "" if the repository is on no GitHub.
	web    string        // It is the address below which the repositories are, or "".
	token  func() string // It is a function, so that no format verb can print the token.
	absent error         // It says why the API cannot be used, if it cannot.
	client *http.Client
}

// locate finds the GitHub of a remote. Git may work without one, so a failure is kept until the API is asked for.
func locate(ctx context.Context, address string, env []string) *upstream {
	const file = "the env file"
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = time.Minute
	// Go would replay a redirected POST as a GET, and would keep the token for another port.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	u := &upstream{host: hosts.Public, token: func() string { return "" }}
	u.client = &http.Client{Transport: transport, CheckRedirect: stay}

	api, err := hosts.Locate(factory.ParseRemote("", address).Where(ctx), env, factory.Getenv(env, "GITHUB_API_URL"), file)
	if err == nil {
		u.host = api.Host
		u.api = api.URL
		u.web = strings.Replace(strings.TrimSuffix(api.URL, "/api/v3"), "://api."+string(api.Host), "://"+string(api.Host), 1)
		var variable hosts.Variable
		variable, err = api.Host.Token(env, file)
		u.token = func() string { return variable.Value(env) }
	}
	u.absent = err
	if parsed, err := url.Parse(address); err == nil && strings.HasPrefix(parsed.Scheme, "http") {
		u.web = parsed.Scheme + "://" + parsed.Host
	}
	return u
}

// answersFor reports whether a request for a host is meant for this GitHub. gh sends those for any host to its socket,
// and other programs name the gateway itself.
func (u *upstream) answersFor(host string) bool {
	return host == u.host.Name() || host == "api."+u.host.Name() ||
		hosts.IsPrivate(&url.URL{Scheme: "http", Host: net.JoinHostPort(host, "80")})
}

// send asks the API for a route, which starts with a slash. It follows redirects, and takes the token only within the API.
func (u *upstream) send(ctx context.Context, method, route string, header http.Header, body []byte) (*http.Response, error) {
	if u.absent != nil {
		return nil, u.absent
	}
	address := u.api + route
	if route == graphRoute { // On an Enterprise Server, GraphQL is beside /api/v3 and not below it.
		address = strings.TrimSuffix(u.api, "/v3") + route
	}
	within := true
	for range maxRedirects {
		req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		copyHeaders(req.Header, header, "Accept", "GraphQL-Features", "If-None-Match", "X-GitHub-Api-Version")
		req.Header.Set("User-Agent", "feature-factory")
		if body != nil {
			req.Header.Set("Content-Type", "application/json")
		}
		if within {
			req.Header.Set("Authorization", "Bearer "+u.token())
		}
		resp, err := u.client.Do(req)
		if err != nil {
			return nil, err
		}
		next, err := resp.Location()
		if resp.StatusCode/100 != 3 || err != nil {
			return resp, nil //nolint:nilerr // a reply that leads nowhere is the answer
		}
		resp.Body.Close()
		// A repository that was renamed has moved. A log or an archive is "found" in a store, which refuses a token.
		address = next.String()
		within = within && resp.StatusCode != http.StatusFound && strings.HasPrefix(address, u.api+"/")
		if !within && (method != http.MethodGet || !hosts.IsPrivate(next)) {
			break
		}
	}
	return nil, errors.New("GitHub redirected the request to where it cannot be followed")
}

// A rejection is GitHub's own answer to a call that has failed.
type rejection struct {
	status int
	body   []byte
}

func (e *rejection) Error() string {
	var said struct {
		Message string
		Errors  []message
	}
	_ = json.Unmarshal(e.body, &said) // The status will do if the body has another form.
	messages := []string{cmp.Or(said.Message, http.StatusText(e.status))}
	for _, detail := range said.Errors {
		messages = append(messages, detail.Message)
	}
	return fmt.Sprintf("GitHub answered %d: %s", e.status, strings.Join(messages, ". "))
}

// call makes a request of the gateway's own, and decodes the answer. A nil request is a GET.
func (u *upstream) call(ctx context.Context, route string, request, answer any) error {
	method := http.MethodGet
	var body []byte
	if request != nil {
		method = http.MethodPost
		var err error
		if body, err = json.Marshal(request); err != nil {
			return err
		}
	}
	resp, err := u.send(ctx, method, route, http.Header{"X-Github-Api-Version": {"2022-11-28"}}, body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxBody))
	if err != nil {
		return err
	}
	if resp.StatusCode/100 != 2 {
		return &rejection{resp.StatusCode, data}
	}
	return json.Unmarshal(data, answer)
}

// repositoryOf returns the owner/name of the repository that a node of GraphQL is, or is in. It is "" for any other node.
func (u *upstream) repositoryOf(ctx context.Context, id string) (string, error) {
	const query = `query RepositoryOf($id: ID!) { node(id: $id) {
		... on Repository { nameWithOwner } ... on RepositoryNode { repository { nameWithOwner } } } }`
	var answer struct {
		Data struct {
			Node struct {
				NameWithOwner string
				Repository    struct{ NameWithOwner string }
			}
		}
	}
	err := u.call(ctx, graphRoute, graphRequest{Query: query, Variables: map[string]any{"id": id}}, &answer)
	return strings.ToLower(cmp.Or(answer.Data.Node.NameWithOwner, answer.Data.Node.Repository.NameWithOwner)), err
}

// isPublic reports whether the repository owner/name can be fetched with no credentials.
func (u *upstream) isPublic(ctx context.Context, name string) bool {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.web+"/"+name+".git/info/refs?service="+uploadPack, nil)
	if err != nil || u.web == "" {
		return false
	}
	req.Header.Set("Git-Protocol", "version=2") // The answer then lists no refs.
	resp, err := u.client.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK || resp.StatusCode == http.StatusMovedPermanently
}

func copyHeaders(to, from http.Header, names ...string) {
	for _, name := range names {
		for _, value := range from.Values(name) {
			to.Add(name, value)
		}
	}
}
