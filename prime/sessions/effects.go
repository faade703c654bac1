package sessions

import (
	"cmp"
	"context"
	"errors"

	"feature-factory/prime/agent"
	"feature-factory/prime/run"
)

// These methods, and [Controller.Open], carry out the effects on a session, and give the run each result.
// If one returns an error, the loop must wait a moment before it polls the run again.

func (c *Controller) connect(ctx context.Context, r run.Run) (err error) {
	if c.client == nil {
		c.client, err = agent.Dial(ctx, c.cfg.Dir.Socket(r))
	}
	return err
}

func (c *Controller) disconnect() {
	if c.client != nil {
		c.client.Close()
		c.client = nil
	}
}

// Send gives the driver a message.
func (c *Controller) Send(ctx context.Context, r run.Run, message run.Send) error {
	if err := c.publishPermit(r); err != nil { // A driver that is sent an approval pushes at once.
		c.record(ctx, run.Sent{Failure: err.Error()})
		return err
	}
	// Cutting a send short would cost the session, so even a stopping service waits for it.
	sending, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*callLimit)
	defer cancel()
	send := c.client.Prompt
	if message.AsSteer {
		send = c.client.Steer
	}
	err := send(sending, r.Session().ActiveID, message.Text)
	if err == nil {
		c.record(ctx, run.Sent{})
		return nil
	}
	c.disconnect()
	failure := c.quote(err.Error())
	c.record(ctx, run.Sent{Failure: failure, Cause: agent.CauseOf(err), Unconfirmed: errors.Is(err, agent.ErrUnconfirmed)})
	return errors.New(failure)
}

// Interrupt aborts the driver's turn.
func (c *Controller) Interrupt(ctx context.Context, r run.Run) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	return c.client.Abort(ctx, r.Session().ActiveID)
}

// Close ends the session, its daemon and every other process of the run.
func (c *Controller) Close(ctx context.Context, r run.Run) error {
	if err := cmp.Or(c.endSession(ctx, r), ctx.Err()); err != nil {
		return err
	}
	c.record(ctx, run.Closed{})
	return nil
}

func (c *Controller) endSession(ctx context.Context, r run.Run) error {
	c.disconnect()
	if err := c.cfg.Records.EndSession(ctx, c.cfg.Dir.Place(r)); err != nil {
		return err
	}
	c.cleanUpAfterWardens(r)
	return nil
}
