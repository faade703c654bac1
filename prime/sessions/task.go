package sessions

import (
	"context"
	"time"

	"feature-factory/prime/clone"
	"feature-factory/prime/processes"
	"feature-factory/prime/refusal"
	"feature-factory/prime/revising"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/util/clock"
)

// A task is a [revising.Task] under way. It can take many minutes, so it has
// a goroutine of its own, and the run's loop goes on enforcing the caps.
type task struct {
	stop   context.CancelFunc
	result chan run.Input // it gets nil if the task was stopped with nothing to report
}

func (t *task) isDone() bool { return t != nil && len(t.result) > 0 }

// StartTask starts the task of a revision's stage. A later [Controller.Poll] gives the run its result.
func (c *Controller) StartTask(ctx context.Context, r run.Run, effect run.StartTask) error {
	if !c.passesPreflight(ctx, r) {
		return ctx.Err()
	}
	r = c.asChecked(r)
	env, envErr := c.cfg.Preflight.Environment(c.entry)
	c.noteSecrets(ctx, env)
	work := revising.Task{
		Config:   c.cfg.Revising,
		Run:      r,
		Revision: effect.Revision,
		Env:      processes.OwnEnv(r.ID, env),
		Hide:     c.watcher.Secrets,
	}

	ctx, stop := context.WithCancel(ctx)
	t := &task{stop: stop, result: make(chan run.Input, 1)}
	c.task = t
	go func() {
		defer c.entry.Wake()
		c.backOff(ctx, effect.Revision.Failing)
		var result run.Input
		err := processes.MakeTempDir(r.ID, env)
		if envErr != nil {
			err = refusal.Mendable(envErr)
		}
		if err == nil {
			work.Confinement, err = c.confineTask(ctx, r, env)
		}
		if err == nil {
			result, err = work.Do(ctx)
		}
		c.endLeftovers(ctx, r.ID)
		switch {
		case err == nil:
			t.result <- result
		case ctx.Err() != nil:
			t.result <- nil
		default:
			t.result <- work.Failure(err)
		}
	}()
	return nil
}

// confineTask returns the confinement of a task. A failure to prepare it, as on a full disk, is no fault of the revision's.
func (c *Controller) confineTask(ctx context.Context, r run.Run, env []string) (*clone.Confinement, error) {
	launch := c.launch(r, env)
	if err := launch.CheckBranch(); err != nil { // Waiting would not mend this.
		return nil, err
	}
	confinement, err := launch.Work(ctx)
	if err != nil {
		return nil, refusal.Mendable(err)
	}
	return confinement, nil
}

// backOff waits before a task that has been failing: half as long as it has failed, up to a minute.
func (c *Controller) backOff(ctx context.Context, failingSince time.Time) {
	if !failingSince.IsZero() {
		delay := min(max(clock.Since(c.cfg.Clock, failingSince)/2, runs.RetryDelay), time.Minute)
		_ = clock.Sleep(ctx, c.cfg.Clock, delay) // If ctx is done, the task fails at once.
	}
}

// stopTask stops the run's task if it has one, and gives the run any result.
func (c *Controller) stopTask(ctx context.Context) {
	if c.task == nil {
		return
	}
	c.task.stop()
	result := <-c.task.result
	c.task = nil
	if result != nil {
		c.record(ctx, result)
	}
}

// endLeftovers ends what a task has left running, such as a server that verify started. It does so even if ctx is done.
func (c *Controller) endLeftovers(ctx context.Context, id string) {
	if err := c.cfg.Processes.EndAll(context.WithoutCancel(ctx), id); err != nil {
		c.cfg.Log.Warn("cannot end its processes", "run", id, "error", err)
	}
}
