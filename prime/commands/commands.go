// Package commands carries out what people say to live runs: steer, answer, reorder and cancel.
//
// It guarantees that a command which is repeated under the same key takes effect once, that a cancel
// works even if the journal cannot be written, and that an approval is only ever for the commit that was shown.
package commands

import (
	"cmp"
	"errors"

	"feature-factory/prime/guarding"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/scheduler"
	"feature-factory/prime/workspace"
)

// Commands gives commands to runs. It is safe for concurrent use.
type Commands struct {
	Runs      *runs.Table
	Stops     *guarding.Stops
	Scheduler *scheduler.Scheduler
	Workspace workspace.Finder
}

// Apply gives a run a [run.Cancel], [run.Steer], [run.Answer] or [run.Reorder], and returns the run.
func (c *Commands) Apply(a runs.Asker, id string, in run.Input) (run.Run, error) {
	if r, done := c.Runs.AlreadyDone(a.Key); done {
		return r, nil
	}
	e := c.Runs.Entry(id)
	if e == nil {
		tx := c.Runs.Begin()
		defer tx.End()
		e = c.Runs.Entry(id) // The run may have been resumed meanwhile.
		if e == nil {
			return tx.AmendEnded(id, in, a.Key) // The rules decide what the input means for an ended run.
		}
	}
	err := c.apply(e, in, a.Key)
	r := *e.Run()
	cancel, isCancel := guarding.AsCancel(in)
	stoppedFollowing := err == nil && !r.HasDriver() && r.State == run.Finishing
	if isCancel && stoppedFollowing {
		// The run's loop would cancel them too, but not while the journal cannot be written.
		c.CancelRevisions(r, cancel)
	}
	return r, err
}

// apply applies an input. A cancel that the journal does not take, or that is for another machine, is left
// as a stop record instead.
func (c *Commands) apply(e *runs.Entry, in run.Input, key string) error {
	defer e.Wake()
	_, err := c.Runs.ApplyCommand(e, in, key)
	cancel, isCancel := guarding.AsCancel(in)
	switch {
	case isCancel && errors.Is(err, runs.ErrAway):
		return c.Stops.Keep(cancel, e.Run())
	case isCancel && runs.NotStored(err):
		return c.Stops.Cancel(guarding.Cancellation{Cancel: cancel, Runs: []*run.Run{e.Run()}})
	default:
		return err
	}
}

// CancelRevisions cancels the revisions that must end with a run.
func (c *Commands) CancelRevisions(parent run.Run, cancel run.Cancel) {
	for _, r := range c.Runs.LiveRevisions(parent.ID) {
		mustEnd := parent.Recalls(r) && r.State != run.Finishing
		if e := c.Runs.Entry(r.ID); e != nil && mustEnd {
			_ = c.apply(e, cancel, "") // The parent cannot end before its revision, and so tries again.
		}
	}
}

// CancelAll cancels every live run that the asker controls.
func (c *Commands) CancelAll(a runs.Asker, reason string) ([]run.Run, error) {
	tx := c.Runs.Begin() // Without the Tx, the queue would refill the slots as fast as they are freed.
	defer tx.End()
	unstored := guarding.Cancellation{Cancel: run.Cancel{By: a.Principal, Reason: reason}}
	ids, repeated := c.Runs.Chosen(a.Key)
	if !repeated {
		ids, unstored.Everything = c.cancellable(a)
		c.Runs.NoteChosen(a.Key, ids)
		if a.Local {
			c.Stops.NoteCancelAll(tx)
		}
	}

	var elsewhere []*run.Run
	for _, id := range ids {
		e, key := c.Runs.Entry(id), a.For(id).Key
		if e == nil || (repeated && c.isDone(key)) {
			continue
		}
		if len(unstored.Runs) > 0 { // The journal has just failed, and each try could take seconds.
			unstored.Runs = append(unstored.Runs, e.Run())
			continue
		}
		switch _, err := c.Runs.ApplyCommand(e, unstored.Cancel, key); {
		case errors.Is(err, runs.ErrAway):
			elsewhere = append(elsewhere, e.Run())
		case runs.NotStored(err):
			unstored.Runs = append(unstored.Runs, e.Run())
		}
		e.Wake()
	}
	err := c.Stops.Keep(unstored.Cancel, elsewhere...)
	if len(unstored.Runs) > 0 {
		err = cmp.Or(c.Stops.Cancel(unstored), err)
	}
	return c.Runs.GetAll(ids...), err
}

// cancellable returns the runs that an asker's `cancel all` is about, and whether the asker controls every live run.
func (c *Commands) cancellable(a runs.Asker) (ids []string, everything bool) {
	everything = true
	for _, r := range c.Runs.Live() {
		if !a.Controls(*r) {
			everything = false
		} else if r.MayGoOn() {
			ids = append(ids, r.ID)
		}
	}
	return ids, everything
}

func (c *Commands) isDone(key string) bool {
	_, done := c.Runs.AlreadyDone(key)
	return done
}

// Pause keeps the queue from starting any run until `resume all`.
func (c *Commands) Pause(by run.Principal, reason string) error { return c.Scheduler.Pause(by, reason) }
