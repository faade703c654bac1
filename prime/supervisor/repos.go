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
	"feature-factory/profiles"
)

// A Repo is a repository and its settings. Only Path is required.
type Repo struct {
	Path    string
	Name    string // defaults to the folder's
	Base    string
	Profile string
	EnvFile string
}

// settle makes the path physical and fills in the name. A repository that has
// gone stays on the list, so that asks for it are refused and not sent to another.
func (r Repo) settle() Repo {
	if root, err := factory.Root(r.Path); err == nil {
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

// repoAt returns the settings of the repository whose top level is root, and whether it is served.
func (s *Supervisor) repoAt(root string) (Repo, bool) {
	if repo, ok := s.served(func(r Repo) bool { return r.Path == root }); ok {
		return repo, true
	}
	return Repo{Path: root, Name: filepath.Base(root)}, false
}

// Root returns the top level of the checkout in which the asker works. A
// relative Dir would stand for the service's own.
func (a Asker) Root() (string, bool) {
	root, err := factory.Root(a.Dir)
	return root, err == nil && filepath.IsAbs(a.Dir)
}

// chooseRepo returns the repository that is named, else the served one that an
// issue's URL belongs to, else the caller's own, else the only one served.
func (s *Supervisor) chooseRepo(ctx context.Context, a Asker, o Order) (Repo, error) {
	name, origin := o.Options.Repo, o.Reference.Repo
	if name != "" {
		if repo, ok := s.served(func(r Repo) bool { return strings.EqualFold(r.Name, name) || r.Path == name }); ok {
			return repo, nil
		}
		if path := s.localPath(a, name); path != "" {
			root, err := factory.Root(path)
			repo, _ := s.repoAt(root)
			return repo, err
		}
		return Repo{}, s.whichRepo(refusal.New("there is no repository %q here", name))
	}
	repos := s.Repos()
	if origin != "" && (len(repos) > 1 || a.Local) {
		if repo, ok := s.served(func(r Repo) bool {
			checkout, err := o.Batch.inspect(ctx, r.Path)
			return err == nil && checkout.Origin == origin
		}); ok {
			return repo, nil
		}
	}
	if root, ok := a.Root(); ok {
		if repo, served := s.repoAt(root); served || a.Local {
			return repo, nil
		}
		// The caller may be in a submodule, a worktree or a sandbox of a served one.
		if repo, ok := s.served(func(r Repo) bool { return strings.HasPrefix(root, r.Path+"/") }); ok {
			return repo, nil
		}
	}
	if len(repos) == 1 {
		return repos[0], nil
	}
	return Repo{}, s.whichRepo(refusal.New("the request does not say which repository it is for"))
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
