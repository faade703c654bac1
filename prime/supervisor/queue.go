package supervisor

import (
	"slices"
	"time"

	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

func (s *Supervisor) limits() queue.Limits {
	s.mu.Lock()
	defer s.mu.Unlock()
	day := s.ledger.today(s.adopted.MaxDailyCost, s.adopted.MaxDailyTokens)
	return queue.Limits{Slots: s.adopted.MaxRuns, Paused: s.paused, Frozen: s.frozen, Day: day}
}

// Load returns the load now.
func (s *Supervisor) Load() queue.Load { return queue.Count(s.Live(), s.limits()) }

// Queue returns where each queued run stands now.
func (s *Supervisor) Queue() queue.Plan { return queue.Next(s.Live(), s.limits()) }

// keepScheduling fills slots as they come free. While any run is live, it also
// looks for halts, which nothing announces.
func (s *Supervisor) keepScheduling() {
	for s.ctx.Err() == nil {
		changed := s.changed.next()
		load := s.Load()
		if load.Due() {
			_ = s.Refresh() // while the settings are broken, the queue moves under the last good ones
		}
		s.keepDay()
		s.admission.Lock()
		_ = s.sweepHalts() // an ask meets the same failure, and reports it
		s.schedule()
		s.admission.Unlock()
		if load.Queued > 0 {
			s.tellOfDelays()
		}
		var again <-chan time.Time
		if load.Unfinished() > 0 {
			again = time.After(time.Second)
		}
		select {
		case <-changed:
		case <-again:
		case <-s.ctx.Done():
		}
	}
}

// schedule gives free slots to the head of the queue. The caller holds s.admission.
func (s *Supervisor) schedule() {
	s.readPause()
	if s.reprofile() != nil {
		return
	}
	s.holdAfterFailures()
	if !s.Load().Due() || !s.checkStateDir() {
		return
	}
	for _, id := range s.Queue().Start {
		s.giveSlot(s.entry(id), run.Admitted{})
	}
}

func (s *Supervisor) giveSlot(e *entry, in run.Admitted) {
	e.triedWith.Store(s.inputsOf(e))
	_, _ = s.apply(e, in, "") // refused only for a run that was cancelled this very moment
	e.poke()
}

// announce gives news to one run of each party that has a run which it concerns.
func (s *Supervisor) announce(news run.Input, concerns func(*run.Run) bool) {
	var told []run.Party
	for _, r := range slices.SortedFunc(slices.Values(s.Live()), queue.Compare) {
		if e := s.entry(r.ID); e != nil && concerns(r) && !slices.ContainsFunc(told, r.Asker().Is) {
			told = append(told, r.Asker())
			if _, err := s.apply(e, news, ""); err != nil {
				s.cfg.Log.Warn("cannot tell its asker why the queue stands", "run", r.ID, "error", err)
			}
		}
	}
}
