package agent

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/util/clip"
)

// Entry is one message of a session, for people to read.
type Entry struct {
	// At is zero if the message was too long to decode.
	At time.Time
	// Role is "user", "assistant" or "tool".
	Role string
	// Text is the start of the message, tool calls included, in at most 4,000
	// bytes. It is raw: it can hold secrets and control characters.
	Text string
}

// ReadEntries yields the messages that follow offset in a session file, until
// yield returns false, and returns the offset to go on from. A missing file has
// none yet, and one that was cut or rewritten is read from the top.
func ReadEntries(path string, offset int64, yield func(Entry) bool) (next int64, err error) {
	return readSession(path, offset, func() {}, func(l line) bool {
		r := l.recordToShow()
		if r.Type != "message" {
			return true
		}
		e := Entry{At: parseTime(r.Timestamp), Role: r.Message.Role, Text: r.Message.Content.text()}
		switch e.Role {
		case roleUser:
			e.Text = elideSkill(e.Text)
		case roleAssistant:
			e.Text += r.Message.actions()
		case roleTool:
			e.Role = "tool"
		default:
			return true
		}
		if l.oversized() {
			e.Text = fmt.Sprintf("(%d bytes, too long to show)", l.size)
		}
		e.Text = clip.HeadWords(strings.TrimSpace(e.Text), maxText)
		return e.Text == "" || yield(e)
	})
}

// recordToShow is [line.record] without the part of a tool's output that no entry has room for, which is most of a
// session file. Not decoding that part brings the log of a 200 MB session from over 2 s down to under 0.2 s (see
// BenchmarkReadEntries).
func (l line) recordToShow() record {
	const enough = maxText * 5 / 4 // The extra quarter allows for JSON's escapes.
	if l.oversized() || l.field("role") != roleTool {
		return l.record()
	}
	start := l.from("text")
	start = start[:min(len(start), enough)]
	start = start[:bytes.LastIndexByte(start, ' ')+1] // Cutting after a space never splits an escape.
	var text string
	if !decode(fmt.Appendf(nil, `"%s"`, start), &text) || len(strings.TrimSpace(text)) <= maxText {
		return l.record()
	}
	shown := message{Role: roleTool, Content: content{{Type: "text", Text: text}}}
	return record{Type: "message", Timestamp: l.field("timestamp"), Message: shown}
}

// actions words an assistant's tool calls and its failure, each on a new line.
func (m message) actions() string {
	var s strings.Builder
	for _, b := range m.Content {
		if b.Type != "toolCall" {
			continue
		}
		// The arguments are decoded, so that code reads as code and no escape hides a secret from redaction.
		var args map[string]any
		decode(b.Arguments, &args)
		fmt.Fprintf(&s, "\n%s:", b.Name)
		for _, key := range slices.Sorted(maps.Keys(args)) {
			if len(args) == 1 {
				fmt.Fprintf(&s, " %v", args[key])
			} else {
				fmt.Fprintf(&s, " %s=%v", key, args[key])
			}
		}
	}
	if failure := m.failure(); failure != "" {
		fmt.Fprintf(&s, "\nerror: %s", failure)
	}
	return s.String()
}
