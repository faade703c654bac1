package issues

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/github"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/util/clock"
)

// originMemory is how long a checkout's origin is remembered. Each poll would otherwise start git.
const originMemory = 5 * time.Minute

// A Finder finds the issues of repositories. It is safe for concurrent use.
type Finder struct {
	Pulls pullrequests.Finder
	Clock clock.Clock

	origins sync.Map    // of each top level to its knownOrigin
	slow    atomic.Bool // the last [Finder.Read] took longer than an ask may wait
}

type knownOrigin struct {
	factory.Remote
	settings *settings.Snapshot
	at       time.Time
}

// A Tracker has the issues of a checkout's origin.
type Tracker struct {
	github.Client
	Name   string // as owner/name, in lower case
	Origin factory.Remote
}

// Open returns the tracker of the checkout at root. It sends no request. callerEnv is the asker's environment, or nil.
func (f *Finder) Open(ctx context.Context, root string, callerEnv []string) (Tracker, error) {
	origin, err := f.originOf(ctx, root)
	if err != nil {
		return Tracker{}, refusal.Mendable(err)
	}
	client, err := f.client(ctx, root, origin, origin.Repo, callerEnv)
	return Tracker{client, origin.Repo, origin}, err
}

func (f *Finder) originOf(ctx context.Context, root string) (factory.Remote, error) {
	current := f.Pulls.Settings.Current()
	if last, ok := f.origins.Load(root); ok {
		if known := last.(knownOrigin); known.settings == current && clock.Since(f.Clock, known.at) < originMemory {
			return known.Remote, nil
		}
	}
	repo := current.RepoAt(root)
	origin := current.OriginOf(ctx, factory.Checkout{Root: root, Origin: repo.Origin(ctx)})
	if origin.URL == "" || origin.Repo == "" {
		return origin, refusal.New("the origin of %s is no repository on GitHub, so its issues cannot be read", repo.Name)
	}
	f.origins.Store(root, knownOrigin{origin, current, f.Clock.Now()})
	return origin, nil
}

func (f *Finder) client(ctx context.Context, root string, origin factory.Remote, name string, callerEnv []string) (github.Client, error) {
	env, err := f.Pulls.Settings.Current().EnvironmentAt(root, callerEnv)
	if err != nil {
		return github.Client{}, refusal.Mendable(err)
	}
	return f.Pulls.Client(ctx, root, origin, name, env)
}

// Named returns the issue that a reference names, if that would be on the host of origin. Otherwise it returns zero.
// numbersAreIssues says whether a number by itself is one of origin's issues.
func Named(ctx context.Context, origin factory.Remote, ref factory.Reference, numbersAreIssues bool) run.Issue {
	number, err := strconv.Atoi(ref.ID)
	onSameHost := origin
	onSameHost.Repo = ref.Repo
	standsIn := origin.Host == "" && origin.Repo == ref.Repo // A folder may stand in for a repository on GitHub.
	switch {
	case err != nil || origin.Repo == "":
	case ref.Repo == "" && ref.Host == "" && numbersAreIssues:
		return run.Issue{Repo: origin.Repo, Number: number}
	case onSameHost.Has(ctx, ref) || standsIn:
		return run.Issue{Repo: ref.Repo, Number: number}
	}
	return run.Issue{}
}
