package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strconv"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/github"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// Where GitHub is, and which of its pull requests is a run's, is never taken on a
// model's word: the address that a driver recorded gives only the number.

// apiOverride returns the service's own word on where the API is, or "".
func (cfg Config) apiOverride() string { return factory.Getenv(cfg.Environ, "GITHUB_API_URL") }

// LocateAPI returns the address of the API that serves a remote, or refuses one that is not on GitHub.
func (cfg Config) LocateAPI(ctx context.Context, origin factory.Remote) (string, error) {
	site := ""
	if origin.Host != "" {
		site = origin.Site(ctx)
	}
	return github.Locate(ctx, cfg.apiOverride(), site)
}

// An unlocatedError says that the API was not found. That refuses new work, but for work
// that was admitted it may pass: an Enterprise Server cannot be recognised while it is down.
type unlocatedError struct{ error }

func (e unlocatedError) Unwrap() error { return e.error }

// lasts reports whether trying again could not mend an error.
func lasts(err error) bool {
	_, unlocated := errors.AsType[unlocatedError](err)
	return refusal.Is(err) && !unlocated
}

// gitHub returns a client for the repository that has that name on origin's host, with the token in env.
func (s *Supervisor) gitHub(ctx context.Context, origin factory.Remote, name string, env []string) (github.Client, error) {
	api, known := s.apis.Load(origin.Host)
	if !known {
		located, err := s.cfg.LocateAPI(ctx, origin)
		if err != nil {
			return github.Client{}, unlocatedError{err}
		}
		api, _ = s.apis.LoadOrStore(origin.Host, located)
	}
	token := factory.Getenv(env, "GH_TOKEN")
	if token == "" {
		return github.Client{}, refusal.New("there is no GH_TOKEN with which to read the pull request").Then("Put one in %s.", s.cfg.EnvFile)
	}
	return s.hub.Repo(api.(string), name, token), nil
}

// originOf returns a checkout's origin as a run records it.
func (s *Supervisor) originOf(ctx context.Context, checkout factory.Checkout) factory.Remote {
	if s.cfg.apiOverride() != "" { // only then can a folder stand for a repository on GitHub
		return checkout.NamedOrigin(ctx)
	}
	return checkout.Origin
}

// withRemotes returns r with an origin. A run that has none on record gets its checkout's,
// which its driver could have edited, and so only if that sends the token nowhere new.
func (s *Supervisor) withRemotes(ctx context.Context, r run.Run) (run.Run, error) {
	if r.Origin.URL != "" {
		r.Origin = r.Origin.Named()
		return r, nil
	}
	checkout, err := factory.Inspect(ctx, r.Repo)
	if err != nil {
		return r, err
	}
	r.Origin, r.Upstream = checkout.NamedOrigin(ctx), checkout.Upstream
	api, _ := url.Parse(s.cfg.apiOverride()) // nil if it is no URL
	for _, remote := range []factory.Remote{r.Origin, r.Upstream} {
		if site := remote.Site(ctx); remote.Host != "" && site != "github.com" && (api == nil || site != api.Hostname()) {
			return r, refusal.New("%s has no remote on record, and %s is not known to be its GitHub", r.ID, site).Then("Give the service a GITHUB_API_URL on that host.")
		}
	}
	return r, nil
}

// findPull reads the pull request that a run has opened. It returns a refusal if
// what the run's link points to is not its own.
func (s *Supervisor) findPull(ctx context.Context, r run.Run, env []string) (github.Client, github.Pull, error) {
	r, err := s.withRemotes(ctx, r)
	if err != nil {
		return github.Client{}, github.Pull{}, err
	}
	number, ok := pullNumber(r.Factory.PRURL)
	if !ok {
		return github.Client{}, github.Pull{}, refusal.New("%s is not the address of a pull request on GitHub", r.Factory.PRURL)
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
		client, err := s.gitHub(ctx, r.Origin, name, env)
		if err != nil {
			return client, github.Pull{}, err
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
	return github.Client{}, github.Pull{}, cmp.Or[error](failure, refusal.New("the origin of %s names no repository on GitHub", r.Repo))
}

// opened reports whether a pull request is from the run's branch on origin. A
// repository may have been renamed since, and a fork deleted after its merge.
func opened(r run.Run, p github.Pull) bool {
	fromOrigin := p.HeadRepo == r.Origin.Repo || p.HeadRepo == p.BaseRepo && p.BaseRepo != r.Upstream.Repo || p.HeadRepo == "" && p.State != github.Open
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
func (s *Supervisor) openPull(ctx context.Context, r run.Run, env []string) (github.Client, github.Pull, error) {
	client, p, err := s.findPull(ctx, r, env)
	switch {
	case errors.Is(err, github.ErrDenied):
		err = refusal.New("the token may not read %s: %v", r.Factory.PRURL, err).Then("`feature-factory doctor` says what it lacks.")
	case err == nil && p.State == github.Merged:
		err = refusal.New("%s has been merged", r.Factory.PRURL).Then("Ask for the change as a new run.")
	case err == nil && p.State == github.Closed:
		err = refusal.New("%s is closed", r.Factory.PRURL).Then("Reopen it, or ask for the change as a new run.")
	}
	return client, p, err
}

// lastingEnvironment returns what a run in that checkout has whether or not the service restarts.
func (s *Supervisor) lastingEnvironment(root string) ([]string, error) {
	repo, _ := s.repoAt(root)
	return s.config().Environment(repo, nil)
}

// checkFollowing refuses to follow a pull request that could not be read. It calls no API with a token.
func (s *Supervisor) checkFollowing(ctx context.Context, repo Repo, origin factory.Remote) error {
	env, err := s.lastingEnvironment(repo.Path)
	if err != nil {
		return err
	}
	if factory.Getenv(env, "GH_TOKEN") == "" {
		return refusal.New("following a pull request needs a GH_TOKEN that outlives a restart, and the service has none").
			Then("Put one in %s, or ask without --until, --reviewer and --after.", cmp.Or(repo.EnvFile, s.cfg.EnvFile))
	}
	_, err = s.gitHub(ctx, origin, origin.Repo, env)
	return err
}
