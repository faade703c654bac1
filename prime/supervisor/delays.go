package supervisor

import (
	"slices"

	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// tellOfDelays tells each asker, once for all of its runs, why they cannot start.
// A cause that has been mended is forgotten, so it is news if it comes back.
func (s *Supervisor) tellOfDelays() {
	live := s.Live()
	holds, told := queue.HoldsOf(live), toldReasons{}
	for _, r := range live {
		told.add(r.Asker(), r.Queueing.Told)
	}
	for _, r := range live {
		if r.State != run.Queued {
			continue
		}
		in := delayOf(r, holds)
		if in.Reason == r.Queueing.Told {
			continue
		}
		if told.covers(r, in) {
			in.Event = ""
		}
		if s.tell(r, in) == nil { // otherwise the next call tries again
			told.add(r.Asker(), in.Reason)
		}
	}
}

// delayOf returns what there is to tell of a queued run. It is zero if nothing needs mending.
func delayOf(r *run.Run, holds queue.Holds) run.Tell {
	switch {
	case r.Prerequisites.Obstacle != "":
		return run.Tell{Reason: r.Prerequisites.Obstacle, Event: run.EventHindered}
	case r.Setback.Due: // its try will show whether what has been told still holds
		return run.Tell{Reason: r.Queueing.Told}
	case holds.On(r) != "":
		return run.Tell{Reason: holds.On(r), Event: run.EventQueueHeld}
	default:
		return run.Tell{}
	}
}

// tell gives a run the news. The asker follows the run that has ordered a round, and not the round.
func (s *Supervisor) tell(r *run.Run, in run.Tell) error {
	if parent := s.entry(r.Parent); parent != nil && r.Dependent() && in.Event != "" {
		if _, err := s.apply(parent, in, ""); err != nil {
			return err
		}
	}
	e := s.entry(r.ID)
	if e == nil { // it has ended
		return nil
	}
	_, err := s.apply(e, in, "")
	return err
}

// toldReasons holds the distinct reasons for a delay that each asker has heard.
type toldReasons map[run.Party][]string

func (t toldReasons) add(asker run.Party, reason string) {
	if reason != "" && !slices.Contains(t[asker], reason) {
		t[asker] = append(t[asker], reason)
	}
}

// covers reports whether a run's asker has heard that news already.
func (t toldReasons) covers(r *run.Run, news run.Tell) bool {
	heard := t[r.Asker()]
	// A provider words one failure anew for each request. But obstacles that differ
	// in a number, such as a ticket's, are one only if they are of the same run.
	if news.Event == run.EventQueueHeld {
		return slices.ContainsFunc(heard, func(reason string) bool { return run.Alike(reason, news.Reason) })
	}
	return slices.Contains(heard, news.Reason) || run.Alike(news.Reason, r.Queueing.Told)
}
