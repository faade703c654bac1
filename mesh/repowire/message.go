package repowire

import (
	"strings"
	"time"

	"feature-factory/prime/util/clip"
)

// A Kind says what a message expects of its receiver.
type Kind string

// The kinds of message.
const (
	Ask       Kind = "ask"       // It stays open until it is acked.
	Notify    Kind = "notify"    // It expects nothing.
	Broadcast Kind = "broadcast" // It expects nothing, and went to every peer.
)

// operator is the sender of the daemon's notices. No peer can have this name.
const operator = "repowire:operator"

// A Message is an ask, notify or broadcast sent to us.
type Message struct {
	Kind    Kind   `json:"kind"`
	ID      string `json:"id,omitempty"` // Only an ask has this, its correlation id.
	From    string `json:"from"`         // It is a name or an id, as the sender claims it.
	Text    string `json:"text"`         // It lacks the daemon's hint line, and has 1 MiB at most.
	ReplyTo string `json:"reply_to,omitempty"`
	// Human is set when the daemon says that a person sent the message.
	Human bool `json:"human,omitempty"`
	// Orchestrator is set on a withdrawal whose sender has that role.
	Orchestrator bool `json:"orchestrator,omitempty"`
	// Blocking marks a /query: its sender waits, and only for minutes.
	Blocking    bool         `json:"blocking,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	// Sent is when a replayed or handed-on ask was made, and when anything else arrived.
	Sent time.Time `json:"sent"`
}

// An Attachment is a file that the daemon stores.
type Attachment struct {
	ID          string `json:"id,omitempty"`
	Path        string `json:"path,omitempty"`
	Filename    string `json:"filename,omitempty"`
	Size        int64  `json:"size,omitempty"`
	ContentType string `json:"content_type,omitempty"`
}

// Withdrawn reports whether m is the notice, from the operator or an
// orchestrator, that an ask to us was cancelled or moved to another peer.
func (m Message) Withdrawn() (askID string, ok bool) {
	if m.From != operator && !m.Orchestrator {
		return "", false
	}
	return m.withdrawal()
}

// withdrawal reads m as such a notice, whoever sent it.
func (m Message) withdrawal() (askID string, ok bool) {
	notice, ok := strings.CutPrefix(m.Text, "[ask #")
	words := strings.SplitN(notice, " ", 6)
	if !ok || m.Kind != Notify || len(words) < 6 || words[4] != "by" {
		return "", false
	}
	if words[1] == "from" && words[3] == "cancelled" || words[1] == "moved" && words[2] == "to" {
		return words[0], true
	}
	return "", false
}

// handedOn reports whether m says that it is an ask that another peer had first.
func (m Message) handedOn() bool {
	return m.Kind == Ask && (strings.HasPrefix(m.Text, "[delegated by ") || strings.HasPrefix(m.Text, "[reassigned by "))
}

// An inbound is a message as the daemon writes it: a frame, a row of
// /asks/pending, or the body behind a stub.
type inbound struct {
	Type        string       `json:"type"`
	DeliveryID  string       `json:"delivery_id"`
	MessageID   string       `json:"message_id"`
	ID          string       `json:"correlation_id"`
	From        string       `json:"from_peer"`
	FromRole    string       `json:"from_role"`
	Text        string       `json:"text"`
	ReplyTo     string       `json:"reply_to"`
	Attachments []Attachment `json:"attachments"`
	CreatedAt   string       `json:"created_at"`
	Question    struct {
		Blocking bool `json:"blocking"`
	} `json:"question"`
}

// isStub reports whether the text only names a body that must be fetched.
func (in inbound) isStub() bool {
	return in.MessageID != "" && strings.HasPrefix(in.Text, "[message "+in.MessageID)
}

func (in inbound) message() Message {
	sent, err := time.Parse(time.RFC3339Nano, in.CreatedAt)
	if err != nil {
		sent = time.Now()
	}
	return Message{
		Kind:        Kind(in.Type),
		ID:          in.ID,
		From:        in.From,
		Text:        clip.Prefix(dropHint(in.Text, in.ID), maxText),
		ReplyTo:     in.ReplyTo,
		Human:       in.FromRole == roleHuman,
		Blocking:    in.Question.Blocking,
		Attachments: in.Attachments,
		Sent:        sent,
	}
}

// dropHint removes the last line if it is the daemon's advice on answering ask id.
func dropHint(text, id string) string {
	i := strings.LastIndexByte(text, '\n')
	if last := text[i+1:]; id != "" && strings.HasPrefix(last, "↳ ") && strings.Contains(last, id) {
		return text[:max(i, 0)]
	}
	return text
}
