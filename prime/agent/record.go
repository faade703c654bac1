package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"strings"

	"feature-factory/prime/util/files"
)

// These are the roles of messages in a session file.
const (
	roleUser      = "user"
	roleAssistant = "assistant"
	roleTool      = "toolResult"
)

// A record is one line of a session file.
type record struct {
	Type       string  `json:"type"`
	Timestamp  string  `json:"timestamp"`
	Message    message `json:"message"`
	ChildUsage spend   `json:"childUsage"`
	State      struct {
		Status string `json:"status"`
	} `json:"state"`
}

type message struct {
	Role        string  `json:"role"`
	Content     content `json:"content"`
	Usage       spend   `json:"usage"`
	StopReason  string  `json:"stopReason"`
	Error       string  `json:"errorMessage"`
	Diagnostics []struct {
		Type    string `json:"type"`
		Details struct {
			Kind string `json:"kind"`
		} `json:"details"`
	} `json:"diagnostics"`
}

// failureKind returns Prime's own class of the provider's error, or "".
func (m message) failureKind() (kind string) {
	for _, d := range m.Diagnostics {
		if d.Type == "provider_stream_failure" {
			kind = d.Details.Kind
		}
	}
	return kind
}

// failure returns the provider's error, if that is what the message is.
func (m message) failure() string {
	if m.StopReason != "error" {
		return ""
	}
	return cmp.Or(m.Error, "the provider failed without a reason")
}

type content []block

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// UnmarshalJSON takes a list of blocks, or a string as one block of text.
func (c *content) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		*c = content{{Type: "text"}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	decode(data, (*[]block)(c))
	return nil
}

func (c content) text() string {
	var texts []string
	for _, b := range c {
		if b.Type == "text" {
			texts = append(texts, b.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// record decodes l. A malformed line gives the zero record, and an oversized
// one a message that has only its role.
func (l line) record() (r record) {
	if l.oversized() {
		return record{Type: "message", Message: message{Role: l.field("role")}}
	}
	decode(l.data, &r)
	return r
}

// field finds the first string of that name without decoding the line. Text cannot
// forge one, because quotes inside JSON strings are escaped.
func (l line) field(name string) string {
	value, _, _ := bytes.Cut(l.from(name), []byte(`"`))
	return string(value)
}

// from returns the rest of the line from the value of that field on. It goes from
// quote to quote, which is many times quicker than bytes.Index over long output.
func (l line) from(name string) []byte {
	key := []byte(name + `":"`)
	for rest := l.data; len(rest) > 0; {
		_, rest, _ = bytes.Cut(rest, []byte(`"`))
		if value, ok := bytes.CutPrefix(rest, key); ok {
			return value
		}
	}
	return nil
}

// readSession yields the whole lines of a session file that follow offset, and
// returns the offset after them. If no line ends at offset any more, the file
// was cut or rewritten: it calls rewound and reads from the top.
func readSession(path string, offset int64, rewound func(), yield func(line) bool) (int64, error) {
	f, err := files.OpenRegular(filepath.Split(path))
	if errors.Is(err, fs.ErrNotExist) {
		return offset, nil
	}
	if err != nil {
		return offset, fmt.Errorf("read session file: %w", err)
	}
	defer f.Close()
	if offset != 0 {
		var last [1]byte
		if _, err := f.ReadAt(last[:], offset-1); err != nil && !errors.Is(err, io.EOF) {
			return offset, fmt.Errorf("read session file: %w", err)
		}
		if last[0] != '\n' {
			offset = 0
			rewound()
		}
	}
	n, err := eachLine(io.NewSectionReader(f, offset, math.MaxInt64-offset), yield)
	if err != nil {
		err = fmt.Errorf("read session file: %w", err)
	}
	return offset + n, err
}
