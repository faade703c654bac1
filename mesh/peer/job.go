package peer

import (
	"context"
	"errors"
	"slices"
	"sync"

	"feature-factory/mesh/repowire"
	"feature-factory/mesh/wording"
	"feature-factory/prime/run"
	"feature-factory/prime/util/sleep"
)

// updateJob writes a run's progress to the repowire job, if the message is one.
func (p *peer) updateJob(ctx context.Context, in *inbound, v wording.View) {
	if !in.isJob() || v.State == run.Ended {
		return
	}
	update := repowire.JobUpdate{
		Job: in.Job.ID, Attempt: in.Job.Attempt, State: "running", Phase: string(v.Phase), Note: v.Line(),
	}
	if v.State == run.Waiting {
		update.State = "awaiting_input"
	}
	_ = p.client.UpdateJob(ctx, update) // The next update makes up for one that is lost.
}

// watchJob cancels a job's runs if the job is cancelled or expires. It polls, since no daemon
// sends word of that. The function that it returns ends the polling, and may be called again.
func (p *peer) watchJob(ctx context.Context, in *inbound) (stop func()) {
	if !in.isJob() {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var polling sync.WaitGroup
	polling.Go(func() { p.pollJob(ctx, in) })
	return func() {
		cancel()
		polling.Wait()
	}
}

func (p *peer) pollJob(ctx context.Context, in *inbound) {
	for sleep.For(ctx, p.Pace.JobPoll) == nil {
		cause, _ := p.client.JobStopped(ctx, in.Job.ID) // After an error, the next poll will do.
		switch cause {
		case repowire.JobCancelled:
			p.cancelRuns(in, run.Principal{Name: "its job"})
			return
		case repowire.JobExpired:
			p.cancelRuns(in, run.Principal{Name: "its job's deadline"})
			return
		}
	}
}

// jobState returns the last state of a job whose runs have ended. refused says that some of its work got no run.
func jobState(views []wording.View, refused bool) string {
	all := func(outcome run.Outcome) bool {
		return !slices.ContainsFunc(views, func(v wording.View) bool { return v.Outcome != outcome })
	}
	switch {
	case all(run.Completed) && !refused:
		return "completed"
	case all(run.Cancelled) && len(views) > 0:
		return "cancelled"
	default:
		return "failed"
	}
}

// endJob ends the repowire job, if the message is one. An ack alone would leave
// the job open. It fails only if ctx is done first.
func (p *peer) endJob(ctx context.Context, in *inbound, state, text string) error {
	if !in.isJob() {
		return nil
	}
	err := whileAway(ctx, func() error {
		return p.client.UpdateJob(ctx, repowire.JobUpdate{Job: in.Job.ID, Attempt: in.Job.Attempt, State: state, Summary: text})
	})
	if err != nil && ctx.Err() != nil {
		return err
	}
	if !errors.Is(err, repowire.ErrClosed) {
		p.warn(err, "cannot end a job", "job", in.Job.ID)
	}
	return nil
}
