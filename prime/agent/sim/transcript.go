package sim

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"os"
	"time"

	"github.com/google/uuid"
)

type message struct {
	Role        string    `json:"role"`
	Content     []content `json:"content"`
	ToolCallID  string    `json:"toolCallId,omitempty"`
	ToolName    string    `json:"toolName,omitempty"`
	Provider    string    `json:"provider,omitempty"`
	Model       string    `json:"model,omitempty"`
	Usage       *usage    `json:"usage,omitempty"`
	StopReason  string    `json:"stopReason,omitempty"`
	Error       string    `json:"errorMessage,omitempty"`
	Diagnostics []object  `json:"diagnostics,omitempty"`
	Timestamp   int64     `json:"timestamp"`
	// Step is the simulator's own field. It tells a reopened reviser where it was.
	Step string `json:"simStep,omitempty"`
}

type content struct {
	Type      string `json:"type"`
	Text      string `json:"text,omitempty"`
	ID        string `json:"id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments object `json:"arguments,omitempty"`
}

func text(s string) []content { return []content{{Type: "text", Text: s}} }

// A transcript is a session file, and what follows from the entries in it.
type transcript struct {
	home       home
	file       *os.File
	full       bool // The last write found no room, so its entries are missing from the file.
	unsaved    []byte
	replied    bool // There is an assistant message.
	id, leaf   string
	changed    string   // This is the time of the last entry.
	messages   int      // This counts the messages since the last compaction.
	replies    int      // This counts those of them that are the assistant's.
	calls      int      // This counts the driver's model calls that were paid for.
	childCalls int      // This counts its children's.
	said       []string // These are the user's messages.
	answered   int      // The model has read this many of them.
	agenda     agenda
}

func (h home) openTranscript(file *os.File, cwd string) (*transcript, error) {
	t := &transcript{home: h, file: file}
	data, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(data) {
		t.note(line)
	}
	if len(data) > 0 && !bytes.HasSuffix(data, []byte("\n")) {
		t.write([]byte("\n")) // A crash has torn the last line.
	}
	if t.id == "" {
		t.write(jsonLine(object{
			"type": "session", "version": 3, "id": uuid.NewString(), "timestamp": stamp(time.Now()), "cwd": cwd, "rlmDepth": 0,
		}))
	}
	return t, nil
}

func (t *transcript) add(kind string, entry object) {
	maps.Copy(entry, object{"type": kind, "id": randomHex(4), "parentId": nil, "timestamp": stamp(time.Now())})
	if t.leaf != "" {
		entry["parentId"] = t.leaf
	}
	t.write(jsonLine(entry))
}

func (t *transcript) setState(status string) {
	t.add("session_state", object{"state": object{"status": status}})
}

func (t *transcript) addMessage(m message) {
	m.Timestamp = time.Now().UnixMilli()
	t.add("message", object{"message": m})
}

// write holds the first prompt back, as Prime does, until the model has replied
// or the session's state changes. A crash before then loses it.
func (t *transcript) write(line []byte) {
	t.unsaved = append(t.unsaved, line...)
	if kind := t.note(line); t.replied || kind != "message" {
		t.full = exists(t.home.path(fullFile))
		if !t.full {
			_, err := t.file.Write(t.unsaved)
			t.full = err != nil
		}
		t.unsaved = nil
	}
}

// note takes account of one entry, and returns its type.
func (t *transcript) note(line []byte) string {
	var e struct {
		Type, ID, Timestamp string
		Message             message
	}
	if json.Unmarshal(line, &e) != nil {
		return ""
	}
	t.changed = e.Timestamp
	switch e.Type {
	case "session":
		t.id = e.ID
		return e.Type
	case "compaction":
		t.messages = 1
		t.replies = 0
	case "child_usage_attributed":
		t.childCalls++
	case "message":
		t.messages++
	}
	t.leaf = e.ID
	t.agenda.note(e.Type, e.Message)
	switch m := e.Message; {
	case m.Role == "user" && len(m.Content) > 0:
		t.said = append(t.said, m.Content[0].Text)
	case m.Usage != nil && m.Usage.Input > 0:
		t.calls++
		t.answered = len(t.said)
	}
	if e.Message.Role == "assistant" {
		t.replied = true
		t.replies++
	}
	return e.Type
}
