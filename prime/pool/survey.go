package pool

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/pool/store"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/supervisor"
)

// originsFor is how long the repositories' remotes are taken to stay as they are, unless the settings change.
const originsFor = time.Minute

// These begin the names of what an offer needs, and a machine has.
const (
	needsRepo     = "repo "
	needsConfined = "confined "
	needsTag      = "tag "
	needsMachine  = "machine "
)

// A repository is one that this machine serves.
type repository struct {
	settings.Repo
	key              string // names it on every machine
	repository       string // see [run.Request]
	origin, upstream factory.Remote
	fault            string // why no run could be launched in it; "" if nothing is known to be wrong
}

// keyOf returns the name that a remote has on every machine, whichever protocol each reaches it with.
func keyOf(ctx context.Context, origin factory.Remote) string {
	if origin.Host == "" || origin.Repo == "" {
		return strings.TrimSuffix(strings.TrimRight(origin.URL, "/"), ".git")
	}
	return origin.Site(ctx) + "/" + origin.Repo
}

// A survey finds out what this machine can take. One goroutine at a time may refresh it, and any may read it.
type survey struct {
	supervisor.Duties
	id string

	repos   atomic.Pointer[[]repository]
	private atomic.Pointer[[]string]
	// trouble says why the machine could not store the last run that it was given. It is nil if it could.
	trouble atomic.Pointer[string]

	readFor *settings.Snapshot
	readAt  time.Time
}

func (s *survey) isOutdated() bool { return s.Settings.Current() != s.readFor }

// refresh checks each repository again.
func (s *survey) refresh(ctx context.Context) {
	var repos []repository
	if current := s.Settings.Current(); current == s.readFor && time.Since(s.readAt) < originsFor {
		repos = slices.Clone(*s.repos.Load())
	} else {
		for _, repo := range current.Repos {
			repos = append(repos, read(ctx, current, repo))
		}
		if ctx.Err() != nil && s.readFor != nil { // Git was cut short.
			return
		}
		s.private.Store(new(outermost(current.PrivatePlaces(run.Run{}, nil))))
		s.readFor = current
		s.readAt = time.Now()
	}
	for i := range repos {
		repos[i].fault = s.Preflight.CheckRepo(ctx, repos[i].Repo, repos[i].origin)
	}
	s.repos.Store(&repos)
}

// outermost returns those of the absolute paths that lie in no other, in order.
func outermost(paths []string) (kept []string) {
	for _, path := range slices.Sorted(slices.Values(paths)) {
		holdsIt := func(outer string) bool { return strings.HasPrefix(path+"/", outer+"/") }
		if filepath.IsAbs(path) && path != "/" && !slices.ContainsFunc(kept, holdsIt) {
			kept = append(kept, path)
		}
	}
	return kept
}

// read returns a repository with the remotes that an ask on this machine would record.
func read(ctx context.Context, current *settings.Snapshot, repo settings.Repo) repository {
	checkout, err := factory.Inspect(ctx, repo.Path)
	if err != nil || checkout.Root != repo.Path { // One that is served by URL is cloned by its first run.
		checkout = factory.Checkout{Root: repo.Path, Repository: repo.Path, Origin: repo.Origin(ctx)}
	}
	origin := current.OriginOf(ctx, checkout)
	return repository{
		Repo:       repo,
		key:        keyOf(ctx, origin),
		repository: checkout.Repository,
		origin:     origin,
		upstream:   checkout.Upstream,
	}
}

// all returns the repositories that have an origin.
func (s *survey) all() []repository {
	return slices.DeleteFunc(slices.Clone(*s.repos.Load()), func(r repository) bool { return r.key == "" })
}

// find returns the first repository with that key.
func (s *survey) find(key string) (repository, bool) {
	for _, repo := range *s.repos.Load() {
		if repo.key == key && key != "" {
			return repo, true
		}
	}
	return repository{}, false
}

// A report is what a machine tells the others of itself.
type report struct {
	Tags  []string `json:"tags"`
	Repos []string `json:"repos"`
	Has   []string `json:"has"` // see [store.Offer]
	// Faults says, for each risk of an offer that it has found at fault, what is wrong.
	Faults map[string]string `json:"faults"`

	// Private has its folders that no public page may name, since the front writes what its runs say on GitHub.
	Private []string `json:"private"`

	Slots int         `json:"slots"`
	Busy  int         `json:"busy"`
	Live  int         `json:"live"`
	Spent queue.Spend `json:"spent"`
}

func (r report) fitness() store.Fitness {
	return store.Fitness{Has: r.Has, Faults: slices.Collect(maps.Keys(r.Faults))}
}

// report returns this machine's report as of now.
func (s *survey) report(ctx context.Context) report {
	current := s.Settings.Current()
	r := report{
		Tags:    current.Tags,
		Has:     []string{needsMachine + s.id},
		Faults:  map[string]string{},
		Slots:   current.MaxRuns,
		Private: *s.private.Load(),
		Spent:   s.Queue.Limits().Day.Spent(),
	}
	for _, tag := range current.Tags {
		r.Has = append(r.Has, needsTag+tag)
	}
	for _, repo := range s.all() {
		if slices.Contains(r.Repos, repo.key) {
			continue
		}
		r.Repos = append(r.Repos, repo.key)
		r.Has = append(r.Has, needsRepo+repo.key)
		if !current.ConfineOf(repo.Repo).Off {
			r.Has = append(r.Has, needsConfined+repo.key)
		}
		if repo.fault != "" {
			r.Faults[repo.key] = "in " + repo.Name + ", " + repo.fault
		}
	}

	if trouble := s.trouble.Load(); trouble != nil {
		r.Faults[anyRun] = "it cannot store what it has claimed: " + *trouble
	}
	if s.Queue.Limits().Frozen {
		r.Faults[anyRun] = "its journal may have been restored from a backup. Check its runs, and then: resume all"
	}

	own := slices.DeleteFunc(s.Runs.Own(), func(r *run.Run) bool { return r.Site.Offered || r.NeedsClaim() })
	r.Live = len(own)
	r.Busy = queue.Count(own, queue.Limits{}).Busy
	addFaults(ctx, r.Faults, own)
	return r
}

// anyRun is the risk that every offer has.
const anyRun = "any run"

// risksOf returns what a machine may have found at fault that would keep a run from starting there.
func risksOf(key string, r *run.Run) (repo, model, base string) {
	return key, key + " with " + r.Profile.Model, key + " from " + strings.ToValidUTF8(r.StartsFrom(), "?")
}

// addFaults adds what a machine's own runs have found. Without that, it would claim the whole queue and start none of it.
func addFaults(ctx context.Context, faults map[string]string, own []*run.Run) {
	holds := queue.HoldsOf(own)
	type failure struct{ base, reason string }
	seen := map[failure]bool{}
	for _, r := range own {
		if r.IsRevision() || holds[r.Scope()] == "" && r.Prerequisites.PreflightFailure == "" {
			continue
		}
		_, model, base := risksOf(keyOf(ctx, r.Origin), r)
		if why := holds[r.Scope()]; why != "" {
			faults[model] = why
		}
		// One run's failure may be its own, such as a branch that exists. Two with the same words have one cause.
		f := failure{base, r.Prerequisites.PreflightFailure}
		if f.reason != "" && seen[f] {
			faults[base] = "in " + r.RepoName + ", " + f.reason
		}
		seen[f] = true
	}
}
