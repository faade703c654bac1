package peer

import (
	"context"
	"errors"
	"slices"
	"strings"

	"feature-factory/mesh"
	"feature-factory/mesh/ask"
	"feature-factory/prime/run"
)

// updateJob writes a run's progress to the thread's job, if it is one.
func (p *peer) updateJob(ctx context.Context, t *thread, v ask.View) {
	if t.Job.ID == "" || v.State == run.Ended {
		return
	}
	update := mesh.JobUpdate{Job: t.Job.ID, Attempt: t.Job.Attempt, State: "running", Phase: string(v.Phase), Note: v.Line()}
	if v.State == run.Waiting {
		update.State = "awaiting_input"
	}
	_ = p.client.UpdateJob(ctx, update) // like any status, it is overtaken by the next
}

// watchJob cancels a thread's runs if its job is cancelled, of which no daemon sends word.
func (p *peer) watchJob(ctx context.Context, t *thread) {
	for sleep(ctx, p.Pace.JobPoll) {
		if cancelled, _ := p.client.JobCancelled(ctx, t.Job.ID); cancelled { // on an error, the next look will do
			p.cancelRuns(t, run.Party{Name: "its job"})
			return
		}
	}
}

// endJob writes the end to the thread's job, if it is one. An ack alone would leave it open.
func (p *peer) endJob(ctx context.Context, t *thread, text string, views []ask.View) {
	if t.Job.ID == "" {
		return
	}
	all := func(outcome run.Outcome) bool {
		return !slices.ContainsFunc(views, func(v ask.View) bool { return v.Outcome != outcome })
	}
	state := "failed"
	switch {
	case strings.HasPrefix(text, "refused:") || strings.HasPrefix(text, "nothing started:"):
	case all(run.Completed) && len(views) == len(t.Follows):
		state = "completed"
	case all(run.Cancelled):
		state = "cancelled"
	}
	_ = persist(ctx, func() error { // fails only when we stop, and the next start comes here again
		err := p.client.UpdateJob(ctx, mesh.JobUpdate{Job: t.Job.ID, Attempt: t.Job.Attempt, State: state, Summary: text})
		if errors.Is(err, mesh.ErrAway) {
			return err
		}
		if !errors.Is(err, mesh.ErrClosed) {
			p.warn(err, "cannot end a job", "job", t.Job.ID)
		}
		return nil
	})
}
