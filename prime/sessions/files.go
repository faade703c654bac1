package sessions

import (
	"bytes"
	"context"
	"io"
	"os"
	"slices"
	"time"

	"feature-factory/prime/clone"
	"feature-factory/prime/dependencies"
	"feature-factory/prime/factory"
	"feature-factory/prime/processes"
	"feature-factory/prime/run"
	"feature-factory/prime/storage"
	"feature-factory/prime/util/files"
	"feature-factory/profiles"
)

// readClone reads the head of a revision's branch. That matters only from its gate until its push.
func (c *Controller) readClone(ctx context.Context, r *run.Run, revision run.Revision, snapshot *run.Snapshot) {
	approved := revision.Stage == run.Pushing && revision.ApprovedHead != ""
	if c.task == nil && (r.State == run.Waiting || approved) {
		snapshot.Clone.Head = c.watcher.Branch.Read(ctx, c.cfg.Dir.WorkDir(*r), r.PullRef().Branch).Commit
	} else {
		c.watcher.Branch = factory.BranchWatcher{}
	}
}

// readSandbox reads the feature skill's files.
func (c *Controller) readSandbox(ctx context.Context, r *run.Run, feature run.Feature, snapshot *run.Snapshot) {
	owners := c.cfg.Dir.LockOwners(*r)
	state := c.watcher.Read()
	launched := r.Session().ID != "" && r.State != run.Starting
	if !feature.Binding.Bound && launched && !slices.Contains(owners, state.Owner) {
		stopped := !snapshot.Session.Busy && !snapshot.Session.Children && state.Status == ""
		if id := c.findFactoryID(r, owners, stopped); id != "" {
			c.watcher.ID = id
			state = c.watcher.Read()
		}
	}
	state.Head = c.watcher.ReadHead(ctx, state)
	snapshot.Sandbox.Skill = state
	snapshot.Sandbox.Ours = slices.Contains(owners, state.Owner)
	if state.Mode == profiles.Gated && state.Status == factory.Running && state.Pending != "" {
		snapshot.Sandbox.Gate = factory.Present(state, c.watcher.Secrets)
	}
	if feature.Skill.Status == "" && state.Status != "" {
		snapshot.Sandbox.Lacks = missingMerge(ctx, r)
	}
}

// findFactoryID looks for the run's files under another id than was predicted, since it is the driver that chooses one.
func (c *Controller) findFactoryID(r *run.Run, owners []string, stopped bool) string {
	for id, owner := range factory.Recent(r.Repo, r.Asked) {
		// A driver can stop for a person, and give up its lock, between two polls.
		mayHaveLeft := owner == "" && stopped
		if slices.Contains(owners, owner) || (mayHaveLeft && c.workedIn(r, id)) {
			return id
		}
	}
	return ""
}

// workedIn reports whether the start of the transcript names the folder of
// that factory id, which was made after the ask and is no other run's.
func (c *Controller) workedIn(r *run.Run, id string) bool {
	state := (&factory.Watcher{Repo: r.Repo, ID: id}).Read()
	others, err := c.cfg.Runs.ByFactoryID(id)
	taken := slices.ContainsFunc(others, func(other run.Run) bool { return other.Repo == r.Repo && other.ID != r.ID })
	olderThanAsk := state.Created.Before(r.Asked.Truncate(time.Second))
	if err != nil || taken || olderThanAsk {
		return false
	}
	f, err := os.Open(c.cfg.Dir.Transcript(r.ID))
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 4<<20)) // Whatever could be read is enough to search.
	return bytes.Contains(start, []byte(state.Dir))
}

// missingMerge returns the id of a run whose merge the base still lacks now that the sandbox has been made, or "".
// It is the driver that fetches the base, and it may not have.
func missingMerge(ctx context.Context, r *run.Run) string {
	for d := range dependencies.MissingMerges(ctx, r) {
		if ctx.Err() == nil {
			return d.Run
		}
	}
	return ""
}

// cleanUp removes the files that a run which is about to end has no more use for.
func (c *Controller) cleanUp(ctx context.Context, r run.Run) {
	if r.Session().Count > 0 || r.IsRevision() {
		build := r.Build()
		build.FactoryID = c.watcher.ID // This very poll may have found the id that the driver chose.
		c.recorder.StoreFinal(ctx, r.WithBuild(build))
		c.removeTempDir(r)
	}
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

func (c *Controller) removeTempDir(r run.Run) {
	// With a broken env file, the usual place is tried.
	env, _ := c.cfg.Settings.Current().EnvironmentAt(r.Repo, c.entry.CallerEnv())
	if err := os.RemoveAll(processes.TempDir(r.ID, env)); err != nil {
		c.cfg.Log.Warn("cannot remove its temporary files", "run", r.ID, "error", err)
	}
}

// clone returns a revision's clone, for work on it that needs no remote.
func (c *Controller) clone(r run.Run) clone.Revision {
	return clone.Revision{Dir: c.cfg.Dir.Clone(r.ID), Env: c.cfg.Settings.Current().Environ}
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
