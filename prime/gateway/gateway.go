// Package gateway lets the git, git-lfs and gh of a run reach its repository without the token.
package gateway

import (
	"context"
	"errors"
	"net/http"
)

// A Grant is what one run may reach. It is fixed before the run starts.
type Grant struct {
	// Dir is the gateway's own folder, which the run must not see. What is there outlasts a restart.
	Dir string `json:"dir"`
	// Objects is a bare repository of ours whose objects may be borrowed, or "".
	Objects string `json:"objects,omitempty"`
	// FetchURL and PushURL are origin's addresses as git uses them outside the run. They differ for a fork.
	FetchURL string `json:"fetch_url"`
	PushURL  string `json:"push_url"`
	// Remotes has every address as it is written in the run's checkout. Each may be fetched.
	Remotes []string `json:"remotes,omitempty"`
	// Base is the branch into which the pull request goes.
	Base string `json:"base"`
	// Repos names more repositories of the same host, as owner/name, that may be fetched and read.
	Repos []string `json:"repos,omitempty"`
	// ReadOnly refuses every push and every pull request.
	ReadOnly bool `json:"read_only,omitempty"`
	// Trusted is for a run that has the token. Only its pushes to origin come here, and only its own branch is checked.
	Trusted bool `json:"trusted,omitempty"`
}

// A Permit is what the run may publish just now.
type Permit struct {
	Branch string `json:"branch,omitempty"` // Branch is "" until it is known, and until then nothing may be pushed.
	Gated  bool   `json:"gated,omitempty"`  // Gated allows only Commit to be published.
	Commit string `json:"commit,omitempty"` // Commit is the one that was approved, or "" if none is yet.
}

// A Gateway serves one run.
type Gateway struct {
	Grant Grant
	// Env is the operator's side: the token, GITHUB_API_URL, git's settings and the ssh agent.
	Env []string
	// Permit is asked at each push and each pull request.
	Permit func() Permit
	// Refused is told once of each thing that is refused, and of the setting that would allow it, if one would.
	Refused func(what, setting string)
}

// Open returns the gateway's handler. It uses no network.
func (g *Gateway) Open(ctx context.Context) (http.Handler, error) {
	return nil, errors.ErrUnsupported
}

// Client returns env as the run is to have it, and writes gh's settings in ghConfigDir. socket and address, which is
// HOST:PORT, are where the run reaches the handler. Call it after Open.
func (g *Gateway) Client(env []string, socket, address, ghConfigDir string) ([]string, error) {
	return nil, errors.ErrUnsupported
}
