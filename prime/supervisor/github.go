package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/github"
	"feature-factory/prime/github/hosts"
	"feature-factory/prime/pull"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// Where GitHub is, and which of its pull requests is a run's, is never taken on a
// model's word: the address that a driver recorded gives only the number.

// apiOverride returns the service's own word on where the API is, or "".
func (cfg Config) apiOverride() string { return factory.Getenv(cfg.Environ, "GITHUB_API_URL") }

// LocateAPI returns the API that serves a remote of repo, or refuses one that is not on GitHub.
func (cfg Config) LocateAPI(ctx context.Context, repo Repo, origin factory.Remote, env []string) (hosts.API, error) {
	return hosts.Locate(origin.Where(ctx), env, cfg.apiOverride(), cfg.envFileOf(repo))
}

// A mendableError says that the operator's settings, token or disk keep a remote from being used.
// That refuses new work, but work that was admitted waits for them to be put right.
type mendableError struct {
	error
	noToken bool // the API is known
}

func (e mendableError) Unwrap() error { return e.error }

func lacksToken(err error) bool {
	mendable, ok := errors.AsType[mendableError](err)
	return ok && mendable.noToken
}

func isMendable(err error) bool {
	_, ok := errors.AsType[mendableError](err)
	return ok
}

// lasts reports whether trying again could not mend an error.
func lasts(err error) bool { return refusal.Is(err) && !isMendable(err) }

// gitHub returns a client for the repository that has that name on the host of origin,
// which is a remote of the checkout at root. The client has that host's token from env.
func (s *Supervisor) gitHub(
	ctx context.Context, root string, origin factory.Remote, name string, env []string,
) (github.Client, error) {
	repo, _ := s.repoAt(root)
	api, err := s.cfg.LocateAPI(ctx, repo, origin, env)
	if err != nil {
		return github.Client{}, mendableError{error: err}
	}
	token, err := api.Host.Token(env, s.cfg.envFileOf(repo))
	if err != nil {
		return github.Client{}, mendableError{error: err, noToken: true}
	}
	return s.hub.Repo(api.URL, name, token.Value(env)), nil
}

// originOf returns a checkout's origin as a run records it.
func (s *Supervisor) originOf(ctx context.Context, checkout factory.Checkout) factory.Remote {
	if s.cfg.apiOverride() != "" { // only then can a folder stand for a repository on GitHub
		return checkout.NamedOrigin(ctx)
	}
	return checkout.Origin
}

// withRemotes returns r with an origin, and with no upstream on another host. No pull request
// crosses hosts, and a repository of the upstream's name on origin's host would be a stranger's.
func (s *Supervisor) withRemotes(ctx context.Context, r run.Run) (run.Run, error) {
	if r.Origin.URL == "" {
		var err error
		r.Origin, r.Upstream, err = s.unrecordedRemotes(ctx, r)
		if err != nil {
			return r, err
		}
	}
	r.Origin = r.Origin.Named()
	if !hosts.Same(r.Origin.Where(ctx), r.Upstream.Where(ctx)) {
		r.Upstream = factory.Remote{}
	}
	return r, nil
}

// unrecordedRemotes returns the checkout's remotes for a run that has none on record. Its
// driver could have edited them, so they must be on github.com or a host that the operator names.
func (s *Supervisor) unrecordedRemotes(ctx context.Context, r run.Run) (origin, upstream factory.Remote, err error) {
	checkout, err := factory.Inspect(ctx, r.Repo)
	if err != nil {
		return origin, upstream, err
	}
	env, _ := s.lastingEnvironment(r.Repo) // a broken env file names no host
	known := []string{hosts.Public, hosts.Named(env).Name()}
	if api, err := url.Parse(s.cfg.apiOverride()); err == nil {
		known = append(known, api.Hostname())
	}
	origin, upstream = checkout.NamedOrigin(ctx), checkout.Upstream
	for _, remote := range []factory.Remote{origin, upstream} {
		if site := remote.Site(ctx); !slices.Contains(known, site) {
			err = refusal.New("%s has no remote on record, and %s is not known to be its GitHub", r.ID, site).
				Then("If it is, put GH_HOST=%s in the env file.", site)
		}
	}
	return origin, upstream, err
}

// findPull reads the pull request that a run has opened. It returns a refusal if
// what the run's link points to is not its own.
func (s *Supervisor) findPull(ctx context.Context, r run.Run, env []string) (github.Client, pull.Request, error) {
	r, err := s.withRemotes(ctx, r)
	if err != nil {
		return github.Client{}, pull.Request{}, err
	}
	number, ok := pullNumber(r.Factory.PRURL)
	if !ok {
		return github.Client{}, pull.Request{}, refusal.New("%s is not the address of a pull request on GitHub", r.Factory.PRURL)
	}
	names := []string{r.Origin.Repo, r.Upstream.Repo}
	if known := r.Follow.Pull.Repo; known != "" {
		names = []string{known}
	}
	var failure error
	for _, name := range names {
		if name == "" {
			continue
		}
		client, err := s.gitHub(ctx, r.Repo, r.Origin, name, env)
		if err != nil {
			return client, pull.Request{}, err
		}
		p, err := client.Pull(ctx, number)
		switch {
		case err == nil && opened(r, p):
			return client, p, nil
		case err == nil:
			failure = refusal.New("pull request %d of %s is not from this run's branch, %s", number, name, r.Factory.Branch)
		case errors.Is(err, github.ErrDenied):
			failure = cmp.Or(failure, err)
		default:
			return client, p, fmt.Errorf("read the pull request: %w", err)
		}
	}
	return github.Client{}, pull.Request{}, cmp.Or[error](failure, refusal.New("the origin of %s names no repository on GitHub", r.Repo))
}

// opened reports whether a pull request is from the run's branch on origin. A
// repository may have been renamed since, and a fork deleted after its merge.
func opened(r run.Run, p pull.Request) bool {
	fromOrigin := p.HeadRepo == r.Origin.Repo || p.HeadRepo == p.BaseRepo && p.BaseRepo != r.Upstream.Repo || p.HeadRepo == "" && p.Status != pull.Open
	return fromOrigin && p.Branch == r.Factory.Branch && (p.Branch != r.Base || p.HeadRepo != p.BaseRepo)
}

func pullNumber(link string) (int, bool) {
	u, err := url.Parse(link)
	if err != nil {
		return 0, false
	}
	dir, last := path.Split(strings.TrimSuffix(u.Path, "/"))
	number, err := strconv.Atoi(last)
	return number, err == nil && number > 0 && strings.HasSuffix(dir, "/pull/")
}

// openPull is findPull for work that needs the pull request open.
func (s *Supervisor) openPull(ctx context.Context, r run.Run, env []string) (github.Client, pull.Request, error) {
	client, p, err := s.findPull(ctx, r, env)
	switch {
	case errors.Is(err, github.ErrDenied):
		why := refusal.New("the token may not read %s: %v", r.Factory.PRURL, err).Then("`feature-factory doctor` says what it lacks.")
		err = mendableError{error: why}
	case err == nil && p.Status == pull.Merged:
		err = refusal.New("%s has been merged", r.Factory.PRURL).Then("Ask for the change as a new run.")
	case err == nil && p.Status == pull.Closed:
		err = refusal.New("%s is closed", r.Factory.PRURL).Then("Reopen it, or ask for the change as a new run.")
	}
	return client, p, err
}

// errQueued is no refusal, since a pull request leaves the merge queue by itself, merged or not.
var errQueued = errors.New("the pull request is in the merge queue, where its branch cannot be pushed to")

// pullInHand is openPull for a revision under way, which waits for a pull request that may be opened again.
func (s *Supervisor) pullInHand(ctx context.Context, r run.Run, env []string) (github.Client, pull.Request, pull.Details, error) {
	client, p, err := s.openPull(ctx, r, env)
	if s.cfg.Rules.Pull.MayReopen(p, time.Now()) {
		err = errors.New("the pull request has just been closed, and may be opened again")
	}
	if err != nil {
		return client, p, pull.Details{}, err
	}
	details, err := client.Details(ctx, p.Number)
	return client, p, details, err
}

// lastingEnvironment returns what a run in that checkout has whether or not the service restarts.
func (s *Supervisor) lastingEnvironment(root string) ([]string, error) {
	repo, _ := s.repoAt(root)
	return s.config().Environment(repo, nil)
}

// checkFollowing refuses to follow a pull request that could not be read. It sends no request.
func (s *Supervisor) checkFollowing(ctx context.Context, repo Repo, origin factory.Remote) error {
	env, err := s.lastingEnvironment(repo.Path)
	if err != nil {
		return err
	}
	_, err = s.gitHub(ctx, repo.Path, origin, origin.Repo, env)
	if why, ok := errors.AsType[*refusal.Error](err); ok && lacksToken(err) {
		return refusal.New("following a pull request needs a token that outlives a restart, and %s", why.Cause).
			Then("%s Or ask without --until, --reviewer and --after.", why.Fix)
	}
	return err
}
