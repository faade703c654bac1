package guarding

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"

	"feature-factory/prime/agent"
	"feature-factory/prime/guard"
	"feature-factory/prime/processes"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/spend"
	"feature-factory/prime/statedir"
)

// Records keeps the guard's record of each session.
type Records struct {
	Dir       statedir.Dir
	Keeper    *guard.Keeper
	Ledger    *spend.Ledger
	Runs      *runs.Table
	Processes processes.Runner
	Log       *slog.Logger
}

// Protect gives the guard the record of a run that has a session. Its driver must not be prompted if that fails.
func (g *Records) Protect(e *runs.Entry) error {
	// The run takes no step meanwhile, or an older record could be written over a newer one.
	return e.WithRun(func(r *run.Run) error {
		if r.Link() != run.Linked {
			return nil
		}
		dayErr := g.Ledger.CopyToGuard()
		if r.State != run.Starting { // The guard's copy of the day already counts a run that is at work.
			dayErr = nil
		}
		recordErr := g.Keeper.Protect(guard.RecordOf(*r, g.Dir.Place(*r)))
		return cmp.Or(recordErr, dayErr)
	})
}

// LowerCaps lowers a run's caps, and gives them to the guard.
func (g *Records) LowerCaps(e *runs.Entry, in run.LowerCaps) error {
	defer e.Wake()
	_, err := g.Runs.Apply(e, in)
	_ = g.Protect(e) // If that fails, the run's loop tries again and says so.
	return err
}

// EndSession ends everything that a run has started, and then takes its record from the guard.
func (g *Records) EndSession(ctx context.Context, place agent.Place) error {
	if err := g.Processes.EndSession(ctx, place); err != nil {
		return err
	}
	if err := g.Keeper.Release(ctx, place.Mark, place); err != nil {
		return err
	}
	if place.External { // An external daemon outlives the run, and keeps its socket.
		return nil
	}
	return errors.Join(os.RemoveAll(place.Socket), os.RemoveAll(place.Socket+".lock"))
}

// EndStrays ends the sessions that have a record but no run, as they do after the journal
// was deleted. Nothing could report on them, and no command could name them.
func (g *Records) EndStrays(ctx context.Context) {
	for _, rec := range g.Dir.Guard().Records() {
		if e := g.Runs.Entry(rec.Run); e != nil && e.Run().Link() != run.Unlinked {
			continue
		}
		place := cmp.Or(rec.About.Checkout, rec.About.Repo)
		g.Log.Warn("ending a session that the journal does not know; its work stays in "+place, "run", rec.Run)
		err := g.EndSession(ctx, rec.Place)
		if err == nil && run.IsID(rec.Run) {
			err = os.RemoveAll(g.Dir.WardenSockets(rec.Run))
		}
		if err != nil {
			g.Log.Error("cannot end it", "run", rec.Run, "error", err)
		}
	}
}
