package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"

	"feature-factory/prime/factory"
	"feature-factory/prime/journal"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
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
	if err := s.checkPlan(ctx, &p); err != nil {
		return run.Run{}, "", err
	}
	s.admission.Lock()
	defer s.admission.Unlock()
	same, how, err := s.match(ctx, a, &p)
	if err != nil {
		return run.Run{}, "", err
	}
	r, err := s.carryOut(a, p, same, how)
	return r, how, err
}

// checkPlan makes the checks that may take seconds, and so come before the admission's lock is taken.
func (s *Supervisor) checkPlan(ctx context.Context, p *plan) error {
	if p.terms.Follow.Wanted() {
		if err := s.checkFollowing(ctx, p.repo, p.request.Origin); err != nil {
			return err
		}
	}
	if err := s.checkAfter(ctx, p.order.After); err != nil {
		return err
	}
	same, err := s.journal.ByWork(p.names()...)
	if err == nil {
		s.awaitStop(ctx, same.ID)
		same = s.latest(same)
	}
	// Origin is asked only if there may be a launch.
	if err != nil || p.afresh || same.State == run.Ended && same.End.Outcome != run.Completed {
		p.baseErr = p.checkout.CheckBase(ctx, p.env, p.request.Base, p.factoryID)
	}
	return nil
}

// match says how a plan is to be admitted, and returns the run that has its work unless one
// is to be created. The caller holds s.admission.
func (s *Supervisor) match(ctx context.Context, a Asker, p *plan) (run.Run, How, error) {
	if err := cmp.Or(s.checkOrder(a), s.reprofile()); err != nil {
		return run.Run{}, "", err
	}
	same, err := s.journal.ByWork(p.names()...)
	unknown := errors.Is(err, journal.ErrNotFound)
	if err != nil && !unknown {
		return run.Run{}, "", err
	}
	if unknown || p.afresh {
		return run.Run{}, Created, nil
	}
	switch same = s.latest(same); {
	case same.State != run.Ended:
		return same, Joined, nil
	case same.End.Outcome == run.Completed && s.fallsShort(same, p.terms.Follow):
		return same, Revived, nil
	case same.End.Outcome == run.Completed:
		return same, Existing, nil
	case same.End.Outcome == run.Cancelled && !a.Controls(same):
		return run.Run{}, "", staysCancelled(same)
	case same.Followed() && !a.Controls(same):
		return run.Run{}, "", anothersPull(same)
	case same.Repo != p.repo.Path && !sameRepository(same.Repo, p.repo.Path):
		// Its worktree has been removed, and its sandbox with it.
	case same.Resumable() && same.End.Ungated:
		return run.Run{}, "", refusal.New("this work is %s, which ended because %s", same.ID, same.End.Reason).
			Then("To accept that: resume %s", same.ID)
	case same.Resumable() && !same.Binding.Launched.IsZero():
		p.factoryID = same.Binding.FactoryID
		return same, Revived, s.moveTo(ctx, p, same)
	}
	return run.Run{}, Created, nil
}

// carryOut admits a plan in the way that was found for it. The caller holds s.admission.
func (s *Supervisor) carryOut(a Asker, p plan, same run.Run, how How) (run.Run, error) {
	var e *entry
	var err error
	switch {
	case how == Existing:
		return same, s.journal.AddCommand(a.Key, same.ID)
	case how == Joined:
		return s.join(a, p, same)
	case how == Created:
		e, err = s.create(a, p)
	case same.End.Outcome == run.Completed:
		return s.extend(a, p, same)
	default:
		e, err = s.revive(a, same, s.revival(a, same, p), p)
	}
	if err != nil {
		return run.Run{}, err
	}
	if p.now {
		s.giveSlot(e, run.Admitted{Immediate: true})
	}
	s.schedule()
	return *e.run(), nil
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
	r := run.New(s.newID(), p.request, p.terms, p.factoryID, len(strings.TrimSpace(p.steer)), time.Now())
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

// owners lists the names under which a run's session holds the factory's lock.
func (s *Supervisor) owners(r run.Run) []string {
	if r.Session.ID == "" {
		return nil
	}
	return factory.Owners(r.Session.ID, s.SessionFile(r.ID))
}
