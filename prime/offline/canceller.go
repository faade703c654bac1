package offline

import (
	"context"
	"errors"
	"slices"
	"sync"

	"feature-factory/prime/guard"
	"feature-factory/prime/guarding"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
)

// A Pool passes stops on to other machines at once, if it can. Otherwise the next service does.
type Pool interface {
	Cancel(stops []run.StopRecord)
	Pause(reason string)
	// Drain drains the machine that has this journal. It returns that machine's name, or "" if it could not.
	Drain(j *journal.Journal) (name string)
}

// A Canceller stops runs without a service. It leaves a stop record, which the
// next service stores in the journal, and then ends the runs' processes itself.
type Canceller struct{ State *State }

// Apply gives a run a cancel or the answer "stop", and returns the run as that leaves it. Other commands need the service.
func (c Canceller) Apply(a runs.Asker, id string, in run.Input) (run.Run, error) {
	s := c.State
	if r, done := s.runs.AlreadyDone(a.Key); done {
		return r, nil
	}
	r, err := s.runs.Get(id)
	if err != nil {
		return r, err
	}
	cancel, ok := guarding.AsCancel(in)
	if !ok {
		return r, errors.New("only a cancel works without the service")
	}
	if _, err := s.cfg.Rules.Step(r, in, s.cfg.Clock.Now()); err != nil {
		return r, err
	}
	if err := c.cancel(guarding.Cancellation{Cancel: cancel, Runs: []*run.Run{&r}}); err != nil {
		return r, err
	}

	r = s.runs.Latest(r)
	if r.HasDriver() || r.State != run.Finishing {
		return r, nil
	}
	revisions := slices.DeleteFunc(s.runs.LiveRevisions(id), func(revision *run.Run) bool {
		return !r.Recalls(revision) || revision.State == run.Finishing
	})
	return r, c.cancel(guarding.Cancellation{Cancel: cancel, Runs: revisions})
}

// CancelAll cancels every live run. It checks no permission, since only the operator can cancel without a service.
func (c Canceller) CancelAll(a runs.Asker, reason string) ([]run.Run, error) {
	index := c.State.runs
	all := guarding.Cancellation{Cancel: run.Cancel{By: a.Principal, Reason: reason}, Runs: index.Live(), Everything: true}
	ids, repeated := index.Chosen(a.Key)
	if repeated { // A service had begun this very command when it went away.
		all.Everything = false
		all.Runs = slices.DeleteFunc(all.Runs, func(r *run.Run) bool {
			_, done := index.AlreadyDone(a.For(r.ID).Key)
			resumedSince := done && r.MayGoOn()
			return resumedSince || !slices.Contains(ids, r.ID)
		})
	} else {
		for _, r := range all.Runs {
			ids = append(ids, r.ID)
		}
	}
	err := c.cancel(all)
	return index.GetAll(ids...), err
}

// Pause keeps the next service from starting any run until `resume all`.
func (c Canceller) Pause(by run.Principal, reason string) error {
	if c.State.Pool != nil {
		c.State.Pool.Pause(run.Attribute(by, reason))
	}
	return c.State.View.Queue.Pause.Set(by, reason)
}

func (c Canceller) cancel(cancellation guarding.Cancellation) error {
	s := c.State
	stops, unrecorded := cancellation.Record(s.View.Dir.Guard(), s.cfg.Clock.Now())
	s.assumeStops(stops)

	var ending sync.WaitGroup
	failures := make([]error, len(cancellation.Runs))
	for i, r := range cancellation.Runs {
		if hasProcesses := r.Link() != run.Unlinked || r.InTask(); hasProcesses && !r.Site.Away {
			// An interrupt must not cut this short, since a session that was left half ended would go on spending.
			ending.Go(func() { failures[i] = guard.Stop(context.Background(), s.cfg.Processes, s.View.Dir.Place(*r)) })
		}
	}
	if s.Pool != nil {
		s.Pool.Cancel(stops)
	}
	ending.Wait()
	return errors.Join(append(failures, unrecorded)...)
}
