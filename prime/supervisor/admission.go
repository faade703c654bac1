package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"

	"feature-factory/prime/factory"
	"feature-factory/prime/journal"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// Admission says how an order was met.
type Admission string

// The ways to meet an order.
const (
	Created  Admission = "created"
	Joined   Admission = "joined"   // the same work is under way
	Revived  Admission = "revived"  // the same work had ended, and is resumed
	Existing Admission = "existing" // the same work is completed
)

// Start meets an order, or returns a [refusal.Error].
func (s *Supervisor) Start(ctx context.Context, c Caller, o Order) (run.Run, Admission, error) {
	if r, done := s.alreadyDone(c); done {
		if !c.asked(r) {
			return r, Joined, nil
		}
		return r, Created, nil
	}
	p, err := s.planOrder(ctx, c, o)
	if err != nil {
		return run.Run{}, "", err
	}
	return s.meet(ctx, c, p)
}

// Launch is Start for a local script.
func (s *Supervisor) Launch(ctx context.Context, c Caller, l Launch) (run.Run, Admission, error) {
	if r, done := s.alreadyDone(c); done {
		return r, Created, nil
	}
	p, err := s.planLaunch(ctx, c, l)
	if err != nil {
		return run.Run{}, "", err
	}
	return s.meet(ctx, c, p)
}

func (s *Supervisor) meet(ctx context.Context, c Caller, p plan) (run.Run, Admission, error) {
	if same, err := s.journal.ByWork(p.spec.Work); err == nil {
		s.outlast(ctx, same.ID)
	}
	s.admission.Lock()
	defer s.admission.Unlock()

	if err := s.reprofile(); err != nil {
		return run.Run{}, "", err
	}
	same, err := s.journal.ByWork(p.spec.Work)
	if err != nil && !errors.Is(err, journal.ErrNotFound) {
		return run.Run{}, "", err
	}
	how := Created
	if err == nil && !p.afresh {
		switch same = s.latest(same); {
		case same.State != run.Ended:
			same, err = s.join(c, p, same)
			return same, Joined, err
		case same.End.Outcome == run.Completed:
			return same, Existing, s.link(c, same)
		case same.End.Outcome == run.Cancelled && !c.mayControl(same):
			return run.Run{}, "", staysCancelled(same)
		case same.Resumable() && same.End.Ungated:
			return run.Run{}, "", refusal.New("this work is %s, which ended because %s", same.ID, same.End.Reason).Then("To accept that: resume %s", same.ID)
		case same.Resumable() && !same.Launched.IsZero():
			how, p.factoryID = Revived, same.FactoryID
		}
	}

	var e *entry
	if how == Revived {
		e, err = s.revive(c, same, s.revival(c, same, p), p)
	} else {
		e, err = s.create(c, p)
	}
	if err != nil {
		return run.Run{}, "", err
	}
	if p.now {
		s.admit(e)
	}
	s.schedule()
	return *e.run(), how, nil
}

// join meets an order with the run that is already doing its work. Whoever may
// control that run lowers its caps to those that the order names.
func (s *Supervisor) join(c Caller, p plan, r run.Run) (run.Run, error) {
	e := s.entry(r.ID)
	if c.mayControl(r) && p.want.Budget != (profiles.Budget{}) {
		if _, err := s.apply(e, run.LowerCaps{By: c.Party, Caps: p.want.Budget}, ""); err != nil {
			return r, err
		}
		e.poke()
	}
	if p.now && r.State == run.Queued {
		s.admit(e)
	}
	return *e.run(), s.link(c, r)
}

func staysCancelled(r run.Run) error {
	return refusal.New("this work is %s, which was cancelled (%s)", r.ID, r.End.Reason).
		Then("Only its asker, the approver, a person or the operator may bring it back.")
}

func (s *Supervisor) link(c Caller, r run.Run) error {
	if c.Key == "" {
		return nil
	}
	return s.journal.Link(c.Key, r.ID)
}

func (s *Supervisor) create(c Caller, p plan) (*entry, error) {
	if err := s.check(c, p, run.Run{}); err != nil {
		return nil, err
	}
	if p.idea.File != "" {
		err := os.MkdirAll(filepath.Dir(p.idea.File), 0o700)
		if err := cmp.Or(err, os.WriteFile(p.idea.File, []byte(p.idea.Content), 0o600)); err != nil {
			return nil, fmt.Errorf("store the request: %w", err)
		}
	}
	r := run.New(s.newID(), p.spec, p.factoryID, p.steer, time.Now())
	if err := s.journal.Save(r, nil, c.Key); err != nil {
		return nil, err
	}
	s.cfg.Log.Info(r.Title, "run", r.ID, "kind", "asked", "by", c.String(), "repo", r.RepoName)
	e := newEntry(r)
	e.lent = c.Env
	s.supervise(e)
	return e, nil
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
func (s *Supervisor) revive(c Caller, r run.Run, resume run.Resume, p plan) (*entry, error) {
	if r.Resumable() { // otherwise the rules say best why not
		if err := s.check(c, p, r); err != nil {
			return nil, err
		}
	}
	e, supervised := s.entry(r.ID), true
	if e == nil {
		e, supervised = newEntry(r), false
	}
	if _, err := s.apply(e, resume, c.Key); err != nil {
		return nil, err
	}
	e.mu.Lock()
	e.lent = c.Env
	e.mu.Unlock()
	if !supervised {
		s.supervise(e)
	}
	return e, s.lift(r.ID) // whoever resumes it has dealt with the cause
}

// check is the preflight. self is the run to be revived, if there is one.
func (s *Supervisor) check(c Caller, p plan, self run.Run) error {
	if s.ctx.Err() != nil {
		return refusal.New("the service is stopping").Then("Ask again when it is back.")
	}
	if load := s.Load(); load.Queued >= MaxQueue && !p.now {
		return refusal.New("the queue is full, with %d runs", load.Queued).Then("Ask again later, or cancel some.")
	}
	env, err := s.cfg.Environment(p.repo, c.Env)
	if err != nil {
		return err
	}
	return cmp.Or(s.checkClash(c, p, self), s.config().CheckHost(p.spec.Host, p.repo, env), p.checkout.Check())
}

// checkClash refuses different work under a factory id that is taken.
func (s *Supervisor) checkClash(c Caller, p plan, self run.Run) error {
	clash := func(other run.Run, fix string) error {
		return refusal.New("its factory id %s belongs to %s (%s), which has another request, base or mode",
			p.factoryID, other.ID, cmp.Or(string(other.End.Outcome), string(other.State))).Then("%s, or ask for an idea with --again.", fix)
	}
	if p.factoryID == "" {
		return nil
	}
	for _, e := range s.entries() {
		if r := e.run(); r.Repo == p.repo.Path && r.FactoryID == p.factoryID && r.ID != self.ID && r.State != run.Ended {
			return clash(*r, "Steer or cancel that run")
		}
	}
	others, err := s.journal.ByFactoryID(p.factoryID)
	if err != nil {
		return err
	}
	for _, r := range others {
		// Other words, another base or --again must not bring a cancelled ticket back either.
		if r.Repo == p.repo.Path && r.End.Outcome == run.Cancelled && !c.mayControl(r) {
			return staysCancelled(r)
		}
		// An ended run keeps its id only as long as its files are there.
		if _, err := os.Stat(r.Factory.Dir); err == nil && r.Repo == p.repo.Path && r.ID != self.ID && r.Work != p.spec.Work {
			if r.Resumable() {
				return clash(r, "Resume that run")
			}
			return clash(r, "See `result "+r.ID+"`")
		}
	}
	return p.checkout.CheckID(p.factoryID, p.spec.Profile.Mode, s.owners(self))
}

// owners lists the names under which a run's session holds the factory's lock.
func (s *Supervisor) owners(r run.Run) []string {
	if r.Session.ID == "" {
		return nil
	}
	return factory.Owners(r.Session.ID, s.SessionFile(r.ID))
}
