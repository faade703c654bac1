package sim

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A call is one request about a repository.
type call struct {
	*http.Request
	repo   *Repo
	token  Token
	header http.Header // It is the header of the reply.
}

// A reply's body is sent as JSON.
type reply struct {
	status int
	body   any
}

// An object is JSON that is written where it is sent. go-github's types would not do:
// they leave out a null, and they are what the client under test reads with.
type object = map[string]any

// with returns o with more fields.
func with(o, more object) object {
	maps.Copy(o, more)
	return o
}

func ok(body any) reply { return reply{http.StatusOK, body} }

func fail(status int, message string) reply {
	return reply{status, object{"message": message, "documentation_url": "https://docs.github.com/rest"}}
}

func notFound() reply { return fail(http.StatusNotFound, "Not Found") }

func invalid() reply { return fail(http.StatusUnprocessableEntity, "Validation Failed") }

func rejected(why error) reply {
	return fail(http.StatusUnprocessableEntity, "Validation Failed: "+why.Error())
}

// serveUser says whose the token is.
func (s *Server) serveUser(w http.ResponseWriter, req *http.Request) {
	defer s.lock()()
	token := s.tokens[tokenOf(req)]
	answer := ok(user(token.login()))
	switch {
	case token.Revoked || tokenOf(req) == "":
		answer = fail(http.StatusUnauthorized, "Bad credentials")
	case token.App:
		answer = token.forbidden()
	default:
		token.setScopes(w.Header())
	}
	s.record(req, answer.status, false)
	send(w, answer)
}

func send(w http.ResponseWriter, answer reply) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(answer.status)
	_ = json.NewEncoder(w).Encode(answer.body)
}

// serve answers a request of the API, and enters it in the ledger.
func (s *Server) serve(w http.ResponseWriter, req *http.Request, r route) {
	defer s.lock()()
	if !time.Now().Before(s.reset) {
		s.remaining = s.options.Limit
		s.reset = now().Add(time.Hour)
	}
	header := w.Header()
	answer, refused := s.refuse(header)
	if !refused {
		answer = s.answer(call{Request: req, token: s.tokens[tokenOf(req)], header: header}, r)
	}
	body, _ := json.Marshal(answer.body)
	if answer.status == http.StatusOK {
		header.Set("ETag", fmt.Sprintf(`W/"%x"`, sha256.Sum256(body)))
		if req.Header.Get("If-None-Match") == header.Get("ETag") {
			answer.status = http.StatusNotModified
			header.Del("Link")
		}
	}
	counted := !refused && answer.status != http.StatusNotModified
	if counted {
		s.remaining--
	}
	s.record(req, answer.status, counted)
	wrote := r.method != http.MethodGet && answer.status < http.StatusMultipleChoices
	if s.loseReply && wrote {
		s.loseReply = false
		panic(http.ErrAbortHandler)
	}

	header.Set("Content-Type", "application/json; charset=utf-8")
	header.Set("X-RateLimit-Limit", strconv.Itoa(s.options.Limit))
	header.Set("X-RateLimit-Remaining", strconv.Itoa(s.remaining))
	header.Set("X-RateLimit-Reset", strconv.FormatInt(s.reset.Unix(), 10))
	setSeconds(header, "X-Poll-Interval", s.pollInterval)
	w.WriteHeader(answer.status)
	if answer.body != nil {
		_, _ = w.Write(body)
	}
}

// refuse returns the reply of a server that answers nobody just now.
func (s *Server) refuse(header http.Header) (answer reply, refused bool) {
	switch {
	case s.outage:
		return fail(http.StatusServiceUnavailable, "Service Unavailable"), true
	case s.throttle != nil:
		setSeconds(header, "Retry-After", *s.throttle)
		s.throttle = nil
		return fail(http.StatusForbidden, "You have exceeded a secondary rate limit"), true
	case s.remaining <= 0:
		return fail(http.StatusForbidden, "API rate limit exceeded"), true
	}
	return reply{}, false
}

// answer finds the repository, checks the token's rights, and calls the route's handler.
func (s *Server) answer(c call, r route) reply {
	if c.token.Revoked {
		return fail(http.StatusUnauthorized, "Bad credentials")
	}
	c.token.setScopes(c.header)
	name := c.PathValue("owner") + "/" + c.PathValue("repo")
	named := func(other string) bool { return strings.EqualFold(name, other) }
	c.repo = find(s.repos, func(r *Repo) bool {
		return named(r.name) || slices.ContainsFunc(r.oldNames, named) || r.id == c.number("repoID")
	})
	switch {
	case c.repo == nil || c.token.NoAccess || tokenOf(c.Request) == "":
		return notFound()
	case slices.ContainsFunc(c.repo.oldNames, named):
		route := strings.TrimPrefix(c.RequestURI, "/repos/"+name)
		c.header.Set("Location", fmt.Sprintf("%s/repositories/%d%s", s.URL, c.repo.id, route))
		return fail(http.StatusMovedPermanently, "Moved Permanently")
	case c.token.lacks(c.needs(r)):
		c.header.Set("X-Accepted-GitHub-Permissions", c.needs(r))
		return c.token.forbidden()
	}
	if err := c.repo.syncBranches(); err != nil {
		return fail(http.StatusInternalServerError, err.Error())
	}
	return r.handle(c)
}

func (s *Server) record(req *http.Request, status int, counted bool) {
	s.ledger = append(s.ledger, Request{req.Method, req.RequestURI, tokenOf(req), status, counted, time.Now()})
}

func tokenOf(req *http.Request) string {
	if _, password, ok := req.BasicAuth(); ok {
		return password
	}
	_, token, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	return token
}

func setSeconds(header http.Header, name string, d time.Duration) {
	if d > 0 {
		header.Set(name, strconv.Itoa(int(d.Seconds())))
	}
}

// number returns a part of the path, or zero if it is no number.
func (c call) number(name string) int64 {
	n, _ := strconv.ParseInt(c.PathValue(name), 10, 64)
	return n
}
