package supervisor

import (
	"cmp"
	"context"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// These checks find what a person must mend before a run can start. They start no Prime
// and cost nothing. Each launch makes them, and so does [Supervisor.keepChecking] for the queue.

// justChecked is how long the checks at admission stand for a launch.
const justChecked = time.Second

// obstacleToLaunch returns what keeps a run that has a slot from opening a session.
func (s *Supervisor) obstacleToLaunch(ctx context.Context, e *entry) run.Obstacle {
	r := *e.run()
	env, obstacle := s.checkMachine(e)
	// One that was set back before its first turn has been launched, but has yet to read its base.
	fromQueue := r.State == run.Starting || r.Queueing.Returning || r.Session.Transcript.Turns == 0
	if obstacle.Reason != "" || r.Kind == run.KindRevision || !fromQueue {
		return obstacle
	}
	if obstacle := s.fetchBase(ctx, r); obstacle.Reason != "" {
		return obstacle
	}
	e.mu.Lock()
	stale := time.Since(e.checked) > justChecked
	e.mu.Unlock()
	checkout := factory.Checkout{Root: r.Repo}
	if stale {
		checkout, obstacle = s.checkCheckout(ctx, r, env)
	}
	if obstacle.Reason != "" || r.State != run.Starting {
		return obstacle
	}
	return cmp.Or(s.checkMerges(ctx, r), s.checkFactoryID(ctx, r, checkout))
}

// checkMachine checks the programs, the disk and the credentials, and returns the run's environment.
func (s *Supervisor) checkMachine(e *entry) ([]string, run.Obstacle) {
	r := *e.run()
	repo, _ := s.repoAt(r.Repo)
	env, err := s.environment(e)
	if err == nil {
		err = s.config().CheckHost(r.Host, repo, r.Origin, env)
	}
	if err == nil {
		err = s.checkIdentity(e, env)
	}
	return env, s.obstacle(r, err, true)
}

// fetchBase brings the base of a run that has no sandbox yet up to date, if its checkout is ours.
func (s *Supervisor) fetchBase(ctx context.Context, r run.Run) run.Obstacle {
	if r.Factory.Status != "" {
		return run.Obstacle{}
	}
	repo, _ := s.repoAt(r.Repo)
	return s.obstacle(r, s.updateHome(ctx, repo, r.Base), false)
}

// checkCheckout checks a feature's repository and its base.
func (s *Supervisor) checkCheckout(ctx context.Context, r run.Run, env []string) (factory.Checkout, run.Obstacle) {
	checkout, err := factory.Inspect(ctx, r.Repo)
	if err == nil {
		err = checkout.Check()
	}
	if err != nil {
		return checkout, s.obstacle(r, err, true)
	}
	return checkout, s.obstacle(r, checkout.CheckBase(ctx, env, r.Base, r.Binding.FactoryID), false)
}

// checkFactoryID checks that nothing on disk stands where the run is to work.
func (s *Supervisor) checkFactoryID(ctx context.Context, r run.Run, checkout factory.Checkout) run.Obstacle {
	err := s.setAside(ctx, r)
	if err == nil {
		findCLI := func() factory.CLI { return s.config().FindCLI(r.Host, r.Repo) }
		err = checkout.CheckID(r.Binding.FactoryID, r.Terms.Mode, s.owners(r), findCLI)
	}
	return s.obstacle(r, err, true)
}

// obstacle returns the obstacle that an error stands for. It is zero for nil.
func (s *Supervisor) obstacle(r run.Run, err error, setup bool) run.Obstacle {
	if err == nil {
		return run.Obstacle{}
	}
	return run.Obstacle{Reason: s.quote(r, err), Setup: setup}
}

// quote returns the text of an error that concerns a run, without its secrets.
func (s *Supervisor) quote(r run.Run, err error) string {
	if refusal.Is(err) { // it is in our own words, and holds commands that must stay whole
		return s.Secrets(r).Name(err.Error(), maxWords)
	}
	return s.Secrets(r).Excerpt(err.Error(), maxWords)
}
