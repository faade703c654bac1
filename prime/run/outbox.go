package run

import (
	"fmt"
	"slices"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/redact"
)

// MessageKind says why a message goes to the driver.
type MessageKind string

// The kinds of message.
const (
	Request  MessageKind = "request"  // the launch, or an explicit resume
	Relaunch MessageKind = "relaunch" // the request again, after a crash
	Nudge    MessageKind = "nudge"
	Words    MessageKind = "words" // a person's
	Verdict  MessageKind = "verdict"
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
	Text string      `json:"text,omitempty"` // unset for the request, which is [Run.Prompt]
	Fate Fate        `json:"fate,omitempty"`
	Turn int         `json:"turn,omitempty"` // the driver's turns when it was sent

	Decision Decision `json:"decision,omitempty"` // of a Verdict, which holds only for this Gate and Digest
	Gate     string   `json:"gate,omitempty"`
	Digest   string   `json:"digest,omitempty"`
}

func (m Message) isRequest() bool { return m.Kind == Request || m.Kind == Relaunch }

// Prime teaches a model to start a slow command and end its turn, so each nudge says not to.
const (
	nudgeText = "The feature run has work left. Read its status and continue from `next`. " + inTurn +
		"This message decides no gate. If you cannot go on, park the run with the reason."
	firstNudgeText = "No feature run exists yet. If you refused the request or cannot start it, repeat the reason and do " +
		"nothing else. " + inTurn + "Otherwise go on with the skill."
	inTurn = "If a command is still running, keep checking it within this turn until it ends. "
)

func (r Run) nudgeMessage() Message {
	if r.Factory.Status == "" {
		return Message{Kind: Nudge, Text: firstNudgeText}
	}
	return Message{Kind: Nudge, Text: nudgeText}
}

func wordsFrom(by Party, text string) Message {
	return Message{Kind: Words, Text: fmt.Sprintf("A message about this run from %s. It decides no gate.\n\n%s", by, redact.URLs(text))}
}

// enqueue begins a grant: a new budget, and the request at the head of the outbox.
func (r *Run) enqueue(text string, by Party, now time.Time) {
	r.Grant, r.Vitals = Grant{At: now, By: by, Before: r.Used, Retry: r.End.Shared}, Vitals{}
	r.State, r.Rank, r.End = Queued, now.UnixNano(), End{}
	r.Outbox = append([]Message{{Kind: Request}}, r.Outbox...)
	if text != "" {
		r.Outbox = append(r.Outbox, wordsFrom(by, text))
	}
}

// Outgoing returns the text that the [Send] effect must deliver.
func (r Run) Outgoing() string { return r.textOf(r.Outbox[r.find(Unsure)]) }

// Unconfirmed reports whether the session is being stopped to learn a message's fate.
func (r Run) Unconfirmed() bool { return r.find(Unsure) >= 0 && r.Session.Link != Linked }

func (r Run) textOf(m Message) string {
	if m.isRequest() {
		return r.Prompt()
	}
	return m.Text
}

// find returns the index of the first message with that fate, or -1.
func (r Run) find(fate Fate) int {
	return slices.IndexFunc(r.Outbox, func(m Message) bool { return m.Fate == fate })
}

func (s *step) drop(match func(Message) bool) { s.Outbox = slices.DeleteFunc(s.Outbox, match) }

// confirm takes out of the outbox what has reached the driver.
func (s *step) confirm(o Seen) {
	arrived := func(i int) {
		if i < 0 {
			return
		}
		if s.Outbox[i].isRequest() {
			s.Grant.AskedAt = s.Outbox[i].Turn
		}
		s.delivered(s.Outbox[i])
		s.Outbox = slices.Delete(s.Outbox, i, i+1)
	}
	for _, prompt := range o.Prompts {
		arrived(slices.IndexFunc(s.Outbox, func(m Message) bool { return m.Fate != Unsent && agent.Carries(prompt, s.textOf(m)) }))
	}
	// The request is the first thing that a session is given, so any stir in it is proof.
	arrived(slices.IndexFunc(s.Outbox, func(m Message) bool {
		return m.isRequest() && m.Fate != Unsent && s.Transcript.Turns > m.Turn
	}))
	if i := s.find(Unsure); i >= 0 && s.Outbox[i].isRequest() && o.Presence == Live && o.Session.Busy {
		s.taken(i)
	}
}

// delivered moves the run on for a message that the driver has, or is sure to get.
func (s *step) delivered(m Message) {
	if m.Kind == Request && s.Launched.IsZero() {
		s.Launched, s.Terms.Works = s.now, nil
	}
	switch {
	case m.Kind == Request && s.State == Starting:
		s.enter(Working)
		s.emit(EventStarted, "%s", s.Title)
	case m.Decision == Stop && s.State != Finishing:
		s.conclude(End{Outcome: Cancelled, Reason: "stopped at the " + m.Gate + " gate", Linger: true})
	}
}

func (s *step) send(i int) {
	s.Outbox[i].Fate, s.Outbox[i].Turn = Unsure, s.Transcript.Turns
	if m := s.Outbox[i]; m.Decision == Approve {
		s.Cleared = m.Gate
	}
	s.Vitals.IdlePolls = 0
	s.effect = Send
}

func (in Sent) apply(s *step) error {
	i := s.find(Unsure)
	switch {
	case i < 0 || in.Unconfirmed: // the next look finds it unsure, as it would after a crash
	case in.Failure == "":
		s.taken(i)
	default:
		s.Outbox[i].Fate = Unsent
		s.refused(in.Failure)
	}
	return nil
}

func (s *step) taken(i int) {
	s.Outbox[i].Fate, s.Vitals.Refusals = Taken, 0
	s.delivered(s.Outbox[i])
}

func (s *step) refused(why string) {
	s.Vitals.Refusals++
	switch {
	case s.State == Finishing:
	case agent.IsAuthFailure(why):
		s.conclude(keyRejected(why))
	case s.Vitals.Refusals < maxRefusals:
	case s.State == Starting:
		s.conclude(End{Outcome: Failed, Reason: "Prime refused the request: " + why, Refused: true})
	default:
		s.crashed("Prime refused a message: " + why)
	}
}
