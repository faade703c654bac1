package supervisor

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// checkpoint is how much of a run's clocks and counters a crash may lose.
const checkpoint = 30 * time.Second

// An entry is a live run.
type entry struct {
	current atomic.Pointer[run.Run] // so that a reader never waits for the disk
	wake    chan struct{}           // tells its loop to look now
	changed signal                  // by its events and changes of state

	triedWith atomic.Uint64 // what [Supervisor.inputsOf] gave when it last got a slot; 0 under another service
	refuted   atomic.Bool   // another run has got past its setback, and it has yet to be told

	mu      sync.Mutex // makes a step and its storing one act
	saved   time.Time
	checked time.Time // when its repository last passed the preflight; zero if not under this service
	lent    []string  // the asker's environment
}

func newEntry(r run.Run) *entry {
	e := &entry{wake: make(chan struct{}, 1), saved: time.Now()}
	r.Text, r.Argument = "", "" // a full queue's would be a hundred megabytes
	e.current.Store(&r)
	return e
}

// readText gives a run that is about to work the texts of its request.
func (s *Supervisor) readText(e *entry) error {
	if e.run().Text != "" {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	r, err := s.journal.WithText(*e.run())
	if err != nil {
		return fmt.Errorf("read its request: %w", err)
	}
	e.current.Store(&r)
	return nil
}

func (e *entry) run() *run.Run { return e.current.Load() }

func (e *entry) poke() {
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

func (s *Supervisor) entry(id string) *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.live.byID[id]
}

func (s *Supervisor) entries() []*entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.live.inOrder)
}

// apply moves a run by one input. If the change cannot be stored, the run stays
// as it was and the change is returned with the error; only a halt takes effect all the same.
func (s *Supervisor) apply(e *entry, in run.Input, key string) (run.Change, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	before, now := e.run(), time.Now()
	change, err := s.cfg.Rules.Step(*before, in, now)
	if err != nil {
		return change, err
	}
	r := change.Run

	_, halted := in.(run.Halt)
	if !repeatable(in) || len(change.Events) > 0 || change.Effect != run.None || r.HoldsSlot() && now.Sub(e.saved) > checkpoint {
		if err := s.store(change, key); err == nil {
			e.saved = now
		} else if !halted {
			return change, err
		}
	} else if r.Prerequisites.Obstacle != before.Prerequisites.Obstacle {
		// Views read the journal while the service is down. A full disk, which is an obstacle too, must not hide this one.
		_ = s.store(change, key)
	}
	e.current.Store(&r)
	capped := s.ledger.enter(before, &r)

	if r.Session.Proof > before.Session.Proof && !s.inspecting() {
		s.noteProof(&r)
	}
	for _, event := range change.Events {
		s.logEvent(r, event)
	}
	delayChanged := r.Prerequisites.Obstacle != before.Prerequisites.Obstacle || r.Queueing.Told != before.Queueing.Told
	if r.State != before.State || len(change.Events) > 0 || delayChanged {
		e.changed.fire()
	}
	if r.State != before.State || r.HoldsSlot() != before.HoldsSlot() || r.AwaitsReview() != before.AwaitsReview() ||
		r.Prerequisites.Pending() != before.Prerequisites.Pending() || r.Setback != before.Setback || capped {
		s.changed.fire()
	}
	return change, nil
}

// repeatable reports whether what an input changes can be worked out again after a crash.
func repeatable(in run.Input) bool {
	switch in.(type) {
	case run.Seen, run.Pulled, run.Surveyed, run.Halt, run.Admitted, run.Rechecked, run.Tell, run.SetBack, run.TryAgain, run.Glimpsed:
		return true
	default:
		return false
	}
}

func (s *Supervisor) store(change run.Change, key string) error {
	if s.inspecting() {
		return errInspecting
	}
	// The failure is noted first, or the next run could get the slot before the hold stands.
	if r := change.Run; r.End.Early && slices.ContainsFunc(change.Events, func(e run.Event) bool { return e.Type == run.EventEnded }) {
		if err := s.changeFailures(func(all queue.Failures) queue.Failures { return all.With(r) }); err != nil {
			return err
		}
	}
	return s.journal.Save(change.Run, change.Events, key)
}

func (s *Supervisor) logEvent(r run.Run, event run.Event) {
	args := []any{"run", r.ID, "kind", event.Type.Class()}
	if event.Type == run.EventEnded && r.End.Outcome == run.Completed {
		args = append(args, "pr", r.Factory.PRURL)
	} else if event.Type == run.EventEnded {
		args = append(args, "reason", r.End.Reason)
	}
	if s.cfg.Word == nil {
		s.cfg.Log.Info(string(event.Type), append(args, "text", event.Text)...)
	} else {
		s.cfg.Log.Info(s.cfg.Word(event), args...)
	}
}

// A signal wakes everyone who is waiting for the next change. The zero value is ready.
type signal struct {
	mu sync.Mutex
	ch chan struct{}
}

func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ch == nil {
		s.ch = make(chan struct{})
	}
	return s.ch
}

func (s *signal) fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ch != nil {
		close(s.ch)
		s.ch = nil
	}
}
