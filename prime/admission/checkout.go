package admission

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/runs"
	"feature-factory/prime/settings"
	"feature-factory/prime/util/shell"
	"feature-factory/profiles"
)

// ChooseCheckout returns the checkout in which a submission would be built.
func (pl *Planner) ChooseCheckout(ctx context.Context, a runs.Asker, s Submission) (string, error) {
	_ = pl.Settings.Refresh() // The submission itself will report any failure.
	return pl.chooseCheckout(ctx, a, s)
}

// DefaultRepo returns the repository in which an idea without --repo would be built, as a value for --repo.
// It returns "" if such an idea would be refused.
func (pl *Planner) DefaultRepo(a runs.Asker) string {
	root, err := pl.chooseCheckout(context.Background(), a, Submission{}) // With no ticket, this waits for nothing.
	if err != nil {
		return ""
	}
	if repo, served := pl.Settings.Current().ServedAt(root); served {
		return repo.Name
	}
	return root
}

// CheckoutAt returns the top level of the checkout that an asker means by a path.
// Only the operator may name one that is not served.
func (pl *Planner) CheckoutAt(a runs.Asker, path string) (root string, ok bool) {
	if _, served := pl.Settings.Current().ServedAt(path); served {
		return path, true
	}
	dir := pl.localDir(a, path)
	if dir == "" {
		return "", false
	}
	root, err := factory.Root(dir)
	return root, err == nil
}

// chooseCheckout returns the checkout that is named, or else one that the ticket
// belongs to, or else the asker's own, or else the only one that is served.
func (pl *Planner) chooseCheckout(ctx context.Context, a runs.Asker, s Submission) (string, error) {
	current := pl.Settings.Current()
	if name := s.Options.Repo; name != "" {
		isNamed := func(r settings.Repo) bool { return strings.EqualFold(r.Name, name) || r.Path == name }
		if repo, ok := current.Served(isNamed); ok {
			return repo.Path, nil
		}
		if dir := pl.localDir(a, name); dir != "" {
			return factory.Root(dir)
		}
		return "", withRepoChoices(current, refusal.New("there is no repository %q here", name))
	}
	own := ownCheckout(current, a)
	if s.Reference.Repo != "" {
		root := pl.checkoutOfTicket(ctx, a, s.Reference, own)
		// The asker's own worktree is preferred to another checkout of the same repository.
		if root != "" && (own == "" || !sameRepository(root, own)) {
			return root, nil
		}
	}
	switch {
	case own != "":
		return own, nil
	case len(current.Repos) == 1:
		return current.Repos[0].Path, nil
	}
	return "", withRepoChoices(current, refusal.New("the request does not say which repository it is for"))
}

// ownCheckout returns the checkout in which the asker works, or "" for none.
// For an asker who may use only served checkouts, it returns the served one that represents it.
func ownCheckout(current *settings.Snapshot, a runs.Asker) string {
	root, ok := a.Root()
	switch {
	case !ok:
		return ""
	case a.Local:
		return root
	}
	repo, ok := current.ServedFor(root)
	if !ok { // The asker may be in a submodule or a sandbox.
		repo, _ = current.Served(func(r settings.Repo) bool { return strings.HasPrefix(root, r.Path+"/") })
	}
	return repo.Path
}

// checkoutOfTicket returns the first checkout whose origin has the ticket. Failing
// that it returns a fork of such a repository, the asker's own before any other, or else "".
func (pl *Planner) checkoutOfTicket(ctx context.Context, a runs.Asker, ticket factory.Reference, own string) string {
	current := pl.Settings.Current()
	var roots []string
	for _, repo := range current.Repos {
		roots = append(roots, repo.Path)
	}
	if own != "" {
		roots = append(roots, own)
	}
	var fork string
	for _, root := range roots {
		if url := current.RepoAt(root).URL; url != "" { // A repository that is configured by URL may not be cloned yet.
			if factory.ParseRemote("", url).Has(ctx, ticket) {
				return root
			}
			continue
		}
		checkout, err := pl.Checkouts.ReadAfter(ctx, root, a.Given)
		if err != nil {
			continue
		}
		if checkout.Origin.Has(ctx, ticket) {
			return root
		}
		preferred := fork == "" || root == own
		if preferred && checkout.Upstream.Has(ctx, ticket) {
			fork = root
		}
	}
	return fork
}

// localDir returns the directory that the operator means by name. It returns "" if there is none, and for any other asker.
func (pl *Planner) localDir(a runs.Asker, name string) string {
	home := factory.Getenv(pl.Settings.Current().Environ, "HOME")
	dir := profiles.ExpandHome(name, home) // No shell has expanded the argument of an MCP tool.
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(a.Dir, dir)
	}
	if _, err := os.Stat(dir); err != nil || !a.Local {
		return ""
	}
	return dir
}

// repoOption returns the value of --repo that chooses a checkout.
func (pl *Planner) repoOption(repo settings.Repo) string {
	if _, served := pl.Settings.Current().ServedAt(repo.Path); served {
		return repo.Name
	}
	return shell.Quote(repo.Path)
}

// sameRepository reports whether two checkouts are worktrees of one repository.
func sameRepository(a, b string) bool {
	return a == b || factory.Repository(a) == factory.Repository(b)
}

// withRepoChoices completes a refusal with the repositories that the asker can choose from.
func withRepoChoices(current *settings.Snapshot, cause *refusal.Error) error {
	var names []string
	for _, repo := range current.Repos {
		names = append(names, repo.Name)
	}
	if len(names) == 0 {
		return cause.Then("None is served: run `feature-factory serve` in one, or list it under repos in the configuration.")
	}
	return cause.Then("Put --repo and one of these first: %s.", strings.Join(names, ", "))
}
