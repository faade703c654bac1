package settings

import (
	"cmp"
	"context"
	"os"
	"os/exec"

	"feature-factory/prime/factory"
	"feature-factory/prime/github/hosts"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// CheckHost refuses a launch that this machine could not carry out. It starts nothing.
func (s *Snapshot) CheckHost(host run.Host, repo Repo, origin factory.Remote, env []string) error {
	exe := cmp.Or(host.Exe, s.Prime)
	if _, err := exec.LookPath(exe); err != nil && host.Socket == "" {
		return refusal.New("Prime Agent was not found as %q", exe).
			Then("Run `feature-factory setup` in a shell that finds it, " +
				"or name its executable with --prime or prime in the configuration.")
	}
	for _, skill := range s.SkillsFor(host) {
		if _, err := os.Stat(skill); err != nil {
			return refusal.New("there is no skill at %s", skill).Then("Correct --skill, or skills in the configuration.")
		}
	}
	return cmp.Or(s.CheckCredentials(repo, origin, env), factory.CheckDisk(s.Dir.Path))
}

// CheckCredentials refuses an environment in which a run in repo could not publish to origin,
// or would send a token to another host. A zero origin means the one that repo has now.
func (s *Snapshot) CheckCredentials(repo Repo, origin factory.Remote, env []string) error {
	ctx := context.Background() // Git and ssh only read their settings.
	if origin.URL == "" {
		origin = repo.Origin(ctx)
	}
	return factory.CheckPublishing(origin.Where(ctx), env, s.EnvFileOf(repo))
}

// SkillsFor returns the paths of the skills that a session on that host loads.
func (s *Snapshot) SkillsFor(host run.Host) []string {
	if len(host.Skills) > 0 {
		return host.Skills
	}
	return s.Skills
}

// FindCLI finds the feature skill's CLI on disk, for a run in the checkout at root.
// Use it when the run has no session that could be asked. It may wait for npm.
func (s *Snapshot) FindCLI(host run.Host, root string) factory.CLI {
	home := factory.Getenv(s.Environ, "HOME")
	return factory.FindCLI(profiles.FindSkills(root, home, s.SkillsFor(host))...)
}

// APIOverride returns the address that the service's own environment gives for GitHub's API, or "".
func (s *Snapshot) APIOverride() string { return factory.Getenv(s.Environ, "GITHUB_API_URL") }

// LocateAPI returns the API that serves a remote of repo. It refuses a remote that is not on GitHub.
func (s *Snapshot) LocateAPI(ctx context.Context, repo Repo, origin factory.Remote, env []string) (hosts.API, error) {
	return hosts.Locate(origin.Where(ctx), env, s.APIOverride(), s.EnvFileOf(repo))
}

// OriginOf returns a checkout's origin as a run records it.
func (s *Snapshot) OriginOf(ctx context.Context, checkout factory.Checkout) factory.Remote {
	if s.APIOverride() != "" { // Only then can a folder represent a repository on GitHub.
		return checkout.NamedOrigin(ctx)
	}
	return checkout.Origin
}
