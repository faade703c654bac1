package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// Retry queues a run that does an ended one's work afresh, and sets the old sandbox aside.
func (s *Supervisor) Retry(ctx context.Context, a Asker, id, text string) (run.Run, error) {
	if r, done := s.done(a); done {
		return r, nil
	}
	s.awaitStop(ctx, id)
	old, err := s.Get(id)
	if err := cmp.Or(err, old.CheckRetry(), run.CheckText(text, false), s.Refresh()); err != nil {
		return run.Run{}, err
	}
	repo, _ := s.repoAt(old.Repo)
	env, err := s.config().Environment(repo, a.Env)
	if err != nil {
		return run.Run{}, err
	}
	checkout, err := s.inspect(ctx, repo, old.Base, a.Given)
	if err != nil {
		return run.Run{}, err
	}
	terms, host := old.Terms.Afresh(s.limitNow(old)), old.Host
	host.Lent, host.Name = a.Env != nil, "" // Prime 0.8 never frees a session's name
	err = cmp.Or(s.config().CheckHost(host, repo, checkout.Origin, env), checkout.Check(), checkout.CheckBase(ctx, env, old.Base, ""), s.checkAfter(ctx, old.Prerequisites.Unmerged()))
	if err == nil && terms.Follow.Wanted() {
		err = s.checkFollowing(ctx, repo, s.originOf(ctx, checkout))
	}
	if err != nil {
		return run.Run{}, err
	}

	s.admission.Lock()
	defer s.admission.Unlock()
	if old, err = s.Get(id); err == nil {
		old, err = s.journal.WithText(old)
	}
	if err := cmp.Or(err, old.CheckRetry(), s.checkOrder(a), s.checkRoom(false), s.checkSandbox(old)); err != nil {
		return run.Run{}, err
	}
	fresh, old := run.Retry(s.newID(), old, a.Party, host, text, terms, time.Now())
	fresh.Origin, fresh.Upstream = s.originOf(ctx, checkout), checkout.Upstream
	if fresh.Identity, err = s.identityFor(a, old); err != nil {
		return run.Run{}, err
	}
	if err := s.journal.Replace(old, fresh, a.Key); err != nil {
		return run.Run{}, err
	}
	if e := s.entry(id); e != nil { // its loop has yet to retire it
		e.current.Store(&old)
	}
	_ = s.setAside(ctx, fresh) // its launch does this again, and says what is wrong
	e := s.takeOn(fresh, a)
	err = s.liftHold(a.Party, id)
	s.schedule()
	return *e.run(), err
}

// LastRetry returns the last retry of the run with that id, or that run if it has had none.
func (s *Supervisor) LastRetry(id string) (run.Run, error) {
	r, err := s.Get(id)
	for err == nil && r.Remains.Successor != "" {
		r, err = s.Get(r.Remains.Successor)
	}
	return r, err
}

// checkSandbox refuses to touch the sandbox under an ended run's factory id if that is now someone else's.
func (s *Supervisor) checkSandbox(r run.Run) error {
	id := r.Binding.FactoryID
	if id == "" {
		return nil
	}
	others, err := s.withFactoryID(id) // an older run that has been resumed counts too
	if i := slices.IndexFunc(others, func(other run.Run) bool { return repositoryOf(other) == repositoryOf(r) }); i >= 0 && others[i].ID != r.ID {
		return refusal.New("%s has been asked for again since %s, as %s", id, r.ID, others[i].ID).Then("Name that run.")
	}
	if state := (&factory.Watcher{Repo: r.Repo, ID: id}).Read(); state.Status == factory.Running && state.Owner != "" && !slices.Contains(s.owners(r), state.Owner) {
		return refusal.New("%s is being driven by another session, %s", id, state.Owner).
			Then("If that session is gone, release its lock: %s", state.Release(r.Repo, r.Session.CLI))
	}
	return err
}

// setAside moves the sandbox of the run that r retries out of r's way. Once r's driver
// has had a turn, a sandbox in that place may be r's own.
func (s *Supervisor) setAside(ctx context.Context, r run.Run) error {
	if r.Retries == "" || r.Binding.FactoryID == "" || !r.Binding.Launched.IsZero() || r.Session.Transcript.Turns > 0 {
		return nil
	}
	if err := clone.Move(ctx, factory.SandboxPath(r.Repo, r.Binding.FactoryID), factory.AsidePath(r.Repo, r.Retries)); err != nil {
		return fmt.Errorf("set the sandbox of %s aside: %w", r.Retries, err)
	}
	return nil
}
