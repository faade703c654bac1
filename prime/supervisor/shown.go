package supervisor

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
	"feature-factory/prime/shown"
)

// A run's loop stores what may be shown of it while the values of its secrets are known. It stores
// all of it whenever the run is left with no process. In case that moment comes with no service
// there, it also stores the transcript at each checkpoint, and the work at each wait.

const (
	// checkpointMessages bounds how long a long transcript keeps a loop from its run.
	checkpointMessages = 2000
	// searchLimit bounds how long git may keep a run from ending.
	searchLimit = time.Minute
	// leavingLimit bounds how long storing may keep the service from stopping.
	leavingLimit = 3 * time.Second
)

// storing is how far a loop has come with that.
type storing struct {
	next   time.Time // before which only a new occasion is a reason to try
	offset int64     // of the transcript at the last checkpoint
	wait   int       // the Seq of the last wait
	rested bool      // it has been tried since the run last held a slot
}

// storeShown stores what is due. The loop calls it before each of its steps.
func (l *loop) storeShown(ctx context.Context) {
	r, last := l.entry.run(), &l.storing
	due := time.Now().After(last.next)
	switch {
	case r.State == run.Ended || r.Followed():
		return
	case !r.HoldsSlot():
		if last.rested && !due {
			return
		}
		l.storeOpen(*r, func(w *shown.Writer) error { return l.storeAndClose(ctx, withFreshFactory(*r, l.watcher.ID), w) })
	case r.State == run.Waiting && r.Wait.Seq != last.wait:
		last.wait = r.Wait.Seq
		l.storeOpen(*r, func(w *shown.Writer) error { return l.storeAll(ctx, *r, w) })
	case due && r.Session.Transcript.Offset != last.offset:
		last.offset = r.Session.Transcript.Offset
		l.storeOpen(*r, func(w *shown.Writer) error { return w.AddTranscript(ctx, l.SessionFile(r.ID), checkpointMessages) })
	default:
		last.rested = false
		return
	}
	last.rested = !r.HoldsSlot()
	last.next = time.Now().Add(checkpoint)
}

// storeAtEnd stores all of a run that is about to end, before any of its files go.
func (l *loop) storeAtEnd(r run.Run) {
	l.storeOpen(r, func(w *shown.Writer) error { return l.storeAndClose(l.ctx, withFreshFactory(r, l.watcher.ID), w) })
}

// storeOnLeaving stores what it can while the service stops, since the values that it was lent go with it.
func (l *loop) storeOnLeaving() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ctx), leavingLimit)
	defer cancel()
	r := *l.entry.run()
	l.storeOpen(r, func(w *shown.Writer) error {
		if r.Session.Link == run.Unlinked { // as between the stages of a revision
			return l.storeAndClose(ctx, withFreshFactory(r, l.watcher.ID), w)
		}
		return w.AddTranscript(ctx, l.SessionFile(r.ID), checkpointMessages)
	})
}

// storeOpen lets store add to what is stored of a run, unless there is nothing new or a value is
// gone already. A failure holds nothing up: the record then goes on needing all that the run was given.
func (l *loop) storeOpen(r run.Run, store func(*shown.Writer) error) {
	record, _ := l.shownStore(r.ID).Record()
	if !record.Open {
		return
	}
	secrets := l.publicIn(r, l.Secrets(r).With(shown.StockAmong(record.Needs())))
	if shown.Lacks(secrets, record.Needs()) {
		return
	}
	w := l.newWriter(r, record, secrets)
	err := store(w)
	if err == nil {
		err = w.Store.Save(w.Record)
	}
	if err != nil && l.ctx.Err() == nil {
		l.cfg.Log.Warn("cannot store what may be shown of it, so less is shown once its secrets are gone",
			"run", r.ID, "error", err)
	}
}

// withFreshFactory returns a live run with where its work is now. Its driver may
// have made or archived its sandbox since the last look.
func withFreshFactory(r run.Run, factoryID string) run.Run {
	if r.Kind == run.KindRevision || r.State == run.Ended {
		return r
	}
	if now := (&factory.Watcher{Repo: r.Repo, ID: factoryID}).Read(); now.Dir != "" {
		r.Factory = now
	}
	return r
}

func (s *Supervisor) newWriter(r run.Run, record shown.Record, secrets redact.Secrets) *shown.Writer {
	return &shown.Writer{Store: s.shownStore(r.ID), Record: record, SecretsIn: func(string) redact.Secrets { return secrets }}
}

// storeAndClose is storeAll for a run that has no process. The values that it has not exposed are then needed no more.
func (s *Supervisor) storeAndClose(ctx context.Context, r run.Run, w *shown.Writer) error {
	if err := s.storeAll(ctx, r, w); err != nil {
		return err
	}
	searching, cancel := context.WithTimeout(ctx, searchLimit)
	defer cancel()
	if s.searchWork(searching, r, w) != nil {
		w.Record = w.Record.Unsearched()
	}
	w.Record = w.Record.Closed()
	return ctx.Err()
}

// storeAll stores all that can be shown of a run: its transcript, the factory's files and its diff.
func (s *Supervisor) storeAll(ctx context.Context, r run.Run, w *shown.Writer) error {
	if err := w.AddTranscript(ctx, s.SessionFile(r.ID), math.MaxInt); err != nil {
		return err
	}
	if r.Kind != run.KindRevision {
		addDocuments(s.ArtifactDir(r), w)
	}
	comparisons, _ := s.comparisons(r) // a run may have no work
	for _, c := range comparisons {
		// What cannot be read now is not stored, and so is withheld if that matters.
		_ = c.diff(ctx, func(f clone.File) {
			w.AddName(f.Path)
			w.AddName(f.RenamedFrom)
			w.AddPatch(f.Patch)
		})
	}
	return errors.Join(ctx.Err(), w.SaveWork())
}

// addDocuments adds each of the factory's files that could be shown or quoted.
func addDocuments(dir string, w *shown.Writer) {
	if dir == "" {
		return
	}
	// A file that cannot be read here cannot be shown either.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() && exists(filepath.Join(dir, name, ".git")) { // a slice's worktree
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

// searchWork notes the values in all that a later driver could find of a run's work, which is more than a diff shows.
func (s *Supervisor) searchWork(ctx context.Context, r run.Run, w *shown.Writer) error {
	comparisons, _ := s.comparisons(r)
	if len(comparisons) == 0 {
		if listing, _ := s.storedListing(r); strings.Contains(listing, redact.Hidden) {
			return errCloneGone
		}
		return nil
	}
	searchPatch := func(patch io.Reader) error { return w.SearchPatch(ctx, patch) }
	work := comparisons[0]
	if work.source == FromBranch {
		return clone.WholePatch(ctx, work.dir, work.base, work.ref, searchPatch)
	}
	// An edit may have taken out of a file what a commit still has.
	if err := clone.WholePatch(ctx, work.dir, work.base, r.Factory.Branch, searchPatch); err != nil {
		return err
	}
	for _, tree := range slices.DeleteFunc(factory.Worktrees(work.dir), func(tree string) bool { return !exists(tree) }) {
		if err := clone.WholePatch(ctx, tree, work.base, "", searchPatch); err != nil {
			return err
		}
		if err := searchIgnored(ctx, tree, w); err != nil {
			return err
		}
	}
	return nil
}

// searchIgnored notes the values in the files that git ignores, such as a .env that a bootstrap has written.
func searchIgnored(ctx context.Context, tree string, w *shown.Writer) error {
	names, err := clone.IgnoredFiles(ctx, tree)
	for _, name := range names {
		data, _ := factory.ReadFile(tree, name) // one that is large, or leads elsewhere, holds no settings of the run's
		w.SearchFile(string(data))
	}
	return err
}
