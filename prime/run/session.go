package run

import (
	"fmt"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
)

// Link is how far the opening or closing of a session has come.
type Link string

// Opening and Closing are intents, stored before the effect. Finding one after
// a crash means that processes may exist.
const (
	Unlinked Link = ""
	Opening  Link = "opening"
	Linked   Link = "open"
	Closing  Link = "closing"
)

// Session is the run's current, or last, Prime session.
//
// Invariant: Link is Unlinked only while the run has no process, and a session is opened only then.
type Session struct {
	Link    Link      `json:"link,omitempty"`
	Count   int       `json:"count,omitempty"`   // how often it has been opened
	Crashes int       `json:"crashes,omitempty"` // how often it has been reopened after a fault, under this grant
	Opened  time.Time `json:"opened,omitzero"`   // when the last opening began
	Halted  time.Time `json:"halted,omitzero"`   // the time of the last [Halt] that has ended a session

	Failures  int   `json:"failures,omitempty"`   // openings in a row that have failed
	FirstTurn int   `json:"first_turn,omitempty"` // the driver's turns when the last opening began
	Proof     Proof `json:"proof,omitempty"`      // of the last opening

	// Socket names the socket of a reopened session's own daemon. It is "" while the run's first one serves.
	Socket  string `json:"socket,omitempty"`
	Aborted bool   `json:"aborted,omitempty"` // this opening has been interrupted, so only a steer is sure to reach it

	ID       string `json:"id,omitempty"`        // the same for every opening
	ActiveID string `json:"active_id,omitempty"` // names this opening in Prime's commands
	Daemon   string `json:"daemon,omitempty"`    // the identity of the daemon that last showed it
	Worker   int    `json:"worker,omitempty"`    // its worker's pid; 0 is unknown

	CLI factory.CLI `json:"cli,omitzero"` // the one that goes with its skill

	Transcript agent.Transcript `json:"transcript,omitzero"` // its file, as far as it has been read
	Observed   time.Time        `json:"observed,omitzero"`   // when that was
	Uptime     time.Duration    `json:"uptime,omitempty"`    // the machine's at that moment; 0 is unknown
}

func (s *step) open() {
	if s.Outbox.rewind(); !s.Outbox.has(func(m Message) bool { return m.Kind != Words || s.Kind == KindRevision }) {
		s.Outbox.putFirst(s.wakeUp())
	}
	s.Session.Link, s.Session.Opened, s.Session.Aborted = Opening, s.now, false
	s.Session.FirstTurn, s.Session.Proof = s.Session.Transcript.Turns, NoProof
	if s.Session.Count++; s.Session.Count > 1 { // a daemon on a path that was used before brings that path's workers back
		s.Session.Socket = fmt.Sprintf("%s-%d.sock", s.ID, s.Session.Count)
	}
	s.effect = Open
}

// wakeUp returns what sets a reopened driver going. One that has not had a turn
// since the request already has it as its last message, and must not get it twice.
func (s *step) wakeUp() Message {
	if s.Session.Transcript.Turns == s.Outbox.LaunchTurn || s.Kind == KindRevision {
		return s.nudgeMessage(waitText)
	}
	return Message{Kind: Relaunch}
}

func (in Opened) apply(s *step) error {
	if in.Session.ActiveID != "" {
		s.Session.ID, s.Session.ActiveID = in.Session.ID, in.Session.ActiveID
		s.Session.Daemon, s.Session.Worker = in.Daemon, in.Session.WorkerPID
	}
	if in.Failure == "" {
		s.Session.Link, s.Session.Transcript.Archived = Linked, false
		s.Session.CLI = in.CLI
		s.Spend.reopen(in.Usage)
		s.Spend.Used = s.Meter().Read(s.Session.Transcript, in.Usage, 0).Used // Prime may know of spend that nobody saw
		s.Outbox.Refusals, s.Session.Failures, s.Queueing.Returning = 0, 0, false
		return nil
	}
	s.Session.Link = Closing
	s.Session.Failures++
	switch {
	case s.State == Finishing:
	case !in.Lasting && s.Session.Failures <= maxCrashes && s.Setback.Reason == "":
		s.emit(Event{Type: EventReopening, Text: in.Failure})
	case in.Shared:
		s.setBack(in.Failure, false)
	default:
		s.conclude(End{Outcome: Failed, Reason: in.Failure, Refused: s.State == Starting})
	}
	return nil
}

func (s *step) close() {
	s.Session.Link = Closing
	s.effect = Close
}

func (Closed) apply(s *step) error {
	s.Session.Link = Unlinked
	s.Vitals.IdlePolls, s.Vitals.Lost, s.Vitals.Unanswered = 0, 0, false
	s.Background = Background{}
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
	case s.Outbox.find(Unsure) >= 0:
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
	case s.Session.Crashes >= maxCrashes:
		s.conclude(End{Outcome: Failed, Reason: fmt.Sprintf("%s, after %d reopenings", why, maxCrashes)})
	default:
		s.Session.Crashes++
		s.emit(Event{Type: EventReopening, Text: why})
	}
}
