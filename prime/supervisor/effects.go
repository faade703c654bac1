package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// perform carries out an effect. It returns the effect's result, if there is
// one to report, and whether it went well.
func (d *driver) perform(ctx context.Context, change run.Change) (run.Input, bool) {
	switch r := change.Run; change.Effect {
	case run.Open:
		opened := d.open(ctx, r)
		if ctx.Err() != nil {
			return nil, false
		}
		return opened, opened.Failure == "" || opened.Lasting
	case run.Send:
		sent := d.send(ctx, r)
		return sent, sent.Failure == ""
	case run.Interrupt:
		ctx, cancel := context.WithTimeout(ctx, callLimit)
		defer cancel()
		return nil, !d.report(d.client.Abort(ctx, r.Session.ActiveID))
	default:
		if err := d.endSession(ctx, r); ctx.Err() != nil || d.report(err) {
			return nil, false
		}
		return run.Closed{}, true
	}
}

func (d *driver) open(ctx context.Context, r run.Run) run.Opened {
	var opened run.Opened
	fail := func(err error, shared bool) run.Opened {
		opened.Lasting = refusal.Is(err)
		opened.Failure, opened.Shared = d.watcher.Secrets.Excerpt(err.Error(), maxWords), shared
		if opened.Lasting { // a refusal is in our own words, and holds commands that must stay whole
			opened.Failure = d.watcher.Secrets.Name(err.Error(), maxWords)
		}
		return opened
	}

	// The run may have been queued for hours since its preflight.
	repo, _ := d.repoAt(r.Repo)
	env, err := d.environment(d.entry)
	d.learnSecrets(env)
	if err := cmp.Or(err, d.config().CheckHost(r.Host, repo, env)); err != nil {
		return fail(err, r.Host.Exe == "" && !r.Host.Lent && repo.EnvFile == "")
	}
	if r.State == run.Starting {
		if err := (factory.Checkout{Root: r.Repo}).CheckID(r.FactoryID, r.Profile.Mode, d.owners(r)); err != nil {
			return fail(err, false)
		}
	}

	if err := cmp.Or(os.MkdirAll(filepath.Dir(d.SessionFile(r.ID)), 0o700), makeTempDir(r, env)); err != nil {
		return fail(err, true)
	}
	if r.Host.Socket == "" || d.connect(ctx, r) != nil {
		if err := d.startDaemon(ctx, r, env); err != nil {
			return fail(fmt.Errorf("start Prime: %w", err), r.Host.Exe == "")
		}
	}
	opened.Daemon = d.client.Hello.Identity()
	if opened.Session, err = d.client.Create(ctx, d.sessionConfig(r, env)); err != nil {
		return fail(fmt.Errorf("create a Prime session: %w", err), false)
	}
	if err := CheckModels(ctx, d.client, opened.Session, r.Profile.Model, r.Repo, env); err != nil {
		_, pinned := errors.AsType[pinnedError](err)
		return fail(err, !pinned && r.Profile.Model == "" && !r.Host.Lent && repo.EnvFile == "")
	}
	if err := CheckSkill(ctx, d.client, opened.Session); err != nil {
		return fail(err, len(r.Host.Skills) == 0)
	}
	if r.Used.Turns > 0 {
		if opened.Usage, err = d.client.Usage(ctx, opened.Session.ActiveID); err != nil {
			return fail(fmt.Errorf("read the session's usage: %w", err), false)
		}
	}
	return opened
}

func (d *driver) sessionConfig(r run.Run, env []string) agent.SessionConfig {
	name := cmp.Or(r.Host.Name, r.ID)
	if r.Session.Count > 1 { // Prime 0.8 never frees a name
		name = fmt.Sprintf("%s-%d", name, r.Session.Count)
	}
	budget := r.Profile.Budget
	return agent.SessionConfig{
		Name: name, File: d.SessionFile(r.ID), Dir: cmp.Or(r.Host.Dir, r.Repo),
		Model: r.Profile.Model, Thinking: r.Profile.Thinking, Skills: d.config().skills(r.Host),
		Env:         ownEnvironment(r, env),
		Limits:      agent.Limits{Turns: budget.Turns, Continuations: budget.Continuations, Tokens: budget.Tokens, Time: budget.Time},
		Interactive: r.Profile.Mode == profiles.Gated,
	}
}

func (d *driver) startDaemon(ctx context.Context, r run.Run, env []string) (err error) {
	if r.Host.Socket == "" { // a daemon that was asked for by its socket outlives the run
		env = ownEnvironment(r, env)
	}
	d.disconnect()
	d.client, err = agent.Daemon{
		Exe: cmp.Or(r.Host.Exe, d.config().Prime), Socket: d.Socket(r), Dir: r.Repo, Env: env,
		Log: filepath.Join(d.Dir(r.ID), "daemon.log"),
	}.Start(ctx)
	return err
}

func (d *driver) connect(ctx context.Context, r run.Run) (err error) {
	if d.client == nil {
		d.client, err = agent.Dial(ctx, d.Socket(r))
	}
	return err
}

func (d *driver) disconnect() {
	if d.client != nil {
		d.client.Close()
		d.client = nil
	}
}

func (d *driver) send(ctx context.Context, r run.Run) run.Sent {
	// Cutting a send short would cost the session, so even a stopping service waits for it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*callLimit)
	defer cancel()
	err := d.client.Prompt(ctx, r.Session.ActiveID, r.Outgoing())
	if err == nil {
		return run.Sent{}
	}
	d.disconnect()
	return run.Sent{Failure: d.watcher.Secrets.Excerpt(err.Error(), maxWords), Unconfirmed: errors.Is(err, agent.ErrUnconfirmed)}
}

// endSession ends everything that the run has started, and takes its record from the guard.
func (d *driver) endSession(ctx context.Context, r run.Run) error {
	d.disconnect()
	place := d.place(r)
	if err := place.End(ctx); err != nil {
		return err
	}
	if err := d.keeper.Release(ctx, r.ID, place); err != nil || place.Borrowed {
		return err
	}
	return errors.Join(os.RemoveAll(place.Socket), os.RemoveAll(place.Socket+".lock"))
}
