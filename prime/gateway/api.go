package gateway

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"feature-factory/prime/util/lazy"
)

const (
	graphRoute = "/graphql"

	repoRoute lazy.Regexp = `^/repos/([^/]+/[^/]+)(?:/(.*))?$`
	// readable matches the routes below a repository that may be read. It leaves out the repository's settings, such
	// as its secrets, variables, hooks, keys and security alerts, and whatever GitHub adds later.
	readable lazy.Regexp = `^(|issues|pulls|labels|milestones|assignees|comments|commits|compare|contents|readme|git|branches` +
		`|tags|releases|tarball|zipball|languages|license|topics|contributors|rules|statuses|check-runs|check-suites` +
		`|actions/(runs|jobs|workflows))(/|$)`
	mergeRoute lazy.Regexp = `^(pulls/\d+/merge|merges)$`
	pageLink   lazy.Regexp = `<[^?>]*\?`

	notGranted = "That is not one of the repositories that it has been given."
	onlyReads  = "It may read its repository, push its own branch, and open one pull request. Leave anything else, " +
		"such as a label, a comment or an edit of the pull request, to a person, and say so in your report."
)

// ownRoutes tell of the token and the server alone. gh reads them to check its login.
var ownRoutes = []string{"/", "/user", "/meta", "/rate_limit"}

// A message is the body of an error, in GitHub's API and in that of Git LFS.
type message struct {
	Message string `json:"message"`
}

func (g *Gateway) serveAPI(w http.ResponseWriter, r *http.Request) {
	// gh uses the longer paths for an Enterprise Server.
	route := strings.TrimPrefix(strings.TrimPrefix(r.URL.EscapedPath(), "/api/v3"), "/api")
	var err error
	switch host := (&url.URL{Host: r.Host}).Hostname(); {
	case !g.github.answersFor(host):
		err = &denial{what: "to call " + host + " with gh", why: "Its repository is on " + g.github.host.Name() + "."}
	case route == graphRoute:
		g.serveGraphQL(w, r)
	default:
		err = g.serveREST(w, r, route)
	}
	if err == nil {
		return
	}
	status, text := g.explain(err)
	if rejected, ok := errors.AsType[*rejection](err); ok {
		status = harmless(rejected.status)
	}
	writeJSON(w, status, message{text})
}

func (g *Gateway) serveREST(w http.ResponseWriter, r *http.Request, route string) error {
	var name, below string
	if parts := repoRoute.Groups(route); parts != nil {
		name, below = parts[1], parts[2]
	}
	switch {
	case r.Method == http.MethodPost && below == "pulls":
		return g.servePull(w, r, name)
	case r.Method != http.MethodGet && mergeRoute.Matches(below):
		return errMerge
	case r.Method != http.MethodGet || !isPlain(r.URL.Path):
		return &denial{what: "to call " + r.Method + " " + route, why: onlyReads}
	case slices.Contains(ownRoutes, route):
	case name != "" && !g.remotes.mayRead(name):
		return unreadable(name)
	case name == "" || !readable.Matches(below):
		return &denial{what: "to read " + route, why: "It may read its repository's code, issues, pull requests and checks."}
	}
	if r.URL.RawQuery != "" {
		route += "?" + r.URL.Query().Encode()
	}
	return g.forward(w, r, route, nil)
}

// isPlain reports whether an unescaped path has nothing that GitHub might resolve, and so come to another route.
func isPlain(route string) bool {
	return route == "/" || path.Clean(route) == strings.TrimSuffix(route, "/") && !strings.ContainsAny(route, `\%`)
}

var errMerge = &denial{what: "to merge", why: "A person merges the pull request."}

// unreadable denies the reading of the repository owner/name.
func unreadable(name string) error {
	d := &denial{what: "to read " + name, why: notGranted}
	if repoName.Matches(name) {
		d.setting = reposSetting(name)
	}
	return d
}

// forward sends a request that has been checked to GitHub, and passes the answer on.
func (g *Gateway) forward(w http.ResponseWriter, r *http.Request, route string, body []byte) error {
	resp, err := g.github.send(r.Context(), r.Method, route, r.Header, body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	copyHeaders(w.Header(), resp.Header, "Content-Type", "ETag", "Retry-After", "X-OAuth-Scopes", "X-Accepted-OAuth-Scopes",
		"X-Accepted-GitHub-Permissions", "X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset")
	if links := resp.Header.Get("Link"); links != "" {
		// GitHub's links to other pages name the repository by a number, which would be refused.
		here := "<http://" + r.Host + r.URL.EscapedPath() + "?"
		w.Header().Set("Link", pageLink.Compiled().ReplaceAllLiteralString(links, here))
	}
	w.WriteHeader(harmless(resp.StatusCode))
	if _, err := io.Copy(w, resp.Body); err != nil {
		panic(http.ErrAbortHandler) // Otherwise half an answer would pass for a whole one.
	}
	return nil
}

// harmless replaces the status 402, which would be taken for a model's spent credit.
func harmless(status int) int {
	if status == http.StatusPaymentRequired {
		return http.StatusForbidden
	}
	return status
}

func readJSON(r *http.Request, into any) error {
	decoder := json.NewDecoder(io.LimitReader(r.Body, maxBody))
	decoder.UseNumber() // A number that is passed on must keep its digits.
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	return nil
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has gone.
}
