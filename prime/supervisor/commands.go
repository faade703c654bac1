package supervisor

import (
	"cmp"
	"context"
	"slices"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// A Caller is whoever gives a command.
type Caller struct {
	run.Party
	Local     bool // the operator, who may name any repository
	Approver  bool // answers every run's gates, and so sees every run
	Overruled bool // gates are an approver's to decide, and not this caller's
	Human     bool
	Anonymous bool     // came from the mesh without a name, and so controls no run
	Dir       string   // where it works; chooses the repository when none is named
	Env       []string // lent to a run that it starts or resumes, in memory only
	Key       string   // if set, a command repeated under this key takes effect once
}

func (c Caller) asked(r run.Run) bool { return !c.Anonymous && slices.ContainsFunc(r.Askers, c.Is) }

func (c Caller) trusted() bool { return c.Local || c.Approver || c.Human }

// mayControl reports whether the caller may steer, resume, answer and cancel a run.
func (c Caller) mayControl(r run.Run) bool { return c.trusted() || c.asked(r) }

func (s *Supervisor) alreadyDone(c Caller) (run.Run, bool) {
	if c.Key == "" {
		return run.Run{}, false
	}
	r, err := s.journal.ByRequest(c.Key)
	return s.latest(r), err == nil
}

// controlled finds a run that the caller may control.
func (s *Supervisor) controlled(c Caller, name string) (run.Run, error) {
	r, err := s.Find(c, name)
	if err == nil && !c.mayControl(r) {
		err = refusal.New("%s was asked for by %s, and only its asker, the approver, a person or the operator may control it", r.ID, r.Asker()).
			Then("Ask one of them.")
	}
	return r, err
}

// Command applies a [run.Cancel], [run.Steer] or [run.Answer] to the named run.
func (s *Supervisor) Command(c Caller, name string, in run.Input) (run.Run, error) {
	if r, done := s.alreadyDone(c); done {
		return r, nil
	}
	r, err := s.controlled(c, name)
	if err != nil {
		return r, err
	}
	e := s.entry(r.ID)
	if e == nil { // it has ended, and the rules will say so
		s.admission.Lock()
		defer s.admission.Unlock()
		if r, err = s.Get(r.ID); err != nil {
			return r, err
		}
		e = cmp.Or(s.entry(r.ID), newEntry(r))
	}
	change, err := s.apply(e, in, c.Key)
	if unstored(err) && change.Run.State == run.Finishing {
		err = s.cancelUnstored(s.ctx, c.Party, []*entry{e}, false)
	}
	e.poke()
	return *e.run(), err
}

// unstored reports whether the rules allowed a change, but the journal did not take it.
func unstored(err error) bool {
	refused := refusal.Is(err)
	return err != nil && !refused
}

// outlast gives a run that is being stopped a moment to end, so that a command
// right behind its cancel finds it ended.
func (s *Supervisor) outlast(ctx context.Context, id string) {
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

// CancelAll cancels every live run that the caller may control.
func (s *Supervisor) CancelAll(c Caller) ([]run.Run, error) {
	// Otherwise the queue would refill the slots as fast as they are freed.
	s.admission.Lock()
	defer s.admission.Unlock()
	var cancelled, rest []*entry
	every := true
	for _, e := range s.entries() {
		switch r := *e.run(); {
		case !s.visible(c, r) || !c.mayControl(r):
			every = false
		case r.State == run.Ended, r.State == run.Finishing && !s.inspecting():
		case len(rest) > 0: // the journal has just failed
			rest = append(rest, e)
		default:
			if _, err := s.apply(e, run.Cancel{By: c.Party}, ""); unstored(err) {
				rest = append(rest, e)
			} else if err == nil {
				e.poke()
				cancelled = append(cancelled, e)
			}
		}
	}
	var err error
	if len(rest) > 0 || s.inspecting() {
		err = s.cancelUnstored(s.ctx, c.Party, rest, every)
	}
	var runs []run.Run
	for _, e := range append(cancelled, rest...) {
		runs = append(runs, *e.run())
	}
	return runs, err
}

// Resume queues an ended run again with a new budget, and passes text on to its driver.
func (s *Supervisor) Resume(ctx context.Context, c Caller, name, text string) (run.Run, error) {
	if r, done := s.alreadyDone(c); done {
		return r, nil
	}
	r, err := s.controlled(c, name)
	if err != nil {
		return r, err
	}
	if r.End.Ungated && c.Overruled {
		return r, refusal.New("resuming %s would accept that %s", r.ID, r.End.Reason).Then("That is for the approver to do.")
	}
	return s.resume(ctx, c, r, text)
}

func (s *Supervisor) resume(ctx context.Context, c Caller, r run.Run, text string) (run.Run, error) {
	if err := s.Refresh(); err != nil {
		return r, err
	}
	checkout, err := factory.Inspect(ctx, r.Repo)
	if err != nil {
		return r, err
	}
	repo, _ := s.repoAt(r.Repo)
	s.outlast(ctx, r.ID)
	s.admission.Lock()
	defer s.admission.Unlock()
	if r, err = s.Get(r.ID); err != nil {
		return r, err
	}
	e, err := s.revive(c, r, s.resumption(r, run.Resume{By: c.Party, Text: text}), plan{spec: r.Spec, repo: repo, checkout: checkout, factoryID: r.FactoryID})
	if err != nil {
		return r, err
	}
	s.schedule()
	return *e.run(), nil
}

// ResumeAll lets a held queue go, and resumes the runs that its cause had
// ended. If the cause still stands, the next run to meet it holds the queue again.
func (s *Supervisor) ResumeAll(ctx context.Context, c Caller, text string) ([]run.Run, error) {
	s.mu.Lock()
	held := s.hold
	s.mu.Unlock()
	if held.Reason == "" {
		return nil, refusal.New("the queue is not held").Then("To go on with an ended run, name it: resume RUN")
	}
	var ended []run.Run
	concerned := slices.ContainsFunc(s.entries(), func(e *entry) bool { return c.asked(*e.run()) })
	for _, id := range held.Runs {
		if r, err := s.Get(id); err == nil && r.Resumable() && r.End.Shared {
			ended, concerned = append(ended, r), concerned || c.asked(r)
		}
	}
	if !concerned && !c.trusted() {
		return nil, refusal.New("none of the held runs is yours").Then("Ask one of their askers, a person or the operator.")
	}

	c.Key = ""
	var resumed []run.Run
	for _, r := range ended {
		r, err := s.resume(ctx, c, r, text)
		if err != nil {
			s.cfg.Log.Warn("cannot resume", "run", r.ID, "error", err)
			continue
		}
		resumed = append(resumed, r)
	}
	return resumed, s.lift("")
}
