package supervisor

import (
	"slices"
	"time"

	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// A run with a setback holds the others of its scope. These functions decide when it is
// tried again, and give a setback to the run that would follow three failures that are alike.

const failuresSetting = "failures"

// Failures returns the early failures that no later run has disproved.
func (s *Supervisor) Failures() queue.Failures {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failures
}

// changeFailures stores the failures that change returns.
func (s *Supervisor) changeFailures(change func(queue.Failures) queue.Failures) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	failures := change(s.failures)
	if slices.Equal(failures, s.failures) {
		return nil
	}
	if err := s.journal.SetSetting(failuresSetting, failures); err != nil {
		return err
	}
	s.failures = failures
	return nil
}

// hasCompany reports whether another run of r's scope may yet show that r's failure is not its own.
// That is one which is still to get its first reply from the model, unless it fails in another way.
func (s *Supervisor) hasCompany(r *run.Run) bool {
	return slices.ContainsFunc(s.Live(), func(other *run.Run) bool {
		untested := other.State == run.Queued && !other.Prerequisites.Pending() ||
			(other.State == run.Starting || other.State == run.Working) && other.Session.Proof == run.NoProof
		ours, theirs := r.Setback, other.Setback
		unalike := ours.Unconfirmed && theirs.Unconfirmed && !run.Alike(ours.Reason, theirs.Reason)
		return untested && !unalike && other.ID != r.ID && other.Scope() == r.Scope()
	})
}

// noteProof takes in that a run's session has got further than it had.
func (s *Supervisor) noteProof(r *run.Run) {
	if err := s.changeFailures(func(all queue.Failures) queue.Failures { return all.Unrefuted(r) }); err != nil {
		s.cfg.Log.Warn("cannot store that runs get to work again", "run", r.ID, "error", err)
	}
	for _, other := range s.entries() {
		b := other.run().Setback
		refuted := r.Session.Opened.After(b.Since) && r.Session.Proof >= run.ProofAgainst(b.Paid)
		if b.Reason != "" && !b.Alone && refuted && other.run().ID != r.ID && other.run().Scope() == r.Scope() {
			other.refuted.Store(true)
		}
	}
	s.changed.fire()
}

// holdAfterFailures gives each scope in which runs keep failing a run with a setback,
// which is tried in place of the others. The caller holds s.admission.
func (s *Supervisor) holdAfterFailures() {
	for _, f := range slices.Backward(s.Failures().Holding()) {
		if queue.HoldsOf(s.Live())[f.Scope] == "" {
			s.passSetback(f.Scope, f.Setback())
		}
	}
}

// passSetback gives a setback to the first run of a scope that has none and could be tried.
func (s *Supervisor) passSetback(scope run.Scope, b run.Setback) {
	runs := slices.DeleteFunc(s.Live(), func(r *run.Run) bool {
		return r.State != run.Queued || r.Setback.Reason != "" || r.Prerequisites.Pending() || r.Scope() != scope
	})
	if len(runs) == 0 {
		return
	}
	if e := s.entry(slices.MinFunc(runs, queue.Compare).ID); e != nil {
		e.triedWith.Store(s.inputsOf(e))
		_, _ = s.apply(e, run.SetBack{Setback: b}, "") // it is never refused, and need not be stored
	}
}

// paceTries lets each run with a setback be tried when its pause is over, when the operator
// has edited what it depends on, or when another run has got past the failure.
func (s *Supervisor) paceTries() {
	for _, e := range s.entries() {
		r := e.run()
		if r.Setback.Reason == "" {
			e.refuted.Store(false) // it has got past the failure too
			continue
		}
		if r.State != run.Queued { // a try that began before the cause was mended must not count against it
			continue
		}
		refuted := e.refuted.Swap(false)
		if refuted || !r.Setback.Due && (s.cfg.Rules.IsDue(r.Setback, time.Now()) || e.triedWith.Load() != s.inputsOf(e)) {
			_, _ = s.apply(e, run.TryAgain{Alone: refuted}, "") // it is never refused, and need not be stored
		}
	}
}

// seekSecondOpinions has one more run tried in each scope whose hold has lasted, since
// the failure may be the trouble of just the runs that have met it.
func (s *Supervisor) seekSecondOpinions() {
	live := s.Live()
	for scope := range queue.HoldsOf(live) {
		var holding []run.Setback
		for _, r := range live {
			if r.Holds() && r.Scope() == scope {
				holding = append(holding, r.Setback)
			}
		}
		sought := slices.ContainsFunc(holding, func(b run.Setback) bool { return b.Second })
		if b := holding[0]; !sought && b.Tried.Sub(b.Since) >= s.cfg.Rules.SecondOpinion {
			b.Due, b.Second = true, true
			s.passSetback(scope, b)
		}
	}
}

// release ends the setbacks of the runs that match, on a person's word. The caller holds s.admission.
func (s *Supervisor) release(by run.Party, match func(*run.Run) bool) error {
	for _, e := range s.entries() {
		if r := e.run(); r.Setback.Reason != "" && match(r) {
			if _, err := s.apply(e, run.Release{By: by}, ""); err != nil {
				return err
			}
		}
	}
	return nil
}

// liftHold ends any hold that stands on account of an ended run or one of its rounds. Whoever
// resumes or retries that run has dealt with the cause. The caller holds s.admission.
func (s *Supervisor) liftHold(by run.Party, id string) error {
	for _, f := range s.Failures() {
		r, err := s.Get(f.Run)
		concerned := err == nil && (r.ID == id || r.Parent == id && r.Revision.Automatic())
		if concerned {
			return s.forgetFailure(by, f)
		}
	}
	return nil
}

// forgetFailure forgets a failure and all that are like it, and ends the setbacks that they have caused.
func (s *Supervisor) forgetFailure(by run.Party, f queue.Failure) error {
	if err := s.changeFailures(func(all queue.Failures) queue.Failures { return all.Unlike(f.Reason) }); err != nil {
		return err
	}
	return s.release(by, func(r *run.Run) bool { return r.Setback.Unforeseen && run.Alike(r.Setback.Reason, f.Reason) })
}
