package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/uuid"

	"feature-factory/prime/factory"
	"feature-factory/prime/journal"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// How says how an order was admitted.
type How string

// The ways to admit an order.
const (
	Created  How = "created"
	Joined   How = "joined"   // the same work is under way
	Revived  How = "revived"  // the same work had ended, and is resumed
	Existing How = "existing" // the same work is completed
)

// Start admits an order, or refuses it.
func (s *Supervisor) Start(ctx context.Context, a Asker, o Order) (run.Run, How, error) {
	if r, done := s.done(a); done {
		if !r.AskedBy(a.Party) {
			return r, Joined, nil
		}
		return r, Created, nil
	}
	p, err := s.planOrder(ctx, a, o)
	if err != nil {
		return run.Run{}, "", err
	}
	return s.admit(ctx, a, p)
}

// Launch is Start for a local script.
func (s *Supervisor) Launch(ctx context.Context, a Asker, l Launch) (run.Run, How, error) {
	if r, done := s.done(a); done {
		return r, Created, nil
	}
	p, err := s.planLaunch(ctx, a, l)
	if err != nil {
		return run.Run{}, "", err
	}
	return s.admit(ctx, a, p)
}

// admit finds the run for a plan, or makes one.
func (s *Supervisor) admit(ctx context.Context, a Asker, p plan) (run.Run, How, error) {
	if p.terms.Follow.Wanted() {
		if err := s.checkFollowing(ctx, p.repo, p.request.Origin); err != nil {
			return run.Run{}, "", err
		}
	}
	if err := s.checkAfter(ctx, p.order.After); err != nil {
		return run.Run{}, "", err
	}
	same, err := s.journal.ByWork(p.names()...)
	if err == nil {
		s.awaitStop(ctx, same.ID)
		same = s.latest(same)
	}
	// Origin may take seconds, so it is asked outside the lock, and only if there may be a launch.
	if err != nil || p.afresh || same.State == run.Ended && same.End.Outcome != run.Completed {
		p.baseErr = p.checkout.CheckBase(ctx, p.env, p.request.Base, p.factoryID)
	}
	s.admission.Lock()
	defer s.admission.Unlock()

	if err := cmp.Or(s.checkOrder(a), s.reprofile()); err != nil {
		return run.Run{}, "", err
	}
	same, err = s.journal.ByWork(p.names()...)
	if err != nil && !errors.Is(err, journal.ErrNotFound) {
		return run.Run{}, "", err
	}
	how := Created
	if err == nil && !p.afresh {
		switch same = s.latest(same); {
		case same.State != run.Ended:
			same, err = s.join(a, p, same)
			return same, Joined, err
		case same.End.Outcome == run.Completed && s.fallsShort(same, p.terms.Follow):
			same, err = s.extend(a, p, same)
			return same, Revived, err
		case same.End.Outcome == run.Completed:
			return same, Existing, s.journal.AddCommand(a.Key, same.ID)
		case same.End.Outcome == run.Cancelled && !a.Controls(same):
			return run.Run{}, "", staysCancelled(same)
		case same.Followed() && !a.Controls(same):
			return run.Run{}, "", anothersPull(same)
		case same.Repo != p.repo.Path && !sameRepository(same.Repo, p.repo.Path):
			// Its worktree has been removed, and its sandbox with it.
		case same.Resumable() && same.End.Ungated:
			return run.Run{}, "", refusal.New("this work is %s, which ended because %s", same.ID, same.End.Reason).Then("To accept that: resume %s", same.ID)
		case same.Resumable() && !same.Binding.Launched.IsZero():
			how, p.factoryID = Revived, same.Binding.FactoryID
			if err := s.moveTo(ctx, &p, same); err != nil {
				return run.Run{}, "", err
			}
		}
	}

	var e *entry
	if how == Revived {
		resume := s.revival(a, same, p)
		resume.Order = p.order
		e, err = s.revive(a, same, resume, p)
	} else {
		e, err = s.create(a, p)
	}
	if err != nil {
		return run.Run{}, "", err
	}
	if p.now {
		s.giveSlot(e)
	}
	s.schedule()
	return *e.run(), how, nil
}

// checkOrder refuses an order that has been overtaken. The caller holds s.admission.
func (s *Supervisor) checkOrder(a Asker) error {
	if s.sweepHalts(); !a.Given.IsZero() && a.Given.Before(s.cancelledAll) {
		return refusal.New("the operator has cancelled all work since this was sent").Then("Ask again if it is still wanted.")
	}
	return nil
}

// moveTo makes a plan one for the worktree that has a run's sandbox.
func (s *Supervisor) moveTo(ctx context.Context, p *plan, r run.Run) (err error) {
	if r.Repo != p.repo.Path {
		p.repo, _ = s.repoAt(r.Repo)
		p.request.Host.Dir, p.baseErr = "", nil
		p.checkout, err = factory.Inspect(ctx, r.Repo)
	}
	return err
}

// join admits an order with the run that is already doing its work. Whoever may
// control that run lowers its caps to those that the order names.
func (s *Supervisor) join(a Asker, p plan, r run.Run) (run.Run, error) {
	e := s.entry(r.ID)
	if p.terms.Follow.Exceeds(r.Terms.Follow) { // or its result would be taken for more than it is
		if _, err := s.extend(a, p, r); err != nil {
			return r, err
		}
	}
	if err := s.reorder(a, e, p.order); err != nil {
		return r, err
	}
	if a.Controls(r) && p.named.Budget != (profiles.Budget{}) {
		if _, err := s.apply(e, run.LowerCaps{By: a.Party, Caps: p.named.Budget}, ""); err != nil {
			return r, err
		}
		e.poke()
		if err := s.capRound(a.Party, e.run()); err != nil {
			return r, err
		}
	}
	if p.now && r.State == run.Queued && !r.Prerequisites.Pending() {
		if err := s.checkMoving(); err != nil {
			return r, err
		}
		s.giveSlot(e)
	}
	return *e.run(), s.journal.AddCommand(a.Key, r.ID)
}

// reorder moves a run that an order has joined to where the order wants it. The caller holds s.admission.
func (s *Supervisor) reorder(a Asker, e *entry, order run.Reorder) error {
	r := e.run()
	change, err := s.cfg.Rules.Step(*r, order, time.Now())
	switch {
	case err != nil || len(change.Events) == 0:
		return err
	case !a.Controls(*r):
		return refusal.New("this work is %s, and only its asker, the approver, a person or the operator may move it in the queue", r.ID).
			Then("Ask without --urgent and --after to get its result.")
	}
	if err := s.checkCycle(r.ID, order.After); err != nil {
		return err
	}
	defer e.poke()
	defer s.schedule() // it may have nothing left to wait for
	_, err = s.apply(e, order, "")
	return err
}

func staysCancelled(r run.Run) error {
	return refusal.New("this work is %s, which was cancelled (%s)", r.ID, r.End.Reason).
		Then("Only its asker, the approver, a person or the operator may bring it back.")
}

func (s *Supervisor) create(a Asker, p plan) (*entry, error) {
	if err := s.check(a, p, run.Run{}); err != nil {
		return nil, err
	}
	if p.idea.File != "" {
		err := os.MkdirAll(filepath.Dir(p.idea.File), 0o700)
		if err := cmp.Or(err, os.WriteFile(p.idea.File, []byte(p.idea.Content), 0o600)); err != nil {
			return nil, fmt.Errorf("store the request: %w", err)
		}
	}
	r := run.New(s.newID(), p.request, p.terms, p.factoryID, p.steer, time.Now())
	ordered, err := s.cfg.Rules.Step(r, p.order, r.Asked)
	if err != nil {
		return nil, err
	}
	return s.add(ordered.Run, a)
}

// add stores a new run and takes it on. The caller holds s.admission.
func (s *Supervisor) add(r run.Run, a Asker) (*entry, error) {
	if err := s.journal.Add(r, a.Key); err != nil {
		return nil, err
	}
	return s.takeOn(r, a), nil
}

// takeOn begins to supervise a new run that has been stored. The caller holds s.admission.
func (s *Supervisor) takeOn(r run.Run, a Asker) *entry {
	s.cfg.Log.Info(r.Title, "run", r.ID, "kind", "asked", "by", a.String(), "repo", r.RepoName)
	e := newEntry(r)
	e.lent, e.checked = a.Env, time.Now()
	s.supervise(e)
	return e
}

// newID returns an id that no run has. Eight digits are few enough to collide.
func (s *Supervisor) newID() string {
	for {
		id := "ff-" + uuid.NewString()[:8]
		if _, err := s.journal.Run(id); err != nil {
			return id
		}
	}
}

// revive resumes an ended run. The caller holds s.admission.
func (s *Supervisor) revive(a Asker, r run.Run, resume run.Resume, p plan) (*entry, error) {
	if r.Resumable() && !r.Followed() { // the rules say best why not, and following launches nothing
		if err := cmp.Or(s.check(a, p, r), s.checkCycle(r.ID, r.Prerequisites.Unmerged())); err != nil {
			return nil, err
		}
	}
	e, err := s.reenter(r, resume, a)
	if err != nil {
		return nil, err
	}
	return e, s.lift(r.ID) // whoever resumes it has dealt with the cause
}

// reenter applies an input that may bring an ended run back to life. The caller holds s.admission.
func (s *Supervisor) reenter(r run.Run, in run.Input, a Asker) (*entry, error) {
	e, supervised := s.entry(r.ID), true
	if e == nil {
		e, supervised = newEntry(r), false
	}
	if _, err := s.apply(e, in, a.Key); err != nil {
		return nil, err
	}
	if r.State == run.Ended {
		e.mu.Lock()
		e.lent, e.checked = a.Env, time.Now()
		e.mu.Unlock()
	}
	if e.poke(); !supervised {
		s.supervise(e)
	}
	return e, nil
}

// checkRoom refuses to add to the queue when that cannot be done.
func (s *Supervisor) checkRoom(skipsQueue bool) error {
	if s.ctx.Err() != nil {
		return refusal.New("the service is stopping").Then("Ask again when it is back.")
	}
	s.mu.Lock()
	crowded := len(s.live) >= MaxQueue
	s.mu.Unlock()
	if skipsQueue {
		return s.checkMoving()
	}
	if crowded && s.Load().Queued >= MaxQueue {
		return refusal.New("the queue is full, with %d runs", s.Load().Queued).Then("Ask again later, or cancel some.")
	}
	return nil
}

// check is the preflight. self is the run to be revived, if there is one.
func (s *Supervisor) check(a Asker, p plan, self run.Run) error {
	env, err := s.config().Environment(p.repo, a.Env)
	if err := cmp.Or(s.checkRoom(p.now), err); err != nil {
		return err
	}
	if self.Kind == run.KindRevision { // it works in a clone of its own
		return s.config().CheckHost(p.request.Host, p.repo, env)
	}
	return cmp.Or(s.checkClash(a, p, self), s.config().CheckHost(p.request.Host, p.repo, env), p.checkout.Check(), p.baseErr)
}

// checkClash refuses different work under a factory id that is taken.
func (s *Supervisor) checkClash(a Asker, p plan, self run.Run) error {
	clash := func(other run.Run, fix string) error {
		return refusal.New("its factory id %s belongs to %s (%s), which has another request, base or mode",
			p.factoryID, other.ID, cmp.Or(string(other.End.Outcome), string(other.State))).Then("%s, or ask for an idea with --again.", fix)
	}
	if p.factoryID == "" {
		return nil
	}
	repository := p.checkout.Repository
	for _, r := range s.Live() {
		if r.Binding.FactoryID == p.factoryID && r.ID != self.ID && repositoryOf(*r) == repository {
			return clash(*r, "Steer or cancel that run")
		}
	}
	others, err := s.journal.ByFactoryID(p.factoryID)
	if err != nil {
		return err
	}
	others = slices.DeleteFunc(others, func(r run.Run) bool { return repositoryOf(r) != repository })
	for i, r := range others {
		// Other words, another base or --again must not bring a cancelled ticket back either.
		if i == 0 && r.End.Outcome == run.Cancelled && !a.Controls(r) {
			return staysCancelled(r)
		}
		// An ended run keeps its id only as long as its files are there.
		if _, err := os.Stat(r.Factory.Dir); err == nil && r.ID != self.ID && !slices.Contains(p.names(), r.Work) {
			if r.Resumable() {
				return clash(r, "Resume that run")
			}
			return clash(r, "See `result "+r.ID+"`")
		}
	}
	findCLI := func() factory.CLI { return s.config().FindCLI(p.request.Host, p.repo.Path) }
	return p.checkout.CheckID(p.factoryID, p.terms.Mode, s.owners(self), findCLI)
}

// owners lists the names under which a run's session holds the factory's lock.
func (s *Supervisor) owners(r run.Run) []string {
	if r.Session.ID == "" {
		return nil
	}
	return factory.Owners(r.Session.ID, s.SessionFile(r.ID))
}
