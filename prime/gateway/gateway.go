package gateway

import (
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"
	"sync"

	"feature-factory/prime/redact"
	"feature-factory/prime/util/clip"
)

// secretHeader carries git's copy of the run's secret. In an address, other users could read it on git's command
// line. In Authorization, it would follow a redirect to a public repository, which would reject it.
const secretHeader = "X-Feature-Factory-Run"

// A Grant is what one run may reach. It is fixed before the run starts.
type Grant struct {
	// Dir is the gateway's own folder, which the run must not see. What is there outlasts a restart.
	Dir string `json:"dir"`
	// Checkout is the run's checkout, as the run sees it. It is "" for a run that opens no pull request.
	Checkout string `json:"checkout,omitempty"`
	// Objects is a bare repository of ours whose objects may be borrowed, or "".
	Objects string `json:"objects,omitempty"`
	// FetchURL and PushURL are origin's addresses as git uses them outside the run. They differ for a fork.
	FetchURL string `json:"fetch_url"`
	PushURL  string `json:"push_url"`
	// Remotes has every address as it is written in the run's checkout. Each may be fetched.
	Remotes []string `json:"remotes,omitempty"`
	// DefaultRepo is the owner/name of the remote that gh is to use unless it is told another, such as a fork's
	// upstream. If it is "", or names no remote on origin's host, gh uses the one that origin fetches from.
	DefaultRepo string `json:"default_repo,omitempty"`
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
	// Below is the branch that a stacked run builds on, or "". Its pull request goes there while that branch is unmerged.
	Below string `json:"below,omitempty"`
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

	state    *state
	github   *upstream
	remotes  *remotes
	secrets  redact.Secrets
	told     sync.Map   // Its keys are what Refused has been told.
	opening  sync.Mutex // It is held from the search for the run's pull request until that is opened.
	claiming sync.Mutex // claiming keeps two pushes from each claiming a branch.
}

// Open returns the gateway's handler. It uses no network.
func (g *Gateway) Open(ctx context.Context) (http.Handler, error) {
	var err error
	if g.state, err = openState(g.Grant.Dir); err != nil {
		return nil, err
	}
	if g.trusted() && !g.state.get().Trusted {
		if err := g.state.update(func(r *record) { r.Trusted = true }); err != nil {
			return nil, err
		}
	}
	g.github = locate(ctx, g.Grant.FetchURL, g.Env)
	if g.remotes, err = newRemotes(ctx, g.Grant, g.Env, g.github); err != nil {
		return nil, err
	}
	g.secrets = redact.From(g.Env).With(redact.Of(g.github.token()))
	return http.HandlerFunc(g.serve), nil
}

// trusted reports whether the run has the token. A revision never has.
func (g *Gateway) trusted() bool { return g.Grant.Trusted && !g.Grant.ReadOnly }

func (g *Gateway) serve(w http.ResponseWriter, r *http.Request) {
	_, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	switch {
	case !g.isSecret(token) && !g.isSecret(r.Header.Get(secretHeader)):
		// A 401 would have git ask for a password.
		writeJSON(w, http.StatusForbidden, message{"This gateway serves one run, and the request lacks that run's GH_TOKEN."})
	case strings.HasPrefix(r.URL.Path, gitRoot):
		g.serveGit(w, r)
	default:
		g.serveAPI(w, r)
	}
}

func (g *Gateway) isSecret(text string) bool {
	return subtle.ConstantTimeCompare([]byte(text), []byte(g.state.secret())) == 1
}

// doWithout keeps a model from spending calls on other ways to the same thing, or on a search for the settings.
const doWithout = "Do not try another way: go on without it, or report that you need it."

// A denial is something that the run may not do.
type denial struct {
	what    string // It follows "may not" once its "to" is dropped, as in "to push to main".
	why     string // It is whole sentences, for the model.
	setting string // It is the setting that would allow it, or "".
}

func (d *denial) Error() string {
	text := "This run may not " + strings.TrimPrefix(printable(d.what), "to ") + ". " + d.why
	if d.setting != "" {
		text += " Only the operator can allow it, with " + d.setting + ". " + doWithout
	}
	return text
}

var errMalformed = errors.New("the request cannot be read")

// explain returns an error as the run is told it, with its status. It passes a denial on to Refused.
func (g *Gateway) explain(err error) (status int, text string) {
	text = g.secrets.Hide(err.Error())
	if errors.Is(err, errMalformed) {
		return http.StatusBadRequest, text
	}
	d, denied := errors.AsType[*denial](err)
	if !denied {
		return http.StatusBadGateway, text
	}
	what := printable(g.secrets.Hide(d.what))
	if _, told := g.told.LoadOrStore(what, true); !told && g.Refused != nil {
		g.Refused(what, printable(g.secrets.Hide(d.setting)))
	}
	return http.StatusForbidden, text
}

// printable makes text that the run has chosen fit for one line of a status.
func printable(text string) string {
	plain := strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, text)
	return clip.Head(plain, 120)
}
