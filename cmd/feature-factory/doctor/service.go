package doctor

import (
	"context"
	"errors"
	"io"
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
	Targets []target // Their environments are not sent.
	Verify  bool     // Verify asks for the targets' own commands in place of the checks.
	// ConfigIsGood says that the caller has found no mistake in the settings. The service may refuse them all the same.
	ConfigIsGood bool
}

// askService returns what the running service finds.
func (c *checker) askService(ctx context.Context) []Finding {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout*time.Duration(1+len(c.targets)))
	defer cancel()
	return c.callService(ctx, examineArgs{Service: c.service, Targets: c.targets, ConfigIsGood: c.ConfigError == nil})
}

// askServiceToVerify has the service run a repository's commands. It sets no time limit, since each of those has its own.
// The service ends them if this process hangs up.
func (c *checker) askServiceToVerify(ctx context.Context, repo target) []Finding {
	return c.callService(ctx, examineArgs{Service: c.service, Targets: []target{repo}, Verify: true})
}

func (c *checker) callService(ctx context.Context, args examineArgs) []Finding {
	findings, err := examineCall.Call(ctx, c.client, args)
	if err != nil {
		return topic{"service.checks", "The service's environment"}.fail(refusal.New("it went unchecked: %v", err).
			Then("Stop the service with `feature-factory service stop`, start it again, and run `feature-factory doctor` again."))
	}
	return findings
}

// An Examiner makes doctor's checks inside the service.
type Examiner struct {
	// Machine returns the service's settings as they are now.
	Machine func() Machine

	examining sync.RWMutex // Each call holds it for reading, so that Close can wait for them all.
}

// Handler returns the service's end of doctor's call.
func (x *Examiner) Handler() control.Handler {
	return examineCall.Handler(func(ctx context.Context, args examineArgs) ([]Finding, error) {
		if !x.examining.TryRLock() {
			return nil, errors.New("the service is stopping")
		}
		defer x.examining.RUnlock()
		c := &checker{Machine: x.Machine(), service: args.Service, targets: args.Targets}
		if args.Verify {
			return c.verifyEach(ctx, c.verify, io.Discard), nil
		}
		var findings []Finding
		if refused, ok := errors.AsType[*refusal.Error](c.ConfigError); ok && args.ConfigIsGood {
			findings = topic{"service.checks", "The service's settings"}.fail(
				refusal.New("%s", refused.Cause).Then("Mend that. Until then new asks are refused, and most checks are not made."))
		}
		return append(findings, c.checkEnvironment(ctx)...), nil
	})
}

// Close waits until the checks under way have ended their processes, and refuses any more.
func (x *Examiner) Close() { x.examining.Lock() }
