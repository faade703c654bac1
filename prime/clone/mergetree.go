package clone

import (
	"context"
	"errors"
	"slices"
	"strings"

	"feature-factory/prime/refusal"
)

// maxConflicts is the most conflicting paths that a merge names.
const maxConflicts = 50

// A treeMerge is what git makes of two commits by itself.
type treeMerge struct {
	tree      string   // Any conflicts are marked in its files.
	conflicts []string // These paths are fit to be shown. There are none only if the merge is clean.
}

// mergeTree merges two commits with no work tree. It writes objects, and moves no ref.
// The repository must be one of ours, without the user's settings, so that no merge driver runs.
func (g repo) mergeTree(ctx context.Context, ours, theirs string) (treeMerge, error) {
	const usageExit = 129
	out, err := g.run(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
	if f, ok := errors.AsType[*failure](err); ok && f.code == usageExit {
		tooOld := refusal.New("this git is too old to merge branches without a work tree").Then("Install git 2.38 or later.")
		return treeMerge{}, refusal.Mendable(tooOld)
	}
	// Git exits with 1 for a conflict, and also for a commit that it does not have. Only then does it print no tree.
	printed := records(out)
	if len(printed) == 0 || err != nil && !exitedWithOne(err) {
		return treeMerge{}, err
	}
	merged := treeMerge{tree: printed[0]}
	for _, path := range printed[1:min(len(printed), 1+maxConflicts)] {
		// Git names a file that is in a folder's way after the commit that it came from.
		path = strings.TrimSuffix(strings.TrimSuffix(path, "~"+ours), "~"+theirs)
		merged.conflicts = append(merged.conflicts, displayPath(path))
	}
	merged.conflicts = slices.Compact(merged.conflicts)
	if err != nil && len(merged.conflicts) == 0 { // A conflict between renamed folders may be in no one file.
		merged.conflicts = []string{"."}
	}
	return merged, nil
}

// A branch that was built on another has taken in that one's commits up to some commit, called taken. Its own work is the
// change from there to its head. Once the branch below is squashed, rebased or rewritten, the base's tip lacks taken, and a
// plain merge would count the work below as the branch's own. It would then conflict, or bring back a deleted file.

// bridgeMessage is seen in a pull request's history once a session has merged a bridge.
const bridgeMessage = "Replace the work below with what the base has now"

// bridge returns the commit to merge in place of tip, so that git takes taken for the merge base. That is tip itself if it
// contains taken, or if taken is "". Otherwise it has tip's tree and the parents (tip, taken), and is the same at each call.
func (g repo) bridge(ctx context.Context, tip, taken string) (string, error) {
	if taken == "" {
		return tip, nil
	}
	if has, err := g.contains(ctx, tip, taken); err != nil || has {
		return tip, err
	}
	// Git searches history by date, so a date before those of the parents could mislead it.
	newest, err := g.run(ctx, "log", "-1", "--format=@%ct +0000", tip, taken, "--")
	if err != nil {
		return "", err
	}
	for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		g = g.withEnv(role+"NAME=feature-factory", role+"EMAIL=feature-factory@localhost", role+"DATE="+newest)
	}
	return g.run(ctx, "commit-tree", "-p", tip, "-p", taken, "-m", bridgeMessage, tip+"^{tree}")
}
