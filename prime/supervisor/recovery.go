package supervisor

import (
	"context"
	"errors"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/guard"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/scheduler"
	"feature-factory/prime/statedir"
)

// refreshLimit keeps a silent daemon from delaying the service's start.
const refreshLimit = 2 * time.Second

// checkJournal freezes the queue and recovers the day's spend if the journal is behind, as it is if it has been
// emptied or restored from a backup. It must come before anything else is written there.
func (s *Supervisor) checkJournal(ctx context.Context) error {
	behind, err := s.View.Dir.JournalIsBehind(s.claim.Journal, s.cfg.Clock.Now())
	if err != nil {
		return err
	}
	if behind {
		if err := s.View.Queue.Pause.Freeze(); err != nil {
			return err
		}
		s.cfg.Log.Error("the queue is paused " + scheduler.FrozenReason + ". Then: feature-factory resume all")
		if err := s.recoverSpend(ctx); err != nil {
			return err
		}
		s.scheduler.Announce(run.Frozen{Reason: scheduler.FrozenReason})
	}
	_ = s.claim.Journal.NoteProgress() // A full disk must not keep the service from enforcing the caps.
	return nil
}

// recoverSpend takes the day's spend from the guard's copy.
func (s *Supervisor) recoverSpend(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, refreshLimit)
	defer cancel()
	dir, ledger := s.View.Dir, s.View.Queue.Ledger
	records := dir.Guard().Records()
	guard.Refresh(ctx, records)
	if !ledger.Restore(records) {
		return nil
	}

	// The restored day already includes what the live runs have spent since they were stored.
	// Their own counters are brought up to date, or their next polls would count that spend again.
	tx := s.runs.Begin()
	defer tx.End()
	for _, stored := range s.runs.Own() {
		r := *stored
		// If the transcript cannot be read, the next poll counts it.
		transcript, _, _ := agent.Transcript{}.Advance(dir.Transcript(r.ID))
		r.Spend.Used = r.Meter().Read(transcript, agent.Usage{}, 0).Used
		r.Spend.Rose = s.cfg.Clock.Now()
		if err := tx.Overwrite(r); err != nil {
			return err
		}
		ledger.Count(&r, &r)
	}
	return ledger.Store()
}

// Evicted returns a channel that is closed once the supervisor has lost its state directory.
// It starts nothing from then on, and its owner must call [Supervisor.EndAfterEviction].
func (s *Supervisor) Evicted() <-chan struct{} { return s.claim.Lost() }

// EndAfterEviction ends what an evicted supervisor has running, and returns why it was evicted.
// If the journal is gone it cancels every run of this machine, so that each asker can still be told.
func (s *Supervisor) EndAfterEviction(ctx context.Context) error {
	cause := s.claim.Check()
	if errors.Is(cause, statedir.ErrRunning) { // That service adopts the runs.
		return cause
	}
	if errors.Is(cause, statedir.ErrDeleted) {
		isOwn := func(r run.Run) bool { return !r.Site.Away }
		service := runs.Asker{Principal: run.Principal{Name: "the factory"}, Local: true, Controls: isOwn}
		cancelled, _ := s.Commands.CancelAll(service, cause.Error()) // Any run that this misses is stopped below.
		for _, r := range cancelled {
			s.runs.AwaitStop(ctx, r.ID)
		}
	}
	s.stopGoroutines()
	for _, e := range s.runs.Entries() {
		if r := e.Run(); r.HoldsSlot() {
			s.stops.SuspendInMemory(e)
			_ = s.runs.Flush(e) // The session must end in any case.
			err := guard.Stop(ctx, s.cfg.Processes, s.View.Dir.Place(*r))
			cause = errors.Join(cause, err)
		}
	}
	return cause
}
