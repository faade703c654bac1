package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
	"feature-factory/prime/util/sleep"
)

// answerLimit is how long the service gets to answer what can also be done without it.
const answerLimit = 5 * time.Second

var errSilent = fmt.Errorf("the service has not answered in %v", answerLimit)

// A Need says what a call needs if it is answered without the service.
type Need struct {
	// Vital says that the call must be answered whatever state the settings, the journal
	// and the service are in, and whatever the service's version.
	Vital bool
	// Current says that it shows the runs' spend or progress, for which each session must be asked.
	Current bool
	// Changes says that it stops something. A service that was started for it would launch the queue.
	Changes bool
}

// callOrOffline has the service answer a call if it can, and otherwise answers it in this process.
// It is the client's only fallback.
func (m method[In, Out]) callOrOffline(ctx context.Context, c *Client, need Need, in In) (Out, error) {
	service := c.Direct()
	service.anyVersion = need.Vital
	if !need.Changes && c.StartsToRead != nil && c.StartsToRead() {
		service.Start = c.Start
	}
	if c.Offline == nil {
		return m.call(ctx, service, in)
	}

	watched, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	go giveUpWhenSilent(watched, c.Direct(), need, giveUp)
	out, err := m.call(watched, service, in)
	switch {
	case err == nil, refusal.Is(err), ctx.Err() != nil:
		return out, err
	case watched.Err() != nil:
		return m.callOffline(ctx, c, need, in, errSilent)
	case need.Vital || errors.Is(err, ErrNoService):
		return m.callOffline(ctx, c, need, in, err)
	default:
		return out, err
	}
}

// callOffline answers a call from the state directory. down says why the service has not.
func (m method[In, Out]) callOffline(ctx context.Context, c *Client, need Need, in In, down error) (out Out, err error) {
	f, name, err := c.Offline(ctx, need)
	if err != nil {
		return out, errors.Join(down, err)
	}
	defer f.Close()
	if f.Unread != nil && !need.Vital {
		return out, errors.Join(down, f.Unread)
	}
	if need.Current {
		f.CatchUp(ctx)
	}
	d := desk.Offline(f, down)
	d.Name = name
	return m.do(d, ctx, c.caller(), in)
}

// giveUpWhenSilent gives a call up once the service has been silent for too long. Only a vital
// call is sure to be quick, so any other is waited for as long as the service answers at all.
func giveUpWhenSilent(ctx context.Context, service *Client, need Need, giveUp context.CancelCauseFunc) {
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
