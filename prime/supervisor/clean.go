package supervisor

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/uuid"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// A deletion has three steps. The run is stored as cleaned, and its files are renamed,
// both under the admission lock, so no resume or retry finds half of them. They are then
// deleted outside it. What a crash leaves under the new name goes with the next deletion.

// doomedPath returns where a run's sandbox lies while it is being deleted.
func doomedPath(repo, id string) string { return factory.SandboxPath(repo, "deleted."+id) }

// trashDir is doomedPath for what is in the state directory.
func (s *Supervisor) trashDir() string { return filepath.Join(s.cfg.StateDir, "trash") }

// CleanAll deletes those of the [Supervisor.Holdings] that have no reason to stay, and returns them all.
func (s *Supervisor) CleanAll(ctx context.Context, a Asker, sees Sight) ([]Holding, error) {
	all, err := s.Holdings(ctx, sees)
	if err != nil {
		return nil, err
	}
	// A leftover has the name that its run's sandbox would be given.
	slices.SortStableFunc(all, func(a, b Holding) int { return cmp.Compare(turn(a), turn(b)) })
	for i, h := range all {
		if all[i] = s.free(ctx, a.Party, h, false); ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return all, nil
}

// turn orders deletions. A run's transcript comes after its work, on which it depends whether the run can be resumed.
func turn(h Holding) int {
	switch {
	case h.Kind == Leftover:
		return 0
	case h.Kind.IsWork():
		return 1
	default:
		return 2
	}
}

// Clean deletes an ended run's sandbox or clone whatever it holds, and then its
// transcript, unless the run can still be resumed. It returns what the run had.
func (s *Supervisor) Clean(ctx context.Context, a Asker, id string) ([]Holding, error) {
	s.awaitStop(ctx, id)
	r, err := s.Get(id)
	if err == nil {
		_, err = s.cfg.Rules.Step(r, run.Clean{By: a.Party}, time.Now())
	}
	if err != nil {
		return nil, err
	}
	all, err := s.SandboxHoldings(func(other run.Run) bool { return other.ID == id })
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(all, func(h Holding) bool { return s.stay(h, r, true) == StaysForeign }); i >= 0 {
		return nil, cmp.Or(s.checkSandbox(r), refusal.New("%s is not the sandbox that %s worked in", all[i].Path, id).Then("If nobody needs it, delete it yourself."))
	}
	all = slices.Concat(filesIn(s.trashDir(), Leftover), all, s.filesOf(r))
	if !slices.ContainsFunc(all, func(h Holding) bool { return h.Kind.IsWork() }) { // its files are gone, or it never had any
		s.admission.Lock()
		err = s.markCleaned(a.Party, id)
		s.admission.Unlock()
	}
	slices.SortStableFunc(all, func(a, b Holding) int { return cmp.Compare(turn(a), turn(b)) })
	for i := 0; i < len(all) && err == nil; i++ {
		if all[i], err = s.assess(ctx, all[i], true); err == nil {
			all[i] = s.free(ctx, a.Party, all[i], true)
		}
	}
	return all, err
}

// free deletes an assessed holding, unless it stays or has come to.
func (s *Supervisor) free(ctx context.Context, by run.Party, h Holding, named bool) Holding {
	if h.Stays != "" {
		return h
	}
	doomed, err := s.condemn(by, &h, named)
	if err == nil && doomed != "" {
		err = removeTree(ctx, doomed)
	}
	if err != nil {
		h.Stays, h.Problem = StaysFailed, err.Error()
	}
	return h
}

// condemn puts a holding out of every run's reach, and returns where it then is. If its run
// has moved since it was assessed, it returns "", and says in h why the holding stays.
func (s *Supervisor) condemn(by run.Party, h *Holding, named bool) (doomed string, err error) {
	if h.Kind == Leftover || h.Kind == Digest {
		return h.Path, nil
	}
	s.admission.Lock()
	defer s.admission.Unlock()
	if err := s.ctx.Err(); err != nil { // the state directory may soon be another service's
		return "", errors.New("the service is stopping")
	}
	r, err := s.Get(h.Run)
	if err != nil {
		return "", err
	}
	if h.Stays = s.stay(*h, r, named); h.Stays == "" && !r.End.At.Equal(h.ended) {
		h.Stays = StaysLive
	}
	if h.Stays != "" {
		return "", nil
	}
	if h.Kind.IsWork() {
		if err := s.markCleaned(by, r.ID); err != nil {
			return "", err
		}
	}
	if h.Kind == Sandbox || h.Kind == SetAside {
		doomed = doomedPath(r.Repo, r.ID)
		return doomed, moved(os.Rename(h.Path, doomed))
	}
	doomed = filepath.Join(s.trashDir(), uuid.NewString())
	err = os.MkdirAll(doomed, 0o700)
	for _, path := range s.filesAt(*h, r) {
		if err == nil {
			err = moved(os.Rename(path, filepath.Join(doomed, filepath.Base(path))))
		}
	}
	return doomed, err
}

// moved passes over the failure to rename what another clean has just taken.
func moved(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// markCleaned records that what an ended run holds is about to be deleted. The caller holds s.admission.
func (s *Supervisor) markCleaned(by run.Party, id string) error {
	if s.inspecting() {
		return errInspecting
	}
	r, err := s.Get(id)
	if err != nil || r.Remains.Cleaned && r.State == run.Ended {
		return err
	}
	return s.amendEnded(id, run.Clean{By: by})
}

// amendEnded gives an ended run an input that leaves it ended. It does not go through apply, which
// would take a run that had held the queue for one that ends now. The caller holds s.admission.
func (s *Supervisor) amendEnded(id string, in run.Input) error {
	r, err := s.Get(id)
	if err != nil {
		return err
	}
	change, err := s.cfg.Rules.Step(r, in, time.Now())
	if err == nil {
		err = s.journal.Save(change.Run, change.Events, "")
	}
	if err != nil {
		return err
	}
	if e := s.entry(id); e != nil { // its loop has yet to retire it
		e.current.Store(&change.Run)
	}
	for _, event := range change.Events {
		s.logEvent(change.Run, event)
	}
	return nil
}

// removeTree is [os.RemoveAll] for a tree with read-only directories, such as Go's module cache.
func removeTree(ctx context.Context, path string) error {
	if err := os.RemoveAll(path); err == nil || !isDir(path) {
		return err
	}
	parent, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer parent.Close()
	if err := fs.WalkDir(parent.FS(), filepath.Base(path), func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = parent.Chmod(name, 0o700) // the removal says what is still in the way
		}
		return ctx.Err()
	}); err != nil {
		return err
	}
	return os.RemoveAll(path)
}
