package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// perform carries out an effect. It returns the effect's result, if there is
// one to report, and whether it went well.
func (l *loop) perform(ctx context.Context, change run.Change) (run.Input, bool) {
	switch r := change.Run; change.Effect {
	case run.Open:
		opened := l.open(ctx, r)
		if ctx.Err() != nil {
			return nil, false
		}
		return opened, opened.Failure == "" || opened.Lasting
	case run.Send:
		sent := l.send(ctx, r)
		return sent, sent.Failure == ""
	case run.Job:
		l.beginJob(ctx, r)
		return nil, true
	case run.Interrupt:
		ctx, cancel := context.WithTimeout(ctx, callLimit)
		defer cancel()
		return nil, !l.report(l.client.Abort(ctx, r.Session.ActiveID))
	default:
		if err := l.endSession(ctx, r); ctx.Err() != nil || l.report(err) {
			return nil, false
		}
		return run.Closed{}, true
	}
}

func (l *loop) open(ctx context.Context, r run.Run) run.Opened {
	// Learning the secrets takes a sync, which can pass while Prime starts. Nothing is quoted or prompted before it is done.
	var learning sync.WaitGroup
	defer learning.Wait()
	var opened run.Opened
	fail := func(err error, shared bool) run.Opened {
		learning.Wait()
		opened.Lasting = refusal.Is(err)
		opened.Failure, opened.Shared = l.watcher.Secrets.Excerpt(err.Error(), maxWords), shared
		if opened.Lasting { // a refusal is in our own words, and holds commands that must stay whole
			opened.Failure = l.watcher.Secrets.Name(err.Error(), maxWords)
		}
		return opened
	}

	// The run may have been queued for hours since its preflight.
	repo, _ := l.repoAt(r.Repo)
	env, err := l.environment(l.entry)
	learning.Go(func() { l.learnSecrets(env) })
	if err := cmp.Or(err, l.config().CheckHost(r.Host, repo, r.Origin, env)); err != nil {
		return fail(err, r.Host.Exe == "" && !r.Host.Lent && repo.EnvFile == "")
	}
	if r.Kind == run.KindFeature && r.State == run.Starting && r.Factory.Status == "" { // it has no sandbox yet
		fetching, done := l.whileIn(ctx, r.State)
		defer done()
		if opened.Obstacle = l.freshenBase(fetching, r); opened.Obstacle != "" {
			return opened
		}
	}
	if err := cmp.Or(l.setAside(ctx, r), l.checkAgain(ctx, r, env)); err != nil {
		return fail(err, false)
	}

	if err := cmp.Or(os.MkdirAll(filepath.Dir(l.SessionFile(r.ID)), 0o700), makeTempDir(r, env)); err != nil {
		return fail(err, true)
	}
	given := sessionEnvironment(r, env)
	if r.Host.Socket == "" || l.connect(ctx, r) != nil {
		if err := l.startDaemon(ctx, r, given); err != nil {
			return fail(fmt.Errorf("start Prime: %w", err), r.Host.Exe == "")
		}
	}
	opened.Daemon = l.client.Hello.Identity()
	if opened.Session, err = l.client.Create(ctx, l.sessionConfig(r, given)); err != nil {
		return fail(fmt.Errorf("create a Prime session: %w", err), false)
	}
	if err := CheckModels(ctx, l.client, opened.Session, r.Terms.Model, r.Repo, given); err != nil {
		_, pinned := errors.AsType[pinnedError](err)
		return fail(err, !pinned && r.Terms.Model == "" && !r.Host.Lent && repo.EnvFile == "" && r.Kind != run.KindRevision)
	}
	if r.Kind != run.KindRevision {
		if opened.CLI, err = CheckSkill(ctx, l.client, opened.Session); err != nil {
			return fail(err, len(r.Host.Skills) == 0)
		}
	}
	if r.Spend.Used.Turns > 0 {
		if opened.Usage, err = l.client.Usage(ctx, opened.Session.ActiveID); err != nil {
			return fail(fmt.Errorf("read the session's usage: %w", err), false)
		}
	}
	return opened
}

// justChecked is how long the preflight at admission stands for a launch.
const justChecked = time.Second

// checkAgain repeats the preflight of the repository for a run that comes from the queue.
func (l *loop) checkAgain(ctx context.Context, r run.Run, env []string) (err error) {
	if r.State != run.Starting && !r.Queueing.Returning || r.Kind == run.KindRevision {
		return nil
	}
	l.entry.mu.Lock()
	stale := time.Since(l.entry.checked) > justChecked
	l.entry.mu.Unlock()
	checkout := factory.Checkout{Root: r.Repo}
	if stale {
		if checkout, err = factory.Inspect(ctx, r.Repo); err != nil {
			return err
		}
		err = cmp.Or(checkout.Check(), checkout.CheckBase(ctx, env, r.Base, r.Binding.FactoryID))
	}
	if err == nil && r.State == run.Starting {
		err = checkout.CheckID(r.Binding.FactoryID, r.Terms.Mode, l.owners(r), func() factory.CLI { return l.config().FindCLI(r.Host, r.Repo) })
	}
	return err
}

func (l *loop) sessionConfig(r run.Run, env []string) agent.SessionConfig {
	name := cmp.Or(r.Host.Name, r.ID)
	if r.Session.Count > 1 { // Prime 0.8 never frees a name
		name = fmt.Sprintf("%s-%d", name, r.Session.Count)
	}
	budget := r.Terms.Budget
	return agent.SessionConfig{
		Name: name, File: l.SessionFile(r.ID), Dir: l.WorkDir(r),
		Model: r.Terms.Model, Thinking: r.Terms.Thinking, Skills: l.config().skills(r.Host),
		Env:         ownEnvironment(r, env),
		Limits:      agent.Limits{Turns: budget.Turns, Continuations: budget.Continuations, Tokens: budget.Tokens, Time: budget.Time},
		Interactive: r.Terms.Mode == profiles.Gated,
	}
}

func (l *loop) startDaemon(ctx context.Context, r run.Run, env []string) (err error) {
	if r.Host.Socket == "" { // a daemon that was asked for by its socket outlives the run
		env = ownEnvironment(r, env)
	}
	l.disconnect()
	l.client, err = agent.Daemon{
		Exe: cmp.Or(r.Host.Exe, l.config().Prime), Socket: l.Socket(r), Dir: l.WorkDir(r), Env: env,
		Log: filepath.Join(l.Dir(r.ID), "daemon.log"),
	}.Start(ctx)
	return err
}

func (l *loop) connect(ctx context.Context, r run.Run) (err error) {
	if l.client == nil {
		l.client, err = agent.Dial(ctx, l.Socket(r))
	}
	return err
}

func (l *loop) disconnect() {
	if l.client != nil {
		l.client.Close()
		l.client = nil
	}
}

func (l *loop) send(ctx context.Context, r run.Run) run.Sent {
	// Cutting a send short would cost the session, so even a stopping service waits for it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*callLimit)
	defer cancel()
	give := l.client.Prompt
	if r.Session.Aborted {
		give = l.client.Steer
	}
	err := give(ctx, r.Session.ActiveID, r.Outgoing())
	if err == nil {
		return run.Sent{}
	}
	l.disconnect()
	return run.Sent{
		Failure: l.watcher.Secrets.Excerpt(err.Error(), maxWords), Cause: agent.CauseOf(err),
		Unconfirmed: errors.Is(err, agent.ErrUnconfirmed),
	}
}

func (l *loop) endSession(ctx context.Context, r run.Run) error {
	l.disconnect()
	return l.endAndRelease(ctx, l.place(r))
}

// endAndRelease ends everything that a run has started, and takes its record from the guard.
func (s *Supervisor) endAndRelease(ctx context.Context, place agent.Place) error {
	if err := place.End(ctx); err != nil {
		return err
	}
	if err := s.keeper.Release(ctx, place.Mark, place); err != nil || place.Borrowed {
		return err
	}
	return errors.Join(os.RemoveAll(place.Socket), os.RemoveAll(place.Socket+".lock"))
}
