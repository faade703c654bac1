package sim

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
)

const (
	// Login is the user to whom a token belongs.
	Login = "factory"
	// AppLogin is the bot as which an App's token writes.
	AppLogin = "factory[bot]"
)

// A Token is what one token may do. The zero value is a classic token with every right.
type Token struct {
	FineGrained bool   // It has no scopes, and may not read check runs.
	App         bool   // It is an App's. It has no scopes, writes as [AppLogin], and may not ask for /user.
	Renamed     string // Its account now has this login, and still has the permissions of [Login].
	Scopes      string // A classic token has these. The default is "repo, workflow".
	NoAccess    bool   // Every repository answers 404.
	Revoked     bool   // Everything answers 401.

	// It lacks these permissions, such as "actions=write" or "graphql". Without "issues=read" it has no right to issues.
	Without []string
}

// SetToken says what a token may do from now on.
func (s *Server) SetToken(token string, rights Token) {
	defer s.lock()()
	s.tokens[token] = rights
}

func (t Token) login() string {
	if t.App {
		return AppLogin
	}
	return cmp.Or(t.Renamed, Login)
}

func (t Token) lacks(permission string) bool {
	return slices.Contains(t.Without, permission) || t.FineGrained && permission == "checks=read" ||
		permission == "issues=write" && t.lacks("issues=read")
}

func (t Token) setScopes(header http.Header) {
	if !t.FineGrained && !t.App {
		header.Set("X-OAuth-Scopes", cmp.Or(t.Scopes, "repo, workflow"))
	}
}

func (t Token) forbidden() reply {
	if t.App {
		return fail(http.StatusForbidden, "Resource not accessible by integration")
	}
	return fail(http.StatusForbidden, "Resource not accessible by personal access token")
}

// needs returns the permission that a call takes. On the routes that issues share with
// pull requests, what is on a pull request takes the permission for those instead.
func (c call) needs(r route) string {
	level, forIssues := strings.CutPrefix(r.needs, "issues=")
	if !forIssues {
		return r.needs
	}
	on := c.issue()
	if said := c.comment(); said != nil {
		on = said.on
	}
	eitherWillDo := r.path == "/issues/comments" || r.path == "/labels/{name}"
	if on != nil && on.pull != nil || eitherWillDo && c.token.lacks(r.needs) {
		return "pull_requests=" + level
	}
	return r.needs
}
