package storage

import (
	"context"
	"slices"
	"strings"

	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/workspace"
)

// Diff returns a run's work so far, redacted. It lists every file, however little of the patch it has room for.
func (s *Reader) Diff(ctx context.Context, r run.Run, q DiffQuery) (Diff, error) {
	comparisons, err := s.Workspace.Comparisons(r)
	switch {
	case r.Site.LostWith != "":
		return Diff{}, workspace.NoWork(r)
	case r.IsRevision():
		return s.revisionDiff(ctx, r, q, comparisons)
	case err != nil:
		return Diff{}, err
	default:
		return s.compare(ctx, r, q, comparisons)
	}
}

// revisionDiff reads a revision's clone, or the diff that its last check has stored. comparisons is empty if the clone is gone.
func (s *Reader) revisionDiff(ctx context.Context, r run.Run, q DiffQuery, comparisons []workspace.Comparison) (Diff, error) {
	// The diff at the push gate must leave out what a merge of the base has brought, and only the stored diff does.
	atPushGate := r.State == run.Waiting && r.Wait.Gate == run.PushGate
	checked := atPushGate || r.Revision().Publishing()
	hasClone := len(comparisons) > 0
	if hasClone && !checked {
		return s.compare(ctx, r, q, comparisons)
	}
	stored, err := s.storedDiff(r, q)
	if r.State == run.Waiting {
		stored.Commit = r.Wait.Commit
	}
	wantedFileIsCut := q.Path != "" && len(stored.Files.Cut()) > 0
	cloneHasMore := stored.Unlisted > 0 || wantedFileIsCut
	if hasClone && cloneHasMore {
		return s.compare(ctx, r, q, comparisons)
	}
	return stored, err
}

// compare reads a run's work from git.
func (s *Reader) compare(ctx context.Context, r run.Run, q DiffQuery, comparisons []workspace.Comparison) (Diff, error) {
	source := comparisons[0].Source
	redaction := s.Secrets.ForOwnText
	if source == workspace.FromBranch {
		redaction = s.Secrets.ForBranch
	}
	// The head is read first. If the branch then moves, an approval of the commit that is named is refused.
	var commit string
	if source == workspace.FromCommits {
		commit = s.Workspace.Head(ctx, r)
	}
	chosen := newSelection(q, redaction(r, q.ReaderEnv))
	for _, c := range comparisons {
		err := c.Diff(ctx, chosen.add)
		switch {
		case err == nil:
		case !refusal.Is(err) || source == workspace.FromClone:
			return Diff{}, err
		case source == workspace.FromBranch:
			return Diff{}, refusal.New("the branch of %s cannot be read: %v", r.ID, err).
				Then("See its pull request: %s", r.PullRef().URL)
		default:
			return Diff{}, refusal.New("the sandbox of %s cannot be read: %v", r.ID, err).Then("It is %s.", c.Dir)
		}
	}
	diff := chosen.diff(source)
	diff.Commit = commit
	return diff, nil
}

// storedDiff returns a revision's diff as it was last checked.
func (s *Reader) storedDiff(r run.Run, q DiffQuery) (Diff, error) {
	listing, err := s.Workspace.StoredDiff(r)
	if err != nil {
		return Diff{}, err
	}
	listed, complete := clone.ParseListing(listing)
	// Any other secrets were hidden when it was stored.
	chosen := newSelection(q, s.Secrets.Known(r).With(redact.From(q.ReaderEnv)))
	for _, f := range listed {
		f.Redacted = strings.Contains(f.Patch, redact.Hidden)
		chosen.add(f)
	}
	diff := chosen.diff(workspace.FromCheck)
	if !complete {
		whole := clone.ParseTotals(r.Revision().Stat)
		diff.Unlisted = max(whole.Files-len(listed), 0)
		if q.Path == "" && whole.Files > 0 {
			diff.Totals = whole
		}
	}
	return diff, nil
}

// Artifact returns one of the files shown at a run's last gate, redacted.
func (s *Reader) Artifact(r run.Run, name string) (string, error) {
	if !slices.Contains(r.Wait.Artifacts, name) {
		return "", refusal.New("%s has no artifact %q", r.ID, name).Then("Its artifacts are listed with its gate.")
	}
	if r.IsRevision() { // A revision's only artifact is its diff, which was redacted when it was stored.
		listing, err := s.Workspace.StoredDiff(r)
		return s.Secrets.Known(r).HidePatch(listing), err
	}
	dir := s.Workspace.ArtifactDir(r)
	if dir == "" {
		return "", workspace.NoWork(r)
	}
	data, err := factory.ReadFile(dir, name)
	return s.Secrets.ForOwnText(r, nil).Hide(string(data)), err
}
