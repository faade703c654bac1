package supervisor

import (
	"slices"
	"time"

	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

const holdSetting = "hold"

func (s *Supervisor) limits() queue.Limits {
	s.mu.Lock()
	defer s.mu.Unlock()
	return queue.Limits{Slots: s.adopted.MaxRuns, Hold: s.hold, Paused: s.paused, Day: s.ledger.today(s.adopted.MaxDailyCost)}
}

// Load returns the load now.
func (s *Supervisor) Load() queue.Load { return queue.Count(s.Live(), s.limits()) }

// Queue returns where each queued run stands now.
func (s *Supervisor) Queue() queue.Plan { return queue.Next(s.Live(), s.limits()) }

// Held returns why the queue stands still, or "".
func (s *Supervisor) Held() string { return s.limits().Hold.Reason }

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
		s.sweepHalts()
		s.schedule()
		s.admission.Unlock()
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
	if s.readPause(); s.reprofile() != nil || !s.Load().Due() {
		return
	}
	for _, id := range s.Queue().Start {
		s.giveSlot(s.entry(id))
	}
}

func (s *Supervisor) giveSlot(e *entry) {
	_, _ = s.apply(e, run.Admitted{}, "") // refused only for a run that was cancelled this very moment
	e.poke()
}

// holdQueue stops the queue on account of a run that is about to end, if its end calls for that.
func (s *Supervisor) holdQueue(r run.Run) error {
	queued := s.Load().Queued
	s.mu.Lock()
	defer s.mu.Unlock()
	if hold, changed := s.hold.After(r, queued); changed {
		return s.setHold(hold)
	}
	return nil
}

// lift lets the queue go, if the hold is on account of that run or one of its rounds, or id is "".
func (s *Supervisor) lift(id string) error {
	concerns := func(r run.Run) bool { return r.ID == id || r.Parent == id && r.Revision.Automatic() }
	if id != "" && !slices.ContainsFunc(s.getAll(s.limits().Hold.Runs), concerns) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.setHold(queue.Hold{})
}

// setHold is called with s.mu held.
func (s *Supervisor) setHold(h queue.Hold) error {
	if err := s.journal.SetSetting(holdSetting, h); err != nil {
		return err
	}
	s.hold = h
	s.changed.fire()
	return nil
}

// announceHold tells each party with a queued run, once, of the hold that r
// began. r's own asker hears of it with the result.
func (s *Supervisor) announceHold(r run.Run) {
	hold := s.limits().Hold
	if len(hold.Runs) == 0 || hold.Runs[0] != r.ID {
		return
	}
	s.announce(run.Held{Reason: hold.Reason}, []run.Party{r.Asker()}, func(other *run.Run) bool { return other.State == run.Queued })
}

// announce gives news to one run of each party that has a run which it concerns, but for those already told.
func (s *Supervisor) announce(news run.Input, told []run.Party, concerns func(*run.Run) bool) {
	for _, r := range slices.SortedFunc(slices.Values(s.Live()), queue.Compare) {
		if e := s.entry(r.ID); e != nil && concerns(r) && !slices.ContainsFunc(told, r.Asker().Is) {
			told = append(told, r.Asker())
			if _, err := s.apply(e, news, ""); err != nil {
				s.cfg.Log.Warn("cannot tell its asker why the queue stands", "run", r.ID, "error", err)
			}
		}
	}
}
