package clone

import (
	"context"
	"strings"
)

// setBase makes the base's tip, which has just been fetched, the session's base. A stacked branch gets a bridge to it if it
// needs one. That is made as the session's own commits are, since it is pushed with them.
func (r Revision) setBase(ctx context.Context) error {
	clean := r.clean()
	tip, err := clean.commit(ctx, baseTipRef)
	if err != nil {
		return err
	}
	taken, err := r.lastTaken(ctx, tip)
	if err != nil {
		return err
	}
	if taken == "" {
		return clean.setRef(ctx, baseRef, tip)
	}
	bridge, err := r.keptBridge(ctx, tip, taken)
	if err == nil && bridge == "" {
		bridge, err = r.author().commit(ctx, startRef, tip+"^{tree}", bridgeMessage, tip, taken)
	}
	if err != nil {
		return err
	}
	return clean.setRef(ctx, baseRef, bridge)
}

// keptBridge returns the base of the last Prepare if it is a bridge that still serves, and otherwise "".
// A new one would be another commit, by its date and its signature.
func (r Revision) keptBridge(ctx context.Context, tip, taken string) (string, error) {
	clean := r.clean()
	last, err := clean.commit(ctx, baseRef)
	if err != nil || last == "" || !r.isBridge(ctx, last) {
		return "", err
	}
	if bridged, err := clean.commit(ctx, last+"^"); err != nil || bridged != tip {
		return "", err
	}
	if serves, err := clean.contains(ctx, last, taken); err != nil || !serves {
		return "", err
	}
	return last, nil
}

// isBridge reports whether a commit is a bridge that the clean repository has.
func (r Revision) isBridge(ctx context.Context, commit string) bool {
	subject, _ := r.clean().run(ctx, "log", "-1", "--format=%s", commit, "--") // An error means that it is not there.
	return subject == bridgeMessage
}

// lastTaken returns the commit from which the branch's own work is counted, or "" if a plain merge of tip is right.
func (r Revision) lastTaken(ctx context.Context, tip string) (string, error) {
	if r.Taken == "" {
		return "", nil
	}
	clean := r.clean()
	if err := checkCommits(r.Taken); err != nil {
		return "", err
	}
	// It is not there if a person has rewritten the branch.
	if has, err := clean.reaches(ctx, startRef, r.Taken); err != nil || !has {
		return "", err
	}
	// If the branch has merged this tip since, Taken is out of date.
	if hasTip, err := clean.contains(ctx, startRef, tip); err != nil {
		return "", err
	} else if hasTip {
		if rewound, err := clean.isBehind(ctx, tip, r.Taken); err != nil || !rewound {
			return "", err
		}
	}
	taken, err := r.takenBySession(ctx)
	if err != nil {
		return "", err
	}
	if has, err := clean.contains(ctx, tip, taken); err != nil || has {
		return "", err
	}
	return taken, nil
}

// takenBySession returns the newest base of an earlier Prepare that the session has merged, or is merging, and else Taken.
func (r Revision) takenBySession(ctx context.Context) (string, error) {
	clean := r.clean()
	earlier, err := clean.commit(ctx, baseRef)
	if err != nil || earlier == "" {
		return r.Taken, err
	}
	for _, head := range []string{"MERGE_HEAD", heads + r.Branch} {
		shared, _ := r.work().run(ctx, "merge-base", "--all", earlier, head) // An error means that it is not there.
		for commit := range strings.FieldsSeq(shared) {
			// The session's clone is not trusted, so its answer is checked.
			if isBase, err := clean.reaches(ctx, earlier, commit); err != nil {
				return "", err
			} else if !isBase {
				continue
			}
			if newer, err := clean.isBehind(ctx, r.Taken, commit); err != nil || newer {
				return commit, err
			}
		}
	}
	return r.Taken, nil
}
