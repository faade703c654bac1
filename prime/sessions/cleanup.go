package sessions

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/gateway"
	"feature-factory/prime/processes"
	"feature-factory/prime/run"
	"feature-factory/prime/storage"
	"feature-factory/prime/util/files"
)

// cleanUp removes the files that a run which is about to end has no more use for.
func (c *Controller) cleanUp(ctx context.Context, r run.Run) {
	if r.Session().Count > 0 || r.IsRevision() {
		build := r.Build()
		build.FactoryID = c.watcher.ID // This very poll may have found the id that the driver chose.
		c.recorder.StoreFinal(ctx, r.WithBuild(build))
		c.removeTempDir(ctx, r)
		if c.cleanUpAfterWardens(r) && r.End.Outcome == run.Completed { // Any other run may be resumed in its home.
			_ = files.RemoveAll(ctx, c.cfg.Dir.Home(r.ID)) // What stays goes with `clean`.
		}
		if r.End.Outcome == run.Completed { // The gateway has a copy of all that it has relayed, large files included.
			_ = gateway.RemoveRelays(ctx, c.wardenFolder(&r).Gateway()) // What stays goes with `clean`.
		}
		_ = c.wardenFolder(&r).ForgetRefusals() // The run has them now.
	}
	c.trimCheckout(ctx, r)
	if !r.IsRevision() || r.End.Outcome != run.Completed {
		return
	}
	c.removeClone(ctx, r)
	if r.Revision().Pushed && !r.Dependent() {
		until, err := c.cfg.FollowPush(ctx, c.entry)
		if err != nil {
			c.cfg.Log.Warn("cannot follow its push", "run", r.ID, "error", err)
		} else if until != "" {
			c.record(ctx, run.PushFollowed{Until: until})
		}
	}
}

// trimCheckout deletes the files of the base from a run's own checkout, once no driver can come back to them.
// Its commits, and the feature skill's folders, stay.
func (c *Controller) trimCheckout(ctx context.Context, r run.Run) {
	checkout := r.Build().Checkout
	if checkout == "" || factory.HasRuns(checkout) && !r.Build().Skill.Status.Final() {
		return
	}
	entries, _ := os.ReadDir(checkout) // What stays goes with `clean`.
	for _, entry := range entries {
		if entry.Name() != ".git" && !slices.Contains(factory.OwnFolders, entry.Name()) {
			_ = files.RemoveAll(ctx, filepath.Join(checkout, entry.Name()))
		}
	}
}

// lastEnvironment returns the environment by which the run's files are found. With a broken env file, it is the service's.
func (c *Controller) lastEnvironment(r run.Run) []string {
	current := c.cfg.Settings.Current()
	if env, err := current.EnvironmentAt(r.Repo, c.entry.CallerEnv()); err == nil {
		return env
	}
	return current.Environ
}

// cleanUpAfterWardens reports whether it has succeeded.
func (c *Controller) cleanUpAfterWardens(r run.Run) bool {
	err := c.launch(r, c.lastEnvironment(r)).CleanUp()
	if err != nil {
		c.cfg.Log.Warn("cannot clean up after its warden", "run", r.ID, "error", err)
	}
	return err == nil
}

func (c *Controller) removeTempDir(ctx context.Context, r run.Run) {
	if err := files.RemoveAll(ctx, processes.TempDir(r.ID, c.lastEnvironment(r))); err != nil {
		c.cfg.Log.Warn("cannot remove its temporary files", "run", r.ID, "error", err)
	}
}

// clone returns a revision's clone, for work on it that needs no remote.
func (c *Controller) clone(r run.Run) clone.Revision {
	return clone.Revision{Dir: c.cfg.Dir.Clone(r.ID), Env: c.cfg.Settings.Current().Environ, Confinement: c.cfg.Dir.Inspection(r)}
}

// removeClone deletes the clone of a completed revision, unless it holds work that exists nowhere else.
func (c *Controller) removeClone(ctx context.Context, r run.Run) {
	own := c.clone(r)
	if !files.Exists(own.Dir) {
		return
	}
	if r.Revision().Pushed { // A crash may have kept the push from noting that it landed.
		own.NoteLanded(ctx, r.Revision().Head)
	}
	var kept run.CloneKept
	if why := own.Unsaved(ctx); why != "" {
		kept = run.CloneKept{Dir: own.Work(), Why: c.watcher.Secrets.Hide(why)}
	}
	if ctx.Err() != nil {
		return
	}
	if kept != r.Revision().Kept {
		c.record(ctx, kept)
	}
	if kept != (run.CloneKept{}) {
		return
	}
	if err := storage.Discard(ctx, c.cfg.Dir, own.Dir); err != nil {
		c.cfg.Log.Warn("cannot remove its clone", "run", r.ID, "error", err)
	}
}
