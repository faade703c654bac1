package sessions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"feature-factory/prime/agent"
	"feature-factory/prime/confinement"
	"feature-factory/prime/factory"
	"feature-factory/prime/processes"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/util/clock"
	"feature-factory/prime/util/timing"
	"feature-factory/profiles"
)

// Open starts a daemon, opens the run's transcript in it, and checks that the session can do the work.
func (c *Controller) Open(ctx context.Context, r run.Run, effect run.Open) error {
	if effect.SaveEdits {
		if err := c.savePersonsWork(ctx, r); err != nil {
			return err
		}
	}
	if !c.passesPreflight(ctx, r) {
		return ctx.Err()
	}
	r = c.asChecked(r)
	opened := c.open(ctx, r, effect)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	c.record(ctx, opened)
	if opened.Failure != "" && !opened.Lasting {
		return errors.New(opened.Failure)
	}
	return nil
}

// savePersonsWork saves what a person may have left in a revision's clone before a session gets it.
func (c *Controller) savePersonsWork(ctx context.Context, r run.Run) error {
	own := c.clone(r)
	own.Confinement = own.Confinement.Writing(own.Work())
	err := own.Keep(ctx)
	if err == nil || ctx.Err() != nil {
		return err
	}
	failure := "what is in its clone cannot be saved: " + c.quote(err.Error())
	c.record(ctx, run.Opened{Failure: failure})
	return errors.New(failure)
}

// passesPreflight makes the checks of a launch. If one fails, it gives the run that result.
func (c *Controller) passesPreflight(ctx context.Context, r run.Run) bool {
	checking, done := c.entry.WhileIn(ctx, r.State)
	defer done()
	failure := c.cfg.Preflight.BeforeLaunch(checking, c.entry)
	// A check that fails because the service is stopping says nothing about the run.
	if failure.Reason != "" && ctx.Err() == nil {
		c.record(ctx, run.PreflightFailed{PreflightFailure: failure})
	}
	return failure.Reason == ""
}

// asChecked returns r with the checkout and the confinement that the checks of its launch have given it.
func (c *Controller) asChecked(r run.Run) run.Run {
	checked := c.entry.Run()
	r.Confinement = checked.Confinement
	return r.WithBuild(checked.Build())
}

func (c *Controller) launch(r run.Run, env []string) confinement.Launch {
	return confinement.Launch{Settings: c.cfg.Settings.Current(), Run: r, Env: env}
}

func (c *Controller) open(ctx context.Context, r run.Run, effect run.Open) run.Opened {
	opened, err := c.createSession(ctx, r, effect)
	if err != nil {
		opened.Failure = c.cfg.Secrets.Quote(r, err)
		opened.Lasting = refusal.Is(err)
	}
	return opened
}

// createSession returns the session as far as it has come. After a failure, Shared says whether other runs would meet it too.
func (c *Controller) createSession(ctx context.Context, r run.Run, effect run.Open) (run.Opened, error) {
	env, err := c.cfg.Preflight.Environment(c.entry)
	if err != nil {
		return run.Opened{Shared: true}, err
	}
	// Recording the secrets waits for the disk, so it is done while Prime starts.
	// Nothing is quoted or prompted before this function has returned.
	var noting sync.WaitGroup
	defer noting.Wait()
	noting.Go(func() { c.noteSecrets(ctx, env) })

	if err := c.prepareDaemon(ctx, r, env); err != nil {
		return run.Opened{Shared: true}, err
	}
	opened := run.Opened{Daemon: c.client.Hello.Identity()}
	if opened.Session, err = c.client.Create(ctx, c.sessionConfig(r, env)); err != nil {
		opened.Shared = agent.CauseOf(err) == agent.BadKey
		return opened, fmt.Errorf("create a Prime session: %w", err)
	}
	err = CheckModels(ctx, c.client, opened.Session, r.Profile.Model, cmp.Or(r.FactoryRoot(), r.Repo), env)
	if err == nil && effect.NeedsSkill {
		opened.CLI, err = CheckSkill(ctx, c.client, opened.Session)
	}
	if err == nil && effect.NeedsSkill && !r.HasBuilt() { // Only the session tells for sure which version judges the file.
		err = opened.CLI.CheckConfig(r.FactoryRoot(), factory.Getenv(env, "FACTORY_PUBLISHING_IDENTITY"))
	}
	if err != nil {
		opened.Shared = true
		return opened, err
	}
	if r.Spend.Used.Turns > 0 {
		if opened.Usage, err = c.client.Usage(ctx, opened.Session.ActiveID); err != nil {
			return opened, fmt.Errorf("read the session's usage: %w", err)
		}
	}
	return opened, nil
}

// prepareDaemon connects to the external daemon that the run's asker has named, or else to a new one.
func (c *Controller) prepareDaemon(ctx context.Context, r run.Run, env []string) error {
	defer timing.Begin(timing.Daemon, r.ID).End()
	if err := c.publishPermit(r); err != nil {
		return err
	}
	daemon, err := c.launch(r, env).Daemon(ctx)
	if err != nil {
		return err
	}
	if r.Host.Socket != "" {
		if err := c.connect(ctx, r); err == nil {
			return nil
		}
	}
	// A warden may be long in fetching keys, and a cancel does not wait for that.
	starting, done := c.entry.WhileIn(ctx, r.State)
	defer done()
	if err := c.startDaemon(starting, daemon); err != nil {
		return fmt.Errorf("start Prime: %w", err)
	}
	return nil
}

// noteSecrets records the secrets of an environment. Call it before prompting a driver that has that environment.
// If the disk is full it keeps trying, unless the run is already at work.
func (c *Controller) noteSecrets(ctx context.Context, env []string) {
	r := *c.entry.Run()
	err := c.cfg.Secrets.NoteGiven(r, env)
	if err != nil {
		c.cfg.Log.Error("cannot record which secrets it is given; trying again", "run", r.ID, "error", err)
	}
	atWork := r.Link() == run.Linked // Such a run cannot wait for the disk, since its polls enforce its caps.
	for err != nil && !atWork && c.entry.Run().State != run.Finishing {
		if clock.Sleep(ctx, c.cfg.Clock, runs.RetryDelay) != nil {
			break
		}
		err = c.cfg.Secrets.NoteGiven(r, env)
	}
	c.watcher.Secrets = c.cfg.Secrets.ForOwnText(r, nil)
}

func (c *Controller) sessionConfig(r run.Run, env []string) agent.SessionConfig {
	name := cmp.Or(r.Host.Name, r.ID)
	if r.Session().Count > 1 { // Prime 0.8 never frees a name.
		name = fmt.Sprintf("%s-%d", name, r.Session().Count)
	}
	var sessionEnv []string // The run's own daemon has it already, with what the warden has added.
	if r.Host.Socket != "" {
		sessionEnv = processes.OwnEnv(r.ID, processes.SessionEnv(r, env))
	}
	budget := r.Profile.Budget
	return agent.SessionConfig{
		Name:     name,
		File:     c.cfg.Dir.Transcript(r.ID),
		Dir:      c.cfg.Dir.WorkDir(r),
		Model:    r.Profile.Model,
		Thinking: r.Profile.Thinking,
		Skills:   slices.Concat(c.cfg.Settings.Current().SkillsFor(r.Host), []string{c.cfg.Dir.SkillMask(r.ID)}),
		Env:      sessionEnv,
		Limits: agent.Limits{
			Turns:         budget.Turns,
			Continuations: budget.Continuations,
			Tokens:        budget.Tokens,
			Time:          budget.Time,
		},
		Interactive: r.Profile.Mode == profiles.Gated,
	}
}

func (c *Controller) startDaemon(ctx context.Context, daemon agent.Daemon) (err error) {
	c.disconnect()
	c.client, err = c.cfg.Processes.Start(ctx, daemon)
	return err
}
