package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
)

// answerLimit is how long the service gets to answer what can also be done without it.
const answerLimit = 5 * time.Second

// doRegardless carries out a request through the service if that works, and otherwise on standby.
func (c *Client) doRegardless(ctx context.Context, req desk.Command) (desk.Reply, error) {
	service := c.Direct()
	if req.Verb.Reads() { // for a cancel, a service that was started first would begin to launch the queue
		service.Start = c.Start
	}
	limited, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	reply, cause := doMethod.call(limited, service, req)
	_, otherVersion := errors.AsType[versionError](cause)
	switch {
	case cause == nil, refusal.Is(cause), otherVersion, ctx.Err() != nil:
		return reply, cause
	case limited.Err() != nil:
		cause = fmt.Errorf("the service has not answered in %v", answerLimit)
	}

	d, err := c.Standby(ctx)
	if err != nil {
		return desk.Reply{}, errors.Join(cause, err)
	}
	defer d.Close()
	reply, err = d.Do(ctx, c.caller(), req)
	if reply.Standby = cause.Error(); err == nil && !req.Verb.Reads() && c.Start != nil && errors.Is(cause, ErrNoService) {
		// Only a service can tell the askers.
		service.Start, reply.Standby = c.Start, ""
		if _, err := service.Info(ctx); err != nil {
			reply.Standby = err.Error()
		}
	}
	return reply, err
}
