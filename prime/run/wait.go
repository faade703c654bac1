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
	Words                string    `json:"words,omitempty"` // the driver's, when they are a question or follow an answer
}

// await presents a gate, or with the zero Presentation relays the driver's question.
func (s *step) await(p factory.Presentation) {
	repeated := s.Wait.Gate == p.Gate && s.Wait.Digest == p.Digest
	s.Wait = Wait{Seq: s.Wait.Seq + 1, Since: s.now, Presentation: p}
	if p.Gate == "" || repeated {
		s.Wait.Words = s.Session.Transcript.LastText
	}
	if !repeated {
		s.Gates.Cleared = "" // an approval that the driver has not recorded was for something else
	}
	s.enter(Waiting)
	s.emit(Event{Type: EventWaiting, Gate: p.Gate})
}

// wait keeps a waiting run true to what was shown, and frees what it holds.
func (s *step) wait(o Seen) {
	switch {
	case o.Gate.Gate != s.Wait.Gate || o.Gate.Digest != s.Wait.Digest:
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
