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
	maxCommits   = "20"
	subjectLimit = 200
)

// A change is what a session has done by itself.
type change struct {
	start  string // start is the tree that the session's head is compared with.
	merged string // merged is the base's commit that the session has merged in, or "".
	files  []fileChange
}

// describe fills in the Commits, Stat, Diff and Digest of c, and returns the change that they describe.
func (r Revision) describe(ctx context.Context, from string, c *Checked) (change, error) {
	clean := r.clean()
	subjects, err := clean.run(ctx, "log", "--topo-order", "--reverse", "--max-count="+maxCommits, "--format=%s",
		c.Head, "^"+from, "^"+baseRef, "--")
	if err != nil {
		return change{}, err
	}
	for subject := range strings.Lines(subjects) {
		subject = strings.TrimSpace(subject)
		if subject != mergeSubject {
			c.Commits = append(c.Commits, clip.HeadWords(subject, subjectLimit))
		}
	}
	own, err := r.startingPoint(ctx, from, c.Head)
	if err != nil {
		return change{}, err
	}
	stat, err := clean.run(ctx, diffArgs("--shortstat", own.start, c.Head)...)
	if err != nil {
		return change{}, err
	}
	c.Stat = strings.TrimSpace(stat)

	c.Diff, err = clean.listing(ctx, own.start, c.Head)
	if err != nil {
		return change{}, err
	}

	// The digest and the risks cover the whole diff, however little of it is kept.
	patch, sink := io.Pipe()
	go func() { sink.CloseWithError(clean.stream(ctx, sink, diffArgs("--full-index", own.start, c.Head)...)) }()
	if own.files, c.Digest, err = readPatch(patch); err != nil {
		return change{}, err
	}
	return own, clean.compareSelections(ctx, own, c.Head)
}

// compareSelections marks the files of a change in which it alters how tests are chosen.
// A patch would not tell, since it does not show which part of a file a line is in.
func (g repo) compareSelections(ctx context.Context, own change, head string) error {
	var files []*fileChange
	var names []string
	for i, f := range own.files {
		isSelector := len(selectorsOf(f.before))+len(selectorsOf(f.after)) > 0
		// Git takes the names one to a line, so it cannot be given one that has a line break.
		if isSelector && !strings.Contains(f.before+f.after, "\n") {
			files = append(files, &own.files[i])
			names = append(names, own.start+":"+f.before, head+":"+f.after)
		}
	}
	texts, err := g.texts(ctx, names...)
	if err != nil {
		return err
	}
	for i, f := range files {
		f.selects = selection(f.before, texts[2*i]) != selection(f.after, texts[2*i+1])
	}
	return nil
}

// startingPoint returns a change with no files yet. It starts at from, unless the session has merged
// the base in. Then it starts at what git makes of that merge by itself, so that what the base brings
// does not show, while settling a conflict does, and so does dropping anything of the base's.
func (r Revision) startingPoint(ctx context.Context, from, head string) (change, error) {
	shared, err := r.clean().find(ctx, "merge-base", "--all", head, baseRef)
	if err != nil {
		return change{}, err
	}
	for commit := range strings.FieldsSeq(shared) {
		if had, err := r.clean().contains(ctx, from, commit); err != nil {
			return change{}, err
		} else if !had {
			tree, err := r.mergedTree(ctx, from, commit)
			return change{start: tree, merged: commit}, err
		}
	}
	return change{start: from}, nil
}

// mergedTree merges two commits, and leaves the conflicts marked in their files.
// It needs a work tree, since `git merge-tree` can do this only from git 2.38.
func (r Revision) mergedTree(ctx context.Context, ours, theirs string) (string, error) {
	dir := r.mergeDir()
	remove := func() {
		// If a folder cannot be removed, the next git command fails and says why.
		_ = os.RemoveAll(dir)
		_ = os.RemoveAll(filepath.Join(r.cleanDir(), "worktrees"))
	}
	remove()
	defer remove()
	if err := r.clean().do(ctx, "worktree", "add", "--quiet", "--detach", dir, ours); err != nil {
		return "", err
	}
	scratch := offline(dir, r.Env, asWorkTree).withoutUserConfig().withIdentity()
	// Git exits with 1 if there are conflicts, which is no failure here.
	_, err := scratch.find(ctx, "merge", "--quiet", "--no-commit", "--no-ff", "--allow-unrelated-histories", theirs)
	if err != nil {
		return "", err
	}
	if err := scratch.do(ctx, "add", "--update"); err != nil {
		return "", err
	}
	return scratch.run(ctx, "write-tree")
}
