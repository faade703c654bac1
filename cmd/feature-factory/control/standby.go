package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/sleep"
)

// answerLimit is how long the service gets to answer what can also be done without it.
const answerLimit = 5 * time.Second

var errSilent = fmt.Errorf("the service has not answered in %v", answerLimit)

// A Need says what a call needs of the desk that stands in for the service.
type Need struct {
	// Vital says that the call must be answered whatever state the settings, the journal
	// and the service are in, and whatever the service's version.
	Vital bool
	// Current says that it shows the runs' spend or progress, which takes a look at each session.
	Current bool
	// Changes says that it stops something. A service that was started for it would launch the queue.
	Changes bool
}

// callOrStandIn has the service answer a call if it can, and otherwise answers it in this process.
func (m method[In, Out]) callOrStandIn(ctx context.Context, c *Client, need Need, in In) (Out, error) {
	service := c.Direct()
	if !need.Changes && c.StartsToRead != nil && c.StartsToRead() {
		service.Start = c.Start
	}
	if c.Standby == nil {
		return m.callAnyVersion(ctx, service, need, in)
	}

	watched, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	go watch(watched, c.Direct(), need, giveUp)
	out, cause := m.callAnyVersion(watched, service, need, in)
	switch {
	case cause == nil, refusal.Is(cause), ctx.Err() != nil:
		return out, cause
	case watched.Err() != nil:
		cause = errSilent
	case !need.Vital && !errors.Is(cause, ErrNoService):
		return out, cause
	}

	d, err := c.Standby(ctx, need)
	if err != nil {
		return out, errors.Join(cause, err)
	}
	defer d.Close()
	d.Down = cause.Error()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if m.path == waitMethod.path { // nothing changes without a service
		cancel()
	}
	return m.do(d, ctx, c.caller(), in)
}

// callAnyVersion makes a call, and repeats a vital one as the version that the service is. What
// stops work keeps its form from one version to the next, so that an upgrade never stands in its way.
func (m method[In, Out]) callAnyVersion(ctx context.Context, service *Client, need Need, in In) (Out, error) {
	out, err := m.call(ctx, service, in)
	if other, ok := errors.AsType[versionError](err); ok && need.Vital {
		service.Version = other.version()
		return m.call(ctx, service, in)
	}
	return out, err
}

// watch gives a call up once the service has been silent for too long. Only a vital call is
// sure to be quick, so any other is waited for as long as the service answers at all.
func watch(ctx context.Context, service *Client, need Need, giveUp context.CancelCauseFunc) {
	for sleep.For(ctx, answerLimit/2) == nil {
		limited, cancel := context.WithTimeout(ctx, answerLimit/2)
		if need.Vital {
			<-limited.Done()
		} else {
			_, _ = service.Info(limited) // only whether it answers in time matters
		}
		silent := limited.Err() != nil
		cancel()
		if silent {
			giveUp(errSilent)
		}
	}
}
