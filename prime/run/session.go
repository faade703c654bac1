package run

import (
	"fmt"
	"slices"
)

func (s *step) open() {
	// With the last session gone and its file read, what the file lacks never arrived.
	s.drop(func(m Message) bool { return m.Kind == Nudge })
	for i := range s.Outbox {
		s.Outbox[i].Fate = Unsent
	}
	if !slices.ContainsFunc(s.Outbox, func(m Message) bool { return m.Kind != Words }) {
		s.Outbox = slices.Insert(s.Outbox, 0, s.wakeUp())
	}
	s.Session.Link, s.Session.Opened = Opening, s.now
	s.Session.Count++
	s.effect = Open
}

// wakeUp returns what sets a reopened driver going. One that has not had a turn
// since the request already has it as its last message, and must not get it twice.
func (s *step) wakeUp() Message {
	if s.Transcript.Turns == s.Grant.AskedAt {
		return s.nudgeMessage()
	}
	return Message{Kind: Relaunch}
}

func (in Opened) apply(s *step) error {
	if in.Session.ActiveID != "" {
		s.Session.ID, s.Session.ActiveID = in.Session.ID, in.Session.ActiveID
		s.Session.Daemon, s.Session.Worker = in.Daemon, in.Session.WorkerPID
	}
	if in.Failure == "" {
		s.Session.Link, s.Transcript.Archived = Linked, false
		s.Session.Carried.Tokens = max(s.Used.Tokens-in.Usage.Tokens, 0)
		s.Session.Carried.AllTokens = max(s.Used.AllTokens-in.Usage.TotalTokens, 0)
		s.Session.Carried.Cost = max(s.Used.Cost-in.Usage.Cost, 0)
		s.Used = s.Meter().Read(s.Transcript, in.Usage, 0).Used // Prime may know of spend that nobody saw
		s.Vitals.Refusals = 0
		return nil
	}
	s.Session.Link = Closing
	switch {
	case s.State == Finishing:
	case in.Lasting || s.Grant.Crashes >= maxCrashes:
		s.conclude(End{Outcome: Failed, Reason: in.Failure, Refused: s.State == Starting, Shared: in.Shared})
	default:
		s.crashed(in.Failure)
	}
	return nil
}

func (s *step) close() {
	s.Session.Link = Closing
	s.effect = Close
}

func (Closed) apply(s *step) error {
	s.Session.Link = Unlinked
	s.Vitals.IdlePolls, s.Vitals.Lost = 0, 0
	return nil
}

// sound reports whether the open session can be worked with. If it is beyond
// hope, sound closes it, and a later step opens another.
func (s *step) sound(o Seen) bool {
	switch {
	case o.Presence == Absent:
		s.crashed("the driver's session was lost")
	case o.Presence == Live && o.Session.WorkerPID != s.Session.Worker && min(o.Session.WorkerPID, s.Session.Worker) > 0:
		s.crashed("the driver's worker crashed") // Prime relaunched it, but without its turn and its children
	case s.find(Unsure) >= 0:
		// It may still be in flight, so only a stopped session's file can tell.
		s.crashed("Prime did not confirm a message")
	case o.Presence == Live:
		s.Session.Daemon = o.Daemon
		return true
	case s.Vitals.Lost >= s.rules.Unreachable:
		s.crashed("Prime stopped answering")
	default:
		return false
	}
	s.close()
	return false
}

// crashed gives the session up, and the run too if that keeps happening.
func (s *step) crashed(why string) {
	s.Session.Link = Closing
	switch {
	case s.State == Waiting: // nothing was under way
	case s.Grant.Crashes >= maxCrashes:
		s.conclude(End{Outcome: Failed, Reason: fmt.Sprintf("%s, after %d reopenings", why, maxCrashes)})
	default:
		s.Grant.Crashes++
		s.emit(EventNote, "%s; reopening it", why)
	}
}
