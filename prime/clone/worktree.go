package clone

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// operations names what is unfinished in a work tree while its git directory has each of these files.
var operations = []struct{ file, name string }{
	{"MERGE_HEAD", "merge"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
	{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"},
}

// unfinished returns the name of the operation that is under way in a work tree, or "".
func (g repo) unfinished(ctx context.Context) (string, error) {
	gitDir, err := g.run(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return "", err
	}
	for _, operation := range operations {
		if !absent(filepath.Join(gitDir, operation.file)) {
			return operation.name, nil
		}
	}
	return "", nil
}

// uncommittedIn names the work in a work tree that is in no commit, or returns "".
func uncommittedIn(ctx context.Context, g repo) (string, error) {
	if operation, err := g.unfinished(ctx); err != nil {
		return "", err
	} else if operation != "" {
		return "an unfinished " + operation + " in " + displayPath(g.dir), nil
	}
	index, err := readIndex(ctx, g)
	if err != nil {
		return "", err
	}
	var changed []string
	err = withUnmaskedIndex(ctx, g, index, func(g repo) error {
		status, err := g.status(ctx)
		for _, line := range status {
			changed = append(changed, statusPath(line))
		}
		return err
	})
	if err != nil {
		return "", err
	}
	// Git does not look into the folder of a submodule that is not checked out.
	for _, path := range index.submodules {
		folder := filepath.Join(g.dir, path)
		if entries, _ := os.ReadDir(folder); len(entries) > 0 && absent(filepath.Join(folder, ".git")) {
			changed = append(changed, path+"/")
		}
	}
	if len(changed) == 0 {
		return "", nil
	}
	return "uncommitted changes, such as to " + displayPath(changed[0]) + " in " + displayPath(g.dir), nil
}

// An index has the paths about which `git status` may keep silent.
type index struct {
	hidden     []string // files that are marked skip-worktree or assume-unchanged, and that exist
	submodules []string
}

func readIndex(ctx context.Context, g repo) (index, error) {
	listed, err := g.runUnbounded(ctx, "ls-files", "-z", "-v", "--stage")
	if err != nil {
		return index{}, err
	}
	var found index
	for _, record := range records(listed) {
		// A record reads "H 100644 OBJECT 0\tPATH". H is a plain file, and M is one with a conflict.
		facts, path, _ := strings.Cut(record, "\t")
		if strings.Contains(facts, " 160000 ") {
			found.submodules = append(found.submodules, path)
		}
		if !strings.HasPrefix(facts, "H") && !strings.HasPrefix(facts, "M") && !absent(filepath.Join(g.dir, path)) {
			found.hidden = append(found.hidden, path)
		}
	}
	return found, nil
}

// withUnmaskedIndex calls use with a copy of a work tree's index, in which no edit is hidden.
func withUnmaskedIndex(ctx context.Context, g repo, index index, use func(repo) error) error {
	original, err := g.path(ctx, "index")
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "feature-factory-index-")
	if err != nil {
		return diskFailure(err)
	}
	defer os.RemoveAll(scratch)
	copied := filepath.Join(scratch, "index")
	if !absent(original) { // A new repository has none.
		if err := g.copyIndex(original, copied); err != nil {
			return diskFailure(err)
		}
	}
	g = g.withScratch(scratch).withEnv("GIT_INDEX_FILE="+copied).
		with("core.splitIndex=false", "core.sparseCheckout=false", "core.ignoreStat=false")
	for paths := range slices.Chunk(index.hidden, pathsAtOnce) {
		for _, option := range []string{"--no-skip-worktree", "--no-assume-unchanged"} { // Git heeds one at a time.
			if err := g.do(ctx, append([]string{"update-index", option, "--"}, paths...)...); err != nil {
				return err
			}
		}
	}
	return use(g)
}

// pathsAtOnce is how many paths surely fit a command line.
const pathsAtOnce = 500
