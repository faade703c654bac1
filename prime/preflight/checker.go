package preflight

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"feature-factory/prime/checkouts"
	"feature-factory/prime/dependencies"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/secrets"
	"feature-factory/prime/settings"
	"feature-factory/prime/statedir"
	"feature-factory/prime/util/clock"
	"feature-factory/prime/workspace"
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
	env, failure := c.checkMachine(e)
	// A run whose launch failed before its first turn has yet to read its base.
	fromQueue := r.State == run.Starting || r.Queueing.Returning || r.Session().Transcript.Turns == 0
	if failure.Reason != "" || r.IsRevision() || !fromQueue {
		return failure
	}
	if failure := c.fetchBase(ctx, r); failure.Reason != "" {
		return failure
	}
	checkout := factory.Checkout{Root: r.Repo}
	if clock.Since(c.Clock, e.AdmittedAt()) > justChecked {
		checkout, failure = c.checkCheckout(ctx, r, env)
	}
	if failure.Reason != "" || r.State != run.Starting {
		return failure
	}
	return cmp.Or(c.checkMerges(ctx, r), c.checkFactoryID(ctx, r, checkout))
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

// checkMachine checks the programs, the disk and the credentials. It also returns the run's environment.
func (c *Checker) checkMachine(e *runs.Entry) ([]string, run.PreflightFailure) {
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
	return env, c.setupFailure(r, err)
}

// fetchBase brings the base of a run that has no sandbox yet up to date, if its checkout is ours.
func (c *Checker) fetchBase(ctx context.Context, r run.Run) run.PreflightFailure {
	if hasSandbox(&r) {
		return run.PreflightFailure{}
	}
	err := c.Checkouts.Fetch(ctx, c.Settings.Current().RepoAt(r.Repo), r.Base)
	return c.baseFailure(r, err)
}

// hasSandbox reports whether the feature skill has made the run's sandbox. From then on the run no longer depends on its base.
func hasSandbox(r *run.Run) bool {
	return r.Build().Skill.Status != ""
}

// checkCheckout checks a feature's repository and its base.
func (c *Checker) checkCheckout(ctx context.Context, r run.Run, env []string) (factory.Checkout, run.PreflightFailure) {
	checkout, err := factory.Inspect(ctx, r.Repo)
	if err == nil {
		err = checkout.Check()
	}
	if err != nil {
		return checkout, c.setupFailure(r, err)
	}
	return checkout, c.baseFailure(r, checkout.CheckBase(ctx, env, r.Base, r.Build().FactoryID))
}

// checkFactoryID checks that no other work on disk has the run's factory id. For a retry, it first sets the old sandbox aside.
func (c *Checker) checkFactoryID(ctx context.Context, r run.Run, checkout factory.Checkout) run.PreflightFailure {
	err := workspace.SetAside(ctx, r)
	if err == nil {
		findCLI := func() factory.CLI { return c.Settings.Current().FindCLI(r.Host, r.Repo) }
		err = checkout.CheckID(r.Build().FactoryID, r.Profile.Mode, c.Dir.LockOwners(r), findCLI)
	}
	return c.setupFailure(r, err)
}

// checkMerges checks that the base of a run without a sandbox has the merges that it comes after, or will get them.
func (c *Checker) checkMerges(ctx context.Context, r run.Run) run.PreflightFailure {
	if hasSandbox(&r) {
		return run.PreflightFailure{}
	}
	for d := range dependencies.MissingMerges(ctx, &r) {
		if why := c.whyNotFetched(ctx, r, d); why != "" {
			lacks := fmt.Sprintf("the branch %s of %s lacks the merge of %s (%.7s)", r.Base, r.Repo, d.Run, d.Commit)
			return run.PreflightFailure{Reason: lacks + why}
		}
	}
	return run.PreflightFailure{}
}

// whyNotFetched returns "" if the run's driver will fetch a merge that its base lacks.
// Otherwise it returns the end of the sentence that says so.
func (c *Checker) whyNotFetched(ctx context.Context, r run.Run, d run.Dependency) string {
	current := c.Settings.Current()
	switch {
	case current.RepoAt(r.Repo).URL != "":
		return "; it starts once origin's has it"
	case !d.Direct:
		return ", which went into another branch; it starts once you have brought it there"
	case !current.FindCLI(r.Host, r.Repo).UpdatesBase():
		return ", and the feature skill's CLI is not known to fetch it, as 0.12 and later do; it starts once you pull there"
	}
	env, _ := current.EnvironmentAt(r.Repo, nil) // If the env file is broken, origin may not answer, and the launch decides.
	checkout, err := factory.Inspect(ctx, r.Repo)
	if err == nil {
		err = checkout.CheckBase(ctx, env, r.Base, "")
	}
	if err != nil {
		return ", and the feature skill could not fetch it: " + err.Error()
	}
	return ""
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
