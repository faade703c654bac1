package agent

import (
	"os"
	"strings"
	"time"

	"feature-factory/prime/util/clip"
)

// Transcript is a cursor into a session file, with the totals of what precedes
// it. The zero value is the start of a file. It can be compared with ==, also
// after a trip through JSON.
type Transcript struct {
	Offset int64 `json:"offset"`
	// Messages counts those of every role. Offset is no sign of activity, since Prime
	// adds bookkeeping entries to an idle session's file.
	Messages int `json:"messages,omitempty"`
	// Turns counts assistant messages, other than providers' errors, which Errors counts.
	Turns     int `json:"turns"`
	Errors    int `json:"errors,omitempty"`
	ToolCalls int `json:"tool_calls"`
	// Tokens and Cost leave out children. They replace [Client.Usage] when the daemon is gone.
	Tokens int     `json:"tokens"`
	Cost   float64 `json:"cost"`
	// ChildTokens and ChildCost are what the file attributes to children.
	ChildTokens int     `json:"child_tokens,omitempty"`
	ChildCost   float64 `json:"child_cost,omitempty"`
	// Unpriced is how many of Tokens and ChildTokens have no price.
	Unpriced int `json:"unpriced,omitempty"`
	// LastText is the end of the last thing the assistant said, in at most
	// 4,000 bytes.
	LastText string `json:"last_text,omitempty"`
	// Prompted is set while a user message has come after LastText.
	Prompted bool `json:"prompted,omitempty"`
	// LastError is set while the last assistant message is a provider's error.
	LastError string `json:"last_error,omitempty"`
	// Cause is the cause of LastError.
	Cause Cause `json:"cause,omitempty"`
	// Archived is set from when a session is killed, or its 0.8 daemon is told
	// to shut down, until it is reopened. A crash or an eviction does not set it.
	Archived bool `json:"archived,omitempty"`
	// Active is the time of the last message, or of a child's spend if that came later.
	Active time.Time `json:"active,omitzero"`
}

// Replies counts the model calls that have ended, well or not.
func (t Transcript) Replies() int { return t.Turns + t.Errors }

// Advance moves past the whole lines that the file at path has gained, and
// returns the texts of the user messages among them. A missing file has nothing
// new. A file that was cut or rewritten is counted afresh, and its prompts are
// returned again. After an error, next is t.
//
// Prime 0.8 holds a session's first prompt back until the model has answered it.
func (t Transcript) Advance(path string) (next Transcript, prompts []string, err error) {
	if info, err := os.Stat(path); err == nil && info.Size() == t.Offset {
		return t, nil, nil
	}
	next = t
	offset, err := readSession(path, t.Offset, func() { next = Transcript{} }, func(l line) bool {
		r := record{Type: "message"}
		if l.field("role") == roleTool {
			// Tools' output is most of a file and adds nothing to its totals, so it is not decoded. That lets a restarted
			// service catch up with 200 MB in about 0.1 s instead of seconds (see BenchmarkAdvance).
			r.Timestamp = l.field("timestamp")
		} else {
			r = l.record()
		}
		next.add(r)
		if r.Type == "message" && r.Message.Role == roleUser && !l.oversized() {
			prompts = append(prompts, r.Message.Content.text())
		}
		return true
	})
	if err != nil {
		return t, nil, err
	}
	next.Offset = offset
	return next, prompts, nil
}

// add takes one line into the totals.
func (t *Transcript) add(r record) {
	switch r.Type {
	case "message":
		t.Messages++
		switch r.Message.Role {
		case roleAssistant:
			t.count(r.Message)
		case roleUser:
			t.Prompted = t.LastText != ""
		}
	case "child_usage_attributed":
		t.ChildTokens += r.ChildUsage.tokens()
		t.ChildCost += r.ChildUsage.Cost.Total
		t.Unpriced += r.ChildUsage.unpriced()
	case "session_state":
		t.Archived = r.State.Status == "archived"
		return
	default:
		return
	}
	if at := parseTime(r.Timestamp); at.After(t.Active) {
		t.Active = at.UTC()
	}
}

// count adds an assistant message to the totals.
func (t *Transcript) count(m message) {
	t.Tokens += m.Usage.tokens()
	t.Cost += m.Usage.Cost.Total
	t.Unpriced += m.Usage.unpriced()
	if failure := m.failure(); failure != "" {
		t.LastError = clip.HeadWords(failure, maxText)
		t.Cause = classify(m.failureKind(), failure)
		t.Errors++
		return
	}
	t.LastError = ""
	t.Cause = ""
	t.Turns++
	for _, b := range m.Content {
		if b.Type == "toolCall" {
			t.ToolCalls++
		}
	}
	if text := strings.TrimSpace(m.Content.text()); text != "" {
		t.LastText = clip.TailWords(text, maxText)
		t.Prompted = false
	}
}
