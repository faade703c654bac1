package preflight

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/google/uuid"

	"feature-factory/prime/clone"
	"feature-factory/prime/confinement"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/util/files"
	"feature-factory/prime/util/timing"
)

// needsCheckout reports whether a feature is to get a checkout of the base as origin has it now.
// Once the feature skill has made files in one, the run no longer depends on its base.
// The disk decides that, since a journal that has been restored may not know of the checkout, and a new one would replace it.
func (c *Checker) needsCheckout(r *run.Run) bool {
	return !r.IsRevision() && !r.InPlace() && !factory.HasRuns(c.Dir.OwnCheckout(r.ID))
}

// checkNotMoved refuses a run whose work has moved with the state directory. Git and the feature skill know it by its old path.
func (c *Checker) checkNotMoved(r run.Run) error {
	made, now := r.Build().Checkout, c.Dir.OwnCheckout(r.ID)
	if made == "" || made == now || !factory.HasRuns(now) {
		return nil
	}
	return refusal.New("its checkout was made at %s, and works only there", made).
		Then("Move the state directory back, or cancel the run and `retry` it.")
}

// adoptCheckout records a run's own checkout, if the journal has forgotten it.
func (c *Checker) adoptCheckout(e *runs.Entry) error {
	r := e.Run()
	if r.FactoryRoot() != "" {
		return nil
	}
	_, err := c.Runs.Apply(e, run.CheckedOut{Dir: c.Dir.OwnCheckout(r.ID)})
	return err
}

// checkOut gives a run its own checkout, if the base is fit to build on.
func (c *Checker) checkOut(ctx context.Context, e *runs.Entry, env []string) run.PreflightFailure {
	r := *e.Run()
	defer timing.Begin(timing.Checkout, r.ID).End()
	base, failure := c.fetchBase(ctx, r, r.StartsFrom(), env)
	if failure.Reason == "" {
		failure = c.checkBaseFor(ctx, r, &base)
	}
	if failure.Reason != "" {
		return failure
	}
	made := run.CheckedOut{Dir: c.Dir.OwnCheckout(r.ID), Commit: base.Commit}
	if failure := c.makeCheckout(ctx, r, &base, made.Dir); failure.Reason != "" {
		return failure
	}
	if c.hasUsersCheckout(r) && base.Name == r.Base {
		made.Unpushed = base.Unpushed(ctx)
	}
	_, err := c.Runs.Apply(e, made)
	return c.setupFailure(r, err)
}

// hasUsersCheckout reports whether a run's repository may have more than origin has. One that is served by URL has not.
func (c *Checker) hasUsersCheckout(r run.Run) bool {
	return c.Settings.Current().RepoAt(r.Repo).URL == ""
}

// cannotCheckOut begins the reason of a failure that only making a checkout can find.
const cannotCheckOut = "its checkout cannot be made: "

func (c *Checker) makeCheckout(ctx context.Context, r run.Run, base *clone.Base, dir string) run.PreflightFailure {
	var local []string
	if c.hasUsersCheckout(r) {
		local = factory.LocalPaths
	}
	failure := c.setupFailure(r, base.CheckOut(ctx, dir, local))
	if failure.Reason != "" { // Without the folder, the same cause has the same words for each run and each trial.
		failure.Reason = cannotCheckOut + strings.ReplaceAll(failure.Reason, dir, "checkout")
	}
	return failure
}

func failedToCheckOut(e *runs.Entry) bool {
	return strings.HasPrefix(e.Run().Prerequisites.PreflightFailure, cannotCheckOut)
}

// tryCheckout makes a checkout for a queued run, and deletes it. The run's own is left alone, since it may launch meanwhile.
func (c *Checker) tryCheckout(ctx context.Context, r run.Run, base *clone.Base) run.PreflightFailure {
	scratch := filepath.Join(c.Dir.Trash(), uuid.NewString())
	failure := c.makeCheckout(ctx, r, base, filepath.Join(scratch, "checkout"))
	_ = files.RemoveAll(ctx, scratch) // What stays in the trash goes with the next `clean`.
	return failure
}

// fetchBase fetches that branch as a run's base, and checks what would keep any run from building on it.
func (c *Checker) fetchBase(ctx context.Context, r run.Run, branch string, env []string) (clone.Base, run.PreflightFailure) {
	repo := c.Settings.Current().RepoAt(r.Repo)
	if err := c.Checkouts.Find(ctx, repo); err != nil {
		return clone.Base{}, c.setupFailure(r, err)
	}
	base, err := c.Checkouts.FetchBase(ctx, repo, branch, env)
	if err != nil {
		return base, c.baseFailure(r, err)
	}
	base.As = r.Base // A stacked run builds as if the work below it were merged.
	pushed, err := base.Files(ctx)
	if err == nil {
		err = pushed.Check(ctx, base.Name, r.Repo)
	}
	return base, c.setupFailure(r, err)
}

// checkBaseFor checks that origin has the merges that a run comes after, and has room for its branch.
func (c *Checker) checkBaseFor(ctx context.Context, r run.Run, base *clone.Base) run.PreflightFailure {
	for _, d := range r.Prerequisites.After {
		if d.Commit != "" && !base.Contains(ctx, d.Commit) {
			const lacks = "origin's %s lacks the merge of %s (%.7s); it starts once that is there"
			return run.PreflightFailure{Reason: fmt.Sprintf(lacks, base.Name, d.Run, d.Commit)}
		}
	}
	return c.setupFailure(r, factory.CheckBranchFree(r.Build().FactoryID, base.Features))
}

// checkExisting checks the checkout that a feature already has: its own, or the user's.
func (c *Checker) checkExisting(ctx context.Context, r run.Run) run.PreflightFailure {
	checkout := factory.Checkout{Root: cmp.Or(r.FactoryRoot(), c.Dir.OwnCheckout(r.ID))}
	err := cmp.Or(c.checkNotMoved(r), factory.CheckDisk(checkout.Root))
	if r.InPlace() {
		checkout, err = factory.Inspect(ctx, r.Repo)
		err = cmp.Or(err, checkout.Check(), checkout.CheckLocalBase(r.Base))
	}
	if err == nil && (r.State == run.Starting || r.AwaitsLaunch()) {
		findCLI := func() factory.CLI { return c.Settings.Current().FindCLI(r.Host, r.Repo) }
		err = checkout.CheckID(r.Build().FactoryID, r.Profile.Mode, c.Dir.LockOwners(r), findCLI)
	}
	return c.setupFailure(r, err)
}

// OpenResolver opens the resolver of a queued run's base. If it cannot, it returns the failure
// that the run's launch would meet too, or else an error that concerns only the resolver.
func (c *Checker) OpenResolver(ctx context.Context, e *runs.Entry) (*confinement.Resolver, run.PreflightFailure, error) {
	r := *e.Run()
	env, failure := c.checkMachine(ctx, e)
	if failure.Reason != "" {
		return nil, failure, nil
	}
	// Other tickets share the resolver, so it must not be one that a model has written on the branch below.
	base, failure := c.fetchBase(ctx, r, r.Base, env)
	if failure.Reason != "" {
		return nil, failure, nil
	}
	current := c.Settings.Current()
	resolver, err := confinement.OpenResolver(ctx, *current, current.RepoAt(r.Repo), env, &base)
	if err != nil {
		return nil, c.tryCheckout(ctx, r, &base), err
	}
	return resolver, failure, nil
}
