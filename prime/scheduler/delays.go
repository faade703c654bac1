package scheduler

import (
	"slices"

	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// announceDelays tells each asker, once for all of its runs, why they cannot start.
// A cause that has been mended is forgotten, so it is news if it comes back.
func (s *Scheduler) announceDelays() {
	live := s.Runs.Live()
	held := queue.HoldsOf(live)
	told := toldReasons{}
	for _, r := range live {
		told.add(r.Asker(), r.Queueing.Told)
	}
	for _, r := range live {
		if r.State != run.Queued || r.Site.Away {
			continue
		}
		news := delayOf(r, held)
		if news.Reason == r.Queueing.Told {
			continue
		}
		if told.covers(r, news) {
			news.Event = ""
		}
		if err := s.tell(r, news); err == nil { // After a failure, the next call tries again.
			told.add(r.Asker(), news.Reason)
		}
	}
}

// delayOf returns what there is to report of a queued run. It is zero if nothing needs mending.
func delayOf(r *run.Run, held queue.Holds) run.Tell {
	switch {
	case r.Prerequisites.Obstacle() != "":
		return run.Tell{Reason: r.Prerequisites.Obstacle(), Event: run.EventCannotStart}
	case r.LaunchFailure.Due: // The run's next try will show whether what was told is still true.
		return run.Tell{Reason: r.Queueing.Told}
	case held.On(r) != "":
		return run.Tell{Reason: held.On(r), Event: run.EventQueueHeld}
	default:
		return run.Tell{}
	}
}

// tell applies the news to a run. An automatic revision's parent gets it too, since the asker listens only to the parent.
func (s *Scheduler) tell(r *run.Run, news run.Tell) error {
	tellsParent := r.Dependent() && news.Event != ""
	if parent := s.Runs.Entry(r.Parent()); parent != nil && tellsParent {
		if _, err := s.Runs.Apply(parent, news); err != nil {
			return err
		}
	}
	e := s.Runs.Entry(r.ID)
	if e == nil { // The run has ended.
		return nil
	}
	_, err := s.Runs.Apply(e, news)
	return err
}

// toldReasons holds the distinct reasons for a delay that each asker has heard.
type toldReasons map[run.Principal][]string

func (t toldReasons) add(asker run.Principal, reason string) {
	if reason != "" && !slices.Contains(t[asker], reason) {
		t[asker] = append(t[asker], reason)
	}
}

// covers reports whether a run's asker has heard that news already.
func (t toldReasons) covers(r *run.Run, news run.Tell) bool {
	heard := t[r.Asker()]
	// A provider words one failure anew for each request. But preflight failures
	// that differ in a number, such as a ticket's, are the same only for the same run.
	if news.Event == run.EventQueueHeld {
		return slices.ContainsFunc(heard, func(reason string) bool { return run.Alike(reason, news.Reason) })
	}
	return slices.Contains(heard, news.Reason) || run.Alike(news.Reason, r.Queueing.Told)
}
