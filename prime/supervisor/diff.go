package supervisor

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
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

// Changes returns a run's work so far, with at most limit bytes of a patch that it
// has to make. It is not redacted. A stored diff has no Stat.
func (s *Supervisor) Changes(ctx context.Context, r run.Run, limit int) (clone.Changes, Source, error) {
	if r.Kind == run.KindRevision {
		return s.revisionChanges(ctx, r, limit)
	}
	switch sandbox := r.Sandbox(); {
	case exists(sandbox) && (r.State != run.Ended || r.Remains.Successor != "" || s.ownsSandbox(r)):
		source, branch := FromSandbox, ""
		if r.State == run.Waiting && r.Wait.Gate == "pre_pr" {
			source, branch = FromCommits, r.Factory.Branch
		}
		changes, err := clone.Diff(ctx, sandbox, r.Base, branch, limit)
		if refusal.Is(err) {
			err = refusal.New("the sandbox of %s cannot be read: %v", r.ID, err).Then("It is %s.", sandbox)
		}
		return changes, source, err
	case r.Factory.PRURL != "":
		changes, err := clone.Diff(ctx, r.Repo, r.Base, cmp.Or(r.Factory.Branch, "feature/"+r.Binding.FactoryID), limit)
		if refusal.Is(err) {
			err = refusal.New("the branch of %s cannot be read: %v", r.ID, err).Then("See its pull request: %s", r.Factory.PRURL)
		}
		return changes, FromBranch, err
	}
	return clone.Changes{}, "", noWork(r, r.Factory.Dir != "")
}

// Uncommitted returns what a sandbox has besides the changes that are [FromCommits].
func (s *Supervisor) Uncommitted(ctx context.Context, r run.Run, limit int) (clone.Changes, error) {
	return clone.Diff(ctx, r.Sandbox(), r.Factory.Branch, "", limit)
}

func (s *Supervisor) revisionChanges(ctx context.Context, r run.Run, limit int) (clone.Changes, Source, error) {
	v, work := r.Revision, s.WorkDir(r)
	// Only the stored diff leaves out what a merge of the base has brought, as the gate's must.
	checked := r.State == run.Waiting && r.Wait.Gate == run.PushGate || v.Publishing()
	stored, err := s.storedChanges(r)
	if (!checked || stored.Cut) && v.From != "" && exists(work) {
		changes, err := clone.Diff(ctx, work, v.From, "", limit)
		return changes, FromClone, err
	}
	return stored, FromCheck, err
}

func (s *Supervisor) storedChanges(r run.Run) (clone.Changes, error) {
	data, err := factory.ReadFile(s.Dir(r.ID), run.DiffArtifact)
	if errors.Is(err, fs.ErrNotExist) {
		err = noWork(r, r.Revision.Cloned != "")
	}
	patch, _, cut := strings.Cut(string(data), "\n[") // no line of a patch begins so, but the note of a cut does
	return clone.Changes{Patch: patch, Cut: cut}, err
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
