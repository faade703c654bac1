package doctor

import (
	"cmp"
	"context"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/github"
	"feature-factory/prime/refusal"
)

// checkLabel says whether a repository's label can start runs. It changes nothing on GitHub.
func (c *checker) checkLabel(ctx context.Context, repo target) []Finding {
	if repo.Label == "" || c.Config.Pool.IsMember() {
		return nil
	}
	t := topic{"label", "Issues"}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	current := &c.Supervisor.Settings
	origin := current.OriginOf(ctx, factory.Checkout{Root: repo.Path, Origin: repo.Origin(ctx)})
	_, token, err := hostAndToken(origin.Where(ctx), repo.env)
	if err != nil || origin.URL == "" {
		return nil // checkToken and checkRepo report those.
	}
	api, err := current.LocateAPI(ctx, repo.Repo, origin, repo.env)
	if err != nil {
		return t.fail(refusal.New("its label can start nothing: %v", err))
	}

	client := new(github.Hub).Repo(api.URL, origin.Repo, token.Value(repo.env))
	lacks, err := client.LacksForIssues(ctx, repo.Label)
	switch {
	case err != nil:
		return t.warn(refusal.New("GitHub could not be asked about the issues of %s: %v", origin.Repo, err).
			Then("Once GitHub can be reached, run `feature-factory doctor` again."))
	case len(lacks) > 0:
		return t.fail(refusal.New("%s", strings.Join(lacks, " ")).
			Then("Mend that on GitHub or in %s, or remove the repository's label from the configuration.",
				cmp.Or(repo.EnvFile, c.Paths.Env)))
	case current.AnyUnconfined() && !repo.BotAccount:
		const cause = "labels and comments by %s count for nothing, since a run that is not confined holds that account's token"
		return t.warn(refusal.New(cause, factory.Getenv(repo.env, "FACTORY_PUBLISHING_IDENTITY")).
			Then("Remove every `confine: off`. Or use a token of an account that is nobody's own, and set `bot_account: true`."))
	}
	return t.ok("the label %q starts a run in %s, for as long as the service is running", repo.Label, origin.Repo)
}
