package supervisor

import (
	"cmp"
	"slices"
	"time"

	"feature-factory/prime/run"
)

const holdSetting = "hold"

// A hold keeps the queue from feeding runs to a failure that all would meet.
type hold struct {
	Reason string   `json:"reason,omitempty"`
	Runs   []string `json:"runs,omitempty"` // that it has ended
}

// Load is how busy the factory is.
type Load struct {
	Active  int    `json:"active"` // starting, working or finishing
	Waiting int    `json:"waiting"`
	Queued  int    `json:"queued"`
	Busy    int    `json:"busy"` // slots in use, which a run that has just begun to wait still is
	Slots   int    `json:"slots"`
	Held    string `json:"held,omitempty"` // why the queue stands still
}

// due reports whether a queued run can start.
func (l Load) due() bool { return l.Held == "" && l.Queued > 0 && l.Busy < l.Slots }

// Load returns the load now.
func (s *Supervisor) Load() Load {
	s.mu.Lock()
	defer s.mu.Unlock()
	load := Load{Slots: s.adopted.MaxRuns, Held: s.hold.Reason}
	for _, e := range s.live {
		r := e.run()
		if r.HoldsSlot() {
			load.Busy++
		}
		switch r.State {
		case run.Queued:
			load.Queued++
		case run.Waiting:
			load.Waiting++
		case run.Starting, run.Working, run.Finishing:
			load.Active++
		}
	}
	return load
}

// Held returns why the queue stands still, or "".
func (s *Supervisor) Held() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hold.Reason
}

// Place returns a queued run's place in the queue, from 1, and otherwise 0.
func (s *Supervisor) Place(r run.Run) int {
	if r.State != run.Queued {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	place := 1
	for _, e := range s.live {
		if other := e.run(); other.State == run.Queued && other.Rank < r.Rank {
			place++
		}
	}
	return place
}

// queue returns the queued runs in order, and how many slots are free.
func (s *Supervisor) queue() (queued []*entry, free int) {
	free = s.config().MaxRuns
	for _, e := range s.entries() {
		if r := e.run(); r.HoldsSlot() {
			free--
		} else if r.State == run.Queued {
			queued = append(queued, e)
		}
	}
	slices.SortFunc(queued, func(a, b *entry) int { return cmp.Compare(a.run().Rank, b.run().Rank) })
	return queued, free
}

// keepScheduling fills slots as they come free. While any run is live, it also
// looks for halts, which nothing announces.
func (s *Supervisor) keepScheduling() {
	for s.ctx.Err() == nil {
		changed := s.changed.next()
		if s.Load().due() {
			_ = s.Refresh() // while the settings are broken, the queue moves under the last good ones
		}
		s.admission.Lock()
		s.sweepHalts()
		s.schedule()
		s.admission.Unlock()
		var again <-chan time.Time
		if len(s.entries()) > 0 {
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
	if s.reprofile() != nil || !s.Load().due() {
		return
	}
	queued, free := s.queue()
	for _, e := range queued {
		if free > 0 && s.admit(e) {
			free--
		}
	}
}

// admit reports false for a run that was cancelled this very moment.
func (s *Supervisor) admit(e *entry) bool {
	_, err := s.apply(e, run.Admitted{}, "")
	e.poke()
	return err == nil
}

// holdQueue stops the queue on account of a run that is about to end. A
// refusal costs nothing, so it holds only a queue that it would otherwise drain.
// A run that fails so twice may be alone in it, and leaves the proof to the next.
func (s *Supervisor) holdQueue(r run.Run) error {
	if load := s.Load(); load.Held == "" && (r.End.Refused && load.Queued == 0 || r.Grant.Retry) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains(s.hold.Runs, r.ID) {
		return nil
	}
	return s.setHold(hold{Reason: cmp.Or(s.hold.Reason, r.End.Reason), Runs: append(slices.Clone(s.hold.Runs), r.ID)})
}

// lift lets the queue go, if the hold is on account of that run or id is "".
func (s *Supervisor) lift(id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if id != "" && !slices.Contains(s.hold.Runs, id) {
		return nil
	}
	return s.setHold(hold{})
}

// setHold is called with s.mu held.
func (s *Supervisor) setHold(h hold) error {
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
	s.mu.Lock()
	h := s.hold
	s.mu.Unlock()
	if len(h.Runs) == 0 || h.Runs[0] != r.ID {
		return
	}
	told := []run.Party{r.Asker()}
	queued, _ := s.queue()
	for _, e := range queued {
		if asker := e.run().Asker(); !slices.ContainsFunc(told, asker.Is) {
			told = append(told, asker)
			if _, err := s.apply(e, run.Alert{Text: "the queue is held until `resume all`: " + h.Reason}, ""); err != nil {
				s.cfg.Log.Warn("cannot announce the hold", "run", e.run().ID, "error", err)
			}
		}
	}
}
