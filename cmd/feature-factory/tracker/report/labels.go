package report

import (
	"context"
	"slices"

	"feature-factory/prime/factory"
	"feature-factory/prime/github/hosts"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
)

// labels knows which runs are in a repository that has a label. The zero value knows of none.
type labels struct {
	repos []settings.Repo // that have one

	// These save reading files and running git at each look. They are dropped when repos changes.
	origins map[string]factory.Remote // of repos, by path
	found   map[source]string         // the answers of checkoutFor
}

// A source is where a run was asked for.
type source struct {
	checkout string
	origin   factory.Remote
}

// update takes in the served repositories.
func (l *labels) update(served []settings.Repo) {
	repos := slices.DeleteFunc(slices.Clone(served), func(repo settings.Repo) bool { return repo.Label == "" })
	if !slices.Equal(repos, l.repos) {
		*l = labels{repos: repos, origins: map[string]factory.Remote{}, found: map[source]string{}}
	}
}

// checkouts returns the paths of the repositories that have a label.
func (l *labels) checkouts() (paths []string) {
	for _, repo := range l.repos {
		paths = append(paths, repo.Path)
	}
	return paths
}

// checkoutFor returns the served checkout whose label applies to a run, or "" if none does. That is the run's own,
// or else one with the same origin, since a label there would join a run from any other worktree or clone.
func (l *labels) checkoutFor(ctx context.Context, r *run.Run) string {
	if len(l.repos) == 0 {
		return ""
	}
	from := source{checkout: r.Repo, origin: r.Origin}
	path, ok := l.found[from]
	if !ok {
		path = l.find(ctx, from)
		l.found[from] = path
	}
	return path
}

func (l *labels) find(ctx context.Context, from source) string {
	if slices.Contains(l.checkouts(), from.checkout) {
		return from.checkout
	}
	// The answer is kept, so a stop of the service must not pass for a checkout that has no origin.
	ctx = context.WithoutCancel(ctx)
	own := from.origin.Named()
	for _, repo := range l.repos {
		origin, ok := l.origins[repo.Path]
		if !ok {
			origin = repo.Origin(ctx).Named()
			l.origins[repo.Path] = origin
		}
		if own.Repo != "" && own.Repo == origin.Repo && hosts.Same(own.Where(ctx), origin.Where(ctx)) {
			return repo.Path
		}
	}
	return ""
}
