package peer

import (
	"context"
	"errors"
	"slices"

	"feature-factory/mesh/repowire"
	"feature-factory/mesh/wording"
	"feature-factory/prime/run"
	"feature-factory/prime/util/sleep"
)

// updateJob writes a run's progress to the thread's job, if it is one.
func (p *peer) updateJob(ctx context.Context, t *thread, v wording.View) {
	if t.Job.ID == "" || v.State == run.Ended {
		return
	}
	update := repowire.JobUpdate{Job: t.Job.ID, Attempt: t.Job.Attempt, State: "running", Phase: string(v.Phase), Note: v.Line()}
	if v.State == run.Waiting {
		update.State = "awaiting_input"
	}
	_ = p.client.UpdateJob(ctx, update) // like any status, it is overtaken by the next
}

// watchJob cancels a thread's runs if its job is cancelled or expires, of which no daemon sends word.
func (p *peer) watchJob(ctx context.Context, t *thread) {
	for sleep.For(ctx, p.Pace.JobPoll) == nil {
		switch stop, _ := p.client.JobStopped(ctx, t.Job.ID); stop { // on an error, the next look will do
		case repowire.JobCancelled:
			p.cancelRuns(t, run.Party{Name: "its job"})
			return
		case repowire.JobExpired:
			p.cancelRuns(t, run.Party{Name: "its job's deadline"})
			return
		}
	}
}

// jobState returns how a job ends whose runs ended so, and which may have had work refused.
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

// endJob writes the end to the thread's job, if it is one. An ack alone would
// leave it open. It fails only if ctx is done first.
func (p *peer) endJob(ctx context.Context, t *thread, state, text string) error {
	if t.Job.ID == "" {
		return nil
	}
	err := whileAway(ctx, func() error {
		return p.client.UpdateJob(ctx, repowire.JobUpdate{Job: t.Job.ID, Attempt: t.Job.Attempt, State: state, Summary: text})
	})
	if err != nil && ctx.Err() != nil {
		return err
	}
	if !errors.Is(err, repowire.ErrClosed) {
		p.warn(err, "cannot end a job", "job", t.Job.ID)
	}
	return nil
}
