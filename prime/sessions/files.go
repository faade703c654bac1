package sessions

import (
	"bytes"
	"context"
	"io"
	"path/filepath"
	"slices"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/run"
	"feature-factory/prime/util/files"
	"feature-factory/profiles"
)

// readClone reads the head of a revision's branch. That matters only from its gate until its push.
func (c *Controller) readClone(ctx context.Context, r *run.Run, revision run.Revision, snapshot *run.Snapshot) {
	approved := revision.Stage == run.Pushing && revision.ApprovedHead != ""
	if c.task == nil && (r.State == run.Waiting || approved) {
		snapshot.Clone.Head = c.watcher.Branch.Read(ctx, c.cfg.Dir.WorkDir(*r), r.PullRef().Branch).Commit
	} else {
		c.watcher.Branch.Stop()
	}
}

// readSandbox reads the feature skill's files.
func (c *Controller) readSandbox(ctx context.Context, r *run.Run, feature run.Feature, snapshot *run.Snapshot) {
	owners := c.cfg.Dir.LockOwners(*r)
	c.watcher.Repo = r.FactoryRoot() // Its checkout may have been made since the last poll.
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
}

// findFactoryID looks for the run's files under another id than was predicted, since it is the driver that chooses one.
func (c *Controller) findFactoryID(r *run.Run, owners []string, stopped bool) string {
	for id, owner := range factory.Recent(r.FactoryRoot(), r.Asked) {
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
	state := (&factory.Watcher{Repo: r.FactoryRoot(), ID: id}).Read()
	others, err := c.cfg.Runs.ByFactoryID(id)
	taken := slices.ContainsFunc(others, func(other run.Run) bool {
		return other.FactoryRoot() == r.FactoryRoot() && other.ID != r.ID
	})
	olderThanAsk := state.Created.Before(r.Asked.Truncate(time.Second))
	if err != nil || taken || olderThanAsk {
		return false
	}
	f, err := files.OpenRegular(filepath.Split(c.cfg.Dir.Transcript(r.ID)))
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 4<<20)) // Whatever could be read is enough to search.
	return bytes.Contains(start, []byte(state.Dir))
}
