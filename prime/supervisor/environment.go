package supervisor

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"feature-factory/prime/agent"
	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/github/hosts"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// Environment returns what a run in the repository would be given. From weakest
// to strongest: the service's own variables, those of the operator's shell, the env
// file, what the asker lent, and the repository's own file.
func (cfg Config) Environment(repo Repo, lent []string) ([]string, error) {
	shared, err := cfg.ReadEnv(cfg.EnvFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, refusal.New("%v", err).Then("Correct the file; it is read at each launch.")
	}
	layers := [][]string{factory.WithoutGitContext(cfg.Environ), cfg.Shell, shared, cfg.widen(factory.WithoutGitContext(lent))}
	if repo.EnvFile != "" {
		own, err := cfg.ReadEnv(repo.EnvFile)
		if err != nil {
			return nil, refusal.New("%v", err).Then("Correct the env_file of %s; it is read at each launch.", repo.Name)
		}
		layers = append(layers, own)
	}
	var env []string
	for _, layer := range layers {
		env = overlay(hosts.Beneath(env, layer), layer)
	}
	return agent.Environment(env), nil
}

// envFileOf returns the file in which the operator should put a variable for the repository.
func (cfg Config) envFileOf(repo Repo) string { return cmp.Or(repo.EnvFile, cfg.EnvFile) }

// CheckCredentials refuses an environment in which a run in repo could not publish to origin,
// or would send a token to another host. A zero origin stands for the one that repo has now.
func (cfg Config) CheckCredentials(repo Repo, origin factory.Remote, env []string) error {
	return factory.CheckPublishing(whereIs(repo, origin), env, cfg.envFileOf(repo))
}

// Origin returns where the repository's runs would push to now. It is zero if that cannot be read.
func (r Repo) Origin(ctx context.Context) factory.Remote {
	switch {
	case r.Path == "":
		return factory.Remote{}
	case r.URL != "" && !isCloned(r):
		return factory.ParseRemote("", r.URL)
	}
	return factory.ReadOrigin(ctx, r.Path)
}

// whereIs returns where origin is or, for a run that has none on record, where repo's is now.
func whereIs(repo Repo, origin factory.Remote) hosts.Remote {
	ctx := context.Background() // git and ssh only read their settings
	if origin.URL == "" {
		origin = repo.Origin(ctx)
	}
	return origin.Where(ctx)
}

// overlay merges environments. An empty value, such as a template's, hides nothing.
func overlay(layers ...[]string) []string {
	var env []string
	index := map[string]int{}
	for _, entry := range slices.Concat(layers...) {
		name, value, _ := strings.Cut(entry, "=")
		if i, ok := index[name]; !ok {
			index[name], env = len(env), append(env, entry)
		} else if value != "" {
			env[i] = entry
		}
	}
	return env
}

// gitEnvironment returns the environment in which origin is asked for an asker's
// run. A broken env file is left for the preflight to refuse.
func (s *Supervisor) gitEnvironment(repo Repo, a Asker) []string {
	if env, err := s.config().Environment(repo, a.Env); err == nil {
		return env
	}
	return s.cfg.Environ
}

// environment returns the environment of a run's next daemon.
func (s *Supervisor) environment(e *entry) ([]string, error) {
	repo, _ := s.repoAt(e.run().Repo)
	return s.config().Environment(repo, e.loan())
}

// sessionEnvironment returns what a run's session gets of its environment. A revision's
// only commits, and has no token. A feature's has the token of its repository's host.
func sessionEnvironment(r run.Run, env []string) []string {
	if r.Kind == run.KindRevision {
		return clone.Sealed(env)
	}
	if env == nil { // it stands for what the session has beside the run's own variables
		return nil
	}
	return hosts.ForRun(whereIs(Repo{Path: r.Repo}, r.Origin), env)
}
