package clone

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"feature-factory/prime/factory"
)

// Move renames the clone at from, whole, and points its worktrees at its new
// place. Left as they were, they would belong to whatever clone is next made at from.
// It may be repeated after a crash, and does nothing if neither path exists.
func Move(ctx context.Context, from, to string) error {
	if _, err := os.Lstat(to); err != nil {
		if _, err := os.Lstat(from); err != nil {
			return nil //nolint:nilerr // there is nothing to move
		}
		if err := os.Rename(from, to); err != nil {
			return err
		}
	}
	for _, worktree := range factory.Worktrees(to)[1:] {
		if inside, ok := strings.CutPrefix(worktree, from+"/"); ok {
			worktree = filepath.Join(to, inside)
		}
		// One that has been deleted cannot be repaired, and its commits are in the clone all the same.
		_ = offline(to, os.Environ(), asWorkTree).do(ctx, "worktree", "repair", worktree)
	}
	return ctx.Err()
}
