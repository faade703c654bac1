package supervisor

import (
	"context"
	"fmt"

	"feature-factory/prime/dependencies"
	"feature-factory/prime/following"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/sessions"
)

// A loop is the goroutine of one live run. It polls the run, lets the rules decide, and carries out their effect.
// The run is stored with its effect before that is carried out, so recovery after a crash is this same loop.
type loop struct {
	runs      *runs.Table
	waiter    *dependencies.Waiter
	following *following.Following

	entry    *runs.Entry
	session  *sessions.Controller
	follower *following.Follower // nil unless the run follows its pull request
}

func (s *Supervisor) startLoop(ctx context.Context, e *runs.Entry) {
	s.goroutines.Go(func() {
		l := loop{runs: s.runs, waiter: s.waiter, following: s.following, entry: e}
		l.session = sessions.Attach(ctx, s.sessions, e)
		l.run(ctx)
	})
}

// run moves the run until it has ended, is another machine's, or ctx is done.
func (l *loop) run(ctx context.Context) {
	for ctx.Err() == nil {
		l.session.StoreShown(ctx)
		switch r := l.entry.Run(); {
		case r.Site.Away: // Another machine has claimed it.
			l.session.Detach(ctx)
			return
		case r.State == run.Ended:
			if l.runs.Retire(l.entry) {
				l.session.Detach(ctx)
				return
			}
		case !r.HasDriver():
			l.follow(ctx)
		case r.State == run.Queued && !r.HoldsSlot():
			l.waiter.Wait(ctx, l.entry)
			l.session.SkipTime()
		default:
			l.drive(ctx)
		}
	}

	l.session.Detach(ctx)
	if l.entry.Run().HoldsSlot() { // The next service needs the run's clocks and counters.
		err := l.runs.Flush(l.entry)
		l.runs.LogFailure(l.entry, err)
	}
}

// drive takes one step of a run that has a slot, or waits for a person.
func (l *loop) drive(ctx context.Context) {
	before := l.entry.Run()
	change, err := l.session.Poll(ctx)
	if err == nil {
		err = l.perform(ctx, change)
	}
	if ctx.Err() != nil {
		return
	}
	failed := l.runs.LogFailure(l.entry, err)
	switch {
	case failed:
		l.session.Rest(ctx, runs.RetryDelay)
	case change.Effect == nil:
		l.session.Rest(ctx, sessions.PollInterval(*before, change.Run))
	}
}

// follow moves a run that follows its pull request, until it has ended or ctx is done.
func (l *loop) follow(ctx context.Context) {
	l.follower = l.following.Follow(l.entry)
	defer func() { l.follower = nil }()
	for ctx.Err() == nil {
		change, err := l.follower.Poll(ctx)
		if err == nil {
			err = l.perform(ctx, change)
		}
		if l.entry.Run().State == run.Ended {
			return
		}
		l.runs.LogFailure(l.entry, err)
		l.follower.Rest(ctx, err)
	}
}

// perform carries out a change's effect. It is the only place that does, so a new effect gets its case here.
func (l *loop) perform(ctx context.Context, change run.Change) error {
	r := change.Run
	switch effect := change.Effect.(type) {
	case nil:
		return nil
	case run.Open:
		return l.session.Open(ctx, r, effect)
	case run.Send:
		return l.session.Send(ctx, r, effect)
	case run.Interrupt:
		return l.session.Interrupt(ctx, r)
	case run.Close:
		return l.session.Close(ctx, r)
	case run.StartTask:
		return l.session.StartTask(ctx, r, effect)
	case run.Rerun:
		return l.follower.Rerun(ctx, r, effect)
	case run.Revise:
		return l.follower.Revise(r, effect)
	case run.Recall:
		l.follower.Recall(r, effect)
		return nil
	default:
		return fmt.Errorf("nothing carries out the effect %T", effect)
	}
}
