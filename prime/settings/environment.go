package settings

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"slices"
	"strings"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/prime/github/hosts"
	"feature-factory/prime/processes"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/searchpath"
)

// Environment returns what a run in the repository would be given. callerEnv is the environment of the
// shell that asked, or nil. From weakest to strongest, the layers are: the service's own variables,
// those of the operator's shell, the env file, the caller's, and the repository's own env file.
func (s *Snapshot) Environment(repo Repo, callerEnv []string) ([]string, error) {
	shared, err := s.ReadEnv(s.EnvFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, refusal.New("%v", err).Then("Correct the file; it is read at each launch.")
	}
	layers := [][]string{
		factory.WithoutGitContext(s.Environ),
		s.Shell,
		shared,
		s.withShellPath(factory.WithoutGitContext(callerEnv)),
	}
	if repo.EnvFile != "" {
		own, err := s.ReadEnv(repo.EnvFile)
		if err != nil {
			return nil, refusal.New("%v", err).Then("Correct the env_file of %s; it is read at each launch.", repo.Name)
		}
		layers = append(layers, own)
	}
	var env []string
	for _, layer := range layers {
		env = processes.Overlay(hosts.Beneath(env, layer), layer)
	}
	return agent.Environment(env), nil
}

// EnvironmentAt is [Snapshot.Environment] for the checkout at root.
// With no callerEnv, it returns what a run has whether or not the service restarts.
func (s *Snapshot) EnvironmentAt(root string, callerEnv []string) ([]string, error) {
	return s.Environment(s.RepoAt(root), callerEnv)
}

// EnvFileOf returns the file in which the operator should put a variable for the repository.
func (s *Snapshot) EnvFileOf(repo Repo) string { return cmp.Or(repo.EnvFile, s.EnvFile) }

// withShellPath puts the PATH of [Settings.Shell] behind the caller's. A script or a hook
// often has a short PATH, and its run must still find the operator's programs.
func (s Settings) withShellPath(callerEnv []string) []string {
	own := factory.Getenv(callerEnv, "PATH")
	shell := factory.Getenv(s.Shell, "PATH")
	if own == "" || shell == "" {
		return callerEnv
	}
	return append(slices.Clip(callerEnv), "PATH="+searchpath.Join(own, shell))
}

// hashSeed is never stored, so a stored hash says nothing about the secrets that went into it.
var hashSeed = maphash.MakeSeed()

// LaunchHash returns a number that changes when the operator edits anything that a run's launch depends on.
func (s *Snapshot) LaunchHash(r *run.Run, callerEnv []string) uint64 {
	env, _ := s.EnvironmentAt(r.Repo, callerEnv) // A broken env file gives no variables, which is a change too.
	inputs := slices.Concat(env, s.SkillsFor(r.Host), []string{s.Prime, r.Profile.Model})
	return maphash.String(hashSeed, strings.Join(inputs, "\x00"))
}

// Identity returns who a run in the repository publishes as, given its whole environment and the caller's part of that.
func (r Repo) Identity(env, callerEnv []string) run.Identity {
	return run.Identity{
		Login:         factory.Getenv(env, "FACTORY_PUBLISHING_IDENTITY"),
		EnvFile:       r.EnvFile,
		CallerSecrets: hashSecrets(callerEnv),
	}
}

// hashSecrets returns a hash that is the same for environments with the same secrets, and "" for one that has none.
func hashSecrets(env []string) string {
	hasNoSecret := func(entry string) bool { return len(redact.From([]string{entry})) == 0 }
	secrets := slices.DeleteFunc(slices.Clone(env), hasNoSecret)
	if len(secrets) == 0 {
		return ""
	}
	slices.Sort(secrets)
	return fmt.Sprintf("%08x", uint32(maphash.String(hashSeed, strings.Join(secrets, "\x00"))))
}
