package supervisor

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// CheckHost refuses a launch that this machine could not carry out, without starting anything.
func (cfg Config) CheckHost(host run.Host, repo Repo, origin factory.Remote, env []string) error {
	exe := cmp.Or(host.Exe, cfg.Prime)
	if _, err := exec.LookPath(exe); err != nil && host.Socket == "" {
		return refusal.New("Prime Agent was not found as %q", exe).
			Then("Run `feature-factory setup` in a shell that finds it, or name its executable with --prime or prime in the configuration.")
	}
	for _, skill := range cfg.skills(host) {
		if _, err := os.Stat(skill); err != nil {
			return refusal.New("there is no skill at %s", skill).Then("Correct --skill, or skills in the configuration.")
		}
	}
	return cmp.Or(cfg.CheckCredentials(repo, origin, env), factory.CheckDisk(cfg.StateDir))
}

func (cfg Config) skills(host run.Host) []string {
	if len(host.Skills) > 0 {
		return host.Skills
	}
	return cfg.Skills
}

// FindCLI returns the factory's CLI for a run in repo that has no session to ask.
// It may wait for npm.
func (cfg Config) FindCLI(host run.Host, repo string) factory.CLI {
	return factory.FindCLI(profiles.FindSkills(repo, factory.Getenv(cfg.Environ, "HOME"), cfg.skills(host))...)
}

// CheckSkill refuses a session without the feature skill. Prime would hand the
// command to the model as plain text. It returns the CLI that goes with the skill.
func CheckSkill(ctx context.Context, c *agent.Client, session agent.Session) (factory.CLI, error) {
	if skill, found, err := c.Skill(ctx, session.ActiveID, factory.Skill); err != nil || found {
		return factory.FindCLI(skill), err
	}
	return factory.CLI{}, refusal.New("Prime has no %q skill", factory.Skill).
		Then("Install the package prime-agent-feature-factory, or name the skill's path with --skill.")
}

// NamesModel reports whether a name, with or without its provider, stands for a model that Prime offers.
func NamesModel(name, offered string) bool {
	return strings.EqualFold(offered, name) || strings.HasSuffix(offered, "/"+name)
}

// someOfEachProvider returns at most n models, in turns by provider, since one provider may offer dozens.
func someOfEachProvider(models []string, n int) []string {
	rank, seen := map[string]int{}, map[string]int{}
	for _, model := range models {
		provider, _, _ := strings.Cut(model, "/")
		rank[model] = seen[provider]
		seen[provider]++
	}
	models = slices.SortedStableFunc(slices.Values(models), func(a, b string) int { return rank[a] - rank[b] })
	return models[:min(len(models), n)]
}

// CheckModels refuses a session whose driver or specialists would get a model
// that Prime does not offer. Prime itself accepts any name, and fails at first
// use or falls back without a word. want is the driver's model, if one was chosen.
func CheckModels(ctx context.Context, c *agent.Client, session agent.Session, want, repo string, env []string) error {
	offered, err := c.Models(ctx, session.ActiveID)
	if err != nil {
		return err
	}
	if len(offered) == 0 {
		return refusal.New("Prime has credentials for no model").Then("Log in to a provider in prime-agent, or put its key in the env file.")
	}
	offers := strings.Join(someOfEachProvider(offered, 12), ", ")
	if driver := cmp.Or(want, session.Model); driver != session.Model || !slices.Contains(offered, driver) {
		return refusal.New("the driver's model %s is not available", driver).Then("Set model in the run's profile to one that Prime offers: %s.", offers)
	}
	for _, model := range profiles.Pinned(repo, factory.Getenv(env, "HOME")) {
		if !slices.ContainsFunc(offered, func(o string) bool { return NamesModel(model, o) }) {
			return refusal.New("the specialists' model %s is not available", model).
				Then("`feature-factory profiles` shows where it is pinned. Prime offers: %s.", offers)
		}
	}
	return nil
}
