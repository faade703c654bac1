package supervisor

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/github/hosts"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
)

// A repository that is configured by its URL has a checkout of ours, which we may write.

// justFetched is how long one fetch stands for the asks that follow it.
const justFetched = 5 * time.Second

// HomeDir returns where the checkout of the repository with that name is kept, if it is configured by URL.
func HomeDir(stateDir, name string) string {
	if physical, err := filepath.EvalSymlinks(stateDir); err == nil {
		stateDir = physical
	}
	return filepath.Join(stateDir, "repos", name)
}

// updateHome makes or updates our own checkout of a repository, so that base is as origin has it.
// It does nothing for a checkout of the user's. An empty base is origin's default branch.
func (s *Supervisor) updateHome(ctx context.Context, repo Repo, base string) error {
	if repo.URL == "" {
		return nil
	}
	env, err := s.config().Environment(repo, nil)
	if err != nil {
		return err
	}
	home := clone.Home{Dir: repo.Path, URL: repo.URL, Env: env}
	if err = home.Make(ctx); err == nil {
		err = home.Update(ctx, base)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	failure := refusal.New("%s cannot be brought up to date: %s", repo.Name, redact.From(env).Name(err.Error(), maxWords))
	if why := s.cfg.whyNoToken(ctx, repo, env); why != nil {
		failure.Cause = strings.TrimSuffix(failure.Cause, ".")
		return failure.Then("Git was given no token: %v", why)
	}
	return failure
}

// whyNoToken returns why git has no token for the web address of a repository, if it should have one.
func (cfg Config) whyNoToken(ctx context.Context, repo Repo, env []string) error {
	remote := factory.ParseRemote("", repo.URL)
	if remote.Host == "" || remote.SSH {
		return nil
	}
	host, err := hosts.For(remote.Where(ctx), env, cfg.envFileOf(repo))
	if err == nil && host.Name() == remote.Site(ctx) {
		_, err = host.Token(env, cfg.envFileOf(repo))
	}
	return err
}

// isCloned reports whether the checkout of a repository that is configured by URL has been made.
func isCloned(repo Repo) bool {
	_, err := os.Lstat(repo.Path)
	return err == nil
}

// fetchForAsk is updateHome for an ask. It returns when the fetch that stands for that ask ended.
func (s *Supervisor) fetchForAsk(ctx context.Context, repo Repo, base string) (time.Time, error) {
	key := [2]string{repo.Path, base}
	if last, ok := s.fetched.Load(key); ok && time.Since(last.(time.Time)) <= justFetched {
		return last.(time.Time), nil
	}
	// A first clone can outlast the asker's patience, and must not start from nothing each time.
	done := make(chan error, 1)
	go func() { done <- s.updateHome(s.ctx, repo, base) }()
	select {
	case err := <-done:
		now := time.Now()
		if err == nil {
			s.fetched.Store(key, now)
		}
		return now, err
	case <-ctx.Done():
		return time.Time{}, refusal.New("%s is still being fetched", repo.Name).Then("Ask again in a while.")
	}
}
