package clone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/refusal"
)

// ErrMoved is returned by [Upkeep.Move] if the branch on the remote is not at the head that the caller named, or is gone.
// Nothing was pushed. It is no refusal: the caller should read the pull request again.
var ErrMoved = errors.New("the branch has moved on the remote")

// An Upkeep brings the branches of stacked pull requests up to date, with no session and no work tree.
// Any number of goroutines and processes may use it at once, and they take turns.
type Upkeep struct {
	Mirror Mirror // Mirror is the repository's. It lends its objects, and names the user's checkout and the environment.
	Dir    string // Dir is an absolute path for a bare repository that serves only this one. It may be deleted between calls.
	URL    string // URL is origin's, without credentials.
}

// A Move lays a branch's own work, which is the change from Taken to Head, over the tip of a base.
type Move struct {
	Branch, Head string // These are the pull request's branch, and the head that GitHub shows.
	Base         string // Base is the branch whose tip is to be taken in.
	// Taken is the last commit of the branch below that the branch has taken in, or "" if that is not known.
	Taken string
	// Below is the number of the pull request below, or 0. A person may have merged more of it than Taken says,
	// so Taken is first advanced to the newest of its commits that Head has. Without either, the merge is a plain one.
	Below int
	// Has is a commit of the base, or "". No merge is needed if Head contains it, or contains the base's tip.
	Has string
	// Always pushes an empty commit if no merge is needed, so that checks start on a new base.
	Always  bool
	Message string // Message is that of the commit.
}

// Moved says what became of a [Move].
type Moved struct {
	Head string // Head is the branch's head now.
	// Taken is the base's tip if Head contains that. After a conflict it is the advanced Taken, and otherwise it is unchanged.
	Taken     string
	Conflicts []string // If there are any of these paths, nothing was pushed. The list is bounded.
}

// Move pushes one merge commit, whose parents are Head and the base's tip, as a fast-forward from exactly Head.
// Repeated after a crash, it returns what the first call would have.
//
// A base that was rewound needs a merge though Head contains its tip, since what it dropped must leave the branch too.
// Move refuses if the base is gone or lacks Has, if a person has dropped this very commit, and if the remote rejects the push.
func (u Upkeep) Move(ctx context.Context, m Move) (Moved, error) {
	if err := checkNames(ctx, u.Mirror.Env, m.Branch, m.Base); err != nil {
		return Moved{}, err
	}
	if err := checkCommits(m.Head, cmp.Or(m.Taken, m.Head), cmp.Or(m.Has, m.Head)); err != nil {
		return Moved{}, err
	}
	m.Message = cmp.Or(strings.TrimSpace(m.Message), "Merge "+m.Base)
	var moved Moved
	err := u.withScratch(ctx, func(s scratch) (err error) {
		moved, err = mover{s, m}.move(ctx)
		return err
	})
	return moved, err
}

// Has reports whether origin's branch contains a commit. A branch that is gone contains none.
func (u Upkeep) Has(ctx context.Context, branch, commit string) (bool, error) {
	if err := checkNames(ctx, u.Mirror.Env, branch); err != nil {
		return false, err
	}
	if err := checkCommits(commit); err != nil {
		return false, err
	}
	var found bool
	err := u.withScratch(ctx, func(s scratch) error {
		tip, err := s.fetch(ctx, heads+branch)
		if err != nil || tip == "" {
			return err
		}
		found, err = s.local.reaches(ctx, tip, commit)
		return err
	})
	return found, err
}

func checkCommits(commits ...string) error {
	for _, commit := range commits {
		if !commitID.Matches(commit) {
			return refusal.New("%q is not the full id of a commit", commit)
		}
	}
	return nil
}

// A mover makes one [Move].
type mover struct {
	scratch
	Move
}

func (m mover) move(ctx context.Context) (Moved, error) {
	head, err := m.fetch(ctx, heads+m.Branch)
	if err != nil {
		return Moved{}, err
	} else if head != m.Head {
		return m.recognize(ctx, head)
	}
	// The tip is only asked for. If Head contains it, it has just come with Head.
	tip, err := m.ask(ctx, m.Base)
	if err != nil {
		return Moved{}, err
	}
	taken, current, err := m.isCurrent(ctx, tip)
	switch {
	case err != nil:
		return Moved{}, err
	case !current:
		return m.merge(ctx)
	case m.Always:
		return m.push(ctx, taken, m.Head+"^{tree}", m.Head)
	}
	return Moved{Head: m.Head, Taken: taken}, nil
}

// isCurrent reports whether the branch needs no merge, and what it has then taken in.
func (m mover) isCurrent(ctx context.Context, tip string) (taken string, current bool, err error) {
	if tip == "" {
		return "", false, baseGone(m.Base)
	}
	hasTip, err := m.local.reaches(ctx, m.Head, tip)
	if err != nil {
		return "", false, err
	}
	if hasTip {
		rewound, err := m.local.isBehind(ctx, tip, m.Taken)
		return tip, !rewound, err
	}
	current, err = m.local.reaches(ctx, m.Head, m.Has)
	return m.Taken, current, err
}

func (m mover) merge(ctx context.Context) (Moved, error) {
	tip, err := m.fetchBase(ctx)
	if err != nil {
		return Moved{}, err
	}
	taken, below, err := m.workBelow(ctx)
	if err != nil {
		return Moved{}, err
	}
	// Head may have parts of both, if the branch below was rewritten and then merged by someone else.
	theirs := tip
	for _, commit := range []string{below, taken} {
		if theirs, err = m.local.bridge(ctx, theirs, commit); err != nil {
			return Moved{}, err
		}
	}
	merged, err := m.local.mergeTree(ctx, m.Head, theirs)
	if err != nil {
		return Moved{}, err
	} else if len(merged.conflicts) > 0 {
		taken, err = m.advance(ctx, taken, below)
		return Moved{Head: m.Head, Taken: cmp.Or(taken, m.Taken), Conflicts: merged.conflicts}, err
	}
	if settled, err := m.addsNothing(ctx, tip, merged.tree); err != nil || settled && !m.Always {
		return Moved{Head: m.Head, Taken: tip}, err
	}
	return m.push(ctx, tip, merged.tree, m.Head, tip)
}

// fetchBase returns the base's tip.
func (m mover) fetchBase(ctx context.Context) (string, error) {
	tip, err := m.fetch(ctx, heads+m.Base)
	switch {
	case err != nil:
		return "", err
	case tip == "":
		return "", baseGone(m.Base)
	case m.Has == "":
		return tip, nil
	}
	// If the base lacks the merge of the work below, this merge would take that work out of the branch.
	if has, err := m.local.reaches(ctx, tip, m.Has); err != nil || has {
		return tip, err
	}
	return "", refusal.Mendable(refusal.New("%s does not contain %.7s, which %s is to take in", m.Base, m.Has, m.Branch).
		Then("Merge %s into %s yourself.", m.Base, m.Branch))
}

// workBelow returns Taken and the head of the pull request below. Either is "" if it is not known, or does not count.
func (m mover) workBelow(ctx context.Context) (taken, below string, err error) {
	// Head lacks it if a person has rewritten the branch.
	if has, err := m.local.reaches(ctx, m.Head, m.Taken); err != nil {
		return "", "", err
	} else if has {
		taken = m.Taken
	}
	if m.Below != 0 {
		below, err = m.fetch(ctx, fmt.Sprintf("refs/pull/%d/head", m.Below))
	}
	return taken, below, err
}

// advance returns the newest commit of below that Head has, if that descends from taken, and otherwise taken.
func (m mover) advance(ctx context.Context, taken, below string) (string, error) {
	if below == "" {
		return taken, nil
	}
	shared, err := m.local.find(ctx, "merge-base", "--all", m.Head, below)
	if err != nil {
		return "", err
	}
	for commit := range strings.FieldsSeq(shared) {
		if descends, err := m.local.contains(ctx, commit, cmp.Or(taken, commit)); err != nil || descends {
			return commit, err
		}
	}
	return taken, nil
}

// addsNothing reports whether Head already has both the tip and the tree of its merge.
func (m mover) addsNothing(ctx context.Context, tip, tree string) (bool, error) {
	if own, err := m.local.run(ctx, "rev-parse", m.Head+"^{tree}"); err != nil || own != tree {
		return false, err
	}
	return m.local.contains(ctx, m.Head, tip)
}

// push commits a tree and sends it. The first parent is Head, so the lease makes the push a fast-forward.
// No large file is sent, since every pointer in the tree has come from this remote.
func (m mover) push(ctx context.Context, taken, tree string, parents ...string) (Moved, error) {
	if err := m.checkNotDropped(ctx, parents); err != nil {
		return Moved{}, err
	}
	commit, err := m.author.commit(ctx, m.Head, tree, m.Message, parents...)
	if err != nil {
		return Moved{}, err
	}
	failed := pushOnto(ctx, m.remote, m.url, m.Branch, m.Head, commit)
	// A push may land though its answer is lost, and the result must be true whatever becomes of ctx.
	brief, cancel := briefly(ctx)
	defer cancel()
	if failed == nil {
		m.noteLanded(brief, commit)
		return Moved{Head: commit, Taken: taken}, nil
	}
	head, err := m.fetch(brief, heads+m.Branch)
	if err != nil || head == m.Head {
		return Moved{}, failed
	}
	return m.recognize(brief, head)
}

// recognize returns the result of this very move if head is the commit that it pushed, and otherwise [ErrMoved].
func (m mover) recognize(ctx context.Context, head string) (Moved, error) {
	parents, err := m.parentsIfOwn(ctx, head)
	if err != nil {
		return Moved{}, err
	} else if len(parents) == 0 {
		return Moved{}, ErrMoved
	}
	m.noteLanded(ctx, head)
	if len(parents) > 1 {
		return Moved{Head: head, Taken: parents[1]}, nil
	}
	tip, err := m.ask(ctx, m.Base)
	if err != nil {
		return Moved{}, err
	}
	taken, _, err := m.isCurrent(ctx, tip)
	return Moved{Head: head, Taken: taken}, err
}

// parentsIfOwn returns the parents of a commit that follows Head and has this move's message, and none for any other.
func (m mover) parentsIfOwn(ctx context.Context, commit string) ([]string, error) {
	if commit == "" {
		return nil, nil
	}
	shown, err := m.local.run(ctx, "log", "-1", "--format=%P%n%B", commit, "--")
	parents, message, _ := strings.Cut(shown, "\n")
	if err != nil || !strings.HasPrefix(parents, m.Head) || strings.TrimSpace(message) != m.Message {
		return nil, err
	}
	return strings.Fields(parents), nil
}

func (m mover) landedRef() string { return scratchRef("landed", m.Branch) }

// noteLanded records that the remote has had a commit. The push counts even if that cannot be recorded.
func (m mover) noteLanded(ctx context.Context, commit string) {
	_ = m.local.setRef(ctx, m.landedRef(), commit)
}

// checkNotDropped refuses to make the last commit that landed a second time, since a person has then dropped it.
func (m mover) checkNotDropped(ctx context.Context, parents []string) error {
	landed, err := m.local.commit(ctx, m.landedRef())
	if err != nil {
		return err
	}
	earlier, err := m.parentsIfOwn(ctx, landed)
	if err != nil || !slices.Equal(earlier, parents) {
		return err
	}
	return refusal.New("%.7s brought %s up to date, and someone has dropped it from there", landed, m.Branch).
		Then("Merge %s into %s yourself, or push any commit to it.", m.Base, m.Branch)
}
