package supervisor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/queue"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// Resume queues an ended run again with a new budget, and passes text on to its driver.
// For a queued run that is stuck, it takes the asker's word that the cause is mended, and reports [Joined].
func (s *Supervisor) Resume(ctx context.Context, a Asker, id, text string) (run.Run, How, error) {
	if r, done := s.done(a); done {
		return r, Revived, nil
	}
	r, err := s.Get(id)
	if err := cmp.Or(err, s.Refresh()); err != nil {
		return r, "", err
	}
	if e := s.entry(id); e != nil && s.isStuck(e.run()) {
		err := s.resumeStuck(ctx, a, e, text)
		return *e.run(), Joined, err
	}
	r, err = s.resumeEnded(ctx, a, r, text)
	return r, Revived, err
}

func (s *Supervisor) resumeEnded(ctx context.Context, a Asker, r run.Run, text string) (_ run.Run, err error) {
	p := plan{factoryID: r.Binding.FactoryID}
	p.repo, _ = s.repoAt(r.Repo)
	switch {
	case r.Followed():
		err = s.checkFollowing(ctx, p.repo, r.Origin)
	case r.Kind == run.KindFeature:
		if p.checkout, err = factory.Inspect(ctx, r.Repo); err == nil {
			err = s.checkAfter(ctx, r.Prerequisites.Unmerged())
			p.baseErr = p.checkout.CheckBase(ctx, s.gitEnvironment(p.repo, a), r.Base, p.factoryID)
		}
	}
	if err != nil {
		return r, err
	}
	s.awaitStop(ctx, r.ID)
	s.admission.Lock()
	defer s.admission.Unlock()
	r, err = s.Get(r.ID)
	if err := cmp.Or(err, s.checkOrder(a)); err != nil {
		return r, err
	}
	p.request, p.terms = r.Request, r.Terms.Renewed(s.limitNow(r), profiles.Profile{})
	e, err := s.revive(a, r, run.Resume{By: a.Party, Text: text, Terms: &p.terms}, p)
	if err != nil {
		return r, err
	}
	s.schedule()
	return *e.run(), nil
}

// isStuck reports whether a run is queued, and is held or has an obstacle.
func (s *Supervisor) isStuck(r *run.Run) bool { return isStuck(r, queue.HoldsOf(s.Live())) }

func isStuck(r *run.Run, holds queue.Holds) bool {
	return r.State == run.Queued && (r.Prerequisites.Obstacle != "" || r.Setback.Reason != "" || holds.On(r) != "")
}

func (s *Supervisor) resumeStuck(ctx context.Context, a Asker, e *entry, text string) error {
	s.admission.Lock()
	scope := e.run().Scope()
	err := s.readmit(a, e)
	if err == nil {
		err = s.releaseScope(a.Party, scope)
	}
	if err == nil && strings.TrimSpace(text) != "" {
		err = s.command(e, run.Steer{By: a.Party, Text: text}, a.Key)
	}
	s.admission.Unlock()
	if err == nil && isObstructed(e) {
		s.recheck(ctx, []*entry{e})
	}
	return err
}

// releaseScope ends all that holds the runs of a scope. The caller holds s.admission.
func (s *Supervisor) releaseScope(by run.Party, scope run.Scope) error {
	for _, f := range s.Failures().Holding() {
		if f.Scope == scope {
			if err := s.forgetFailure(by, f); err != nil {
				return err
			}
		}
	}
	return s.release(by, func(r *run.Run) bool { return r.Scope() == scope })
}

// EndedByHold returns the runs whose failures hold others, and that can be resumed.
// For a round it gives the run that has ended with it, which will order another.
func (s *Supervisor) EndedByHold() (runs []run.Run) {
	for _, f := range s.Failures().Holding() {
		r, err := s.Get(f.Run)
		if err == nil && r.Revision.Automatic() {
			r, err = s.Get(r.Parent)
			if r.End.Outcome != run.NeedsHuman { // it has been cancelled
				continue
			}
		}
		// To accept a gate that was got round is a decision of its own.
		if err == nil && r.Resumable() && !r.End.Ungated {
			runs = append(runs, r)
		}
	}
	return runs
}

// ResumeAll ends every hold, resumes the runs that its cause had ended, and looks at every
// obstacle again. If a cause still stands, the next run to meet it is set back again.
// With unpause it also ends a pause. It accepts no change of a run's identity.
func (s *Supervisor) ResumeAll(ctx context.Context, a Asker, text string, unpause bool) ([]run.Run, error) {
	ids, repeated, err := s.sweep(a, func() (ids []string, err error) {
		if err := s.checkStopped(); err != nil {
			return nil, err
		}
		for _, r := range s.EndedByHold() {
			ids = append(ids, r.ID)
		}
		return ids, s.Refresh()
	})
	if err != nil {
		return nil, err
	}
	s.resuming.Add(1)
	defer s.resuming.Add(-1)
	if !repeated { // or any hold or pause that stands now is a new one
		if err := s.releaseAll(ctx, a); err != nil {
			return nil, err
		}
	}
	var resumed []run.Run
	for _, id := range ids {
		r, err := s.Get(id)
		if err == nil {
			var words string // anyone whom the hold concerns may lift it, but not steer the runs of others
			if a.Controls(r) && !r.Followed() {
				words = text
			}
			r, _, err = s.Resume(ctx, a.inSweep(r), id, words)
		}
		if err != nil {
			s.cfg.Log.Warn("cannot resume", "run", id, "error", err)
		} else {
			resumed = append(resumed, r)
		}
	}
	if repeated || !unpause {
		return resumed, nil
	}
	return resumed, s.Unpause()
}

// checkStopped refuses a `resume all` that would have nothing to do.
func (s *Supervisor) checkStopped() error {
	switch load := s.Load(); {
	case load.Held != "" || load.Stuck > 0 || load.Paused != "" || len(s.Failures().Holding()) > 0:
		return nil
	case load.Capped:
		return refusal.New("the queue stands at the daily cap, which a resume does not lift").
			Then("It goes on by itself; or raise %s in the configuration.", load.Relief.Setting())
	default:
		return refusal.New("the queue is not held or paused").Then("To go on with an ended run, name it: resume RUN")
	}
}

func (s *Supervisor) releaseAll(ctx context.Context, a Asker) error {
	s.admission.Lock()
	holds := queue.HoldsOf(s.Live())
	stuck := slices.DeleteFunc(s.entries(), func(e *entry) bool { return !isStuck(e.run(), holds) })
	err := cmp.Or(
		s.relend(a, stuck),
		s.changeFailures(func(queue.Failures) queue.Failures { return nil }),
		s.release(a.Party, func(*run.Run) bool { return true }))
	s.admission.Unlock()
	for _, entries := range bySite(slices.DeleteFunc(stuck, func(e *entry) bool { return !isObstructed(e) })) {
		s.recheck(ctx, entries)
	}
	return err
}

// relend gives the asker's environment to those of the runs that were lent one, whose key may be what was wrong.
func (s *Supervisor) relend(a Asker, entries []*entry) error {
	for _, e := range entries {
		if each := a.inSweep(*e.run()); each.Env != nil {
			// Only a broken env file has this refused, and that is the run's obstacle already.
			if err := s.readmit(each, e); unstored(err) {
				return err
			}
		}
	}
	return nil
}

// inSweep returns the asker of `resume all` for one of its runs. It has not named that run,
// so it changes no identity, and lends nothing to a run that has borrowed nothing.
func (a Asker) inSweep(r run.Run) Asker {
	a = a.about(r.ID)
	a.keepsIdentity = true
	if !r.Borrows() || !a.Controls(r) {
		a.Env = nil
	}
	return a
}
