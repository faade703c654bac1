package factory

import (
	"context"
	"os"
	"slices"
	"strings"

	"feature-factory/prime/refusal"
)

// Base returns the branch to build on: the one wanted, else origin's default. The
// branch that is checked out is never a fallback, since a run would publish it.
// Origin is asked, with env, only if the checkout does not record its default.
func (c Checkout) Base(ctx context.Context, env []string, want string) (string, error) {
	switch {
	case want != "":
	case c.Default != "":
		want = c.Default
	case !c.CanPush:
		return "", c.Check()
	default:
		want = c.queryOrigin(ctx, env, "HEAD").branch
		if want == "" {
			return "", refusal.New("%s does not record the default branch of origin, and origin did not tell it", c.Root).
				Then("Name the branch to build on with --base, or record it there: git remote set-head origin BRANCH")
		}
	}
	return want, c.checkBranch(want)
}

func (c Checkout) checkBranch(name string) error {
	if slices.Contains(c.Branches, name) && !strings.HasPrefix(name, "-") {
		return nil
	}
	return refusal.New("%s has no local branch %q", c.Root, name).Then("Check it out there once, or name another with --base.")
}

// CheckBase refuses a base that the feature skill could not update before it
// makes the sandbox of id: one that has diverged from origin's, or is behind it and
// checked out with edits. Origin is asked, with env, only about a base that has
// edits or commits of its own. If it gives no answer, the launch may go on.
func (c Checkout) CheckBase(ctx context.Context, env []string, base, id string) error {
	if err := c.checkBranch(base); err != nil || hasSandbox(c.Root, id) {
		return err
	}
	local := c.heads[base]
	fetched := c.fetched[base]
	edited := local.worktree == c.Root && c.edited
	if local.worktree != "" && local.worktree != c.Root {
		status, _ := readStatus(ctx, local.worktree) // A worktree that has gone has no edits.
		edited = status.edited
	}
	pushed := local.pushed || local.commit == fetched || fetched != "" && c.contains(ctx, fetched, local.commit)
	if pushed && !edited {
		return nil
	}

	tip := c.queryOrigin(ctx, env, "refs/heads/"+base).commit
	if tip == "" || tip == local.commit || c.contains(ctx, local.commit, tip) {
		return nil
	}
	_, err := git(ctx, c.Root, "merge-base", "--is-ancestor", local.commit, tip)
	notAncestor := exitedWith(err, 1)
	// Git cannot compare with a tip that has not been fetched. Origin has then moved on, so a commit of ours diverges.
	bothMoved := err != nil && !pushed && fetched != ""
	switch {
	case notAncestor || bothMoved:
		return refusal.New("the branch %s of %s has diverged from origin's", base, c.Root).
			Then("Rebase it on origin's with `git pull --rebase`, or name another with --base.")
	case edited:
		return refusal.New("the branch %s is behind origin's, and has uncommitted edits in %s", base, local.worktree).
			Then("Stash the edits or pull, since the feature skill updates the branch before it starts.")
	}
	return nil
}

// contains reports whether tip is known here, and has commit in its history.
func (c Checkout) contains(ctx context.Context, tip, commit string) bool {
	_, err := git(ctx, c.Root, "merge-base", "--is-ancestor", commit, tip)
	return err == nil
}

func hasSandbox(root, id string) bool {
	_, err := os.Stat(SandboxPath(root, id))
	return id != "" && err == nil
}

// BranchContains reports whether a local branch of the checkout at root has commit in its history.
func BranchContains(ctx context.Context, root, branch, commit string) bool {
	return !strings.HasPrefix(commit, "-") && Checkout{Root: root}.contains(ctx, "refs/heads/"+branch, commit)
}
