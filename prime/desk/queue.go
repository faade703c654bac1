package desk

import (
	"context"

	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

func (d Desk) urgent(_ context.Context, c call) (Reply, error) {
	if err := checkUrgent(c.run); err != nil {
		return Reply{}, err
	}
	return d.apply(c, run.Reorder{By: c.caller.Principal, Urgent: !c.Undo, Unurge: c.Undo})
}

func checkUrgent(r run.Run) error {
	// An urgent run may have started meanwhile, and a repetition of the command must not be refused for that.
	alreadyUrgent := r.State != run.Ended && r.Queueing.Urgent
	if r.State != run.Queued && !alreadyUrgent {
		return refusal.New("%s is %s, and only a queued run can be moved ahead", r.ID, r.State).
			Then("Nothing was changed. To ask for new work ahead of the queue: run: --urgent <request>")
	}
	return nil
}

func (d Desk) pause(_ context.Context, c call) (Reply, error) {
	err := d.stopper.Pause(c.caller.Principal, c.Text)
	return Reply{Load: d.Load()}, err
}
