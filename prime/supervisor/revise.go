package supervisor

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/pull"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// askLimit is how long a command waits for GitHub.
const askLimit = 5 * time.Second

// Revisions returns the revisions of a run's pull request, oldest first.
func (s *Supervisor) Revisions(id string) ([]run.Run, error) {
	revisions, err := s.journal.Children(id)
	for i, r := range revisions {
		revisions[i] = s.latest(r)
	}
	return revisions, err
}

// LiveRevisions returns those of a run's revisions that have not ended, in no order.
func (s *Supervisor) LiveRevisions(id string) []*run.Run {
	return slices.DeleteFunc(s.Live(), func(r *run.Run) bool { return r.Parent != id })
}

// Revise queues a revision of the pull request that a run has opened, or joins a
// live one that has the same words.
func (s *Supervisor) Revise(ctx context.Context, a Asker, id, text string) (run.Run, How, error) {
	if r, done := s.done(a); done {
		return r, Created, nil
	}
	parent, err := s.Get(id)
	if err := cmp.Or(err, run.CheckText(text, true), s.Refresh()); err != nil {
		return run.Run{}, "", err
	}
	if parent, err = s.checkRevision(ctx, a, parent); err != nil {
		return run.Run{}, "", err
	}
	text = strings.TrimSpace(redact.URLs(text))
	s.admission.Lock()
	defer s.admission.Unlock()
	for _, r := range s.LiveRevisions(id) {
		if r, err := s.journal.WithText(*r); err == nil && r.State != run.Finishing && singleSpaced(r.Text) == singleSpaced(text) {
			return r, Joined, s.journal.AddCommand(a.Key, r.ID)
		}
	}
	if err := cmp.Or(s.checkOrder(a), s.checkRoom(false)); err != nil {
		return run.Run{}, "", err
	}
	parent.Host.Lent = a.Env != nil
	if parent.Identity, err = s.identityFor(a, parent); err != nil {
		return run.Run{}, "", err
	}
	r := run.NewRevision(s.newID(), parent, a.Party, text, parent.Terms.Afresh(s.limitNow(parent)), time.Now())
	e, err := s.add(r, a)
	if err != nil {
		return run.Run{}, "", err
	}
	if following := s.entry(id); following != nil {
		following.poke()
	}
	s.schedule()
	return *e.run(), Created, nil
}

// checkRevision refuses to revise a run that has no open pull request, and returns it with its remotes.
func (s *Supervisor) checkRevision(ctx context.Context, a Asker, r run.Run) (run.Run, error) {
	switch {
	case r.Followed():
	case r.State != run.Ended:
		return r, refusal.New("%s is still %s, so it has no pull request to revise yet", r.ID, r.State).Then("To tell its driver something: steer %s <text>", r.ID)
	case r.Resumable():
		return r, refusal.New("%s ended %s with work left", r.ID, r.End.Outcome).Then("To go on with it: resume %s <text>", r.ID)
	case r.Factory.PRURL == "":
		return r, refusal.New("%s ended %s, and has no pull request", r.ID, r.End.Outcome).Then("See: result %s", r.ID)
	}
	repo, _ := s.repoAt(r.Repo)
	env, err := s.config().Environment(repo, a.Env)
	if err == nil {
		r, err = s.withRemotes(ctx, r)
	}
	if err := cmp.Or(err, s.config().CheckHost(run.Host{Exe: r.Host.Exe}, repo, r.Origin, env)); err != nil {
		return r, err
	}
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	client, p, err := s.openPull(ctx, r, env)
	if refusal.Is(err) {
		return r, err
	}
	if err == nil { // an outage is for the revision to wait out
		if details, _ := client.Details(ctx, p.Number); details.InMergeQueue {
			return r, refusal.New("%v", errQueued).Then("Take it out of the queue first, or ask for the change as a new run.")
		}
	}
	return r, nil
}

// addRound queues the automatic revision that a followed run has ordered.
func (l *loop) addRound(parent run.Run, order pull.Order, left profiles.Budget) error {
	l.entry.mu.Lock()
	lent := l.entry.lent
	l.entry.mu.Unlock()
	l.admission.Lock()
	defer l.admission.Unlock()
	if l.entry.run().State != run.Following || l.ctx.Err() != nil {
		return nil
	}
	parent.Terms = parent.Terms.Afresh(l.limitNow(parent))
	_, err := l.add(run.NewRound(l.newID(), parent, order, left, time.Now()), Asker{Party: run.Party{Name: parent.ID}, Env: lent})
	l.schedule()
	return err
}

// checkRound refuses to resume a round whose work a later one has been given.
func (s *Supervisor) checkRound(r run.Run) error {
	if !r.Revision.Automatic() {
		return nil
	}
	parent, err := s.Get(r.Parent)
	if err == nil && parent.Follow.Pull.Round.Seq > r.Revision.Round {
		return refusal.New("a later revision has taken the place of %s", r.ID).Then("See: status %s", parent.ID)
	}
	return err
}

// capRound holds a run's live round, if it has one, to what the run's caps now leave. The caller holds s.admission.
func (s *Supervisor) capRound(by run.Party, parent *run.Run) error {
	revisions, err := s.Revisions(parent.ID)
	i := slices.IndexFunc(revisions, func(r run.Run) bool { return r.Dependent() })
	if err != nil || i < 0 {
		return err
	}
	e := s.entry(revisions[i].ID)
	if e == nil {
		return nil
	}
	if left := parent.Left(slices.Delete(revisions, i, i+1)); left.Reached() == "" {
		return s.lowerCaps(e, run.LowerCaps{By: by, Caps: left.Remainder()})
	}
	if round := e.run(); round.Revision.Publishing() { // it may push what it has, and spend no more
		return s.lowerCaps(e, run.LowerCaps{By: by, Caps: round.Spent()})
	}
	defer e.poke()
	_, err = s.apply(e, run.Halt{At: time.Now(), Outcome: run.OutOfBudget}, "")
	return err
}

// recall cancels the revisions that must end with a run.
func (s *Supervisor) recall(parent *run.Run, cancel run.Cancel) {
	for _, r := range s.LiveRevisions(parent.ID) {
		if e := s.entry(r.ID); e != nil && parent.Recalls(r) && r.State != run.Finishing {
			_ = s.command(e, cancel, "") // its parent cannot end before it, and so tries again
		}
	}
}

// fallsShort reports whether a completed run's result will not do for an ask that wants its pull
// request followed so. Checks and the base may have changed since, so an old green never does.
func (s *Supervisor) fallsShort(r run.Run, want profiles.Follow) bool {
	if r.Merged() || !want.Wanted() {
		return false
	}
	if want.Until.Beyond(profiles.UntilPR) || want.Exceeds(r.Terms.Follow) {
		return true
	}
	revisions, err := s.Revisions(r.ID)
	return err != nil || slices.ContainsFunc(revisions, func(v run.Run) bool {
		return v.State != run.Ended || v.Revision.Pushed && v.End.At.After(r.End.At)
	})
}

// followPush has the run that opened a pull request take what a revision has pushed as far as that run was asked to go.
func (l *loop) followPush(ctx context.Context, r run.Run) {
	l.awaitStop(ctx, r.Parent)
	l.admission.Lock()
	parent, err := l.Get(r.Parent)
	if err == nil && parent.TakesUpPushes() && parent.State == run.Ended {
		l.entry.mu.Lock()
		a := Asker{Party: r.Spend.GrantedBy, Env: l.entry.lent}
		l.entry.mu.Unlock()
		_, err = l.reenter(parent, run.FollowPush{By: a.Party, Revision: r.ID}, a)
	}
	l.admission.Unlock()
	if err != nil {
		l.cfg.Log.Warn("cannot follow its push", "run", r.ID, "error", err)
	} else if parent.TakesUpPushes() {
		l.record(ctx, run.Followed{Until: parent.Terms.Follow.Complete().Until})
	}
}

// extend has a run go as far with its pull request as a new order for its work
// asks. The caller holds s.admission.
func (s *Supervisor) extend(a Asker, p plan, r run.Run) (run.Run, error) {
	if !a.Controls(r) {
		return r, anothersPull(r)
	}
	e, err := s.reenter(r, s.extension(a, p, r), a)
	if err != nil {
		return r, err
	}
	return *e.run(), nil
}

func (s *Supervisor) extension(a Asker, p plan, r run.Run) run.Extend {
	return run.Extend{By: a.Party, Follow: p.terms.Follow, Caps: s.revival(a, r, p).Terms.Budget, Again: r.State == run.Ended}
}

// anothersPull refuses an ask that would give its asker a say over a pull request.
func anothersPull(r run.Run) error {
	return refusal.New("this work is %s, and only its asker, the approver, a person or the operator may have it go further with its pull request", r.ID).
		Then("Ask one of them. To see how it stands: status %s", r.ID)
}
