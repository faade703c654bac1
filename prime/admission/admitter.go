package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"feature-factory/prime/guarding"
	"feature-factory/prime/holds"
	"feature-factory/prime/machines"
	"feature-factory/prime/preflight"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/scheduler"
	"feature-factory/prime/statedir"
	"feature-factory/prime/workspace"
)

// An Admitter creates, joins and revives runs. It is safe for concurrent use.
type Admitter struct {
	Planner   *Planner
	Runs      *runs.Table
	Scheduler *scheduler.Scheduler
	Holds     *holds.Holds
	Preflight *preflight.Checker
	Records   *guarding.Records
	Stops     *guarding.Stops
	Workspace workspace.Finder
	Claim     *statedir.Claim
	Log       *slog.Logger
	Post      machines.Post // nil without a pool
}

// Start admits a submission, or refuses it.
func (ad *Admitter) Start(ctx context.Context, a runs.Asker, s Submission) (Result, error) {
	if r, done := ad.Runs.AlreadyDone(a.Key); done {
		if !r.AskedBy(a.Principal) {
			return Result{Run: r, How: Joined}, nil
		}
		return Result{Run: r, How: Created}, nil
	}
	p, err := ad.Planner.planSubmission(ctx, a, s)
	if err != nil {
		return Result{}, err
	}
	return ad.admit(ctx, a, p)
}

// Launch is [Admitter.Start] for the `launch` command, whose run skips the queue.
func (ad *Admitter) Launch(ctx context.Context, a runs.Asker, l Launch) (Result, error) {
	if r, done := ad.Runs.AlreadyDone(a.Key); done {
		return Result{Run: r, How: Created}, nil
	}
	p, err := ad.Planner.planLaunch(ctx, a, l)
	if err != nil {
		return Result{}, err
	}
	return ad.admit(ctx, a, p)
}

// Amend is [Admitter.Start] for a submission that names a run in place of its work. Only its goal,
// its reviewer, its caps and its place in the queue count, and no driver is set to work again.
func (ad *Admitter) Amend(ctx context.Context, a runs.Asker, id string, s Submission) (Result, error) {
	if r, done := ad.Runs.AlreadyDone(a.Key); done {
		return Result{Run: r, How: Joined}, nil
	}
	p, err := ad.Planner.planAmendment(ctx, a, id, s)
	if err != nil {
		return Result{}, err
	}
	return ad.decide(ctx, a, &p, func(runs.Tx) (Result, error) { return ad.Planner.matchAmendment(p, id) })
}

// admit finds the run for a plan, or makes one.
func (ad *Admitter) admit(ctx context.Context, a runs.Asker, p plan) (Result, error) {
	if err := ad.Planner.checkBeforeTx(ctx, a, &p); err != nil {
		return Result{}, err
	}
	return ad.decide(ctx, a, &p, func(tx runs.Tx) (Result, error) {
		// An edit of a profile's mode renames the work of queued runs, so the edit is applied before the search.
		if err := ad.Scheduler.ApplySettings(tx); err != nil {
			return Result{}, err
		}
		return ad.Planner.match(ctx, a, &p)
	})
}

// A matcher says how a plan is to be admitted. See [Planner.match].
type matcher func(runs.Tx) (Result, error)

// decide carries out a plan: here, or on the machine that has the run which it is to change.
func (ad *Admitter) decide(ctx context.Context, a runs.Asker, p *plan, find matcher) (Result, error) {
	match, result, err := ad.decideHere(a, p, find)
	if errors.Is(err, runs.ErrAway) && ad.Post != nil {
		return ad.askOwner(ctx, a, *p, match)
	}
	return result, err
}

func (ad *Admitter) decideHere(a runs.Asker, p *plan, find matcher) (match, result Result, err error) {
	tx := ad.Runs.Begin()
	defer tx.End()
	if err := ad.checkOpen(tx, a); err != nil {
		return match, result, err
	}
	if match, err = find(tx); err != nil {
		return match, result, err
	}
	result, err = ad.carryOut(tx, a, *p, match)
	return match, result, err
}

// checkOpen refuses a command if the service is stopping, or if the operator has given `cancel all` since it was sent.
func (ad *Admitter) checkOpen(tx runs.Tx, a runs.Asker) error {
	if tx.Closed() || ad.Claim.IsLost() {
		return refusal.Mendable(refusal.New("the service is stopping").Then("Ask again when it is back."))
	}
	return ad.Stops.CheckNotCancelled(tx, a.Given)
}

// carryOut creates, joins or revives a run for a plan, as match says.
func (ad *Admitter) carryOut(tx runs.Tx, a runs.Asker, p plan, match Result) (Result, error) {
	same := match.Run
	var e *runs.Entry
	var err error
	switch {
	case match.How == Existing:
		return match, ad.Runs.NoteCommand(a.Key, same.ID)
	case match.How == Created:
		e, err = ad.create(tx, a, p)
	case match.How == Joined:
		e, err = ad.join(tx, a, p, same)
	case same.End.Outcome == run.Completed:
		e, err = ad.extend(tx, a, p, same)
	default:
		e, err = ad.revive(tx, a, p, same, ad.Planner.resumeInput(a, same, p))
	}
	if err != nil {
		return Result{}, err
	}
	if p.skipQueue && match.How != Joined {
		ad.Scheduler.GiveSlot(tx, e, run.Admitted{Immediate: true})
	}
	dependants := ad.reviveDependants(tx, a, same, e.Run().ID)
	ad.Scheduler.Schedule(tx)
	return Result{Run: *e.Run(), How: match.How, Dependants: dependants}, nil
}

func (ad *Admitter) create(tx runs.Tx, a runs.Asker, p plan) (*runs.Entry, error) {
	pl := ad.Planner
	if err := pl.checkLaunch(a, p, run.Run{}); err != nil {
		return nil, err
	}
	if p.idea.File != "" {
		dirErr := os.MkdirAll(filepath.Dir(p.idea.File), 0o700)
		fileErr := os.WriteFile(p.idea.File, []byte(p.idea.Content), 0o600)
		if err := cmp.Or(dirErr, fileErr); err != nil {
			return nil, fmt.Errorf("store the request: %w", err)
		}
	}
	r := p.newRun(tx.NewID(), pl.Clock.Now())
	placed, err := pl.Rules.Step(r, p.position, r.Asked)
	if err != nil {
		return nil, err
	}
	return tx.Add(placed.Run, a)
}

// revive resumes an ended run.
func (ad *Admitter) revive(tx runs.Tx, a runs.Asker, p plan, r run.Run, resume run.Resume) (*runs.Entry, error) {
	if err := ad.Planner.checkRevival(a, p, r); err != nil {
		return nil, err
	}
	e, err := ad.applyReviving(tx, a, r, resume)
	if err != nil {
		return nil, err
	}
	return e, ad.Holds.ReleaseCausedBy(tx, a.Principal, r.ID)
}

// extend makes a run follow its pull request as far as a new ask for the same work wants.
func (ad *Admitter) extend(tx runs.Tx, a runs.Asker, p plan, r run.Run) (*runs.Entry, error) {
	if !a.Controls(r) {
		return nil, refuseOthersPull(r)
	}
	return ad.applyReviving(tx, a, r, ad.Planner.extendInput(a, r, p))
}

// applyReviving applies an input that brings a run back to life if it has ended. The run then gets the asker's identity.
func (ad *Admitter) applyReviving(tx runs.Tx, a runs.Asker, r run.Run, in run.Input) (*runs.Entry, error) {
	if r.State == run.Ended {
		identity, err := ad.Planner.identityFor(a, r)
		if err != nil {
			return nil, err
		}
		in = run.Inputs{in, run.Identify{Identity: identity}}
	}
	return tx.Revive(r, in, a)
}
