// Package workspace finds a run's work on disk: a feature's sandbox or archived branch, or a revision's clone.
//
// It guarantees that a sandbox is taken for a run's only while it is that run's own, since
// in the user's checkout a later run, or a person with the feature skill, may use the same folder. It redacts nothing.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/statedir"
	"feature-factory/prime/util/files"
)

// A Finder finds the work of runs.
type Finder struct {
	Dir  statedir.Dir
	Runs *runs.Index
}

// HasSandbox reports whether a feature's own sandbox is still on disk.
func (f Finder) HasSandbox(r run.Run) bool {
	surelyOwn := r.State != run.Ended || r.SetAside()
	return files.Exists(r.Sandbox()) && (surelyOwn || f.OwnsSandbox(r))
}

// OwnsSandbox reports whether the sandbox under an ended run's factory id is still its own.
func (f Finder) OwnsSandbox(r run.Run) bool {
	if !r.InPlace() {
		return true
	}
	created := State(r).Created
	duringRun := created.After(r.Asked) && created.Before(r.End.At)
	madeByRun := created.IsZero() || created.Equal(r.Build().Skill.Created) || duringRun
	return madeByRun && f.checkNotTaken(r, (*run.Run).InPlace) == nil
}

// CheckSandbox refuses to go on from an ended run if its factory id is now someone else's.
func (f Finder) CheckSandbox(r run.Run) error {
	return f.checkNotTaken(r, func(*run.Run) bool { return true })
}

// checkNotTaken refuses a run whose factory id another session has, or a later run among those that count.
func (f Finder) checkNotTaken(r run.Run, counts func(*run.Run) bool) error {
	id := r.Build().FactoryID
	if id == "" {
		return nil
	}
	owners, err := f.Runs.OwnersOf(id) // An older run that has been resumed counts too.
	i := slices.IndexFunc(owners, func(other run.Run) bool { return other.Repository == r.Repository && counts(&other) })
	if i >= 0 && owners[i].ID != r.ID {
		return refusal.New("%s has been asked for again since %s, as %s", id, r.ID, owners[i].ID).Then("Name that run.")
	}
	state := State(r)
	locked := state.Status == factory.Running && state.Owner != ""
	if locked && !slices.Contains(f.Dir.LockOwners(r), state.Owner) {
		return refusal.New("%s is being driven by another session, %s", id, state.Owner).
			Then("If that session is gone, release its lock: %s", state.Release(r.FactoryRoot(), r.CLI()))
	}
	return err
}

// State reads what the feature skill's files under a run's factory id say now.
func State(r run.Run) factory.State { return r.Watcher().Read() }

// ArtifactDir returns the directory that holds the files shown at a run's gates, or "" if that is gone.
func (f Finder) ArtifactDir(r run.Run) string {
	original := r.Build().Skill.Sandbox(r.FactoryRoot())
	switch {
	case r.IsRevision():
		return f.Dir.Run(r.ID)
	case original == "": // The feature skill has archived the sandbox.
		return r.Build().Skill.Dir
	case !f.HasSandbox(r): // What is there may be another run's, with secrets that are not known for this one.
		return ""
	default:
		return r.Sandbox() + strings.TrimPrefix(r.Build().Skill.Dir, original)
	}
}

// Head returns the commit that a run's branch has now, or "" if that cannot be told.
func (f Finder) Head(ctx context.Context, r run.Run) string {
	watcher := r.Watcher()
	watcher.Branch.Confine = f.Dir.Inspection(r).Wrap
	if r.IsRevision() {
		return watcher.Branch.Read(ctx, f.Dir.WorkDir(r), r.PullRef().Branch).Commit
	}
	return watcher.ReadHead(ctx, watcher.Read()).Commit
}

// StoredDiff returns the diff that a revision's last check has stored.
// Its list of files has no bound, so it may be longer than [factory.ReadFile] allows.
func (f Finder) StoredDiff(r run.Run) (string, error) {
	path := f.Dir.StoredDiff(r.ID)
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", NoWork(r)
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	data, err := os.ReadFile(path)
	return string(data), err
}

// NoWork returns the refusal that says why a run has nothing to show.
func NoWork(r run.Run) error {
	hadWork := r.Build().Skill.Dir != ""
	if r.IsRevision() {
		hadWork = r.Revision().Cloned != ""
	}
	switch {
	case r.Site.LostWith != "":
		return refusal.New("the files of %s were on %s, which has been forgotten", r.ID, r.Site.LostWith).Then("See: result %s", r.ID)
	case r.Cleaned && hadWork:
		return refusal.New("the work of %s has been deleted with `clean`", r.ID).Then("See: result %s", r.ID)
	case r.State != run.Ended:
		return refusal.New("%s is %s, and has no work to show yet", r.ID, r.State).Then("See: status %s", r.ID)
	case hadWork:
		return refusal.New("the work of %s is no longer on disk", r.ID).Then("See: result %s", r.ID)
	default:
		return refusal.New("%s ended %s before it had any work to show", r.ID, r.End.Outcome).Then("See: result %s", r.ID)
	}
}
