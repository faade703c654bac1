package clone

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"feature-factory/prime/factory"
)

// inNested names the work in a submodule or in any other repository inside the clone. The clone's
// own status misses it if the folder is ignored, or if the repository's commit has been committed.
func (a audit) inNested(ctx context.Context) (string, error) {
	trees, gitDirs, err := findRepositories(ctx, a.dir)
	if err != nil {
		return "", err
	}
	own := a.worktrees()
	for _, tree := range trees {
		if slices.Contains(own, tree) {
			continue
		}
		found, err := uncommittedIn(ctx, a.at(tree))
		if failedWith(err, "not a git repository") || failedWith(err, "gitfile") { // Packages ship a stray .git.
			continue
		}
		if err != nil || found != "" {
			return found, err
		}
	}
	for _, gitDir := range gitDirs {
		if gitDir == filepath.Join(a.dir, ".git") || a.isTracked(ctx, trees, filepath.Join(gitDir, "HEAD")) {
			continue
		}
		if lone, err := a.hasUnpushed(ctx, gitDir); err != nil {
			return "", err
		} else if lone {
			return "commits that exist only in the repository " + displayPath(strings.TrimSuffix(gitDir, "/.git")), nil
		}
	}
	return "", nil
}

// findRepositories returns the work trees and the git directories at and under dir. It follows no link.
func findRepositories(ctx context.Context, dir string) (trees, gitDirs []string, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		parent := filepath.Dir(path)
		switch {
		case entry.Name() == ".git":
			trees = append(trees, parent)
		case entry.Name() == "objects" && entry.IsDir() && isGitDir(parent):
			gitDirs = append(gitDirs, parent)
			return fs.SkipDir
		}
		return ctx.Err()
	})
	return trees, gitDirs, err
}

func isGitDir(dir string) bool {
	return !absent(filepath.Join(dir, "HEAD")) && !absent(filepath.Join(dir, "refs"))
}

// isTracked reports whether one of trees has committed a file, as a project does the repositories that its tests read.
func (a audit) isTracked(ctx context.Context, trees []string, file string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool {
		name, inside := strings.CutPrefix(file, tree+"/")
		return inside && a.at(tree).do(ctx, "cat-file", "-e", "HEAD:"+name) == nil
	})
}

// hasUnpushed reports whether a repository has a commit or a stash that it is not known to have from a remote.
func (a audit) hasUnpushed(ctx context.Context, gitDir string) (bool, error) {
	args := []string{"rev-list", "--max-count=1", "--ignore-missing", "--all", "--not", "--remotes", "--glob=" + givenRefs + "*"}
	// A dependency is often fetched at one commit, which no branch of its remote names.
	for _, name := range []string{"shallow", "FETCH_HEAD"} {
		listed, _ := factory.ReadFile(gitDir, name) // Most repositories have neither file.
		for line := range strings.Lines(string(listed)) {
			if commit, _, _ := strings.Cut(strings.TrimSpace(line), "\t"); isObjectID(commit) {
				args = append(args, commit)
			}
		}
	}
	g := a.at(gitDir)
	g.options = []string{"--git-dir=.", "--work-tree=."} // The work tree that a submodule's settings name may be gone.
	lone, err := g.run(ctx, append(args, "--")...)
	return lone != "", err
}

func isObjectID(s string) bool { return len(s) >= 40 && strings.Trim(s, "0123456789abcdef") == "" }
