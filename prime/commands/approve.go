package commands

import (
	"context"
	"strings"
	"time"

	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
)

// showingLimit is how long a refused approval waits for its gate to be shown again.
const showingLimit = 3 * time.Second

// Approve is [Commands.Apply] for an approval. It refuses one if the branch has moved since the gate was shown.
// commit is the start of the id of the only commit that may be approved, or "" for whichever was shown.
func (c *Commands) Approve(ctx context.Context, a runs.Asker, id string, in run.Answer, commit string) (run.Run, error) {
	if r, done := c.Runs.AlreadyDone(a.Key); done {
		return r, nil
	}
	r, err := c.Runs.Get(id)
	if err != nil {
		return r, err
	}
	var shown string
	if r.State == run.Waiting {
		shown = r.Wait.Commit
	}
	if shown != "" {
		if head := c.Workspace.Head(ctx, r); head != "" && head != shown {
			c.awaitNextShowing(ctx, r)
			return r, run.BranchMoved(id, head)
		}
	}
	switch {
	case commit == "":
		// The approval is for whichever commit was shown.
	case shown == "":
		return r, refusal.New("%s is at no gate that shows a commit", id).Then("Nothing was decided. See: status %s", id)
	case !strings.HasPrefix(shown, strings.ToLower(commit)):
		return r, refusal.New("the %s gate of %s shows commit %.7s, not %s", r.Wait.Gate, id, shown, commit).
			Then("Nothing was decided. Read it with `diff %s`, and answer again.", id)
	case in.Seq == 0: // This ties the approval to the showing whose commit has just been compared.
		in.Seq = r.Wait.Seq
	}
	return c.Apply(a, id, in)
}

// awaitNextShowing waits a moment for a run to show its gate again with the new commit, so that the next command finds that.
func (c *Commands) awaitNextShowing(ctx context.Context, outdated run.Run) {
	ctx, cancel := context.WithTimeout(ctx, showingLimit)
	defer cancel()
	if e := c.Runs.Entry(outdated.ID); e != nil {
		e.Wake()
	}
	c.Runs.Await(ctx, outdated.ID, func(r *run.Run) bool { return r.Wait.Seq != outdated.Wait.Seq })
}
