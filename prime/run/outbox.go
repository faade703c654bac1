package run

import (
	"slices"

	"feature-factory/prime/agent"
)

// MessageKind says why a message goes to the driver.
type MessageKind string

// These are the kinds of message.
const (
	Launch   MessageKind = "launch"   // the launch, or an explicit resume
	Relaunch MessageKind = "relaunch" // the request again, after a crash
	Nudge    MessageKind = "nudge"
	Words    MessageKind = "words"   // a person's, or ours where they must be passed on as a person's are
	Decided  MessageKind = "decided" // a person's answer at a gate
	Rework   MessageKind = "rework"  // why a revision's commits cannot be pushed
)

// DeliveryStatus is what is known of a message's way to the driver.
type DeliveryStatus string

// These are the statuses. A message leaves the outbox when the session file shows it.
const (
	Unsent DeliveryStatus = ""
	Unsure DeliveryStatus = "unsure" // stored before sending, and kept if no answer comes
	Taken  DeliveryStatus = "taken"  // Prime has it, perhaps only in memory
)

// A Message is on its way to the driver.
type Message struct {
	Kind MessageKind `json:"kind"`
	Text string      `json:"text,omitempty"` // unset for a feature's request, which is [Common.Prompt]
	// Tail is how many bytes from the end of the request's text follow Text. They are not
	// copied, so that a queued run's long words stay on disk.
	Tail   int            `json:"tail,omitempty"`
	Status DeliveryStatus `json:"fate,omitempty"`
	Turn   int            `json:"turn,omitempty"` // the driver's turns when it was sent

	Decision Decision `json:"decision,omitempty"` // of an answer, which holds only for this Gate and Digest
	Gate     string   `json:"gate,omitempty"`
	Digest   string   `json:"digest,omitempty"`
	Reason   string   `json:"reason,omitempty"` // of a stop, for the run's result
}

func (m Message) isRequest() bool { return m.Kind == Launch || m.Kind == Relaunch }

// isMoveNotice reports whether m tells the driver that its branch has left the approved commit.
func (m Message) isMoveNotice() bool { return m.Kind == Words && m.Gate != "" }

// withTail returns the message's text, and after it the part of the request's text that belongs to it.
func (m Message) withTail(request string) string {
	return m.Text + request[max(len(request)-m.Tail, 0):]
}

// An Outbox holds the messages that the session file does not show yet.
//
// Invariant: at most one message is Unsure, and a message is sent a second time
// only after its session has been stopped and the file has been read without it.
type Outbox struct {
	Messages   []Message `json:"messages,omitempty"`
	Refusals   int       `json:"refusals,omitempty"`    // how often in a row Prime has refused a message
	LaunchTurn int       `json:"launch_turn,omitempty"` // the driver's turns when the request last reached it
}

func (o Outbox) has(match func(Message) bool) bool { return slices.ContainsFunc(o.Messages, match) }
func (o Outbox) empty() bool                       { return len(o.Messages) == 0 }
func (o Outbox) launching() bool                   { return !o.empty() && o.Messages[0].Kind == Launch }

// find returns the index of the first message with that status, or -1.
func (o Outbox) find(status DeliveryStatus) int {
	return slices.IndexFunc(o.Messages, func(m Message) bool { return m.Status == status })
}

func (o *Outbox) add(m Message)                 { o.Messages = append(o.Messages, m) }
func (o *Outbox) putFirst(m Message)            { o.Messages = slices.Insert(o.Messages, 0, m) }
func (o *Outbox) drop(match func(Message) bool) { o.Messages = slices.DeleteFunc(o.Messages, match) }

// launch puts the request ahead of whatever an earlier attempt left unread.
func (o *Outbox) launch() {
	*o = Outbox{Messages: append([]Message{{Kind: Launch}}, o.Messages...)}
}

// rewind prepares for a new session. With the last one gone and its file read,
// what the file lacks never arrived.
func (o *Outbox) rewind() {
	o.drop(func(m Message) bool { return m.Kind == Nudge })
	for i := range o.Messages {
		o.Messages[i].Status = Unsent
	}
}

// Unconfirmed reports whether the session is being stopped to learn whether a message has arrived.
func (d Driver) Unconfirmed() bool { return d.Outbox.find(Unsure) >= 0 && d.Link != Linked }

// canTakeBack reports whether a message in the outbox is sure not to reach the driver unless it is sent again.
func (d *Driver) canTakeBack(m Message) bool { return m.Status == Unsent || d.Link == Unlinked }

// Sent is the result of [Send].
type Sent struct {
	Failure     string
	Cause       agent.Cause // of that failure
	Unconfirmed bool        // the message may have arrived all the same
}

// confirm takes out of the outbox what has reached the driver.
func (s *driverStep) confirm(o Snapshot) {
	for _, prompt := range o.Prompts {
		s.confirmFirst(func(m Message) bool { return agent.Carries(prompt, s.owner.textOf(m)) })
	}
	// The request is the first thing that a session is given, so any activity in the session proves that it came.
	s.confirmFirst(func(m Message) bool { return m.isRequest() && s.Session.Transcript.Turns > m.Turn })
	i := s.Outbox.find(Unsure)
	if i >= 0 && s.Outbox.Messages[i].isRequest() && o.Presence == Live && o.Session.Busy {
		s.taken(i)
	}
}

// confirmFirst takes out of the outbox the first message that was sent and has arrived, if there is one.
func (s *driverStep) confirmFirst(hasArrived func(Message) bool) {
	i := slices.IndexFunc(s.Outbox.Messages, func(m Message) bool { return m.Status != Unsent && hasArrived(m) })
	if i < 0 {
		return
	}
	m := s.Outbox.Messages[i]
	if m.isRequest() {
		s.Outbox.LaunchTurn = m.Turn
	}
	s.delivered(m)
	s.Outbox.Messages = slices.Delete(s.Outbox.Messages, i, i+1)
}

// delivered moves the run on for a message that the driver has, or is sure to get.
func (s *driverStep) delivered(m Message) {
	isAnotherTry := s.LaunchFailure.Reason != "" && !s.Launched.IsZero() // which is no news to the asker
	if m.Kind == Launch && s.Launched.IsZero() {
		s.Launched = s.now
	}
	switch {
	case m.Kind == Launch && s.State == Starting:
		s.enter(Working)
		if !isAnotherTry {
			s.emit(Event{Type: EventStarted})
		}
	case m.Decision == Stop && s.State != Finishing:
		s.conclude(End{Outcome: Cancelled, Reason: "stopped at the " + m.Gate + " gate" + because(m.Reason), Linger: true})
	}
}

// send begins to send the outbox's message with that index.
func (s *driverStep) send(i int) {
	m := &s.Outbox.Messages[i]
	m.Status = Unsure
	m.Turn = s.Session.Transcript.Turns
	s.Vitals.IdlePolls = 0
	s.Vitals.Unanswered = true
	s.effect = Send{Text: s.owner.textOf(*m), AsSteer: s.Session.Aborted}
}

func (s *driverStep) sent(in Sent) {
	i := s.Outbox.find(Unsure)
	switch {
	case i < 0 || in.Unconfirmed: // The next poll finds the message unsure, as it would after a crash.
	case in.Failure == "":
		s.taken(i)
	default:
		s.Outbox.Messages[i].Status = Unsent
		s.Vitals.Unanswered = false
		s.refused(in)
	}
}

func (s *driverStep) taken(i int) {
	s.Outbox.Messages[i].Status = Taken
	s.Outbox.Refusals = 0
	s.delivered(s.Outbox.Messages[i])
}

func (s *driverStep) refused(in Sent) {
	transcript := s.Session.Transcript
	s.Outbox.Refusals++
	switch {
	case s.State == Finishing:
	case in.Cause == agent.BadKey && transcript.Cause == agent.BadRequest && s.State != Starting:
		s.giveUp(requestRejected(transcript.LastError)) // Prime 0.8 drops a good key after a 403.
	case in.Cause == agent.BadKey:
		s.failLaunchOnKey(in.Failure)
	case s.Outbox.Refusals < maxRefusals:
	case s.State == Starting:
		s.giveUp(End{Outcome: Failed, Reason: "Prime refused the request: " + in.Failure, Refused: true})
	default:
		s.crashed("Prime refused a message: " + in.Failure)
	}
}
