package dependencies

import (
	"context"
	"errors"
	"time"

	"feature-factory/prime/pull"
	"feature-factory/prime/run"
)

// ErrStranded says of a stacked pull request that its work has not reached the trunk, and never will by itself.
var ErrStranded = errors.New("was merged into a branch that had been merged already, so its work has gone no further")

// Carrier returns the run whose pull request has r's work, and that pull request as it was at some time after since.
// That is r's own, unless it was stacked and has been merged into the branch of one below it.
func (c *Checker) Carrier(ctx context.Context, r run.Run, since time.Time) (run.Run, pull.Request, error) {
	p, err := c.Pulls.Since(ctx, r, since)
	if err != nil || p.Status != pull.Merged || p.Base == r.Base {
		return r, p, err
	}
	for below := r; below.Prerequisites.Below().Run != ""; {
		if below, err = c.Runs.Get(below.Prerequisites.Below().Run); err != nil {
			return r, p, err
		}
		if below.PullRef().Branch != p.Base {
			continue
		}
		into, err := c.Pulls.Since(ctx, below, since)
		switch {
		case err != nil:
			return r, p, err
		case into.Status == pull.Merged && !tookAlong(into, p):
			return r, p, ErrStranded
		}
		return c.Carrier(ctx, below, since)
	}
	return r, p, nil // A person has had it merged somewhere else.
}

// tookAlong reports whether a merged pull request had the merge of another in it. GitHub's times are in whole seconds.
func tookAlong(merged, other pull.Request) bool {
	return merged.ClosedAt.After(other.ClosedAt) || merged.Head == other.MergeCommit
}
