package clone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// A Rehearsal tries merges of pull requests into one trunk, and pushes nothing. It remembers each merge by
// the ids of its commits, until the trunk moves. The zero value is ready. Calls of [Rehearsal.Try] must not overlap.
type Rehearsal struct {
	objects string // The merges that it remembers are in this folder.
	memos   *memos
}

// A Venue says where the merges of a [Rehearsal] are tried.
type Venue struct {
	Mirror Mirror // Mirror is the repository's. It lends its objects, and names the user's checkout and the environment.
	Dir    string // Dir is an absolute path for a bare repository that serves only this trunk. It may be deleted between calls.
	URL    string // URL is that of the repository which has the pull requests, without credentials.
	Trunk  string
	Tip    string // Tip is the trunk's commit.
}

// A Proposal is a pull request. Its own work is the change from Taken to Head, or all that the trunk lacks if Taken is "".
type Proposal struct {
	Number      int
	Head, Taken string
}

// Try downloads the commits that are missing, in one call, and then hands use the merges. Those name the proposals by their keys.
func (r *Rehearsal) Try(ctx context.Context, v Venue, proposals map[string]Proposal, use func(Merges) error) error {
	if err := checkCommits(v.Tip); err != nil {
		return err
	}
	for _, p := range proposals {
		if err := checkCommits(p.Head, cmp.Or(p.Taken, p.Head)); err != nil {
			return err
		}
	}
	return Upkeep{Mirror: v.Mirror, Dir: v.Dir, URL: v.URL}.withScratch(ctx, func(s scratch) error {
		if err := v.download(ctx, s, proposals); err != nil {
			if failedWith(err, "bad object") {
				v.discard()
			}
			return err
		}
		if err := r.moveTo(v); err != nil {
			return err
		}
		git := s.local.withEnv("GIT_OBJECT_DIRECTORY=" + r.objects).withIdentity()
		err := use(Merges{git: git, tip: v.Tip, proposals: proposals, memos: r.memos})
		if err != nil {
			r.memos = nil // They have the failure too.
		}
		if f, ok := errors.AsType[*failure](err); ok && !f.transient {
			v.discard()
		}
		return err
	})
}

// discard deletes a repository that may have lost the objects which it borrowed from a mirror. The next call makes it anew.
func (v Venue) discard() { _ = os.RemoveAll(v.Dir) }

// download fetches the trunk and the pull requests whose commits are missing.
// A pull request's own ref is in the repository that it goes into, even if its branch is in a fork.
func (v Venue) download(ctx context.Context, s scratch, proposals map[string]Proposal) error {
	refs := map[string]string{v.Tip: heads + v.Trunk}
	for _, p := range proposals {
		refs[p.Head] = fmt.Sprintf("refs/pull/%d/head", p.Number)
	}
	lacking, err := s.local.lacking(ctx, slices.Sorted(maps.Keys(refs)))
	if err != nil || len(lacking) == 0 {
		return err
	}
	if err := checkNames(ctx, v.Mirror.Env, v.Trunk); err != nil {
		return err
	}
	if absent(v.Mirror.Dir) {
		s.local.seed(ctx, v.Mirror.Checkout, originRefs+v.Trunk)
	}
	var refspecs []string
	for _, commit := range lacking {
		refspecs = append(refspecs, "+"+refs[commit]+":"+scratchRef("seen", refs[commit]))
	}
	if err := s.remote.fetch(ctx, v.URL, refspecs...); err != nil {
		return err
	}
	if lacking, err = s.local.lacking(ctx, lacking); err != nil || len(lacking) == 0 {
		return err
	}
	return fmt.Errorf("%s lacks %.7s, which GitHub shows as its head", refs[lacking[0]], lacking[0])
}

// lacking returns those of the commits that the repository does not have.
func (g repo) lacking(ctx context.Context, commits []string) ([]string, error) {
	g.input = strings.Join(commits, "\n") + "\n"
	listed, err := g.run(ctx, "cat-file", "--batch-check")
	return slices.DeleteFunc(commits, func(id string) bool { return strings.Contains(listed, id+" commit ") }), err
}

// moveTo gives the merges into a tip a folder of their own, and deletes those into earlier tips, so that none piles up.
func (r *Rehearsal) moveTo(v Venue) error {
	objects := filepath.Join(v.Dir, "merges", v.Tip)
	alternates := filepath.Join(objects, "info", "alternates")
	if r.memos == nil || r.objects != objects || absent(alternates) {
		r.objects = objects
		r.memos = new(memos)
	}
	if !absent(alternates) {
		return nil
	}
	if err := emptyDir(filepath.Dir(objects)); err != nil {
		return err
	}
	if err := emptyDir(filepath.Dir(alternates)); err != nil {
		return err
	}
	return diskFailure(os.WriteFile(alternates, []byte("../../objects\n"), 0o600))
}

// A memo runs one function for each key, and gives every caller its result.
type memo[K comparable, V any] struct{ results sync.Map }

func (m *memo[K, V]) get(key K, f func() (V, error)) (V, error) {
	once, _ := m.results.LoadOrStore(key, sync.OnceValues(f))
	return once.(func() (V, error))()
}

// An overlay is the merge of a proposal into a commit.
type overlay struct {
	onto string
	Proposal
}

type memos struct {
	taken   memo[Proposal, string]
	merged  memo[overlay, treeMerge]
	commits memo[overlay, string]
	changes memo[overlay, []string]
}

// Merges are those of one call of [Rehearsal.Try]. Each method squashes the proposals in before into the trunk, in that
// order and in spite of any conflict, and then merges the one with that key. They are safe for concurrent use.
type Merges struct {
	git       repo
	tip       string
	proposals map[string]Proposal
	memos     *memos
}

// Conflicts returns the files in which the last merge conflicts. The list is bounded, and must not be changed.
func (m Merges) Conflicts(ctx context.Context, before []string, key string) ([]string, error) {
	_, merged, err := m.merge(ctx, before, key)
	return merged.conflicts, err
}

// Changes returns the files that the last merge changes, both names of one that it renames, and the folders that it removes.
func (m Merges) Changes(ctx context.Context, before []string, key string) ([]string, error) {
	o, merged, err := m.merge(ctx, before, key)
	if err != nil {
		return nil, err
	}
	return m.memos.changes.get(o, func() (changed []string, err error) {
		listed, err := m.git.runUnbounded(ctx, "diff-tree", "-r", "-t", "-z", "--no-renames", o.onto, merged.tree)
		for pair := range slices.Chunk(records(listed), 2) {
			// The first of a pair is ":OLDMODE NEWMODE OLDID NEWID STATUS", and the second is the path.
			isFolderAfterwards := strings.HasPrefix(pair[0][len(":000000"):], " 040000")
			if !isFolderAfterwards {
				changed = append(changed, pair[len(pair)-1])
			}
		}
		return changed, err
	})
}

func (m Merges) merge(ctx context.Context, before []string, key string) (overlay, treeMerge, error) {
	onto, err := m.squash(ctx, before)
	if err != nil {
		return overlay{}, treeMerge{}, err
	}
	p := m.proposals[key]
	o := overlay{onto, p}
	merged, err := m.memos.merged.get(o, func() (treeMerge, error) {
		taken, err := m.taken(ctx, p)
		if err != nil {
			return treeMerge{}, err
		}
		trunk, err := m.git.bridge(ctx, onto, taken)
		if err != nil {
			return treeMerge{}, err
		}
		return m.git.mergeTree(ctx, trunk, p.Head)
	})
	return o, merged, err
}

// taken returns the commit from which a proposal's own work begins. It is "" if a person has rewritten the branch without it.
func (m Merges) taken(ctx context.Context, p Proposal) (string, error) {
	return m.memos.taken.get(p, func() (string, error) {
		if has, err := m.git.reaches(ctx, p.Head, p.Taken); err != nil || !has {
			return "", err
		}
		return p.Taken, nil
	})
}

// squash returns the trunk as it would be with those proposals.
func (m Merges) squash(ctx context.Context, keys []string) (string, error) {
	if len(keys) == 0 {
		return m.tip, nil
	}
	last := len(keys) - 1
	o, merged, err := m.merge(ctx, keys[:last], keys[last])
	if err != nil {
		return "", err
	}
	return m.memos.commits.get(o, func() (string, error) {
		return m.git.run(ctx, "commit-tree", "-p", o.onto, "-m", "Try "+o.Head, merged.tree)
	})
}
