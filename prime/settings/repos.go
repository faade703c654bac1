package settings

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/util/files"
)

// A Repo is a repository and its settings. Only Path is required.
type Repo struct {
	Path    string
	URL     string // if set, Path is a checkout of ours, which is made when it is first needed
	Name    string // defaults to the folder's
	Base    string
	Profile string
	EnvFile string
	Confine *Confine // nil means that of all repositories
	Needs   string   // the tags that a machine must have to take its runs; sorted, and joined by commas

	Label      string // starts a run when an issue gets it; without one, GitHub is no door to this repository
	BotAccount bool   // the token's account is nobody's own
}

// Origin returns where the repository's runs would push to now. It is zero if that cannot be read.
func (r Repo) Origin(ctx context.Context) factory.Remote {
	switch {
	case r.Path == "":
		return factory.Remote{}
	case r.URL != "" && !files.Exists(r.Path):
		return factory.ParseRemote("", r.URL)
	}
	return factory.ReadOrigin(ctx, r.Path)
}

// normalized resolves the path to the checkout's top level, and fills in the name. A repository that has gone
// keeps its path, so that asks for it are refused and not sent to another.
func (r Repo) normalized() Repo {
	if root, err := factory.Root(r.Path); err == nil && r.URL == "" {
		r.Path = root
	}
	r.Name = cmp.Or(r.Name, filepath.Base(r.Path))
	return r
}

// distinct returns the first entry for each checkout. It refuses two checkouts with one name.
func distinct(all []Repo) ([]Repo, error) {
	var repos []Repo
	for _, repo := range all {
		repo = repo.normalized()
		if slices.ContainsFunc(repos, func(r Repo) bool { return r.Path == repo.Path }) {
			continue
		}
		if i := slices.IndexFunc(repos, func(r Repo) bool { return strings.EqualFold(r.Name, repo.Name) }); i >= 0 {
			return nil, refusal.New("%s and %s are both called %s", repos[i].Path, repo.Path, repo.Name).
				Then("Give one another name under repos in the configuration.")
		}
		repos = append(repos, repo)
	}
	return repos, nil
}

// Served returns the first served repository that matches.
func (s *Snapshot) Served(match func(Repo) bool) (Repo, bool) {
	if i := slices.IndexFunc(s.Repos, match); i >= 0 {
		return s.Repos[i], true
	}
	return Repo{}, false
}

// ServedAt returns the served repository whose checkout is exactly root.
func (s *Snapshot) ServedAt(root string) (Repo, bool) {
	return s.Served(func(r Repo) bool { return r.Path == root })
}

// ServedFor returns the served checkout that represents the one at root: that
// one itself, or else its repository's main checkout, or else any other worktree of it.
func (s *Snapshot) ServedFor(root string) (Repo, bool) {
	if repo, ok := s.ServedAt(root); ok {
		return repo, true
	}
	repository := factory.Repository(root)
	if repo, ok := s.ServedAt(repository); ok {
		return repo, true
	}
	return s.Served(func(r Repo) bool { return factory.Repository(r.Path) == repository })
}

// Serves reports whether the checkout at root, or another worktree of its repository, is served.
func (s *Snapshot) Serves(root string) bool {
	_, ok := s.ServedFor(root)
	return ok
}

// RepoAt returns the settings for the checkout at root, whether or not it is served.
// A worktree has those of the main checkout, except where it is served with its own.
func (s *Snapshot) RepoAt(root string) Repo {
	repo, ok := s.ServedFor(root)
	if !ok {
		return Repo{Path: root, Name: filepath.Base(root)}
	}
	if repo.Path != root {
		repo.Path = root
		repo.URL = "" // A worktree that someone has added is not ours to write.
	}
	main, _ := s.ServedAt(factory.Repository(root))
	repo.Base = cmp.Or(repo.Base, main.Base)
	repo.Profile = cmp.Or(repo.Profile, main.Profile)
	repo.EnvFile = cmp.Or(repo.EnvFile, main.EnvFile)
	repo.Confine = cmp.Or(repo.Confine, main.Confine)
	repo.Needs = cmp.Or(repo.Needs, main.Needs)
	repo.Label = cmp.Or(repo.Label, main.Label)
	repo.BotAccount = repo.BotAccount || main.BotAccount
	return repo
}
