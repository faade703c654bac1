package preflight

import (
	"cmp"
	"context"
	"time"

	"feature-factory/prime/checkouts"
	"feature-factory/prime/confinement"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/secrets"
	"feature-factory/prime/settings"
	"feature-factory/prime/statedir"
	"feature-factory/prime/util/clock"
)

// justChecked is how long after its admission a run may launch without its checkout being checked again.
const justChecked = time.Second

// A Checker makes the checks. Each returns the failure that it has found, which is zero if there is none.
type Checker struct {
	Dir       statedir.Dir
	Runs      *runs.Table
	Settings  *settings.Source
	Checkouts *checkouts.Checkouts
	Secrets   *secrets.Redactor
	Rules     run.Rules
	Clock     clock.Clock
}

// BeforeLaunch returns what keeps a run that has a slot from opening a session.
func (c *Checker) BeforeLaunch(ctx context.Context, e *runs.Entry) run.PreflightFailure {
	r := *e.Run()
	env, failure := c.checkMachine(ctx, e)
	if failure.Reason == "" {
		failure = c.setupFailure(r, c.checkNotMoved(r))
	}
	if failure.Reason == "" {
		failure = c.setupFailure(r, c.noteConfinement(e))
	}
	// A run whose launch failed before its first turn has yet to read its base.
	fromQueue := r.State == run.Starting || r.Queueing.Returning || r.Session().Transcript.Turns == 0
	if failure.Reason != "" || r.IsRevision() || !fromQueue {
		return failure
	}
	if c.needsCheckout(&r) {
		return c.checkOut(ctx, e, env)
	}
	if err := c.adoptCheckout(e); err != nil {
		return c.setupFailure(r, err)
	}
	if clock.Since(c.Clock, e.AdmittedAt()) <= justChecked {
		return run.PreflightFailure{}
	}
	return c.checkExisting(ctx, r)
}

// noteConfinement records how a run is about to be launched. It must be stored before anything confined writes its folders.
func (c *Checker) noteConfinement(e *runs.Entry) error {
	mode := c.Settings.Current().ConfineMode(e.Run())
	if mode == e.Run().Confinement.Mode {
		return nil
	}
	_, err := c.Runs.Apply(e, run.Confine{Mode: mode})
	return err
}

// Environment returns the environment for a process of a run. It refuses one that would give the run another identity.
func (c *Checker) Environment(e *runs.Entry) ([]string, error) {
	env, err := c.Settings.Current().EnvironmentAt(e.Run().Repo, e.CallerEnv())
	if err != nil {
		return nil, err
	}
	return env, c.checkIdentity(e, env)
}

// checkIdentity refuses an environment that would give a run another identity than it was admitted with.
func (c *Checker) checkIdentity(e *runs.Entry, env []string) error {
	admitted := e.Run().Identity
	now := c.Settings.Current().RepoAt(e.Run().Repo).Identity(env, nil)
	if conflict := admitted.Conflict(now); conflict != "" {
		return refusal.New("%s", conflict).
			Then("Put that back as it was. To have the run start with the present credentials: resume RUN")
	}
	if admitted.Login != "" {
		return nil
	}
	// A run that has no identity on record keeps the first that it is found with.
	now.CallerSecrets = admitted.CallerSecrets
	_, err := c.Runs.Apply(e, run.Identify{Identity: now})
	return err
}

// checkMachine checks the programs, the disk, the credentials and the sandbox. It also returns the run's environment.
func (c *Checker) checkMachine(ctx context.Context, e *runs.Entry) ([]string, run.PreflightFailure) {
	r := *e.Run()
	current := c.Settings.Current()
	repo := current.RepoAt(r.Repo)
	env, err := current.Environment(repo, e.CallerEnv())
	if err == nil {
		err = current.CheckHost(r.Host, repo, r.Origin, env)
	}
	if err == nil {
		err = c.checkIdentity(e, env)
	}
	if err == nil && !r.InPlace() {
		err = confinement.Check(ctx, current.ConfineOf(repo))
	}
	return env, c.setupFailure(r, err)
}

// CheckRepo returns why this machine could launch no run in a repository with that origin, or "".
func (c *Checker) CheckRepo(ctx context.Context, repo settings.Repo, origin factory.Remote) string {
	current := c.Settings.Current()
	env, err := current.Environment(repo, nil)
	if err == nil {
		err = cmp.Or(current.CheckHost(run.Host{}, repo, origin, env), confinement.Check(ctx, current.ConfineOf(repo)))
	}
	return c.setupFailure(run.Run{Common: run.Common{Request: run.Request{Repo: repo.Path}}}, err).Reason
}

// baseFailure returns the failure for an error of a run's base branch. It is zero for nil.
func (c *Checker) baseFailure(r run.Run, err error) run.PreflightFailure {
	if err == nil {
		return run.PreflightFailure{}
	}
	return run.PreflightFailure{Reason: c.Secrets.Quote(r, err)}
}

// setupFailure returns the failure for an error of the machine or the checkout. It is zero for nil.
func (c *Checker) setupFailure(r run.Run, err error) run.PreflightFailure {
	failure := c.baseFailure(r, err)
	failure.Setup = err != nil
	return failure
}
