// Package github reads issues, pull requests, checks and comments from GitHub's
// API, and answers on them. It knows nothing of runs.
//
// Every request goes through one [Hub], which guarantees, for each API and token:
//
//   - Requests go one at a time, well under GitHub's secondary limit, and leave
//     part of the primary one to the token's other users.
//   - While GitHub wants a pause of more than a few seconds, calls fail at once
//     and send nothing.
//   - Every answer is fresh: GitHub is always asked. An unchanged answer is a
//     304, which costs nothing of the primary limit. GraphQL has no such answer,
//     so it is asked only what REST cannot tell.
//   - The token goes to the API's own address and nowhere else.
//
// What it writes mentions nobody, and carries a hidden marker, so that a repeated
// call writes nothing twice. A renamed repository is followed, and a transferred
// issue is not.
//
// It can retarget a stacked pull request, and reopen one that GitHub closed
// because its base was deleted. It never reopens one that a person closed.
//
// An error is [ErrDenied], [ErrNoIssue] or transient. None means that a pull request
// is gone. Issues, comments, logs and the names of checks are other people's text,
// and are not redacted here.
package github

import (
	"crypto/sha256"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
)

// A Hub is the one budget and cache that all clients share. The zero value is
// ready, is safe for concurrent use, and runs nothing between calls.
type Hub struct {
	// Unpaced drops the pauses that are our own choice, for a server that is not
	// GitHub. Those that the server asks for, and the reserve, still hold.
	Unpaced bool

	mu       sync.Mutex
	accounts map[accountKey]*account
	cache    cache
}

// An accountKey has only a hash of the token, so that a token from a caller's environment is not kept in memory.
type accountKey struct {
	api   string
	token [sha256.Size]byte
}

// An account is what one token has spent and learnt at one API.
type account struct {
	turn      lock // It is held for one request, and guards the two paces.
	saying    lock // It is held from the search for a marker until the comment or the body is written.
	naming    lock // It is held while the login is first asked for, so that all the repositories share that request.
	pace      pace
	queryPace pace // GraphQL has a limit, and so a pace, of its own.

	login atomic.Pointer[string] // It is nil until GitHub has said whose the token is.

	// A redirect and a refusal each count against the limit, so these keep them from being repeated at every poll.
	moved   sync.Map // It maps a renamed repository's old name to its address by id.
	refused sync.Map // It maps a kind of route to the time.Time at which it was last forbidden.
}

// A Client is one repository as one token sees it.
type Client struct {
	hub       *Hub
	account   *account
	api, name string
	authorize func(*http.Request) // It is a function, so that no format verb can print the token.
}

// Repo returns the client of the repository owner/name. api is the address that package hosts gives for the token. It
// sends no request.
func (h *Hub) Repo(api, name, token string) Client {
	api = strings.TrimRight(api, "/")
	key := accountKey{api, sha256.Sum256([]byte(token))}

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.accounts == nil {
		h.accounts = map[accountKey]*account{}
	}
	if h.accounts[key] == nil {
		h.accounts[key] = &account{turn: make(lock, 1), saying: make(lock, 1), naming: make(lock, 1)}
		h.accounts[key].pace.unpaced = h.Unpaced
		h.accounts[key].queryPace.unpaced = h.Unpaced
	}
	return Client{hub: h, account: h.accounts[key], api: api, name: strings.ToLower(name), authorize: func(r *http.Request) {
		if token != "" {
			r.Header.Set("Authorization", "Bearer "+token)
		}
	}}
}

// A Repository is equal for clients that have the same token and repository.
type Repository struct {
	account *account
	name    string
}

// Repository identifies the client's token and repository.
func (c Client) Repository() Repository { return Repository{c.account, c.name} }

// root returns the address below which the repository's routes are.
func (c Client) root() string {
	if moved, ok := c.account.moved.Load(c.name); ok {
		return moved.(string)
	}
	owner, repo, _ := strings.Cut(c.name, "/")
	return c.api + "/repos/" + url.PathEscape(owner) + "/" + url.PathEscape(repo)
}
