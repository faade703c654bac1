package stacks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/clone"
	"feature-factory/prime/gateway"
	"feature-factory/prime/pull"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/warden"
)

// git returns what merges into the branches of a run's repository.
func (k *Keeper) git(r run.Run) (clone.Upkeep, error) {
	current := k.Settings.Current()
	env, err := current.EnvironmentAt(r.Repo, nil)
	mirror := clone.Mirror{Dir: current.Dir.Mirror(r.Repo), Checkout: r.Repo, Env: env}
	return clone.Upkeep{Mirror: mirror, Dir: mirror.Dir + ".stacks", URL: r.Origin.URL}, err
}

// move makes a move on a run's branch. A run reports its own pull request, and so could name anyone's branch.
func (k *Keeper) move(ctx context.Context, r run.Run, move clone.Move) (clone.Moved, error) {
	folder := warden.Folder(k.Settings.Current().Dir.Warden(r.ID))
	foreign, err := gateway.IsForeign(folder.Gateway(), move.Branch)
	if err != nil {
		return clone.Moved{}, err
	}
	if foreign {
		return clone.Moved{}, refusal.New("%s has not pushed the branch %s", r.ID, move.Branch).Then("Look after it by hand.")
	}
	git, err := k.git(r)
	if err != nil {
		return clone.Moved{}, err
	}
	return git.Move(ctx, move)
}

// isBeingRevised reports whether a revision has a clone of a run's branch. A push would make it check its work again.
func (k *Keeper) isBeingRevised(id string) bool {
	return slices.ContainsFunc(k.Runs.LiveRevisions(id), func(r *run.Run) bool {
		return r.State != run.Queued || r.Revision().Cloned != ""
	})
}

// Supply has a run's branch take in a commit of its trunk, which a run that is to be stacked on it needs too.
// It reports whether the branch has it, and otherwise any trouble that waiting will not end.
//
// The trunk is merged into the bottom of the stack, and comes up from there. Anywhere else it would show as that run's work.
func (k *Keeper) Supply(ctx context.Context, r run.Run, commit string) (done bool, trouble string) {
	done, err := k.supply(ctx, r, commit)
	if refusal.Is(err) {
		return false, fmt.Sprintf("the branch of %s lacks a merge that it also comes after: %s", r.ID, k.Pulls.Secrets.Quote(r, err))
	}
	return done, ""
}

func (k *Keeper) supply(ctx context.Context, r run.Run, commit string) (done bool, err error) {
	git, err := k.git(r)
	if err != nil {
		return false, err
	}
	if done, err := git.Has(ctx, r.PullRef().Branch, commit); done || err != nil {
		return done, err
	}
	for r.IsStacked() {
		if r, err = k.Runs.Get(r.Stack.On); err != nil {
			return false, err
		}
	}
	if r.Site.Away {
		return false, k.AskOwner(ctx, r.ID, commit)
	}
	return false, k.TakeIn(ctx, r, commit) // The new head must first pass its checks.
}

// TakeIn merges the trunk into the branch at the bottom of a stack, which lacks that commit, unless that must wait.
// The run must be this machine's.
func (k *Keeper) TakeIn(ctx context.Context, r run.Run, commit string) error {
	p, err := k.Pulls.Since(ctx, r, k.Clock.Now())
	switch {
	case err != nil || p.Status != pull.Open || r.Stack.On != "" || k.isBeingRevised(r.ID):
		return err
	case p.AutoMerge: // It will soon be merged, which does as well.
		return nil
	}
	move := clone.Move{Branch: p.Branch, Head: p.Head, Base: p.Base, Has: commit, Message: pull.UpkeepSubject + p.Base}
	moved, err := k.move(ctx, r, move)
	if len(moved.Conflicts) > 0 {
		return refusal.New("%s conflicts with %s in %s", r.PullRef().URL, p.Base, strings.Join(moved.Conflicts, ", "))
	}
	return err
}
