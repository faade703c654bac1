package agent

import (
	"errors"
	"fmt"
	"io/fs"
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
	// Turns counts assistant messages, other than providers' errors.
	Turns     int `json:"turns"`
	ToolCalls int `json:"tool_calls"`
	// Tokens and Cost leave out children. They stand in for [Client.Usage] when
	// the daemon is gone.
	Tokens int     `json:"tokens"`
	Cost   float64 `json:"cost"`
	// ChildTokens and ChildCost are what the file attributes to children.
	ChildTokens int     `json:"child_tokens,omitempty"`
	ChildCost   float64 `json:"child_cost,omitempty"`
	// LastText is the end of the last thing the assistant said, in at most
	// 4,000 bytes.
	LastText string `json:"last_text,omitempty"`
	// LastError is set while the last assistant message is a provider's error.
	LastError string `json:"last_error,omitempty"`
	// Archived is set from when a session is killed, or its 0.8 daemon is told
	// to shut down, until it is reopened. A crash or an eviction does not set it.
	Archived bool `json:"archived,omitempty"`
	// Modified is when the file was last written, if only for bookkeeping.
	Modified time.Time `json:"modified,omitzero"`
}

// Advance moves past the whole lines that the file at path has gained, and
// returns the texts of the user messages among them. A missing file has nothing
// new. A file that was cut or rewritten is counted afresh, and its prompts are
// returned again. After an error, next is t.
//
// Prime 0.8 holds a session's first prompt back until the model has answered it.
func (t Transcript) Advance(path string) (next Transcript, prompts []string, err error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return t, nil, nil
	}
	if err != nil {
		return t, nil, fmt.Errorf("read session file: %w", err)
	}
	next = t
	if info.Size() != t.Offset {
		offset, err := readSession(path, t.Offset, func() { next = Transcript{} }, func(l line) bool {
			if l.role() == roleTool {
				return true // most of a file's bytes, and none of its totals
			}
			switch r := l.record(); {
			case r.Type == "session_state":
				next.Archived = r.State.Status == "archived"
			case r.Type == "child_usage_attributed":
				next.ChildTokens += r.ChildUsage.tokens()
				next.ChildCost += r.ChildUsage.Cost.Total
			case r.Type != "message":
			case r.Message.Role == roleAssistant:
				next.count(r.Message)
			case r.Message.Role == roleUser && !l.oversized():
				prompts = append(prompts, r.Message.Content.text())
			}
			return true
		})
		if err != nil {
			return t, nil, err
		}
		next.Offset = offset
	}
	next.Modified = info.ModTime().UTC()
	return next, prompts, nil
}

// count adds an assistant message to the totals.
func (t *Transcript) count(m message) {
	t.Tokens += m.Usage.tokens()
	t.Cost += m.Usage.Cost.Total
	if t.LastError = clip.HeadWords(m.failure(), maxText); t.LastError != "" {
		return
	}
	t.Turns++
	for _, b := range m.Content {
		if b.Type == "toolCall" {
			t.ToolCalls++
		}
	}
	if text := strings.TrimSpace(m.Content.text()); text != "" {
		t.LastText = clip.TailWords(text, maxText)
	}
}
