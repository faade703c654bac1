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

// unfinished reports whether an opening or a closing failed or was cut short, so that anything may be running.
func (l Link) unfinished() bool { return l == Opening || l == Closing }

// Session is the record of a driver's current, or last, Prime session.
type Session struct {
	Count   int       `json:"count,omitempty"`   // how often it has been opened
	Crashes int       `json:"crashes,omitempty"` // how often it has been reopened after a fault, in this attempt
	Opened  time.Time `json:"opened,omitzero"`   // when the last opening began
	Stopped time.Time `json:"halted,omitzero"`   // the time of the last [StopRecord] that has ended a session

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
	Model    string `json:"model,omitempty"`     // the driver's, as Prime names it; "" is unknown

	CLI factory.CLI `json:"cli,omitzero"` // the one that goes with its skill

	Transcript agent.Transcript `json:"transcript,omitzero"` // its file, as far as it has been read
	Observed   time.Time        `json:"observed,omitzero"`   // when that was
	Uptime     time.Duration    `json:"uptime,omitempty"`    // the machine's at that moment; 0 is unknown
}

// hasHadTurn reports whether the model has answered a call since the last opening began.
func (s *Session) hasHadTurn() bool { return s.Transcript.Turns > s.FirstTurn }

// forgetProof makes what the session shows from now on count as that of a new opening.
func (s *Session) forgetProof() {
	s.FirstTurn = s.Transcript.Turns
	s.Proof = NoProof
}

// Opened is the result of [Open].
type Opened struct {
	Session agent.Session
	Daemon  string
	CLI     factory.CLI
	Usage   agent.Usage
	Failure string // why the session is unusable
	Lasting bool   // trying again at once would not help
	Shared  bool   // no other run of its scope could open one either
}

// Closed is the result of [Close]: none of the run's processes is left.
type Closed struct{}

// open begins to open a session. The outbox must already hold what will set its driver going.
func (s *driverStep) open(effect Open) {
	s.Link = Opening
	s.Session.Opened = s.now
	s.Session.Aborted = false
	s.Session.forgetProof()
	s.Session.Count++
	if s.Session.Count > 1 { // A daemon on a path that was used before would bring that path's workers back.
		s.Session.Socket = fmt.Sprintf("%s-%d.sock", s.ID, s.Session.Count)
	}
	s.effect = effect
}

func (s *driverStep) opened(in Opened) {
	if in.Session.ActiveID != "" {
		s.Session.ID = in.Session.ID
		s.Session.ActiveID = in.Session.ActiveID
		s.Session.Daemon = in.Daemon
		s.Session.Worker = in.Session.WorkerPID
		s.Session.Model = in.Session.Model
	}
	if in.Failure != "" {
		s.failedToOpen(in)
		return
	}
	s.Link = Linked
	s.Session.Transcript.Archived = false
	s.Session.CLI = in.CLI
	s.Session.Failures = 0
	s.Outbox.Refusals = 0
	s.Queueing.Returning = false
	s.Spend.reopen(in.Usage)
	s.Spend.Used = s.Meter().Read(s.Session.Transcript, in.Usage, 0).Used // Prime may know of spend that nobody saw.
}

func (s *driverStep) failedToOpen(in Opened) {
	s.Link = Closing
	s.Session.Failures++
	switch {
	case s.State == Finishing:
	case !in.Lasting && s.Session.Failures <= maxCrashes && s.LaunchFailure.Reason == "":
		s.emit(Event{Type: EventReopening, Text: in.Failure})
	case in.Shared:
		s.failLaunch(in.Failure, freeTries)
	default:
		s.giveUp(End{Outcome: Failed, Reason: in.Failure, Refused: s.State == Starting})
	}
}

func (s *driverStep) close() {
	s.Link = Closing
	s.effect = Close{}
}

func (s *driverStep) closed() {
	s.Link = Unlinked
	s.Vitals.IdlePolls = 0
	s.Vitals.Lost = 0
	s.Vitals.Unanswered = false
	s.Background = Background{}
}

// fault says why the open session is beyond use, or returns "".
func (s *driverStep) fault(o Snapshot) string {
	was, is := s.Session.Worker, o.Session.WorkerPID
	switch {
	case o.Presence == Absent:
		return "the driver's session was lost"
	case o.Presence == Live && was > 0 && is > 0 && was != is:
		return "the driver's worker crashed" // Prime relaunched it, but without its turn and its children.
	case s.Outbox.find(Unsure) >= 0:
		return "Prime did not confirm a message" // It may still be in flight, so only a stopped session's file can tell.
	case o.Presence != Live && s.Vitals.Lost >= s.rules.Unreachable:
		return "Prime stopped answering"
	}
	return ""
}

// unhealthy reports whether a session is open that cannot be worked with just now.
func (s *driverStep) unhealthy(o Snapshot) bool {
	return s.Link == Linked && (o.Presence != Live || s.fault(o) != "")
}

// recoverSession closes an unhealthy session once it is beyond hope. A later step opens another.
func (s *driverStep) recoverSession(o Snapshot) {
	if why := s.fault(o); why != "" {
		s.crashed(why)
		s.close()
	}
}

// crashed gives the session up, and the run too if that keeps happening.
func (s *driverStep) crashed(why string) {
	s.Link = Closing
	switch {
	case s.State == Waiting: // Nothing was under way.
	case s.Session.Crashes >= maxCrashes:
		s.giveUp(End{Outcome: Failed, Reason: fmt.Sprintf("%s, after %d reopenings", why, maxCrashes)})
	default:
		s.Session.Crashes++
		s.emit(Event{Type: EventReopening, Text: why})
	}
}
