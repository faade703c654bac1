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

// checkToken asks GitHub whose token a run has, as the feature skill does before it publishes.
func (c *checker) checkToken(ctx context.Context, repo target) []Finding {
	t := topic{"token", "GitHub token"}
	file := cmp.Or(repo.EnvFile, c.Paths.Env)
	origin := repo.Origin(ctx)
	where := origin.Where(ctx)
	if err := factory.CheckPublishing(where, repo.env, file); err != nil {
		return t.fail(err)
	}
	if origin.URL == "" {
		return t.ok("there is one, but it was sent nowhere to be tried, since only a repository's origin names its host")
	}
	host, token, err := hostAndToken(where, repo.env)
	if err != nil {
		return t.fail(err)
	}
	want := factory.Getenv(repo.env, "FACTORY_PUBLISHING_IDENTITY")
	repo.env = hosts.ForRun(where, repo.env)
	out, err := c.output(ctx, repo, "gh", "api", "--method", "GET", "/user", "--jq", ".login")
	login, _, _ := strings.Cut(out, "\n") // gh may print a notice after it.
	refused := strings.Contains(out, "HTTP 401") || strings.Contains(out, "HTTP 403") && !strings.Contains(out, "rate limit")
	switch {
	case errors.Is(err, errMissing):
		return t.fail(refusal.New("gh is not on the runs' PATH").
			Then("Install the GitHub CLI, with which the feature skill opens pull requests, and run `feature-factory setup`."))
	case err != nil && refused:
		return t.fail(refusal.New("%s refuses %s: %s", host, token, strings.Join(strings.Fields(out), " ")).
			Then("Put a user's current token in %s.", file))
	case err != nil:
		return t.warn(refusal.New("%s could not be asked whose token it is: %v", host, err).
			Then("Once this machine is online, run `feature-factory doctor` again."))
	case login != want:
		return t.fail(refusal.New("%s belongs to %s on %s, and FACTORY_PUBLISHING_IDENTITY is %s", token, login, host, want).
			Then("Make them agree in %s, letter case included, or every run will stop before it publishes.", file))
	}
	return t.ok("it belongs to %s on %s", login, host)
}

// checkRights says what the token may not do to a repository's pull requests. It only
// reads. A run that ends at its pull request needs none of these rights, so the check
// fails only where the repository's own profile would have every ask refused.
func (c *checker) checkRights(ctx context.Context, repo target) []Finding {
	if repo.Path == "" || repo.uncloned() {
		return nil
	}
	checkout, err := factory.Inspect(ctx, repo.Path)
	if err != nil || checkout.Origin.URL == "" {
		return nil // checkRepo reports that.
	}
	t := topic{"token.rights", "Pull requests"}
	origin := checkout.NamedOrigin(ctx)
	_, token, err := hostAndToken(origin.Where(ctx), repo.env)
	if err != nil {
		return nil // checkToken reports that.
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	api, err := c.Supervisor.Settings.LocateAPI(ctx, repo.Repo, origin, repo.env)
	followsByDefault := c.Config.Profiles[cmp.Or(repo.Profile, profiles.Default)].Follow.Wanted()
	if why, refused := errors.AsType[*refusal.Error](err); refused && !followsByDefault {
		return t.ok("none can be followed or revised, since %s", why.Cause)
	}
	if err != nil {
		return t.fail(err)
	}
	lacks, err := new(github.Hub).Repo(api.URL, origin.Repo, token.Value(repo.env)).Lacks(ctx)
	if err != nil {
		return t.warn(refusal.New("GitHub could not be asked what the token may do in %s: %v", origin.Repo, err).
			Then("Once GitHub can be reached, run `feature-factory doctor` again."))
	}
	if len(lacks) > 0 {
		const fix = "Only `revise`, --until and --reviewer need this. Give the token in %s the rights that you want it to have."
		return t.warn(refusal.New("%s", strings.Join(lacks, " ")).Then(fix, cmp.Or(repo.EnvFile, c.Paths.Env)))
	}
	return t.ok("the token lacks nothing, as far as can be told without writing to the repository")
}
