package desk

import (
	"context"
	"slices"

	"feature-factory/prime/run"
)

func (d Desk) revise(ctx context.Context, c call) (Reply, error) {
	if err := refuseOption(c); err != nil {
		return Reply{}, err
	}
	text, err := d.textOf(c)
	if err != nil {
		return Reply{}, err
	}
	return d.admitted(d.service.Admitter.Revise(ctx, c.asker, c.run.Root(), text))
}

// intendedRun returns the run that a command which names one is for. People go on calling
// a pull request by its first run, or by its ticket, while a revision works on it.
func (d Desk) intendedRun(c call) run.Run {
	r := c.run
	switch {
	case r.PullRef().URL == "" || r.IsRevision() || r.AwaitsReview() || c.Seq != 0:
		return r
	case (c.Verb == Approve || c.Verb == Changes) && c.Gate != run.PushGate && d.CurrentAccess().reviews(r, c.caller.Principal):
		return r // these are the words of a review, which may be late
	case c.Verb == Steer, c.Verb == Approve, c.Verb == Changes:
	case (c.Verb == Cancel || c.Verb == Stop) && r.State == run.Ended:
	default:
		return r
	}
	live := d.read.Runs.LiveRevisions(r.ID)
	if i := slices.IndexFunc(live, func(r *run.Run) bool { return r.State != run.Queued || len(live) == 1 }); i >= 0 {
		return *live[i]
	}
	return r
}
