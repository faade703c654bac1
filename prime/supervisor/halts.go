package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/guard"
	"feature-factory/prime/run"
)

// A run can be stopped while the journal is out of reach: by the guard, by a
// command that finds no service, or by this supervisor on a full disk. Each
// leaves a [run.Halt], which stands in for the journal until the run has ended there.

// place returns where a run's session lives.
func (s *Supervisor) place(r run.Run) agent.Place {
	return agent.Place{
		Mark: r.ID, Socket: s.Socket(r), Borrowed: r.Host.Socket != "",
		ActiveID: r.Session.ActiveID, Worker: r.Session.Worker, File: s.SessionFile(r.ID),
	}
}

// haltTime returns the time for a halt that is to cover a run as it is now.
func haltTime(r *run.Run) time.Time {
	return run.HaltTime(time.Now(), r.Spend.Granted, r.Session.Opened)
}

// heed applies to a run those of the halts that are meant for it.
func (s *Supervisor) heed(e *entry, halts []run.Halt) {
	for _, h := range halts {
		if r := e.run(); h.Covers(r.ID, r.Spend.Granted) {
			_, _ = s.apply(e, h, "") // a halt is never refused, and need not be stored
			if e.run().State != r.State {
				e.poke()
			}
		}
	}
}

// sweepHalts applies each halt, and forgets those that the journal has caught up with. It fails
// while a halt of every run has to be kept, since that would also cover any new one.
// The caller holds s.admission.
func (s *Supervisor) sweepHalts() (err error) {
	halts := s.guard.Halts()
	if len(halts) == 0 {
		return nil
	}
	entries := s.entries()
	for _, e := range entries {
		s.heed(e, halts)
	}
	if s.inspecting() {
		return nil
	}
	for _, h := range halts {
		stands := slices.ContainsFunc(entries, func(e *entry) bool {
			r := e.run()
			return r.State != run.Ended && h.Covers(r.ID, r.Spend.Granted)
		})
		switch {
		case h.Run == "":
			s.cancelledAll = h.At
			err = cmp.Or(err, s.forgetCancelAll(h, entries))
		case !stands:
			_ = s.guard.Forget(h) // the next sweep tries again
		}
	}
	return err
}

// forgetCancelAll deletes a halt of every run, once the journal has what it did to each.
func (s *Supervisor) forgetCancelAll(h run.Halt, entries []*entry) error {
	for _, e := range entries {
		e.mu.Lock()
		err := s.journal.Save(*e.run(), nil, "")
		e.mu.Unlock()
		if err != nil {
			return fmt.Errorf("store an earlier `cancel all`: %w", err)
		}
	}
	return s.guard.Forget(h)
}

// protect gives the guard a run's record, and returns why it could not.
func (s *Supervisor) protect(e *entry) string {
	e.mu.Lock() // or an older record could be written over a newer
	defer e.mu.Unlock()
	r := *e.run()
	if r.Session.Link != run.Linked {
		return ""
	}
	dayErr := s.ledger.share(s.guard)
	if r.State != run.Starting { // one that is at work is in the day that the guard has
		dayErr = nil
	}
	if err := cmp.Or(s.keeper.Protect(guard.RecordOf(r, s.place(r))), dayErr); err != nil {
		return err.Error()
	}
	return ""
}

// lowerCaps lowers a run's caps, and gives them to the guard before anyone is told that they hold.
func (s *Supervisor) lowerCaps(e *entry, in run.LowerCaps) error {
	defer e.poke()
	_, err := s.apply(e, in, "")
	_ = s.protect(e) // if that fails, the run's loop tries again and says so
	return err
}

// endStrays ends the sessions that have a record but no run, as after the journal
// was deleted. Nothing could report on them, and no command could name them.
func (s *Supervisor) endStrays() {
	for _, rec := range s.guard.Records() {
		if e := s.entry(rec.Run); e != nil && e.run().Session.Link != run.Unlinked {
			continue
		}
		s.cfg.Log.Warn("ending a session that the journal does not know; its work stays in "+rec.About.Repo, "run", rec.Run)
		if err := s.endAndRelease(s.ctx, rec.Place); err != nil {
			s.cfg.Log.Error("cannot end it", "run", rec.Run, "error", err)
		}
	}
}

// cancelUnstored cancels runs without the journal. If they are all the live
// ones, every says so, and one halt then covers them and any that the journal
// could not tell of.
func (s *Supervisor) cancelUnstored(cancel run.Cancel, entries []*entry, every bool) error {
	var halts []run.Halt
	if every {
		halts = append(halts, run.Halt{At: time.Now(), Outcome: run.Cancelled, By: cancel.By, Reason: cancel.Reason})
	}
	for _, e := range entries {
		// A run with a session gets a halt of its own in any case, to keep what it has spent.
		if r := e.run(); !every || r.Session.Link != run.Unlinked {
			halts = append(halts, run.Halt{Run: r.ID, At: haltTime(r), Outcome: run.Cancelled, By: cancel.By, Reason: cancel.Reason, Used: r.Spend.Used})
		}
	}
	var unkept error
	for _, h := range halts {
		// An ended session is a record of its own, so only a run without one depends on the halt.
		sessionless := func(e *entry) bool {
			return h.Covers(e.run().ID, e.run().Spend.Granted) && e.run().Session.Link == run.Unlinked
		}
		if err := s.guard.Leave(h); err != nil && slices.ContainsFunc(entries, sessionless) {
			unkept = err
		}
	}

	var stops sync.WaitGroup
	failures := make([]error, len(entries))
	for i, e := range entries {
		s.heed(e, halts)
		if r := e.run(); s.inspecting() && (r.Session.Link != run.Unlinked || r.InJob()) { // nobody else is there to do it
			stops.Go(func() { failures[i] = guard.Stop(s.ctx, s.place(*r)) })
		}
	}
	stops.Wait()
	return errors.Join(append(failures, unkept)...)
}
