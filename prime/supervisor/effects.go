package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"feature-factory/prime/agent"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// perform carries out an effect. It returns the effect's result, if there is
// one to report, and whether it went well.
func (l *loop) perform(ctx context.Context, change run.Change) (run.Input, bool) {
	if change.Effect == run.Open || change.Effect == run.Job {
		if obstacle := l.lookForObstacle(ctx, change.Run.State); obstacle.Reason != "" {
			if ctx.Err() != nil { // what was found is our own stopping
				return nil, false
			}
			return run.Obstructed{Obstacle: obstacle}, true
		}
	}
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

// lookForObstacle makes the checks of a launch, for as long as the run is in that state.
func (l *loop) lookForObstacle(ctx context.Context, state run.State) run.Obstacle {
	ctx, done := l.whileIn(ctx, state)
	defer done()
	return l.obstacleToLaunch(ctx, l.entry)
}

func (l *loop) open(ctx context.Context, r run.Run) run.Opened {
	// Learning the secrets takes a sync, which can pass while Prime starts. Nothing is quoted or prompted before it is done.
	var learning sync.WaitGroup
	defer learning.Wait()
	var opened run.Opened
	fail := func(err error, shared bool) run.Opened {
		learning.Wait()
		opened.Failure, opened.Lasting, opened.Shared = l.quote(r, err), refusal.Is(err), shared
		return opened
	}

	env, err := l.admittedEnvironment(l.entry)
	if err != nil {
		return fail(err, true)
	}
	learning.Go(func() { l.learnSecrets(env) })
	if err := cmp.Or(os.MkdirAll(filepath.Dir(l.SessionFile(r.ID)), 0o700), makeTempDir(r, env)); err != nil {
		return fail(err, true)
	}
	given := sessionEnvironment(r, env)
	if r.Host.Socket == "" || l.connect(ctx, r) != nil {
		if err := l.startDaemon(ctx, r, given); err != nil {
			return fail(fmt.Errorf("start Prime: %w", err), true)
		}
	}
	opened.Daemon = l.client.Hello.Identity()
	if opened.Session, err = l.client.Create(ctx, l.sessionConfig(r, given)); err != nil {
		return fail(fmt.Errorf("create a Prime session: %w", err), agent.CauseOf(err) == agent.BadKey)
	}
	if err := CheckModels(ctx, l.client, opened.Session, r.Terms.Model, r.Repo, given); err != nil {
		return fail(err, true)
	}
	if r.Kind != run.KindRevision {
		if opened.CLI, err = CheckSkill(ctx, l.client, opened.Session); err != nil {
			return fail(err, true)
		}
	}
	if r.Spend.Used.Turns > 0 {
		if opened.Usage, err = l.client.Usage(ctx, opened.Session.ActiveID); err != nil {
			return fail(fmt.Errorf("read the session's usage: %w", err), false)
		}
	}
	return opened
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
