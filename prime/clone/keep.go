package clone

import (
	"context"
	"strings"
)

// Before anything may overwrite what a person has left in a clone, that is saved under refs/kept.
// Neither the work tree, the index nor any other ref is changed by it.

// Keep saves all that a person may have left in the session's clone, since a session is
// free to reset or remove it. [Revision.Unsaved] then counts whatever of it is never pushed.
func (r Revision) Keep(ctx context.Context) error {
	work := r.work()
	tips, err := work.run(ctx, "for-each-ref", "--format=%(objectname)", heads)
	if err != nil {
		return err
	}
	for tip := range strings.FieldsSeq(tips) {
		if err := work.setRef(ctx, keptRefs+tip, tip); err != nil {
			return err
		}
	}
	return keepWithSubmodules(ctx, work)
}

// keepWithSubmodules is keepWork for a work tree, and for each submodule in its own repository.
func keepWithSubmodules(ctx context.Context, tree repo) error {
	paths, err := checkedOutSubmodules(ctx, tree)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if err := keepWithSubmodules(ctx, tree.inside(path)); err != nil {
			return err
		}
	}
	return keepWork(ctx, tree)
}

// keepWork saves what a forced checkout would lose: a detached head, and all that is not committed.
func keepWork(ctx context.Context, g repo) error {
	branch, err := g.checkedOut(ctx)
	if err != nil {
		return err
	}
	if branch == "" {
		head, err := g.commit(ctx, "HEAD")
		if err != nil {
			return err
		}
		if err := g.setRef(ctx, keptRefs+head, head); err != nil {
			return err
		}
	}
	return keepEdits(ctx, g)
}

// keepEdits saves a work tree's edits and untracked files, if it has any, in a commit. Its
// parent has what was staged. `git stash create` would miss untracked files and hidden edits.
func keepEdits(ctx context.Context, g repo) error {
	index, err := readIndex(ctx, g)
	if err != nil {
		return err
	}
	return withUnmaskedIndex(ctx, g.withIdentity(), index, func(g repo) error {
		if status, err := g.status(ctx); err != nil || len(status) == 0 {
			return err
		}
		parent, err := g.commit(ctx, "HEAD")
		if err != nil {
			return err
		}
		// An index with conflicts cannot be committed, and then only the work tree is saved.
		if staged, err := commitIndex(ctx, g, parent, "Keep what was staged"); err == nil {
			parent = staged
		}
		// It exits with 1 if it had to pass something over, such as a nested repository with no commit.
		if _, err := g.with("core.safecrlf=false").find(ctx, "add", "--all", "--ignore-errors"); err != nil {
			return err
		}
		kept, err := commitIndex(ctx, g, parent, "Keep what was not committed")
		if err != nil {
			return err
		}
		return g.setRef(ctx, keptRefs+kept, kept)
	})
}

// commitIndex returns a new commit of the index, on no branch. If parent is "", the commit has none.
func commitIndex(ctx context.Context, g repo, parent, subject string) (string, error) {
	tree, err := g.run(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", "--no-gpg-sign", "-m", subject, tree}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	return g.run(ctx, args...)
}
