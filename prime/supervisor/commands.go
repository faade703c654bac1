package supervisor

import (
	"cmp"
	"context"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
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

	keepsIdentity bool // the command accepts no change of a run's identity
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
	answer, _ := in.(run.Answer)
	if unstored(err) && (change.Run.State == run.Finishing || answer.Decision == run.Stop) {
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
