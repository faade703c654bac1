package clone

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/util/clip"
)

// Unsaved says what deleting the clone at dir would lose, in a clause such as "it has
// 2 commits that exist nowhere else", or returns "". That is: edits and untracked
// files that are not ignored, in any of its worktrees; stashes; and commits that no ref
// of the repository at elsewhere reaches. An empty elsewhere holds nothing. In doubt, it says so.
func Unsaved(ctx context.Context, dir, elsewhere string) string {
	if elsewhere != "" && factory.Repository(elsewhere) == factory.Repository(dir) {
		elsewhere = ""
	}
	return unsaved(ctx, os.Environ(), dir, elsewhere)
}

// Unsaved is the function [Unsaved] for the session's clone, against what the remote
// was last seen to have. It uses no network.
func (r Revision) Unsaved(ctx context.Context) string {
	return unsaved(ctx, r.Env, r.Work(), r.cleanDir(), startRef, sessionRef, mergedRef, seedRef)
}

// unsaved takes no account of the refs of elsewhere that are named in except.
func unsaved(ctx context.Context, env []string, dir, elsewhere string, except ...string) string {
	if entries, err := os.ReadDir(dir); absent(dir) || err == nil && len(entries) == 0 {
		return ""
	}
	lost, err := uncommittedIn(ctx, env, dir)
	if err != nil {
		return doubt(err)
	}
	switch n, err := countLoneCommits(ctx, env, dir, elsewhere, except); {
	case err != nil:
		return doubt(err)
	case n == 1:
		lost = append(lost, "a commit that exists nowhere else")
	case n > 1:
		lost = append(lost, fmt.Sprintf("%d commits that exist nowhere else", n))
	}
	if len(lost) == 0 {
		return ""
	}
	return "it has " + strings.Join(lost, " and ")
}

func doubt(err error) string {
	return "what it holds cannot be told (" + clip.HeadWords(strings.Join(strings.Fields(err.Error()), " "), 300) + ")"
}

// uncommittedIn names the work in a clone that is on no branch.
func uncommittedIn(ctx context.Context, env []string, dir string) (lost []string, err error) {
	for _, tree := range slices.DeleteFunc(factory.Worktrees(dir), absent) {
		status, err := readOnly(tree, env).status(ctx)
		if err != nil {
			return nil, err
		}
		if len(status) > 0 {
			lost = append(lost, "uncommitted changes, such as to "+shown(statusPath(status[0]))+" in "+shown(tree))
			break
		}
	}
	stash, err := readOnly(dir, env).commit(ctx, "refs/stash")
	if stash != "" {
		lost = append(lost, "a stash")
	}
	return lost, err
}

// countLoneCommits counts the commits of a clone that the repository at elsewhere does not keep.
func countLoneCommits(ctx context.Context, env []string, dir, elsewhere string, except []string) (int, error) {
	g := readOnly(dir, env)
	// With --all come the detached heads of all worktrees.
	tips, err := g.run(ctx, "rev-list", "--no-walk", "--exclude=refs/remotes/*", "--exclude=refs/stash", "--all")
	if err != nil || tips == "" {
		return 0, err
	}
	args := append([]string{"rev-list", "--count"}, strings.Fields(tips)...)
	if elsewhere != "" {
		objects, err := g.path(ctx, "objects")
		if err != nil {
			return 0, err
		}
		g, args = readOnly(elsewhere, env).borrowing(objects), append(args, "--not")
		for _, ref := range except {
			args = append(args, "--exclude="+ref)
		}
		args = append(args, "--glob=refs/*")
	}
	count, err := g.run(ctx, append(args, "--")...)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(count)
}
