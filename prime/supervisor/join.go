package supervisor

import (
	"context"
	"log/slog"

	"feature-factory/prime/admission"
	"feature-factory/prime/commands"
	"feature-factory/prime/guarding"
	"feature-factory/prime/journal"
	"feature-factory/prime/preflight"
	"feature-factory/prime/refusal"
	"feature-factory/prime/runs"
	"feature-factory/prime/scheduler"
	"feature-factory/prime/stacks"
)

// Duties are the parts of the service that a pool works with.
type Duties struct {
	*View
	Journal   *journal.Journal
	IsEvicted func() bool // See [Supervisor.Evicted].
	Table     *runs.Table
	Scheduler *scheduler.Scheduler
	Stops     *guarding.Stops
	Preflight *preflight.Checker
	Commands  *commands.Commands
	Admitter  *admission.Admitter
	Stacks    *stacks.Keeper
	Log       *slog.Logger
}

// join connects the service to its pool, if it has one.
func (s *Supervisor) join() (err error) {
	if s.cfg.Join == nil {
		s.pool = func(context.Context) {}
		s.stacks.AskOwner = func(_ context.Context, id, _ string) error {
			return refusal.New("%s is on a machine of a pool that this one has left", id).Then("Merge the trunk into it by hand.")
		}
		return s.View.CheckAlone()
	}
	s.pool, err = s.cfg.Join(Duties{
		View:      s.View,
		Journal:   s.claim.Journal,
		IsEvicted: s.claim.IsLost,
		Table:     s.runs,
		Scheduler: s.scheduler,
		Stops:     s.stops,
		Preflight: s.preflight,
		Commands:  s.Commands,
		Admitter:  s.Admitter,
		Stacks:    s.stacks,
		Log:       s.cfg.Log,
	})
	return err
}

// CheckAlone refuses to go on without a pool while its machines may be at work on runs, which would then be built twice.
func (v *View) CheckAlone() error {
	for _, r := range v.Runs.Live() {
		if r.Site.MayBeElsewhere() {
			return refusal.New("%s may be at work on another machine, and the configuration has no pool any more", r.ID).
				Then("Put `pool` back, and remove it when the runs of the other machines have ended or have been cancelled.")
		}
	}
	return nil
}
