package tickets

import (
	"context"
	"fmt"
	"slices"

	"feature-factory/prime/issues"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
)

// addBlockers adds to a reading what the run must wait for, because other issues block its own.
func (rd *Reader) addBlockers(ctx context.Context, e *runs.Entry, read *run.TicketRead) error {
	r := e.Run()
	blockers, err := rd.Issues.Blockers(ctx, r.Request, read.Issue, e.CallerEnv())
	for _, blocker := range blockers {
		name := issues.Of(blocker)
		dropped := blocker.StateReason == "not_planned" || blocker.StateReason == "duplicate"
		switch {
		case blocker.Open:
			if first := rd.runToComeAfter(ctx, r, name); first == "" {
				read.BlockedBy = append(read.BlockedBy, name)
			} else if !slices.Contains(r.Prerequisites.Unmerged(), first) {
				read.After = append(read.After, first)
			}
		// One that had been dropped by the time the run was asked for is no news to its asker.
		case dropped && slices.Contains(r.Prerequisites.Ticket.BlockedBy, name):
			read.BlockedBy = append(read.BlockedBy, name)
			read.Undecided = fmt.Sprintf("its issue is blocked by %s, which was closed without being done. "+
				"Remove that relationship on GitHub, or cancel the run.", name)
		}
	}
	return err
}

// runToComeAfter returns the run whose merge would end an issue's blocking of r, or "" if there is none yet.
func (rd *Reader) runToComeAfter(ctx context.Context, r *run.Run, blocker run.Issue) string {
	found, _ := rd.Runs.Named(blocker.String()) // The next reading tries again.
	for _, first := range found {
		after := []string{first.ID}
		if rd.Dependencies.Check(ctx, after) == nil && rd.Dependencies.CheckCycle(r.ID, after) == nil {
			return first.ID
		}
	}
	return ""
}
