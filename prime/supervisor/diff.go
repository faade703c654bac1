package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// A Source is where a run's work was read from.
type Source string

// The sources.
const (
	FromSandbox Source = "sandbox" // a feature's, with its uncommitted edits
	FromCommits Source = "commits" // a feature's at its last gate, without them, since only its commits get pushed
	FromBranch  Source = "branch"  // in the checkout, where the factory has archived it
	FromClone   Source = "clone"   // a revision's, with its uncommitted edits
	FromCheck   Source = "checked" // a revision's diff as it was last checked, which is what gets pushed
)

// diffLimit is short because, on the mesh, a later command for the same run waits its turn.
const diffLimit = 30 * time.Second

// A comparison is one diff of a repository, in the terms of [clone.Diff].
type comparison struct {
	source         Source
	dir, base, ref string
	uncommitted    bool // it has only the edits that the commits lack
}

func (c comparison) diff(ctx context.Context, yield func(clone.File)) error {
	ctx, cancel := context.WithTimeout(ctx, diffLimit)
	defer cancel()
	return clone.Diff(ctx, c.dir, c.base, c.ref, func(f clone.File) {
		f.Uncommitted = c.uncommitted
		yield(f)
	})
}

// comparisons returns the diffs that together show a run's work as git has it now, or why there are none.
func (s *Supervisor) comparisons(r run.Run) ([]comparison, error) {
	switch {
	case r.Kind == run.KindRevision:
		if r.Revision.From == "" || !exists(s.WorkDir(r)) {
			return nil, noWork(r, r.Revision.Cloned != "")
		}
		return []comparison{{source: FromClone, dir: s.WorkDir(r), base: r.Revision.From}}, nil
	case s.hasSandbox(r) && r.State == run.Waiting && r.Wait.Gate == "pre_pr":
		return []comparison{
			{source: FromCommits, dir: r.Sandbox(), base: r.Base, ref: r.Factory.Branch},
			{source: FromCommits, dir: r.Sandbox(), base: r.Factory.Branch, uncommitted: true},
		}, nil
	case s.hasSandbox(r):
		return []comparison{{source: FromSandbox, dir: r.Sandbox(), base: r.Base}}, nil
	case r.Factory.PRURL != "":
		branch := cmp.Or(r.Factory.Branch, "feature/"+r.Binding.FactoryID)
		return []comparison{{source: FromBranch, dir: r.Repo, base: r.Base, ref: branch}}, nil
	default:
		return nil, noWork(r, r.Factory.Dir != "")
	}
}

// hasSandbox reports whether a feature's own sandbox is still on disk.
func (s *Supervisor) hasSandbox(r run.Run) bool {
	return exists(r.Sandbox()) && (r.State != run.Ended || r.Remains.Successor != "" || s.ownsSandbox(r))
}

// Changes returns a run's work so far, redacted. It lists every file, however little of the patch it has room for.
func (s *Supervisor) Changes(ctx context.Context, r run.Run, q DiffQuery) (Diff, error) {
	comparisons, err := s.comparisons(r)
	if r.Kind != run.KindRevision {
		if err != nil {
			return Diff{}, err
		}
		return s.compare(ctx, r, q, comparisons)
	}

	// Only the stored diff leaves out what a merge of the base has brought, as the gate's must.
	checked := r.State == run.Waiting && r.Wait.Gate == run.PushGate || r.Revision.Publishing()
	hasClone := err == nil
	if hasClone && !checked {
		return s.compare(ctx, r, q, comparisons)
	}
	stored, err := s.storedChanges(r, q)
	if r.State == run.Waiting {
		stored.Commit = r.Wait.Commit
	}
	cloneHasMore := stored.Unlisted > 0 || q.Path != "" && len(stored.Files.Cut()) > 0
	if hasClone && cloneHasMore {
		return s.compare(ctx, r, q, comparisons)
	}
	return stored, err
}

// compare reads a run's work from git.
func (s *Supervisor) compare(ctx context.Context, r run.Run, q DiffQuery, comparisons []comparison) (Diff, error) {
	source := comparisons[0].source
	needed := s.shownRecord(r).Needs()
	if source == FromBranch { // someone may have pulled into it what revisions have pushed
		needed = append(needed, s.branchNeeds(r.ID)...)
	}
	// The head is read first. If the branch then moves, an approval of the commit that is named is refused.
	var commit string
	if source == FromCommits {
		commit = s.headOf(ctx, r)
	}
	chosen := newSelection(q, s.redaction(r, q.ReaderEnv, needed))
	for _, c := range comparisons {
		err := c.diff(ctx, chosen.add)
		switch {
		case err == nil:
		case !refusal.Is(err) || source == FromClone:
			return Diff{}, err
		case source == FromBranch:
			return Diff{}, refusal.New("the branch of %s cannot be read: %v", r.ID, err).
				Then("See its pull request: %s", r.Factory.PRURL)
		default:
			return Diff{}, refusal.New("the sandbox of %s cannot be read: %v", r.ID, err).Then("It is %s.", c.dir)
		}
	}
	diff := chosen.diff(source)
	diff.Commit = commit
	return diff, nil
}

// storedChanges returns a revision's diff as it was last checked.
func (s *Supervisor) storedChanges(r run.Run, q DiffQuery) (Diff, error) {
	listing, err := s.storedListing(r)
	if err != nil {
		return Diff{}, err
	}
	files, complete := clone.ParseListing(listing)
	chosen := newSelection(q, s.Secrets(r).With(redact.From(q.ReaderEnv))) // the rest were hidden when it was stored
	for _, f := range files {
		f.Redacted = strings.Contains(f.Patch, redact.Hidden)
		chosen.add(f)
	}
	diff := chosen.diff(FromCheck)
	if !complete {
		whole := clone.ParseTotals(r.Revision.Stat)
		diff.Unlisted = max(whole.Files-len(files), 0)
		if q.Path == "" && whole.Files > 0 {
			diff.Totals = whole
		}
	}
	return diff, nil
}

// storedListing returns the diff that a revision's last check has stored. Its list of files
// has no bound, so it may be longer than [factory.ReadFile] allows.
func (s *Supervisor) storedListing(r run.Run) (string, error) {
	path := filepath.Join(s.Dir(r.ID), run.DiffArtifact)
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", noWork(r, r.Revision.Cloned != "")
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	data, err := os.ReadFile(path)
	return string(data), err
}

// noWork says why a run has nothing to show.
func noWork(r run.Run, begun bool) error {
	switch {
	case r.Remains.Cleaned && begun:
		return refusal.New("the work of %s has been deleted with `clean`", r.ID).Then("See: result %s", r.ID)
	case r.State != run.Ended:
		return refusal.New("%s is %s, and has no work to show yet", r.ID, r.State).Then("See: status %s", r.ID)
	case begun:
		return refusal.New("the work of %s is no longer on disk", r.ID).Then("See: result %s", r.ID)
	default:
		return refusal.New("%s ended %s before it had any work to show", r.ID, r.End.Outcome).Then("See: result %s", r.ID)
	}
}

// ownsSandbox reports whether the sandbox under an ended run's factory id is still its own.
// Someone may have deleted that, and used the id again with the factory itself.
func (s *Supervisor) ownsSandbox(r run.Run) bool {
	created := (&factory.Watcher{Repo: r.Repo, ID: r.Binding.FactoryID}).Read().Created
	meanwhile := created.After(r.Asked) && created.Before(r.End.At)
	return (created.IsZero() || created.Equal(r.Factory.Created) || meanwhile) && s.checkSandbox(r) == nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
