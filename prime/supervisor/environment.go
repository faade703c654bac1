package supervisor

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"feature-factory/prime/agent"
	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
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
	return agent.Environment(overlay(layers...)), nil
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
	e.mu.Lock()
	lent := e.lent
	e.mu.Unlock()
	repo, _ := s.repoAt(e.run().Repo)
	return s.config().Environment(repo, lent)
}

// sessionEnvironment returns what a run's session gets of its environment. A revision's only commits.
func sessionEnvironment(r run.Run, env []string) []string {
	if r.Kind == run.KindRevision {
		return clone.Sealed(env)
	}
	return env
}
