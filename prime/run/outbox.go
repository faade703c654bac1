package run

import (
	"slices"

	"feature-factory/prime/agent"
)

// MessageKind says why a message goes to the driver.
type MessageKind string

// The kinds of message.
const (
	Launch   MessageKind = "launch"   // the launch, or an explicit resume
	Relaunch MessageKind = "relaunch" // the request again, after a crash
	Nudge    MessageKind = "nudge"
	Words    MessageKind = "words"   // a person's, or ours where they must be passed on as a person's are
	Decided  MessageKind = "decided" // a person's answer at a gate
	Rework   MessageKind = "rework"  // why a revision's commits cannot be pushed
)

// Fate is what is known of a message's way to the driver.
type Fate string

// The fates. A message leaves the outbox when the session file shows it.
const (
	Unsent Fate = ""
	Unsure Fate = "unsure" // stored before sending, and kept if no answer comes
	Taken  Fate = "taken"  // Prime has it, perhaps only in memory
)

// A Message is on its way to the driver.
type Message struct {
	Kind MessageKind `json:"kind"`
	Text string      `json:"text,omitempty"` // unset for a feature's request, which is [Run.Prompt]
	// Tail is how many bytes from the end of the request's text follow Text. They are not
	// copied, so that a queued run's long words stay on disk.
	Tail int  `json:"tail,omitempty"`
	Fate Fate `json:"fate,omitempty"`
	Turn int  `json:"turn,omitempty"` // the driver's turns when it was sent

	Decision Decision `json:"decision,omitempty"` // of an answer, which holds only for this Gate and Digest
	Gate     string   `json:"gate,omitempty"`
	Digest   string   `json:"digest,omitempty"`
	Reason   string   `json:"reason,omitempty"` // of a stop, for the run's result
}

func (m Message) isRequest() bool { return m.Kind == Launch || m.Kind == Relaunch }

// isMoveNotice reports whether m tells the driver that its branch has left the approved commit.
func (m Message) isMoveNotice() bool { return m.Kind == Words && m.Gate != "" }

// An Outbox holds the messages that the session file does not show yet.
//
// Invariant: at most one message is Unsure, and a message is sent a second time
// only after its session has been stopped and the file has been read without it.
type Outbox struct {
	Messages   []Message `json:"messages,omitempty"`
	Refusals   int       `json:"refusals,omitempty"`    // how often in a row Prime has refused a message
	LaunchTurn int       `json:"launch_turn,omitempty"` // the driver's turns when the request last reached it
}

func (o *Outbox) add(m Message)                     { o.Messages = append(o.Messages, m) }
func (o *Outbox) putFirst(m Message)                { o.Messages = slices.Insert(o.Messages, 0, m) }
func (o *Outbox) drop(match func(Message) bool)     { o.Messages = slices.DeleteFunc(o.Messages, match) }
func (o *Outbox) has(match func(Message) bool) bool { return slices.ContainsFunc(o.Messages, match) }
func (o *Outbox) full() bool                        { return len(o.Messages) >= maxOutbox }
func (o *Outbox) launching() bool                   { return len(o.Messages) > 0 && o.Messages[0].Kind == Launch }

// find returns the index of the first message with that fate, or -1.
func (o *Outbox) find(fate Fate) int {
	return slices.IndexFunc(o.Messages, func(m Message) bool { return m.Fate == fate })
}

// launch puts the request ahead of whatever an earlier grant left unread.
func (o *Outbox) launch() {
	*o = Outbox{Messages: append([]Message{{Kind: Launch}}, o.Messages...)}
}

// rewind prepares for a new session. With the last one gone and its file read,
// what the file lacks never arrived.
func (o *Outbox) rewind() {
	o.drop(func(m Message) bool { return m.Kind == Nudge })
	for i := range o.Messages {
		o.Messages[i].Fate = Unsent
	}
}

// Outgoing returns the text that the [Send] effect must deliver.
func (r *Run) Outgoing() string { return r.textOf(r.Outbox.Messages[r.Outbox.find(Unsure)]) }

// Unconfirmed reports whether the session is being stopped to learn a message's fate.
func (r *Run) Unconfirmed() bool { return r.Outbox.find(Unsure) >= 0 && r.Session.Link != Linked }

func (r *Run) textOf(m Message) string {
	if m.isRequest() && r.Kind != KindRevision {
		return r.Prompt()
	}
	return m.Text + r.Text[max(len(r.Text)-m.Tail, 0):]
}

// confirm takes out of the outbox what has reached the driver.
func (s *step) confirm(o Seen) {
	arrived := func(i int) {
		if i < 0 {
			return
		}
		if s.Outbox.Messages[i].isRequest() {
			s.Outbox.LaunchTurn = s.Outbox.Messages[i].Turn
		}
		s.delivered(s.Outbox.Messages[i])
		s.Outbox.Messages = slices.Delete(s.Outbox.Messages, i, i+1)
	}
	for _, prompt := range o.Prompts {
		arrived(slices.IndexFunc(s.Outbox.Messages, func(m Message) bool { return m.Fate != Unsent && agent.Carries(prompt, s.textOf(m)) }))
	}
	// The request is the first thing that a session is given, so any stir in it is proof.
	arrived(slices.IndexFunc(s.Outbox.Messages, func(m Message) bool {
		return m.isRequest() && m.Fate != Unsent && s.Session.Transcript.Turns > m.Turn
	}))
	if i := s.Outbox.find(Unsure); i >= 0 && s.Outbox.Messages[i].isRequest() && o.Presence == Live && o.Session.Busy {
		s.taken(i)
	}
}

// delivered moves the run on for a message that the driver has, or is sure to get.
func (s *step) delivered(m Message) {
	repeated := s.Setback.Reason != "" && !s.Binding.Launched.IsZero() // a try is no news
	if m.Kind == Launch && s.Binding.Launched.IsZero() {
		s.Binding.Launched = s.now
	}
	switch {
	case m.Kind == Launch && s.State == Starting:
		s.enter(Working)
		if !repeated {
			s.emit(Event{Type: EventStarted})
		}
	case m.Decision == Stop && s.State != Finishing:
		s.conclude(End{Outcome: Cancelled, Reason: "stopped at the " + m.Gate + " gate" + because(m.Reason), Linger: true})
	}
}

func (s *step) send(i int) {
	s.Outbox.Messages[i].Fate, s.Outbox.Messages[i].Turn = Unsure, s.Session.Transcript.Turns
	if m := s.Outbox.Messages[i]; m.Decision == Approve {
		s.Gates.Cleared = m.Gate
		s.release()
	}
	s.Vitals.IdlePolls, s.Vitals.Unanswered = 0, true
	s.effect = Send
}

func (in Sent) apply(s *step) error {
	i := s.Outbox.find(Unsure)
	switch {
	case i < 0 || in.Unconfirmed: // the next look finds it unsure, as it would after a crash
	case in.Failure == "":
		s.taken(i)
	default:
		s.Outbox.Messages[i].Fate, s.Vitals.Unanswered = Unsent, false
		s.refused(in)
	}
	return nil
}

func (s *step) taken(i int) {
	s.Outbox.Messages[i].Fate, s.Outbox.Refusals = Taken, 0
	s.delivered(s.Outbox.Messages[i])
}

func (s *step) refused(in Sent) {
	why, file := in.Failure, s.Session.Transcript
	s.Outbox.Refusals++
	switch {
	case s.State == Finishing:
	case in.Cause == agent.BadKey && file.Cause == agent.BadRequest && s.State != Starting:
		s.conclude(requestRejected(file.LastError)) // Prime 0.8 drops a good key after a 403
	case in.Cause == agent.BadKey:
		s.setBackByKey(why)
	case s.Outbox.Refusals < maxRefusals:
	case s.State == Starting:
		s.conclude(End{Outcome: Failed, Reason: "Prime refused the request: " + why, Refused: true})
	default:
		s.crashed("Prime refused a message: " + why)
	}
}
