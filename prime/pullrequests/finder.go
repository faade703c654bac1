package pullrequests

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
	"feature-factory/prime/github/hosts"
	"feature-factory/prime/pull"
	"feature-factory/prime/pullreader"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
)

// A Finder finds the pull requests of runs.
type Finder struct {
	Settings *settings.Source
	Hub      *github.Hub
}

// Client returns a client for the repository with that name, on the host of origin,
// which is a remote of the checkout at root. The client has that host's token from env.
func (f Finder) Client(
	ctx context.Context, root string, origin factory.Remote, name string, env []string,
) (github.Client, error) {
	current := f.Settings.Current()
	repo := current.RepoAt(root)
	api, err := current.LocateAPI(ctx, repo, origin, env)
	if err != nil {
		return github.Client{}, refusal.Mendable(err)
	}
	token, err := api.Host.Token(env, current.EnvFileOf(repo))
	if err != nil {
		return github.Client{}, refusal.Mendable(noTokenError{err})
	}
	return f.Hub.Repo(api.URL, name, token.Value(env)), nil
}

// CheckFollowing refuses to follow a pull request that could not be read. It sends no request.
func (f Finder) CheckFollowing(ctx context.Context, root string, origin factory.Remote) error {
	env, err := f.Settings.Current().EnvironmentAt(root, nil)
	if err != nil {
		return err
	}
	_, err = f.Client(ctx, root, origin, origin.Repo, env)
	if why, ok := errors.AsType[*refusal.Error](err); ok && lacksToken(err) {
		return refusal.New("following a pull request needs a token that outlives a restart, and %s", why.Cause).
			Then("%s Or ask without --until, --reviewer and --after.", why.Fix)
	}
	return err
}

// WithRemotes returns r with its origin named, and with no upstream on another host. No pull request
// crosses hosts, and a repository of the upstream's name on origin's host would be a stranger's.
func (f Finder) WithRemotes(ctx context.Context, r run.Run) (run.Run, error) {
	if r.Origin.URL == "" {
		return r, refusal.New("%s has no remote on record, so its pull request cannot be found", r.ID).
			Then("Look after that pull request by hand.")
	}
	r.Origin = r.Origin.Named()
	if !hosts.Same(r.Origin.Where(ctx), r.Upstream.Where(ctx)) {
		r.Upstream = factory.Remote{}
	}
	return r, nil
}

// Find reads the pull request that a run has opened. It returns a refusal if what the run's link points to is not its own.
func (f Finder) Find(ctx context.Context, r run.Run, env []string) (github.Client, pull.Request, error) {
	r, err := f.WithRemotes(ctx, r)
	if err != nil {
		return github.Client{}, pull.Request{}, err
	}
	number, ok := Number(r.PullRef().URL)
	if !ok {
		return github.Client{}, pull.Request{}, refusal.New("%s is not the address of a pull request on GitHub", r.PullRef().URL)
	}
	names := []string{r.Origin.Repo, r.Upstream.Repo}
	if known := r.PullState().Repo; known != "" {
		names = []string{known}
	}
	var failure error
	for _, name := range names {
		if name == "" {
			continue
		}
		client, err := f.Client(ctx, r.Repo, r.Origin, name, env)
		if err != nil {
			return client, pull.Request{}, err
		}
		p, err := client.Pull(ctx, number)
		switch {
		case err == nil && isFromBranchOf(r, p):
			return client, p, nil
		case err == nil:
			failure = refusal.New("pull request %d of %s is not from this run's branch, %s", number, name, r.PullRef().Branch)
		case errors.Is(err, github.ErrDenied):
			failure = cmp.Or(failure, err)
		default:
			return client, p, fmt.Errorf("read the pull request: %w", err)
		}
	}
	if failure == nil {
		failure = refusal.New("the origin of %s names no repository on GitHub", r.Repo)
	}
	return github.Client{}, pull.Request{}, failure
}

// isFromBranchOf reports whether a pull request is from the run's branch on origin.
func isFromBranchOf(r run.Run, p pull.Request) bool {
	originRenamed := p.HeadRepo == p.BaseRepo && p.BaseRepo != r.Upstream.Repo
	forkDeleted := p.HeadRepo == "" && p.Status != pull.Open
	fromOrigin := p.HeadRepo == r.Origin.Repo || originRenamed || forkDeleted
	fromBase := p.Branch == r.Base && p.HeadRepo == p.BaseRepo
	return fromOrigin && p.Branch == r.PullRef().Branch && !fromBase
}

// Number returns the number in a link to a pull request.
func Number(link string) (int, bool) {
	u, err := url.Parse(link)
	if err != nil {
		return 0, false
	}
	dir, last := path.Split(strings.TrimSuffix(u.Path, "/"))
	number, err := strconv.Atoi(last)
	return number, err == nil && number > 0 && strings.HasSuffix(dir, "/pull/")
}

// FindOpen is [Finder.Find] for work that needs the pull request to be open.
func (f Finder) FindOpen(ctx context.Context, r run.Run, env []string) (github.Client, pull.Request, error) {
	client, p, err := f.Find(ctx, r, env)
	link := r.PullRef().URL
	switch {
	case errors.Is(err, github.ErrDenied):
		denied := refusal.New("the token may not read %s: %v", link, err).Then("`feature-factory doctor` says what it lacks.")
		err = refusal.Mendable(denied)
	case err == nil && p.Status == pull.Merged:
		err = refusal.New("%s has been merged", link).Then("Ask for the change as a new run.")
	case err == nil && p.Status == pull.Closed:
		err = refusal.New("%s is closed", link).Then("Reopen it, or ask for the change as a new run.")
	}
	return client, p, err
}

// Target returns what a [pullreader.Reader] needs to reach a run's pull request.
// callerEnv is the caller's environment, which is laid over the run's, or nil.
func (f Finder) Target(r run.Run, callerEnv []string) pullreader.Target {
	return pullreader.Target{
		Key: r.Root(),
		Find: func(ctx context.Context) (github.Client, pull.Request, error) {
			env, err := f.Settings.Current().EnvironmentAt(r.Repo, callerEnv)
			if err != nil {
				return github.Client{}, pull.Request{}, refusal.Mendable(err)
			}
			return f.Find(ctx, r, env)
		},
		Client: func(ctx context.Context, name string) (github.Client, error) {
			env, err := f.Settings.Current().EnvironmentAt(r.Repo, callerEnv)
			if err != nil {
				return github.Client{}, refusal.Mendable(err)
			}
			located, err := f.WithRemotes(ctx, r)
			if err != nil {
				return github.Client{}, err
			}
			return f.Client(ctx, r.Repo, located.Origin, name, env)
		},
	}
}
