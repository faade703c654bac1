package run

import (
	"time"

	"feature-factory/prime/factory"
)

// A Wait is one presentation of a gate, or one question of the driver's.
//
// Invariant: while the run is Waiting this is what the factory's files still
// show, and an answer is good for this one Seq.
type Wait struct {
	Seq                  int       `json:"seq,omitempty"` // counts a run's waits from 1
	Since                time.Time `json:"since,omitzero"`
	factory.Presentation           // zero for a question
	Answered             time.Time `json:"answered,omitzero"`
	Words                string    `json:"words,omitempty"` // the driver's last: its question, or what it says of the gate
}

// shows reports whether p is what was presented.
func (w Wait) shows(p factory.Presentation) bool {
	return w.Gate == p.Gate && w.Digest == p.Digest && w.Commit == p.Commit
}

// await presents a gate, or with the zero Presentation relays the driver's question.
func (s *step) await(p factory.Presentation) {
	if !s.Wait.shows(p) {
		s.Gates.Cleared = "" // an approval that the driver has not recorded was for something else
	}
	words := s.Session.Transcript.LastText
	if p.Gate != "" && p.Gate != s.Wait.Gate && words == s.Wait.Words {
		words = "" // it has said nothing since the last wait, which was about something else
	}
	if p.Commit != "" {
		p.Summary = s.noteShowing(p) + p.Summary
	}
	s.Wait = Wait{Seq: s.Wait.Seq + 1, Since: s.now, Presentation: p, Words: words}
	s.Vitals.Fruitless, s.Vitals.Stale = 0, 0 // its next stop is nudged afresh
	s.enter(Waiting)
	s.emit(Event{Type: EventWaiting, Gate: p.Gate})
}

// wait keeps a waiting run true to what was shown, and frees what it holds.
func (s *step) wait(o Seen) {
	switch {
	case s.Kind == KindRevision:
		s.waitAtPush(o)
	case o.Gate.Gate == s.Wait.Gate && o.Gate.Commit != s.Wait.Commit && !o.busy():
		// This needs no driver, and so no slot.
		s.emit(Event{Type: EventWaitOutdated})
		s.await(o.Gate)
	case !s.Wait.shows(o.Gate):
		s.emit(Event{Type: EventWaitOutdated})
		s.goOn()
	case s.Session.Link == Linked && s.Vitals.InState >= s.rules.Release:
		s.emit(Event{Type: EventReleased})
		s.close()
	}
}

// goOn ends a wait. A run that has given up its slot goes to the head of the queue.
func (s *step) goOn() {
	s.Vitals.IdlePolls = 0
	if s.Session.Link == Linked {
		s.enter(Working)
		return
	}
	s.enter(Queued)
	s.Queueing.Since, s.Queueing.Returning = s.now, true
}
