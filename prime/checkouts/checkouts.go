// Package checkouts reads the users' checkouts, and keeps our own copies of their repositories up to date.
//
// A repository that is configured by its URL has a checkout of ours. The package guarantees that it writes
// no other, and that an ask which is sent after a person has mended a checkout sees it mended.
package checkouts

import (
	"context"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/github/hosts"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/secrets"
	"feature-factory/prime/settings"
	"feature-factory/prime/util/clock"
	"feature-factory/prime/util/files"
)

// shareFor is how long one reading or fetch serves the other tickets of a batch, and the asks that wait in line.
// Without that, a batch of fifty would fetch fifty times, and run git hundreds of times.
const shareFor = 5 * time.Second

// Checkouts reads and updates checkouts. It is safe for concurrent use.
type Checkouts struct {
	Settings *settings.Source
	Clock    clock.Clock
	// Lifetime ends a fetch that has outlasted the ask which began it.
	Lifetime context.Context

	mu       sync.Mutex
	readings map[string]reading // by top level
	fetched  map[branch]time.Time
}

type reading struct {
	checkout factory.Checkout
	began    time.Time
}

type branch struct{ root, name string }

// ForAsk reads a checkout for an ask that was sent at the time given. If the checkout is ours, it first fetches base.
func (c *Checkouts) ForAsk(ctx context.Context, repo settings.Repo, base string, given time.Time) (factory.Checkout, error) {
	if repo.URL != "" {
		fetched, err := c.fetchForAsk(ctx, repo, base)
		if err != nil {
			return factory.Checkout{}, err
		}
		if !given.IsZero() && fetched.After(given) {
			given = fetched
		}
	}
	return c.ReadAfter(ctx, repo.Path, given)
}

// ReadAfter returns a checkout as it was at some moment after the given one. Zero means now.
func (c *Checkouts) ReadAfter(ctx context.Context, root string, given time.Time) (factory.Checkout, error) {
	c.mu.Lock()
	last := c.readings[root]
	c.mu.Unlock()
	began := c.Clock.Now()
	readSinceAsk := !given.IsZero() && last.began.After(given)
	if readSinceAsk && began.Sub(last.began) < shareFor {
		return last.checkout, nil
	}

	checkout, err := factory.Inspect(ctx, root)
	if err != nil {
		return checkout, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.readings == nil {
		c.readings = map[string]reading{}
	}
	c.readings[root] = reading{checkout, began}
	return checkout, nil
}

// fetchForAsk fetches base, unless that was done a moment ago. It returns the time at which the fetch ended.
func (c *Checkouts) fetchForAsk(ctx context.Context, repo settings.Repo, base string) (time.Time, error) {
	key := branch{repo.Path, base}
	c.mu.Lock()
	last := c.fetched[key]
	c.mu.Unlock()
	if clock.Since(c.Clock, last) <= shareFor {
		return last, nil
	}

	// The fetch goes on after ctx is done, since a long first clone would otherwise start again with each ask.
	done := make(chan error, 1)
	go func() { done <- c.fetch(c.Lifetime, repo, base) }()
	select {
	case err := <-done:
		if err != nil {
			return time.Time{}, err
		}
	case <-ctx.Done():
		return time.Time{}, refusal.New("%s is still being fetched", repo.Name).Then("Ask again in a while.")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fetched == nil {
		c.fetched = map[branch]time.Time{}
	}
	c.fetched[key] = c.Clock.Now()
	return c.fetched[key], nil
}

// Find refuses a repository whose checkout is gone. If that is ours, it makes it again, or points it at a changed URL.
func (c *Checkouts) Find(ctx context.Context, repo settings.Repo) error {
	if repo.URL != "" {
		return c.withHome(ctx, repo, func(clone.Home) error { return nil })
	}
	if !files.Exists(filepath.Join(repo.Path, ".git")) {
		return refusal.New("%s is not in a git repository", repo.Path).Then("Put the checkout back, or cancel its runs.")
	}
	return nil
}

// FetchBase returns a branch as origin has it now. env is that of the run which is to build on it.
func (c *Checkouts) FetchBase(ctx context.Context, repo settings.Repo, branch string, env []string) (clone.Base, error) {
	mirror := clone.Mirror{Dir: c.Settings.Current().Dir.Mirror(repo.Path), Checkout: repo.Path, Env: env}
	base, err := mirror.Fetch(ctx, branch)
	return base, c.fetchFailure(ctx, repo, env, err)
}

// fetch makes or updates our own checkout of a repository, so that base is as origin has it.
// An empty base is origin's default branch.
func (c *Checkouts) fetch(ctx context.Context, repo settings.Repo, base string) error {
	return c.withHome(ctx, repo, func(own clone.Home) error { return own.Update(ctx, base) })
}

// withHome makes our own checkout of a repository if need be, and then calls use.
func (c *Checkouts) withHome(ctx context.Context, repo settings.Repo, use func(clone.Home) error) error {
	env, err := c.Settings.Current().Environment(repo, nil)
	if err != nil {
		return err
	}
	own := clone.Home{Dir: repo.Path, URL: repo.URL, Env: env}
	err = own.Make(ctx)
	if err == nil {
		err = use(own)
	}
	return c.fetchFailure(ctx, repo, env, err)
}

// fetchFailure words the error of a fetch as a refusal. It returns nil for nil.
func (c *Checkouts) fetchFailure(ctx context.Context, repo settings.Repo, env []string, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	cause := redact.From(env).Name(clone.WithoutCommand(err), secrets.MaxQuote)
	failure := refusal.New("%s cannot be fetched: %s", repo.Name, cause)
	if why := whyNoToken(ctx, repo, env, c.Settings.Current().EnvFileOf(repo)); why != nil {
		failure.Cause = strings.TrimSuffix(failure.Cause, ".")
		return failure.Then("Git was given no token: %v", why)
	}
	return failure
}

// whyNoToken returns why git has no token for the web address of a repository, if it should have one.
func whyNoToken(ctx context.Context, repo settings.Repo, env []string, envFile string) error {
	remote := repo.Origin(ctx)
	if remote.Host == "" || remote.SSH {
		return nil
	}
	host, err := hosts.For(remote.Where(ctx), env, envFile)
	if err == nil && host.Name() == remote.Site(ctx) {
		_, err = host.Token(env, envFile)
	}
	return err
}
