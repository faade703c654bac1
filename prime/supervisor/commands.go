package supervisor

import (
	"cmp"
	"context"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// An Asker is whoever gives a command. That they may give it has been settled beforehand.
type Asker struct {
	run.Party
	Local bool      // the operator, who may name any repository and choose any profile
	Dir   string    // where they work; chooses the repository when none is named
	Env   []string  // lent to a run that they start or resume, in memory only
	Key   string    // a command that is repeated under this key takes effect once; "" is none
	Given time.Time // when the command was sent; zero is now
	// Controls reports whether they may lower a run's caps, or bring it back after a cancel.
	Controls func(run.Run) bool
}

// about returns the asker for one of the runs of a command that is about several.
func (a Asker) about(id string) Asker {
	if a.Key != "" {
		a.Key += "/" + id
	}
	return a
}

// done returns the run on which a repeated command has already been carried out.
func (s *Supervisor) done(a Asker) (run.Run, bool) {
	if a.Key == "" {
		return run.Run{}, false
	}
	r, err := s.journal.ByCommand(a.Key)
	return s.latest(r), err == nil
}

// Command applies a [run.Cancel], [run.Steer] or [run.Answer] to a run.
func (s *Supervisor) Command(a Asker, id string, in run.Input) (run.Run, error) {
	if r, done := s.done(a); done {
		return r, nil
	}
	e := s.entry(id)
	if e == nil { // it has ended, and the rules will say so
		s.admission.Lock()
		defer s.admission.Unlock()
		r, err := s.Get(id)
		if err != nil {
			return r, err
		}
		e = cmp.Or(s.entry(id), newEntry(r))
	}
	err := s.command(e, in, a.Key)
	if r := e.run(); err == nil && r.Followed() && r.State == run.Finishing { // without a service, nobody else would
		s.recall(r, asCancel(in))
	}
	return *e.run(), err
}

// command applies an input, and does without the journal if that ends the run.
func (s *Supervisor) command(e *entry, in run.Input, key string) error {
	defer e.poke()
	change, err := s.apply(e, in, key)
	if unstored(err) && change.Run.State == run.Finishing {
		return s.cancelUnstored(asCancel(in), []*entry{e}, false)
	}
	return err
}

// asCancel returns the cancel that a cancel or a stop amounts to.
func asCancel(in run.Input) run.Cancel {
	if answer, ok := in.(run.Answer); ok {
		return run.Cancel{By: answer.By, Reason: answer.Text}
	}
	cancel, _ := in.(run.Cancel)
	return cancel
}

// unstored reports whether the rules allowed a change, but the journal did not take it.
func unstored(err error) bool { return err != nil && !refusal.Is(err) }

// awaitStop gives a run that is being stopped a moment to end, so that a command
// right behind its cancel finds it ended.
func (s *Supervisor) awaitStop(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(ctx, 2*agent.Farewell)
	defer cancel()
	for ctx.Err() == nil {
		changed := s.Changed(id)
		if e := s.entry(id); e == nil || e.run().State != run.Finishing || e.run().End.Linger {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// sweep returns the runs that a command for all of them is about. They are chosen
// once, so that a repetition finishes the job and touches no run that came later.
func (s *Supervisor) sweep(a Asker, choose func() ([]string, error)) (ids []string, repeated bool, err error) {
	if a.Key == "" {
		ids, err = choose()
		return ids, false, err
	}
	if ids, err := s.journal.Sweep(a.Key); err == nil {
		return ids, true, nil
	}
	if ids, err = choose(); err == nil {
		_ = s.journal.AddSweep(a.Key, ids) // a cancel must work without the journal
	}
	return ids, false, err
}

// CancelAll cancels every live run that the asker controls.
func (s *Supervisor) CancelAll(a Asker, reason string) ([]run.Run, error) {
	// Otherwise the queue would refill the slots as fast as they are freed.
	s.admission.Lock()
	defer s.admission.Unlock()
	every := true
	ids, repeated, _ := s.sweep(a, func() (ids []string, _ error) {
		for _, r := range s.Live() {
			if !a.Controls(*r) {
				every = false
			} else if r.MayGoOn() || s.inspecting() {
				ids = append(ids, r.ID)
			}
		}
		return ids, nil
	})
	if a.Local && !repeated {
		s.cancelledAll = time.Now()
	}

	cancel := run.Cancel{By: a.Party, Reason: reason}
	var unwritten []*entry
	for _, id := range ids {
		e, each := s.entry(id), a.about(id)
		if repeated {
			if _, done := s.done(each); done {
				continue
			}
		}
		switch {
		case e == nil: // it has ended
		case len(unwritten) > 0: // the journal has just failed
			unwritten = append(unwritten, e)
		default:
			if _, err := s.apply(e, cancel, each.Key); unstored(err) {
				unwritten = append(unwritten, e)
			}
			e.poke()
		}
	}
	var err error
	if len(unwritten) > 0 || s.inspecting() {
		err = s.cancelUnstored(cancel, unwritten, every && !repeated)
	}
	return s.getAll(ids), err
}

// Resume queues an ended run again with a new budget, and passes text on to its driver.
func (s *Supervisor) Resume(ctx context.Context, a Asker, id, text string) (run.Run, error) {
	if r, done := s.done(a); done {
		return r, nil
	}
	r, err := s.Get(id)
	if err := cmp.Or(err, s.Refresh()); err != nil {
		return r, err
	}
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
	s.awaitStop(ctx, id)
	s.admission.Lock()
	defer s.admission.Unlock()
	r, err = s.Get(id)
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

// EndedByHold returns the runs that the cause of the present hold has ended, and that can be
// resumed. One that also got round a gate is left out: accepting that is a decision of its own.
// For a round it gives the run that has ended with it, which will order another.
func (s *Supervisor) EndedByHold() (runs []run.Run) {
	for _, r := range s.getAll(s.limits().Hold.Runs) {
		if !r.End.Shared || r.End.Ungated {
			continue
		}
		if r.Revision.Automatic() {
			if r, _ = s.Get(r.Parent); r.End.Outcome != run.NeedsHuman { // it has been cancelled, or cannot be read
				continue
			}
		}
		if r.Resumable() {
			runs = append(runs, r)
		}
	}
	return runs
}

// ResumeAll lets a held queue go, and resumes the runs that its cause had
// ended. If the cause still stands, the next run to meet it holds the queue again.
// With unpause it also ends a pause.
func (s *Supervisor) ResumeAll(ctx context.Context, a Asker, text string, unpause bool) ([]run.Run, error) {
	ids, repeated, err := s.sweep(a, func() (ids []string, err error) {
		switch limits := s.limits(); {
		case limits.Hold.Reason != "" || limits.Paused != "":
		case limits.Day.Reached:
			return nil, refusal.New("the queue stands at the daily cap, which a resume does not lift").Then("It goes on by itself; or raise max_daily_cost in the configuration.")
		default:
			return nil, refusal.New("the queue is not held or paused").Then("To go on with an ended run, name it: resume RUN")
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
	var resumed []run.Run
	for _, id := range ids {
		var words string // anyone whom the hold concerns may lift it, but not steer the runs of others
		if r, err := s.Get(id); err == nil && a.Controls(r) && !r.Followed() {
			words = text
		}
		if r, err := s.Resume(ctx, a.about(id), id, words); err != nil {
			s.cfg.Log.Warn("cannot resume", "run", id, "error", err)
		} else {
			resumed = append(resumed, r)
		}
	}
	if repeated { // any hold or pause that stands now is a new one
		return resumed, nil
	}
	if err := s.lift(""); err != nil || !unpause {
		return resumed, err
	}
	return resumed, s.Unpause()
}
