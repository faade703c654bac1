package doctor

import (
	"context"
	"errors"
	"sync"
	"time"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/prime/refusal"
)

// examineCall has a running service make the checks that depend on its
// environment and its flags. Only findings cross the socket, and they hold no secret.
const examineCall control.Extension[examineArgs, []Finding] = "/examine"

type examineArgs struct {
	Service control.Info
	Sites   []site // without their environments
}

// askService returns what the running service finds.
func (e *exam) askService(ctx context.Context) []Finding {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout*time.Duration(1+len(e.sites)))
	defer cancel()
	findings, err := examineCall.Call(ctx, e.client, examineArgs{e.service, e.sites})
	if err != nil {
		return topic{"service.checks", "The service's environment"}.fail(refusal.New("it went unchecked: %v", err).
			Then("Stop the service with `feature-factory service stop`, start it again, and run doctor again."))
	}
	return findings
}

// An Examiner makes doctor's checks inside the service.
type Examiner struct {
	// Machine returns the service's settings as they are now.
	Machine func() Machine

	examining sync.RWMutex // each exam holds it for reading
}

// Handler returns the service's end of doctor's call.
func (x *Examiner) Handler() control.Handler {
	return examineCall.Handler(func(ctx context.Context, args examineArgs) ([]Finding, error) {
		if !x.examining.TryRLock() {
			return nil, errors.New("the service is stopping")
		}
		defer x.examining.RUnlock()
		e := &exam{Machine: x.Machine(), service: args.Service, sites: args.Sites}
		return e.checkEnvironment(ctx), nil
	})
}

// Close waits until the exams under way have ended their processes, and refuses any more.
func (x *Examiner) Close() { x.examining.Lock() }
