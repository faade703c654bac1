package scheduler

import (
	"slices"

	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// announceDailyCap brings the guard and the runs up to date with the daily cap.
func (s *Scheduler) announceDailyCap() {
	ledger := s.Status.Ledger
	limits := s.Status.Limits()
	_ = ledger.CopyToGuard() // If this fails, the loop of each run that is affected reports it.
	if limits.Day.Reached && !s.wasReached {
		for _, e := range s.Runs.Entries() {
			e.Wake()
		}
	}
	s.wasReached = limits.Day.Reached

	news := limits.Capped()
	isCapped := news != run.Capped{}
	if isCapped == ledger.Announced() {
		return
	}
	if isCapped {
		s.Announce(news)
	} else {
		s.Log.Info("a tenth of the daily cap is free, so runs go on")
	}
	// This comes last, since it is better that a crash repeats the news than that it loses it.
	if err := ledger.SetAnnounced(isCapped); err != nil {
		s.Log.Warn("cannot store whether the daily cap is reached", "error", err)
	}
}

// Announce tells askers why the queue has stopped. Each asker is told once, through the first of its runs that has yet to spend.
func (s *Scheduler) Announce(news run.Input) {
	var told []run.Principal
	for _, r := range slices.SortedFunc(slices.Values(s.Runs.Own()), queue.Compare) {
		e := s.Runs.Entry(r.ID)
		if e == nil || !willSpend(r) || slices.ContainsFunc(told, r.Asker().Is) {
			continue
		}
		told = append(told, r.Asker())
		if _, err := s.Runs.Apply(e, news); err != nil {
			s.Log.Warn("cannot tell its asker why the queue stands", "run", r.ID, "error", err)
		}
	}
}

// willSpend reports whether a run has spending ahead of it. That of an automatic revision counts as its parent's.
func willSpend(r *run.Run) bool {
	if r.State == run.Following {
		return r.Follower().Revising != ""
	}
	return r.State != run.Finishing && !r.Dependent()
}
