package clone

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/clip"
	"feature-factory/prime/util/lazy"
)

// Changes are a clone's work so far.
type Changes struct {
	Stat, Patch string // both are "" if nothing has changed
	Cut         bool   // Patch is only the start
}

// Diff returns what the clone at dir has changed since it left base, with at most limit
// bytes of the patch. ref is a branch; "" means what is checked out, with its edits and
// its new files. base is a branch, of the clone or of its origin, or a commit's full id;
// "" means origin's default branch.
func Diff(ctx context.Context, dir, base, ref string, limit int) (Changes, error) {
	g, base, tip := readOnly(dir, os.Environ()), cmp.Or(base, "HEAD"), "HEAD"
	if err := checkNames(ctx, g.env, base, cmp.Or(ref, tip)); err != nil {
		return Changes{}, err
	}
	if absent(dir) {
		return Changes{}, refusal.New("%s is gone", dir)
	}
	if ref != "" {
		tip = heads + ref
	}
	start, err := forkPoint(ctx, g, base, tip)
	if err != nil {
		return Changes{}, err
	}
	commits := []string{start, tip}
	if ref == "" {
		scratch, err := os.MkdirTemp("", "feature-factory-diff-")
		if err != nil {
			return Changes{}, diskFailure(err)
		}
		defer os.RemoveAll(scratch)
		if g, err = withNewFiles(ctx, g, scratch); err != nil {
			return Changes{}, err
		}
		commits = commits[:1]
	}
	stat, err := g.diffstat(ctx, commits...)
	if err != nil {
		return Changes{}, err
	}
	patch := &beginning{limit: max(limit, 0)}
	if err := g.stream(ctx, patch, diffArgs(commits...)...); err != nil {
		return Changes{}, err
	}
	return Changes{Stat: stat, Patch: patch.String(), Cut: patch.cut()}, nil
}

const commitID lazy.Regexp = `^[0-9a-f]{40,64}$`

// forkPoint returns the last commit that tip shares with base, whichever copy of base is further on.
func forkPoint(ctx context.Context, g repo, base, tip string) (string, error) {
	if commit, err := g.commit(ctx, tip); err != nil {
		return "", err
	} else if commit == "" {
		return "", refusal.New("%s has no %s", g.dir, tip)
	}
	names, args := []string{heads + base, originRefs + base}, []string{"merge-base", tip}
	if commitID.Matches(base) {
		names = []string{base}
	}
	for _, name := range names {
		if commit, err := g.commit(ctx, name); err != nil {
			return "", err
		} else if commit != "" {
			args = append(args, commit)
		}
	}
	if len(args) == 2 {
		return "", refusal.New("%s has no base %s", g.dir, base)
	}
	shared, err := g.find(ctx, args...)
	if err == nil && shared == "" {
		return "", refusal.New("%s shares no history with %s", tip, base)
	}
	return shared, err
}

// withNewFiles returns g with a copy of its index, in which untracked files are marked
// as new. Whatever git then writes goes to scratch: even a diff refreshes the index.
func withNewFiles(ctx context.Context, g repo, scratch string) (repo, error) {
	objects, err := g.path(ctx, "objects")
	if err != nil {
		return g, err
	}
	index, err := g.path(ctx, "index")
	if err != nil {
		return g, err
	}
	copied := filepath.Join(scratch, "index")
	if err := copyWithTime(index, copied); err != nil {
		return g, diskFailure(err)
	}
	g = g.borrowing(objects).withEnv("GIT_INDEX_FILE="+copied, "GIT_OBJECT_DIRECTORY="+scratch).with("core.splitIndex=false")
	// It exits with 1 if it had to pass something over, such as a nested repository with no commit.
	_, err = g.find(ctx, "add", "--intent-to-add", "--ignore-errors", ".")
	return g, err
}

// diffArgs returns a diff command that runs none of the programs which settings may name.
func diffArgs(args ...string) []string {
	command := []string{"diff", "--no-ext-diff", "--no-textconv", "--no-color", "--find-renames", "--submodule=short", "--src-prefix=a/", "--dst-prefix=b/"}
	return append(append(command, args...), "--")
}

// diffstat lists the first files that differ, and sums up all of them.
func (g repo) diffstat(ctx context.Context, commits ...string) (string, error) {
	stat, err := g.run(ctx, diffArgs(append([]string{"--stat=100", "--stat-graph-width=20", "--stat-count=50"}, commits...)...)...)
	return clip.HeadWords(stat, shownLimit), err
}
