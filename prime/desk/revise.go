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
	return d.admissionReply(d.service.Admitter.Revise(ctx, c.asker, c.run.Root(), text))
}

// intendedRun returns the run that a command which names one is for. People go on calling
// a pull request by its first run, or by its ticket, while a revision works on it.
func (d Desk) intendedRun(c call) run.Run {
	r := c.run
	if r.PullRef().URL == "" || r.IsRevision() || r.AwaitsReview() || c.Seq != 0 {
		return r
	}
	decides := c.Verb == Approve || c.Verb == Changes
	if decides && c.Gate != run.PushGate && d.CurrentAccess().reviews(r, c.caller.Principal) {
		return r // This is the reviewer's answer, perhaps a late one, and must not decide a revision's gate.
	}
	stopsEndedRun := (c.Verb == Cancel || c.Verb == Stop) && r.State == run.Ended
	forRevision := decides || c.Verb == Steer || stopsEndedRun
	if !forRevision {
		return r
	}
	live := d.read.Runs.LiveRevisions(r.ID)
	isMeant := func(revision *run.Run) bool { return revision.State != run.Queued || len(live) == 1 }
	if i := slices.IndexFunc(live, isMeant); i >= 0 {
		return *live[i]
	}
	return r
}
