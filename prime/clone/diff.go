package clone

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/clip"
	"feature-factory/prime/util/lazy"
)

// Diff yields every file that the clone at dir has changed since it left base, each with
// up to 1 MiB of its patch. ref is a branch; "" means what is checked out, with its edits and
// its new files. base is a branch, of the clone or of its origin, or a commit's full id;
// "" means origin's default branch.
func Diff(ctx context.Context, c *Confinement, dir, base, ref string, yield func(File)) error {
	return compare(ctx, c, dir, base, ref, func(g repo, commits ...string) error {
		return g.eachFile(ctx, yield, commits...)
	})
}

// compare calls diff with the repository and the commits for a git diff of what [Diff] describes.
func compare(ctx context.Context, c *Confinement, dir, base, ref string, diff func(g repo, commits ...string) error) error {
	g := readOnly(dir, os.Environ()).under(c)
	base = cmp.Or(base, "HEAD")
	if err := checkNames(ctx, g.env, base, cmp.Or(ref, "HEAD")); err != nil {
		return err
	}
	if absent(dir) {
		return refusal.New("%s is gone", dir)
	}
	tip := "HEAD"
	if ref != "" {
		tip = heads + ref
	}
	start, err := forkPoint(ctx, g, base, tip)
	if err != nil {
		return err
	}
	if ref != "" {
		return diff(g, start, tip)
	}
	scratch, err := os.MkdirTemp("", "feature-factory-diff-")
	if err != nil {
		return diskFailure(err)
	}
	defer os.RemoveAll(scratch)
	g, err = withNewFiles(ctx, g, scratch)
	if err != nil {
		return err
	}
	return diff(g, start)
}

const commitID lazy.Regexp = `^[0-9a-f]{40,64}$`

// forkPoint returns the last commit that tip shares with base, whichever copy of base is further on.
func forkPoint(ctx context.Context, g repo, base, tip string) (string, error) {
	if commit, err := g.commit(ctx, tip); err != nil {
		return "", err
	} else if commit == "" {
		return "", refusal.New("%s has no %s", g.dir, tip)
	}
	names := []string{heads + base, originRefs + base}
	if commitID.Matches(base) {
		names = []string{base}
	}
	var bases []string
	for _, name := range names {
		if commit, err := g.commit(ctx, name); err != nil {
			return "", err
		} else if commit != "" {
			bases = append(bases, commit)
		}
	}
	if len(bases) == 0 {
		return "", refusal.New("%s has no base %s", g.dir, base)
	}
	shared, err := g.find(ctx, append([]string{"merge-base", tip}, bases...)...)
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
	if err := g.copyIndex(index, copied); err != nil {
		return g, diskFailure(err)
	}
	g = g.withScratch(scratch).withAlternate(objects).
		withEnv("GIT_INDEX_FILE="+copied, "GIT_OBJECT_DIRECTORY="+scratch).
		with("core.splitIndex=false")
	untracked, err := g.runUnbounded(ctx, "ls-files", "--others", "--exclude-standard", "-z")
	if err != nil {
		return g, err
	}
	// A nested repository is listed with a slash. Newer gits would add one that has no commit, and then fail to compare it.
	add := []string{"add", "--intent-to-add", "--ignore-errors", "--", "."}
	for path := range strings.SplitSeq(untracked, "\x00") {
		if strings.HasSuffix(path, "/") {
			add = append(add, ":(exclude,literal)"+path)
		}
	}
	_, err = g.find(ctx, add...) // It exits with 1 if it had to pass something over.
	return g, err
}

// diffArgs returns a diff command that runs none of the programs which settings may name.
func diffArgs(args ...string) []string {
	command := []string{
		"diff", "--no-ext-diff", "--no-textconv", "--no-color", "--find-renames", "--submodule=short",
		"--src-prefix=a/", "--dst-prefix=b/",
	}
	return append(append(command, args...), "--")
}

// diffstat lists the first files that differ, and sums up all of them.
func (g repo) diffstat(ctx context.Context, commits ...string) (string, error) {
	args := append([]string{"--stat=100", "--stat-graph-width=20", "--stat-count=50"}, commits...)
	stat, err := g.run(ctx, diffArgs(args...)...)
	return clip.HeadWords(stat, shownLimit), err
}
