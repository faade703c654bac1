package clone

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"feature-factory/prime/util/clip"
)

const (
	mostCommits  = "20"
	subjectLimit = 200
)

// describe fills in the session's own change, and returns what it does to each file.
func (r Revision) describe(ctx context.Context, from string, c *Checked) ([]fileChange, error) {
	clean := r.clean()
	subjects, err := clean.run(ctx, "log", "--topo-order", "--reverse", "--max-count="+mostCommits, "--format=%s", c.Head, "^"+from, "^"+baseRef, "--")
	if err != nil {
		return nil, err
	}
	for subject := range strings.Lines(subjects) {
		if subject = strings.TrimSpace(subject); subject != mergeSubject {
			c.Commits = append(c.Commits, clip.HeadWords(subject, subjectLimit))
		}
	}
	start, err := r.startingPoint(ctx, from, c.Head)
	if err != nil {
		return nil, err
	}
	stat, err := clean.run(ctx, diffArgs("--shortstat", start, c.Head)...)
	if err != nil {
		return nil, err
	}
	c.Stat = strings.TrimSpace(stat)

	c.Diff, err = clean.listing(ctx, start, c.Head)
	if err != nil {
		return nil, err
	}

	// The digest and the risks cover the whole diff, however little of it is kept.
	patch, sink := io.Pipe()
	go func() { sink.CloseWithError(clean.stream(ctx, sink, diffArgs("--full-index", start, c.Head)...)) }()
	files, digest, err := readPatch(patch)
	c.Digest = digest
	return files, err
}

// startingPoint returns the tree against which head shows the session's own change.
// That is from, unless the session has merged the base in. Then it is what git makes
// of that merge by itself, so that what the base brings does not show, while settling
// a conflict does, and so does dropping anything of the base's.
func (r Revision) startingPoint(ctx context.Context, from, head string) (string, error) {
	shared, err := r.clean().find(ctx, "merge-base", "--all", head, baseRef)
	if err != nil {
		return "", err
	}
	for commit := range strings.FieldsSeq(shared) {
		if had, err := r.clean().contains(ctx, from, commit); err != nil {
			return "", err
		} else if !had {
			return r.mergedTree(ctx, from, commit)
		}
	}
	return from, nil
}

// mergedTree merges two commits, and leaves the conflicts marked in their files.
// It needs a work tree, since `git merge-tree` can do this only from git 2.38.
func (r Revision) mergedTree(ctx context.Context, ours, theirs string) (string, error) {
	dir := r.mergeDir()
	remove := func() {
		// What stays fails the next command, which says why.
		_ = os.RemoveAll(dir)
		_ = os.RemoveAll(filepath.Join(r.cleanDir(), "worktrees"))
	}
	remove()
	defer remove()
	if err := r.clean().do(ctx, "worktree", "add", "--quiet", "--detach", dir, ours); err != nil {
		return "", err
	}
	scratch := offline(dir, r.Env, asWorkTree).plain().asProgram()
	if _, err := scratch.find(ctx, "merge", "--quiet", "--no-commit", "--no-ff", "--allow-unrelated-histories", theirs); err != nil {
		return "", err
	}
	if err := scratch.do(ctx, "add", "--update"); err != nil {
		return "", err
	}
	return scratch.run(ctx, "write-tree")
}
