package preflight

import (
	"cmp"
	"context"
	"fmt"

	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
)

// needsCheckout reports whether a feature is to get a checkout of the base as origin has it now.
// Once the feature skill has made files in one, the run no longer depends on its base.
func needsCheckout(r *run.Run) bool {
	return !r.IsRevision() && !r.InPlace() && !factory.HasRuns(r.Build().Checkout)
}

// checkOut gives a run its own checkout, if the base is fit to build on.
func (c *Checker) checkOut(ctx context.Context, e *runs.Entry, env []string) run.PreflightFailure {
	r := *e.Run()
	base, failure := c.fetchBase(ctx, r, env)
	if failure.Reason == "" {
		failure = c.checkBaseFor(ctx, r, &base)
	}
	if failure.Reason != "" {
		return failure
	}
	made := run.CheckedOut{Dir: c.Dir.OwnCheckout(r.ID)}
	var local []string
	if c.Settings.Current().RepoAt(r.Repo).URL == "" { // A checkout of ours has nothing that origin has not had.
		local = factory.LocalPaths
		made.Unpushed = base.Unpushed(ctx)
	}
	err := base.CheckOut(ctx, made.Dir, local)
	if err == nil {
		_, err = c.Runs.Apply(e, made)
	}
	return c.setupFailure(r, err)
}

// fetchBase fetches a run's base, and checks what would keep any run from building on it.
func (c *Checker) fetchBase(ctx context.Context, r run.Run, env []string) (clone.Base, run.PreflightFailure) {
	repo := c.Settings.Current().RepoAt(r.Repo)
	if err := c.Checkouts.Find(ctx, repo); err != nil {
		return clone.Base{}, c.setupFailure(r, err)
	}
	base, err := c.Checkouts.FetchBase(ctx, repo, r.Base, env)
	if err != nil {
		return base, c.baseFailure(r, err)
	}
	files, err := base.Files(ctx)
	if err == nil {
		err = files.Check(ctx, r.Base, r.Repo)
	}
	return base, c.setupFailure(r, err)
}

// checkBaseFor checks that origin has the merges that a run comes after, and has room for its branch.
func (c *Checker) checkBaseFor(ctx context.Context, r run.Run, base *clone.Base) run.PreflightFailure {
	for _, d := range r.Prerequisites.After {
		if d.Commit != "" && !base.Contains(ctx, d.Commit) {
			const lacks = "origin's %s lacks the merge of %s (%.7s); it starts once that is there"
			return run.PreflightFailure{Reason: fmt.Sprintf(lacks, r.Base, d.Run, d.Commit)}
		}
	}
	return c.setupFailure(r, factory.CheckBranchFree(r.Build().FactoryID, base.Features))
}

// checkExisting checks the checkout that a feature already has: its own, or the user's.
func (c *Checker) checkExisting(ctx context.Context, r run.Run) run.PreflightFailure {
	checkout := factory.Checkout{Root: r.FactoryRoot()}
	err := factory.CheckDisk(checkout.Root)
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
