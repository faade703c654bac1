package admission

import (
	"context"

	"feature-factory/prime/machines"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/profiles"
)

// againCall passes an ask on to the machine that has its work.
const againCall machines.Call[again, How] = "again"

// again is an ask for work that has a run, as far as it can change that run. The front has judged it already.
type again struct {
	Run string
	How How

	By       run.Principal
	Key      string
	Controls bool

	Profile  run.Profile
	Explicit profiles.Profile
	Position run.Reorder
}

// askOwner has a plan carried out by the machine that has the run of its work.
func (ad *Admitter) askOwner(ctx context.Context, a runs.Asker, p plan, match Result) (Result, error) {
	id := match.Run.ID
	how, err := againCall.Change(ctx, ad.Post, machines.Address{Run: id}, again{
		Run:      id,
		How:      match.How,
		By:       a.Principal,
		Key:      a.Key,
		Controls: a.Controls(match.Run),
		Profile:  p.profile,
		Explicit: p.explicit,
		Position: p.position,
	})
	if err != nil {
		return Result{}, err
	}
	return ad.NoteElsewhere(ctx, a, Result{Run: match.Run, How: how})
}

// NoteElsewhere completes an admission that another machine has carried out. result has the run as it was known before,
// or only its id. The run can then be named by its command, and the runs that had ended for want of its work are queued again.
func (ad *Admitter) NoteElsewhere(ctx context.Context, a runs.Asker, result Result) (Result, error) {
	// With a copy from before the admission, its asker would be given the run's earlier result.
	before := result.Run
	isCurrent := func() bool {
		r, err := ad.Runs.Get(before.ID)
		return err == nil && (result.How != Revived || r.State != run.Ended || !r.End.At.Equal(before.End.At))
	}
	if !isCurrent() {
		ad.Post.Fetch(ctx, before.ID)
	}
	if !isCurrent() {
		return Result{}, refusal.Mendable(refusal.New("its machine has taken that as %s, and has yet to report on it", before.ID).
			Then("See in a moment: status %s", before.ID))
	}

	tx := ad.Runs.Begin()
	defer tx.End()
	r, err := ad.Runs.Get(before.ID)
	if err != nil {
		return Result{}, err
	}
	result.Run = r
	if result.How != Joined && r.State != run.Ended {
		result.Dependants = ad.reviveLeftBehind(tx, a, r.ID)
	}
	return result, ad.Runs.NoteCommand(a.Key, r.ID)
}

// CheckElsewhere refuses to have another machine resume or retry its run, for what only this one can know: that the
// same ticket has been asked for again since. A live run of it stands in the way of both, and any later one of a retry.
func (ad *Admitter) CheckElsewhere(a runs.Asker, r run.Run, isRetry bool) error {
	if _, done := ad.Runs.AlreadyDone(a.Key); done || r.State != run.Ended || r.Successor() != "" || !r.HasDriver() {
		return nil
	}
	owners, err := ad.Runs.OwnersOf(r.Build().FactoryID)
	for _, other := range owners {
		if other.ID != r.ID && other.Repository == r.Repository && (isRetry || other.State != run.Ended) {
			return refusal.New("%s has been asked for again since %s, as %s", r.Build().FactoryID, r.ID, other.ID).Then("Name that run.")
		}
	}
	return err
}

// Handle adds the handler with which this machine answers the front's asks for its runs.
func (ad *Admitter) Handle(handlers machines.Handlers) { againCall.Handle(handlers, ad.takeAgain) }

func (ad *Admitter) takeAgain(ctx context.Context, in again) (How, error) {
	if _, done := ad.Runs.AlreadyDone(in.Key); done {
		return in.How, nil
	}
	pl := ad.Planner
	ad.Runs.AwaitStop(ctx, in.Run)
	r, err := ad.Runs.Get(in.Run)
	var p plan
	if err == nil && r.Resumable() {
		p, err = pl.planResume(ctx, r)
	}
	if err != nil {
		return "", err
	}
	p.request = r.Request
	p.profile = in.Profile
	p.explicit = in.Explicit
	p.position = in.Position

	a := runs.Asker{Principal: in.By, Key: in.Key, Controls: func(run.Run) bool { return in.Controls }}
	_, result, err := ad.decideHere(a, &p, func(runs.Tx) (Result, error) {
		now, err := ad.Runs.Get(in.Run)
		switch {
		case now.State != run.Ended:
			return Result{Run: now, How: Joined}, err
		case in.How == Joined:
			return Result{}, refusal.New("this work is %s, which has just ended %s", now.ID, now.End.Outcome).Then("Ask again.")
		default:
			return Result{Run: now, How: in.How}, err
		}
	})
	return result.How, err
}
