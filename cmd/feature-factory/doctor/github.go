package doctor

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/github"
	"feature-factory/prime/github/hosts"
	"feature-factory/prime/refusal"
	"feature-factory/profiles"
)

// hostAndToken returns the GitHub host of a repository's runs, and the variable that holds its token.
func hostAndToken(origin hosts.Remote, env []string) (hosts.Host, hosts.Variable, error) {
	host, err := hosts.For(origin, env, "")
	if err != nil {
		return "", "", err
	}
	token, err := host.Token(env, "")
	return host, token, err
}

// checkToken observes the token's account as the factory does before it publishes, in a run's environment.
func (e *exam) checkToken(ctx context.Context, s site) []Finding {
	t, file := topic{"token", "GitHub token"}, cmp.Or(s.EnvFile, e.Paths.Env)
	origin := s.Origin(ctx)
	where := origin.Where(ctx)
	if err := factory.CheckPublishing(where, s.env, file); err != nil {
		return t.fail(err)
	}
	if origin.URL == "" {
		return t.ok("there is one, but it was sent nowhere, since only a repository's origin tells its host")
	}
	host, token, err := hostAndToken(where, s.env)
	if err != nil {
		return t.fail(err)
	}
	want := factory.Getenv(s.env, "FACTORY_PUBLISHING_IDENTITY")
	s.env = hosts.ForRun(where, s.env)
	out, err := e.output(ctx, s, "gh", "api", "--method", "GET", "/user", "--jq", ".login")
	login, _, _ := strings.Cut(out, "\n") // a notice may follow
	refused := strings.Contains(out, "HTTP 401") || strings.Contains(out, "HTTP 403") && !strings.Contains(out, "rate limit")
	switch {
	case errors.Is(err, errMissing):
		return t.fail(refusal.New("gh is not on the runs' PATH").
			Then("Install the GitHub CLI, and run `feature-factory setup`: the factory publishes with it."))
	case err != nil && refused:
		return t.fail(refusal.New("%s refuses %s: %s", host, token, strings.Join(strings.Fields(out), " ")).
			Then("Put a user's current token in %s.", file))
	case err != nil:
		return t.warn(refusal.New("%s could not be asked whose token it is: %v", host, err).
			Then("Run doctor again once this machine is online."))
	case login != want:
		return t.fail(refusal.New("%s belongs to %s on %s, and FACTORY_PUBLISHING_IDENTITY is %s", token, login, host, want).
			Then("Make them agree in %s, letter case included, or every run will park.", file))
	}
	return t.ok("it belongs to %s on %s", login, host)
}

// checkRights says what the token may not do to a repository's pull requests. It only
// reads. A run that ends at its pull request needs none of these rights, so the check
// fails only where the repository's own profile would have every ask refused.
func (e *exam) checkRights(ctx context.Context, s site) []Finding {
	if s.Path == "" || s.uncloned() {
		return nil
	}
	checkout, err := factory.Inspect(ctx, s.Path)
	if err != nil || checkout.Origin.URL == "" {
		return nil // checkRepo says so
	}
	t, origin := topic{"token.rights", "Pull requests"}, checkout.NamedOrigin(ctx)
	_, token, err := hostAndToken(origin.Where(ctx), s.env)
	if err != nil {
		return nil // checkToken says so
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	api, err := e.Launch.LocateAPI(ctx, s.Repo, origin, s.env)
	wanted := e.Config.Profiles[cmp.Or(s.Profile, profiles.Default)].Follow.Wanted()
	if why, refused := errors.AsType[*refusal.Error](err); refused && !wanted {
		return t.ok("none can be followed or revised, since %s", why.Cause)
	} else if err != nil {
		return t.fail(err)
	}
	switch lacks, err := new(github.Hub).Repo(api.URL, origin.Repo, token.Value(s.env)).Lacks(ctx); {
	case err != nil:
		return t.warn(refusal.New("GitHub could not be asked what the token may do in %s: %v", origin.Repo, err).Then("Run doctor again once GitHub can be reached."))
	case len(lacks) > 0:
		return t.warn(refusal.New("%s", strings.Join(lacks, " ")).
			Then("Only `revise`, --until and --reviewer need this. Give the token in %s the rights that you want it to have.", cmp.Or(s.EnvFile, e.Paths.Env)))
	}
	return t.ok("the token lacks nothing that reading can show")
}
