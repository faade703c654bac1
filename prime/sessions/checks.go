package sessions

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/profiles"
)

// CheckSkill refuses a session without the feature skill. Prime would hand the
// command to the model as plain text. It returns the CLI that goes with the skill.
func CheckSkill(ctx context.Context, c *agent.Client, session agent.Session) (factory.CLI, error) {
	skill, found, err := c.Skill(ctx, session.ActiveID, factory.Skill)
	if err != nil || found {
		return factory.FindCLI(skill), err
	}
	return factory.CLI{}, refusal.New("Prime has no %q skill", factory.Skill).
		Then("Install the package prime-agent-feature-factory, or name the skill's path with --skill.")
}

// CheckModels refuses a session whose driver or subagents would get a model
// that Prime does not offer. Prime itself accepts any name, and fails at first
// use or falls back without a word. want is the driver's model, if one was chosen.
func CheckModels(ctx context.Context, c *agent.Client, session agent.Session, want, repo string, env []string) error {
	offered, err := c.Models(ctx, session.ActiveID)
	if err != nil {
		return err
	}
	if len(offered) == 0 {
		return refusal.New("Prime has credentials for no model").
			Then("Log in to a provider in prime-agent, or put its key in the env file.")
	}
	offers := strings.Join(someOfEachProvider(offered, 12), ", ")
	if driver := cmp.Or(want, session.Model); driver != session.Model || !slices.Contains(offered, driver) {
		return refusal.New("the driver's model %s is not available", driver).
			Then("Set model in the run's profile to one that Prime offers: %s.", offers)
	}
	for _, model := range profiles.Pinned(repo, factory.Getenv(env, "HOME")) {
		if !slices.ContainsFunc(offered, func(o string) bool { return NamesModel(model, o) }) {
			return refusal.New("the specialists' model %s is not available", model).
				Then("`feature-factory profiles` shows where it is pinned. Prime offers: %s.", offers)
		}
	}
	return nil
}

// NamesModel reports whether a name, with or without its provider, means a model that Prime offers.
func NamesModel(name, offered string) bool {
	return strings.EqualFold(offered, name) || strings.HasSuffix(offered, "/"+name)
}

// someOfEachProvider returns at most n models, in turns by provider, since one provider may offer dozens.
func someOfEachProvider(models []string, n int) []string {
	rank := map[string]int{}  // This is each model's position among those of its provider.
	count := map[string]int{} // This is how many models each provider has had so far.
	for _, model := range models {
		provider, _, _ := strings.Cut(model, "/")
		rank[model] = count[provider]
		count[provider]++
	}
	models = slices.SortedStableFunc(slices.Values(models), func(a, b string) int { return rank[a] - rank[b] })
	return models[:min(len(models), n)]
}
