package supervisor

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/shell"
	"feature-factory/profiles"
)

// A Repo is a repository and its settings. Only Path is required.
type Repo struct {
	Path    string
	URL     string // if set, Path is a checkout of ours, which is made when it is first needed
	Name    string // defaults to the folder's
	Base    string
	Profile string
	EnvFile string
}

// settle makes the path physical and fills in the name. A repository that has
// gone stays on the list, so that asks for it are refused and not sent to another.
func (r Repo) settle() Repo {
	if root, err := factory.Root(r.Path); err == nil && r.URL == "" {
		r.Path = root
	}
	r.Name = cmp.Or(r.Name, filepath.Base(r.Path))
	return r
}

// Serve offers repositories to remote callers besides the configured ones, until the service stops.
func (s *Supervisor) Serve(repos ...Repo) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	served, err := addRepos(s.repos, repos)
	if err != nil {
		return err
	}
	s.repos, s.handed = served, append(s.handed, repos...)
	s.changed.fire()
	return nil
}

// addRepos returns a new list that also has those of more that repos lacks.
func addRepos(repos, more []Repo) ([]Repo, error) {
	repos = slices.Clone(repos)
	for _, repo := range more {
		repo = repo.settle()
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

// Repos returns the served repositories.
func (s *Supervisor) Repos() []Repo {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.repos
}

func (s *Supervisor) served(match func(Repo) bool) (Repo, bool) {
	repos := s.Repos()
	if i := slices.IndexFunc(repos, match); i >= 0 {
		return repos[i], true
	}
	return Repo{}, false
}

// sameRepository reports whether two top levels are worktrees of one repository.
func sameRepository(a, b string) bool {
	return a == b || factory.Repository(a) == factory.Repository(b)
}

// repositoryOf returns the repository that a run was asked for in.
func repositoryOf(r run.Run) string {
	if r.Repository != "" {
		return r.Repository
	}
	return factory.Repository(r.Repo)
}

func (s *Supervisor) servedAt(root string) (Repo, bool) {
	return s.served(func(r Repo) bool { return r.Path == root })
}

// servedFor returns the served checkout that stands for the one at root: itself,
// else its repository's main checkout, else any other worktree of it.
func (s *Supervisor) servedFor(root string) (Repo, bool) {
	if repo, ok := s.servedAt(root); ok {
		return repo, true
	}
	repository := factory.Repository(root)
	if repo, ok := s.servedAt(repository); ok {
		return repo, true
	}
	return s.served(func(r Repo) bool { return factory.Repository(r.Path) == repository })
}

// repoAt returns the settings for the checkout whose top level is root, and
// whether its repository is served. A worktree has those of the main checkout,
// except where it is served with its own.
func (s *Supervisor) repoAt(root string) (Repo, bool) {
	repo, ok := s.servedFor(root)
	if !ok {
		return Repo{Path: root, Name: filepath.Base(root)}, false
	}
	main, _ := s.servedAt(factory.Repository(root))
	if repo.Path != root {
		repo.URL = "" // a worktree that someone has added is not ours to write
	}
	return Repo{
		Path: root, URL: repo.URL, Name: repo.Name,
		Base: cmp.Or(repo.Base, main.Base), Profile: cmp.Or(repo.Profile, main.Profile), EnvFile: cmp.Or(repo.EnvFile, main.EnvFile),
	}, true
}

// repoOption returns the value of --repo that chooses a checkout.
func (s *Supervisor) repoOption(repo Repo) string {
	if _, ok := s.servedAt(repo.Path); ok {
		return repo.Name
	}
	return shell.Quote(repo.Path)
}

// Root returns the top level of the checkout in which the asker works. A
// relative Dir would stand for the service's own.
func (a Asker) Root() (string, bool) {
	root, err := factory.Root(a.Dir)
	return root, err == nil && filepath.IsAbs(a.Dir)
}

// chooseRepo returns the checkout in which an order is to be built, with its settings.
func (s *Supervisor) chooseRepo(ctx context.Context, a Asker, o Order) (Repo, error) {
	root, err := s.chooseRoot(ctx, a, o)
	if err != nil {
		return Repo{}, err
	}
	repo, _ := s.repoAt(root)
	return repo, nil
}

// RootFor returns the checkout in which an order would be built, or "" if it would be refused for want of one.
func (s *Supervisor) RootFor(ctx context.Context, a Asker, o Order) string {
	_ = s.Refresh() // the order itself will meet any failure
	root, _ := s.chooseRoot(ctx, a, o)
	return root
}

// DefaultRepo returns the value of --repo that an idea which names none stands for, or "" if it would be refused.
func (s *Supervisor) DefaultRepo(a Asker) string {
	root, err := s.chooseRoot(s.ctx, a, Order{})
	if err != nil {
		return ""
	}
	if repo, served := s.servedAt(root); served {
		return repo.Name
	}
	return root
}

// chooseRoot returns the checkout that is named, else one that an issue belongs
// to, else the caller's own, else the only one served.
func (s *Supervisor) chooseRoot(ctx context.Context, a Asker, o Order) (string, error) {
	if name := o.Options.Repo; name != "" {
		if repo, ok := s.served(func(r Repo) bool { return strings.EqualFold(r.Name, name) || r.Path == name }); ok {
			return repo.Path, nil
		}
		if path := s.localPath(a, name); path != "" {
			return factory.Root(path)
		}
		return "", s.whichRepo(refusal.New("there is no repository %q here", name))
	}
	var roots []string
	for _, repo := range s.Repos() {
		roots = append(roots, repo.Path)
	}
	own := s.ownRoot(a)
	if o.Reference.Repo != "" {
		if root := s.homeOfIssue(ctx, a, o, roots, own); root != "" && (own == "" || !sameRepository(root, own)) {
			return root, nil
		}
	}
	switch {
	case own != "":
		return own, nil
	case len(roots) == 1:
		return roots[0], nil
	}
	return "", s.whichRepo(refusal.New("the request does not say which repository it is for"))
}

// ownRoot returns the checkout in which the asker works or, for one who may use
// only served checkouts, the one that stands for it. It returns "" for none.
func (s *Supervisor) ownRoot(a Asker) string {
	root, ok := a.Root()
	if !ok {
		return ""
	} else if a.Local {
		return root
	}
	repo, ok := s.servedFor(root)
	if !ok { // the caller may be in a submodule or a sandbox
		repo, _ = s.served(func(r Repo) bool { return strings.HasPrefix(root, r.Path+"/") })
	}
	return repo.Path
}

// homeOfIssue returns the first checkout whose origin has the order's issue, else
// a fork of such a repository, the asker's own before any other; or else "".
func (s *Supervisor) homeOfIssue(ctx context.Context, a Asker, o Order, served []string, own string) string {
	roots, fork := served, ""
	if own != "" {
		roots = append(slices.Clone(served), own)
	}
	for _, root := range roots {
		if repo, _ := s.repoAt(root); repo.URL != "" { // it need not be cloned to be known
			if factory.ParseRemote("", repo.URL).Has(ctx, o.Reference) {
				return root
			}
			continue
		}
		switch checkout, err := s.inspectAfter(ctx, root, a.Given); {
		case err != nil:
		case checkout.Origin.Has(ctx, o.Reference):
			return root
		case (fork == "" || root == own) && checkout.Upstream.Has(ctx, o.Reference):
			fork = root
		}
	}
	return fork
}

// localPath returns the directory that the operator means by name, or "".
func (s *Supervisor) localPath(a Asker, name string) string {
	// No shell stands before an MCP tool.
	if name = profiles.ExpandHome(name, factory.Getenv(s.cfg.Environ, "HOME")); !filepath.IsAbs(name) {
		name = filepath.Join(a.Dir, name)
	}
	if _, err := os.Stat(name); err != nil || !a.Local {
		return ""
	}
	return name
}

func (s *Supervisor) whichRepo(refusal *refusal.Error) error {
	var names []string
	for _, repo := range s.Repos() {
		names = append(names, repo.Name)
	}
	if len(names) == 0 {
		return refusal.Then("None is served: run `feature-factory serve` in one, or list it under repos in the configuration.")
	}
	return refusal.Then("Put --repo and one of these first: %s.", strings.Join(names, ", "))
}
