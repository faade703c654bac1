package storage

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/secrets"
	"feature-factory/prime/statedir"
	"feature-factory/prime/util/clock"
	"feature-factory/prime/util/files"
	"feature-factory/prime/workspace"
)

// A Reader lists and shows what is on disk. It changes nothing.
type Reader struct {
	Dir       statedir.Dir
	Runs      *runs.Index
	Workspace workspace.Finder
	Secrets   *secrets.Redactor
	Environ   []string // for git
	Clock     clock.Clock
}

// A Visibility reports whether someone may see a run.
type Visibility = func(run.Run) bool

// A selector says how a command has chosen the items to delete.
type selector int

const (
	allRuns  selector = iota // `clean all`, which spares whatever someone may still want
	namedRun                 // `clean RUN`, which deletes that run's work whatever it holds
)

// Items returns all that ended runs hold on disk, with its size and what `clean all` would do with it.
func (s *Reader) Items(ctx context.Context, sees Visibility) ([]Item, error) {
	items, err := s.Sandboxes(sees)
	if err != nil {
		return nil, err
	}
	for _, folder := range s.Dir.Runs() {
		r, err := s.Runs.Get(folder.Name())
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err == nil && sees(r) && !r.Site.Away:
			items = append(items, s.inStateDir(r)...)
		case err != nil && !errors.Is(err, journal.ErrNotFound):
			return nil, err
		}
	}
	items = append(items, itemsIn(s.Dir.Digests(), Digest)...)
	items = append(items, itemsIn(s.Dir.Trash(), Leftover)...)
	for i := range items {
		if items[i], err = s.assess(ctx, items[i], allRuns); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(items, func(item Item) bool { return item.Stays == StaysLive }), nil
}

// Sandboxes returns the sandboxes in the runs' own checkouts and in every user's checkout that has had a run, live ones too.
// The items have their runs, but are neither measured nor assessed.
func (s *Reader) Sandboxes(sees Visibility) ([]Item, error) {
	checkouts, err := s.Runs.Checkouts()
	if err != nil {
		return nil, err
	}
	items := []Item{}
	for _, root := range checkouts {
		for _, name := range factory.Sandboxes(root) {
			item, r, err := s.identify(root, name)
			if err != nil {
				return nil, err
			}
			if sees(r) {
				items = append(items, item)
			}
		}
	}
	for _, folder := range s.Dir.Runs() {
		if len(factory.Sandboxes(s.Dir.OwnCheckout(folder.Name()))) == 0 {
			continue
		}
		if r, err := s.Runs.Get(folder.Name()); err == nil && sees(r) {
			items = append(items, itemOf(r, Sandbox, cmp.Or(r.Sandbox(), s.Dir.OwnCheckout(r.ID))))
		}
	}
	return items, nil
}

// identify returns the item with that name in a user's checkout's sandbox folder, and its run.
// For an item that has no run, it returns a run with only a Repo.
func (s *Reader) identify(root, name string) (Item, run.Run, error) {
	path := factory.SandboxPath(root, name)
	id := strings.TrimPrefix(filepath.Ext(name), ".")
	kind := Sandbox
	var candidates []run.Run
	var err error
	switch {
	case !files.IsDir(path) || !files.IsDir(filepath.Dir(path)): // A symbolic link leads to files that are not ours.
	case run.IsID(id) && path == factory.AsidePath(root, id):
		kind = SetAside
		candidates = s.Runs.GetAll(id)
	case run.IsID(id) && path == deletingPath(root, id):
		kind = Leftover
		candidates = slices.DeleteFunc(s.Runs.GetAll(id), func(r run.Run) bool { return !r.Cleaned })
	default:
		candidates, err = s.Runs.InPlaceWith(name)
	}
	if i := slices.IndexFunc(candidates, func(r run.Run) bool { return r.Repo == root }); i >= 0 {
		return itemOf(candidates[i], kind, path), candidates[i], nil
	}
	return Item{Kind: Sandbox, Path: path}, run.Run{Common: run.Common{Request: run.Request{Repo: root}}}, err
}

// inStateDir returns what a run holds in the state directory.
func (s *Reader) inStateDir(r run.Run) (items []Item) {
	if !files.IsDir(s.Dir.Run(r.ID)) {
		return nil
	}
	if files.IsDir(s.Dir.Clone(r.ID)) {
		items = append(items, itemOf(r, Clone, s.Dir.Clone(r.ID)))
	}
	if len(s.transcriptFiles(r)) > 0 {
		items = append(items, itemOf(r, Transcript, s.Dir.Run(r.ID)))
	}
	return items
}

// transcriptFiles returns all that is in a run's folder, except its clone, its sandbox or archive, the
// files that its result points to, and those that are needed to hide its secrets.
func (s *Reader) transcriptFiles(r run.Run) (paths []string) {
	hasBranch := !r.IsRevision() && r.PullRef().URL != ""
	hasWork := hasBranch || r.Sandbox() != "" || files.IsDir(s.Dir.Clone(r.ID))
	spared := append(s.Secrets.NeededFiles(r.ID, hasWork), s.Dir.Clone(r.ID), s.Dir.Report(r.ID), s.Dir.StoredDiff(r.ID))
	if hasWork { // Git needs these to read the work.
		spared = append(spared, filepath.Join(s.Dir.Run(r.ID), filepath.Base(s.Dir.GitSettings(r.ID))))
	}
	if checkout := s.Dir.OwnCheckout(r.ID); factory.HasRuns(checkout) {
		spared = append(spared, filepath.Join(s.Dir.Run(r.ID), filepath.Base(checkout)))
	}
	for _, item := range itemsIn(s.Dir.Run(r.ID), Transcript) {
		if !slices.Contains(spared, item.Path) {
			paths = append(paths, item.Path)
		}
	}
	return paths
}

func (s *Reader) pathsOf(item Item, r run.Run) []string {
	switch {
	case item.Kind == Transcript:
		return s.transcriptFiles(r)
	case item.Kind == Sandbox && r.Build().Checkout != "": // The checkout is of no use without its sandbox.
		return []string{s.Dir.OwnCheckout(r.ID)}
	}
	return []string{item.Path}
}

// assess returns the item with its size, its unsaved work, and any reason for it to stay.
func (s *Reader) assess(ctx context.Context, item Item, chosen selector) (Item, error) {
	var r run.Run
	if item.Run != "" {
		var err error
		if r, err = s.Runs.Get(item.Run); err != nil {
			return item, err
		}
	}
	item.Stays = s.reasonToStay(item, r, chosen)
	item.ended = r.End.At
	if item.Stays == StaysLive {
		return item, nil
	}
	item.Bytes = files.Size(ctx, s.pathsOf(item, r)...)
	if item.Stays == "" && item.Kind.IsWork() {
		item.Unsaved = s.unsavedWork(ctx, item, r)
	}
	if item.Unsaved != "" && chosen == allRuns {
		item.Stays = StaysUnsaved
	}
	return item, ctx.Err()
}

func (s *Reader) unsavedWork(ctx context.Context, item Item, r run.Run) string {
	var unsaved string
	confinement := s.Dir.Inspection(r)
	switch checkout := r.Build().Checkout; {
	case item.Kind == Clone:
		unsaved = clone.Revision{Dir: item.Path, Env: s.Environ, Confinement: confinement}.Unsaved(ctx)
	case r.InPlace():
		unsaved = clone.Unsaved(ctx, confinement, item.Path, r.Repo)
	case checkout != s.Dir.OwnCheckout(r.ID):
		unsaved = "its work cannot be examined, as the state directory has been moved or restored"
	default:
		for _, name := range factory.Sandboxes(checkout) {
			unsaved = cmp.Or(unsaved, clone.Unsaved(ctx, confinement, factory.SandboxPath(checkout, name), checkout))
		}
	}
	if unsaved == "" {
		return ""
	}
	return s.Secrets.ForOwnText(r, nil).HideTokens(unsaved) // These are our own words, with paths in them.
}

// reasonToStay returns why an item of r's must be left alone, as far as that can be told without git.
func (s *Reader) reasonToStay(item Item, r run.Run, chosen selector) Reason {
	switch {
	case item.Kind == Leftover:
		return ""
	case item.Kind == Digest:
		if info, err := os.Lstat(item.Path); err == nil && clock.Since(s.Clock, info.ModTime()) < Retention {
			return StaysRecent
		}
		return ""
	case r.ID == "":
		return StaysForeign
	case r.State != run.Ended:
		return StaysLive
	case item.Kind == Sandbox && !s.Workspace.OwnsSandbox(r):
		return StaysForeign
	case chosen == namedRun && item.Kind.IsWork():
		return ""
	case r.Resumable():
		return StaysResumable
	case item.Kind == Transcript && chosen == allRuns && clock.Since(s.Clock, r.End.At) < Retention:
		return StaysRecent
	case item.Kind.IsWork() && r.Successor() != "":
		successor, err := s.Runs.Successor(r.ID)
		mayGoOn := err != nil || successor.State != run.Ended || successor.Resumable()
		if mayGoOn {
			return StaysRetried
		}
	}
	return ""
}
