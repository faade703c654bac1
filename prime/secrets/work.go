package secrets

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
	"feature-factory/prime/shown"
	"feature-factory/prime/util/files"
	"feature-factory/prime/workspace"
)

// searchLimit bounds how long git may keep a run from ending.
const searchLimit = time.Minute

// storeAndClose is storeAll for a run that has no process. The values that it has not exposed are then needed no more.
func (x *Redactor) storeAndClose(ctx context.Context, r run.Run, w *shown.Writer) error {
	if err := x.storeAll(ctx, r, w); err != nil {
		return err
	}
	searching, cancel := context.WithTimeout(ctx, searchLimit)
	defer cancel()
	if err := x.searchWork(searching, r, w); err != nil {
		w.Record = w.Record.Unsearched()
	}
	w.Record = w.Record.Closed()
	return ctx.Err()
}

// storeAll stores all that can be shown of a run: its transcript, the feature skill's files and its diff.
func (x *Redactor) storeAll(ctx context.Context, r run.Run, w *shown.Writer) error {
	if err := w.AddTranscript(ctx, x.Dir.Transcript(r.ID), math.MaxInt); err != nil {
		return err
	}
	if !r.IsRevision() {
		addDocuments(x.Workspace.ArtifactDir(r), w)
	}
	comparisons, _ := x.Workspace.Comparisons(r) // A run may have no work.
	for _, c := range comparisons {
		// What cannot be read now is not stored, and so is withheld if that matters.
		_ = c.Diff(ctx, func(f clone.File) {
			w.AddName(f.Path)
			w.AddName(f.RenamedFrom)
			w.AddPatch(f.Patch)
		})
	}
	return errors.Join(ctx.Err(), w.SaveWork())
}

// addDocuments adds each of the feature skill's files that could be shown or quoted.
func addDocuments(dir string, w *shown.Writer) {
	if dir == "" {
		return
	}
	// A file that cannot be read here cannot be shown either.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		isWorktree := entry != nil && entry.IsDir() && files.Exists(filepath.Join(dir, name, ".git"))
		if isWorktree {
			return fs.SkipDir
		}
		if data, err := factory.ReadFile(dir, name); err == nil {
			w.AddDocument(string(data))
		}
		return nil
	})
}

// errCloneGone says that a revision has committed a secret, and that its clone can no longer tell which.
var errCloneGone = errors.New("its clone is gone")

// searchWork notes which secrets occur in a run's work. It searches all that a later driver
// could find there, which is more than a diff shows.
func (x *Redactor) searchWork(ctx context.Context, r run.Run, w *shown.Writer) error {
	comparisons, _ := x.Workspace.Comparisons(r)
	if len(comparisons) == 0 {
		if diff, _ := x.Workspace.StoredDiff(r); strings.Contains(diff, redact.Hidden) {
			return errCloneGone
		}
		return nil
	}
	searchPatch := func(patch io.Reader) error { return w.SearchPatch(ctx, patch) }
	work := comparisons[0]
	if work.Source == workspace.FromBranch {
		return clone.WholePatch(ctx, work.Confinement, work.Dir, work.Base, work.Ref, searchPatch)
	}
	// An edit may have taken out of a file what a commit still has.
	if err := clone.WholePatch(ctx, work.Confinement, work.Dir, work.Base, r.PullRef().Branch, searchPatch); err != nil {
		return err
	}
	for _, tree := range factory.Worktrees(work.Dir) {
		if !files.Exists(tree) {
			continue
		}
		if err := clone.WholePatch(ctx, work.Confinement, tree, work.Base, "", searchPatch); err != nil {
			return err
		}
		if err := searchIgnored(ctx, work.Confinement, tree, w); err != nil {
			return err
		}
	}
	return nil
}

// searchIgnored notes the values in the files that git ignores, such as a .env that a bootstrap has written.
func searchIgnored(ctx context.Context, c *clone.Confinement, tree string, w *shown.Writer) error {
	names, err := clone.IgnoredFiles(ctx, c, tree)
	for _, name := range names {
		data, _ := factory.ReadFile(tree, name) // A file that is large, or links elsewhere, holds no settings of the run's.
		w.SearchFile(string(data))
	}
	return err
}
