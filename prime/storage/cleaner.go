package storage

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/uuid"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/statedir"
	"feature-factory/prime/util/files"
)

// A Cleaner deletes what ended runs hold on disk.
//
// A deletion has three steps. The run is stored as cleaned, and its files are renamed, both within one
// [runs.Tx]. They are then deleted outside it. What a crash leaves under the new name goes with the next deletion.
type Cleaner struct {
	Reader *Reader
	Runs   *runs.Table
	Rules  run.Rules
}

// deletingPath returns where a run's sandbox lies while it is being deleted.
func deletingPath(root, id string) string { return factory.SandboxPath(root, "deleted."+id) }

// CleanAll deletes those of [Reader.Items] that have no reason to stay, and returns them all.
func (c *Cleaner) CleanAll(ctx context.Context, by run.Principal, sees Visibility) ([]Item, error) {
	items, err := c.Reader.Items(ctx, sees)
	if err != nil {
		return nil, err
	}
	sortForDeletion(items)
	for i, item := range items {
		items[i] = c.delete(ctx, by, item, allRuns)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return items, nil
}

// Clean deletes an ended run's sandbox or clone whatever it holds, and then its
// transcript, unless the run can still be resumed. It returns what the run had.
func (c *Cleaner) Clean(ctx context.Context, by run.Principal, id string) ([]Item, error) {
	c.Runs.AwaitStop(ctx, id)
	r, err := c.Runs.Get(id)
	if err != nil {
		return nil, err
	}
	if _, err := c.Rules.Step(r, run.Clean{By: by}, c.Reader.Clock.Now()); err != nil {
		return nil, err
	}
	items, err := c.itemsOf(r)
	if err != nil {
		return nil, err
	}
	hasWork := slices.ContainsFunc(items, func(item Item) bool { return item.Kind.IsWork() })
	if !hasWork { // Deleting work is what marks a run as cleaned, so a run with none is marked here.
		tx := c.Runs.Begin()
		err := c.markCleaned(tx, by, id)
		tx.End()
		if err != nil {
			return items, err
		}
	}
	sortForDeletion(items)
	for i, item := range items {
		if item, err = c.Reader.assess(ctx, item, namedRun); err != nil {
			return items, err
		}
		items[i] = c.delete(ctx, by, item, namedRun)
	}
	return items, nil
}

// itemsOf returns all that a run holds, and the trash. It refuses a run whose sandbox is now someone else's.
func (c *Cleaner) itemsOf(r run.Run) ([]Item, error) {
	s := c.Reader
	sandboxes, err := s.Sandboxes(func(other run.Run) bool { return other.ID == r.ID })
	if err != nil {
		return nil, err
	}
	for _, item := range sandboxes {
		if s.reasonToStay(item, r, namedRun) == StaysForeign {
			foreign := refusal.New("%s is not the sandbox that %s worked in", item.Path, r.ID).
				Then("If nobody needs it, delete it yourself.")
			return nil, cmp.Or(s.Workspace.CheckSandbox(r), foreign)
		}
	}
	return slices.Concat(itemsIn(s.Dir.Trash(), Leftover), sandboxes, s.inStateDir(r)), nil
}

// sortForDeletion puts the leftovers first, since one may have the name that its run's sandbox is about to get.
// Work comes before transcripts, since a transcript stays for as long as its run has work to resume.
func sortForDeletion(items []Item) {
	rank := func(item Item) int {
		switch {
		case item.Kind == Leftover:
			return 0
		case item.Kind.IsWork():
			return 1
		default:
			return 2
		}
	}
	slices.SortStableFunc(items, func(a, b Item) int { return cmp.Compare(rank(a), rank(b)) })
}

// delete deletes an assessed item, unless it has a reason to stay or has got one since.
func (c *Cleaner) delete(ctx context.Context, by run.Principal, item Item, chosen selector) Item {
	if item.Stays != "" {
		return item
	}
	path, err := c.moveAway(by, &item, chosen)
	if err == nil && path != "" {
		err = files.RemoveAll(ctx, path)
	}
	if err != nil {
		item.Stays = StaysFailed
		item.Problem = err.Error()
	}
	return item
}

// moveAway puts an item out of every run's reach, and returns where it then is. If its run
// has changed since it was assessed, it returns "", and says in the item why that stays.
func (c *Cleaner) moveAway(by run.Principal, item *Item, chosen selector) (string, error) {
	if item.Kind == Leftover || item.Kind == Digest {
		return item.Path, nil
	}
	tx := c.Runs.Begin()
	defer tx.End()
	if tx.Closed() {
		return "", errors.New("the service is stopping")
	}
	r, err := c.Runs.Get(item.Run)
	if err != nil {
		return "", err
	}
	item.Stays = c.Reader.reasonToStay(*item, r, chosen)
	resumedSince := !r.End.At.Equal(item.ended)
	if item.Stays == "" && resumedSince {
		item.Stays = StaysLive
	}
	if item.Stays != "" {
		return "", nil
	}
	if item.Kind.IsWork() {
		if err := c.markCleaned(tx, by, r.ID); err != nil {
			return "", err
		}
	}
	if item.Kind.IsWork() && r.InPlace() { // The trash may be on another disk.
		path := deletingPath(r.Repo, r.ID)
		return path, move(item.Path, path)
	}
	return moveToTrash(c.Reader.Dir, c.Reader.pathsOf(*item, r)...)
}

// markCleaned records that what an ended run holds is about to be deleted.
func (c *Cleaner) markCleaned(tx runs.Tx, by run.Principal, id string) error {
	r, err := c.Runs.Get(id)
	if err != nil {
		return err
	}
	if r.Cleaned && r.State == run.Ended {
		return nil
	}
	_, err = tx.AmendEnded(id, run.Clean{By: by}, "")
	return err
}

// Discard deletes a folder of the state directory. It moves the folder to the trash first,
// since the half of a clone that a crash would leave looks like a person's edits.
func Discard(ctx context.Context, dir statedir.Dir, path string) error {
	trashed, err := moveToTrash(dir, path)
	if err != nil {
		return err
	}
	return files.RemoveAll(ctx, trashed)
}

// moveToTrash moves files into a new folder in the trash, and returns that folder.
func moveToTrash(dir statedir.Dir, paths ...string) (string, error) {
	folder := filepath.Join(dir.Trash(), uuid.NewString())
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	for _, path := range paths {
		if err := move(path, filepath.Join(folder, filepath.Base(path))); err != nil {
			return "", err
		}
	}
	return folder, nil
}

// move renames a file, unless another clean has just taken it.
func move(from, to string) error {
	if err := os.Rename(from, to); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
