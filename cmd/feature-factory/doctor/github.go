package doctor

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/github"
	"feature-factory/prime/refusal"
	"feature-factory/profiles"
)

// checkRights says what the token may not do to a repository's pull requests. It only
// reads. A run that ends at its pull request needs none of these rights, so the check
// fails only where the repository's own profile would have every ask refused.
func (e *exam) checkRights(ctx context.Context, s site) []Finding {
	token := factory.Getenv(s.env, "GH_TOKEN")
	if token == "" || s.Path == "" || s.uncloned() {
		return nil
	}
	checkout, err := factory.Inspect(ctx, s.Path)
	if err != nil || checkout.Origin.URL == "" {
		return nil // checkRepo says so
	}
	t, origin := topic{"token.rights", "Pull requests"}, checkout.NamedOrigin(ctx)
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	api, err := e.Launch.LocateAPI(ctx, origin)
	wanted := e.Config.Profiles[cmp.Or(s.Profile, profiles.Default)].Follow.Wanted()
	if why, refused := errors.AsType[*refusal.Error](err); refused && !wanted {
		return t.ok("none can be followed or revised, since %s", why.Cause)
	} else if err != nil {
		return t.fail(err)
	}
	switch lacks, err := new(github.Hub).Repo(api, origin.Repo, token).Lacks(ctx); {
	case err != nil:
		return t.warn(refusal.New("GitHub could not be asked what the token may do in %s: %v", origin.Repo, err).Then("Run doctor again once GitHub can be reached."))
	case len(lacks) > 0:
		return t.warn(refusal.New("%s", strings.Join(lacks, " ")).
			Then("Only `revise`, --until and --reviewer need this. Give the token in %s the rights that you want it to have.", cmp.Or(s.EnvFile, e.Paths.Env)))
	}
	return t.ok("the token lacks nothing that reading can show")
}
