package clone

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/util/clip"
)

const (
	mergeSubject = "Merge what was pushed to the branch meanwhile"
	mergeLimit   = time.Minute
)

// Pushed says what became of a push.
type Pushed struct {
	// Landed says that the remote branch has the commit.
	Landed bool
	// From is set if the push did not land because someone else had pushed first. It is their head,
	// which has been merged into the session's clone. The caller must check again against it.
	From string
}

// Push makes head, which Check has returned, the branch's tip by a fast-forward from
// exactly from, once the content of its large files is on the remote. After any failure, the
// end of ctx included, it looks at the remote once more, since a push may land though its answer is lost.
//
// It refuses if the branch was deleted, rewound or rewritten, if another's commit
// conflicts with the session's, and if the remote rejects the push.
func (r Revision) Push(ctx context.Context, from, head string) (Pushed, error) {
	clearLocks(r.cleanDir(), 0)
	tip, err := r.send(ctx, from, head)
	// From here on the answer must be true, whatever becomes of ctx.
	rest, cancel := context.WithTimeout(context.WithoutCancel(ctx), mergeLimit)
	defer cancel()
	if errors.Is(err, errNoDescent) {
		return Pushed{}, refusal.New("%s does not descend from %s, so pushing it would rewrite %s", head, from, r.Branch)
	} else if err != nil {
		brief, cancel := briefly(ctx)
		defer cancel()
		var fetchErr error
		tip, fetchErr = r.fetchBranch(brief)
		didNotLand := tip == from && from != head
		if fetchErr != nil || didNotLand {
			return Pushed{}, err
		}
	}
	if tip == "" {
		return Pushed{}, r.deleted()
	}
	if landed, err := r.clean().contains(rest, tip, head); err != nil {
		return Pushed{}, err
	} else if landed {
		r.NoteLanded(rest, head)
		return Pushed{Landed: true}, nil
	}
	if ctx.Err() != nil {
		return Pushed{}, ctx.Err()
	}
	if err := r.mergeNewTip(rest, from, tip); err != nil {
		return Pushed{}, err
	}
	return Pushed{From: tip}, nil
}

// NoteLanded records that the remote has head, which Check has returned. The push counts even
// if that cannot be recorded: [Revision.Unsaved] then only counts its commits as unsaved.
func (r Revision) NoteLanded(ctx context.Context, head string) {
	_ = r.clean().setRef(ctx, landedRef, head)
}

var errNoDescent = errors.New("not a fast-forward")

// send pushes head if the branch is at from. It returns the branch's tip, or "" if it is deleted.
func (r Revision) send(ctx context.Context, from, head string) (tip string, err error) {
	// A lease alone would let any commit replace from.
	if descends, err := r.clean().contains(ctx, head, from); err != nil {
		return "", err
	} else if !descends {
		return "", errNoDescent
	}
	// A commit that has landed is never sent again, since a person may have dropped it on purpose.
	if landed, err := r.clean().commit(ctx, landedRef); err != nil || landed == head {
		return landed, err
	}
	if tip, err = r.fetchBranch(ctx); err != nil || tip != from {
		return tip, err
	}
	// A plain clone does this in a hook, and none runs here.
	if err := r.uploadLargeFiles(ctx, from, head); err != nil {
		return "", err
	}
	return head, pushOnto(ctx, r.remote(), r.URL, r.Branch, from, head)
}

// pushOnto makes head the tip of a branch that is at exactly from. The caller must know that head descends from from.
func pushOnto(ctx context.Context, remote repo, url, branch, from, head string) error {
	err := remote.do(ctx, "push", "--quiet", "--no-follow-tags", "--recurse-submodules=no",
		"--force-with-lease="+heads+branch+":"+from, "--", url, head+":"+heads+branch)
	if refusal.Is(err) {
		return refusal.New("the remote refused the push to %s: %v", branch, err)
	}
	return err
}

// mergeNewTip merges the branch's new tip into the session's clone. Doing so twice changes nothing.
func (r Revision) mergeNewTip(ctx context.Context, from, tip string) error {
	if err := r.checkOnlyAdded(ctx, from, tip); err != nil {
		return err
	}
	r.unlockWork()
	work := r.work()
	if branch, err := work.checkedOut(ctx); err != nil {
		return err
	} else if branch != heads+r.Branch {
		return refusal.New("%s has new commits, and is no longer checked out in %s", r.Branch, r.Work())
	}
	if err := r.clean().setRef(ctx, mergedRef, tip); err != nil {
		return err
	}
	if err := work.fetch(ctx, r.cleanDir(), mergedRef); err != nil {
		return err
	}
	// A crash may have come between an earlier conflict and its undoing.
	if err := r.abortOwnMerge(ctx); err != nil {
		return err
	}
	if r.localBase() == r.Base {
		if err := work.setRef(ctx, originRefs+r.Branch, tip); err != nil {
			return err
		}
	}
	if merged, err := work.contains(ctx, "HEAD", tip); err != nil || merged {
		return err
	}
	// Undoing a merge that failed could take other edits with it.
	if left, err := r.uncommitted(ctx); err != nil {
		return err
	} else if left != "" {
		return refusal.New("%s has new commits, which cannot be merged while %s has uncommitted work", r.Branch, r.Work()).
			Then("Nothing was pushed. Commit that work or stash it.")
	}
	// The key may have been locked, or unlocked, since the session began.
	if err := r.setUpSigning(ctx); err != nil {
		return err
	}
	// The next check supplies the content of any large files.
	merging := work.withEnv("GIT_LFS_SKIP_SMUDGE=1")
	failed := merging.do(ctx, "merge", "--quiet", "--ff", "--commit", "--no-squash", "--no-edit", "--no-log", "--no-autostash",
		"--no-overwrite-ignore", "--no-verify-signatures", "-m", mergeSubject, tip)
	if failed == nil {
		return nil
	}
	conflicts, _ := work.run(ctx, diffArgs("--name-only", "--diff-filter=U")...) // If this fails, the merge's error will do.
	if err := abortMerge(ctx, work); err != nil {
		return err
	} else if conflicts == "" {
		return fmt.Errorf("merging what was pushed to %s meanwhile: %w", r.Branch, failed)
	}
	paths := clip.HeadWords(strings.ReplaceAll(conflicts, "\n", ", "), quoteLimit)
	return refusal.New("what was pushed to %s meanwhile conflicts with this revision in %s", r.Branch, paths).
		Then("Nothing was pushed; the revision's commits are in %s.", r.Work())
}

// checkOnlyAdded refuses a tip that lacks a commit which the session's clone has from the remote.
func (r Revision) checkOnlyAdded(ctx context.Context, from, tip string) error {
	taken := []string{from}
	// After a crash, the caller does not know of the last head that was merged.
	if merged, err := r.clean().commit(ctx, mergedRef); err != nil {
		return err
	} else if has, _ := r.work().contains(ctx, heads+r.Branch, merged); has { // An error means that it is not there.
		taken = append(taken, merged)
	}
	for _, commit := range taken {
		if kept, err := r.clean().contains(ctx, tip, commit); err != nil {
			return err
		} else if !kept {
			const cause = "%s was rewound or rewritten on the remote, and pushing would put back what was dropped"
			return refusal.New(cause, r.Branch).Then("Nothing was pushed; the revision's commits are in %s.", r.Work())
		}
	}
	return nil
}

// abortOwnMerge undoes a merge that Push began, and leaves a person's alone.
func (r Revision) abortOwnMerge(ctx context.Context) error {
	message, _ := factory.ReadFile(r.Work(), ".git/MERGE_MSG") // It exists only during a merge.
	if !strings.HasPrefix(string(message), mergeSubject) {
		return nil
	}
	if r.Attended { // A person may have begun to resolve the conflicts.
		if err := keepEdits(ctx, r.work()); err != nil {
			return err
		}
	}
	return abortMerge(ctx, r.work())
}

func abortMerge(ctx context.Context, work repo) error {
	if merging, err := work.commit(ctx, "MERGE_HEAD"); err != nil || merging == "" {
		return err
	}
	return work.do(ctx, "merge", "--abort")
}
