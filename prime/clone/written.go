package clone

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"
)

// WholePatch gives consume all of the patch of which [Diff] keeps only the start of each file.
func WholePatch(ctx context.Context, c *Confinement, dir, base, ref string, consume func(io.Reader) error) error {
	return compare(ctx, c, dir, base, ref, func(g repo, commits ...string) error {
		return g.read(ctx, diffArgs(commits...), func(patch *bufio.Reader) error { return consume(patch) })
	})
}

// IgnoredFiles returns the paths in a worktree of the files that git ignores, such as .env. It
// leaves out folders that are ignored as a whole, which hold dependencies and builds.
func IgnoredFiles(ctx context.Context, c *Confinement, dir string) ([]string, error) {
	g := readOnly(dir, os.Environ()).under(c)
	out, err := g.run(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	var paths []string
	for _, path := range records(out) {
		if !strings.HasSuffix(path, "/") {
			paths = append(paths, path)
		}
	}
	return paths, err
}
