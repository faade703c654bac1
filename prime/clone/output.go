package clone

import (
	"errors"
	"io"
	"strings"

	"feature-factory/prime/util/clip"
)

// A headBuffer is a writer that keeps the start of what it is given.
type headBuffer struct {
	limit int
	kept  []byte
}

func (b *headBuffer) Write(p []byte) (int, error) {
	room := b.limit - len(b.kept)
	b.kept = append(b.kept, p[:min(len(p), room)]...)
	return len(p), nil
}

// A tailBuffer is a writer that keeps the end of what it is given.
type tailBuffer struct {
	limit int
	kept  []byte // It keeps one byte over the limit, so that String can mark the cut.
}

func (e *tailBuffer) Write(p []byte) (int, error) {
	e.kept = append(e.kept, p...)
	e.kept = e.kept[max(len(e.kept)-e.limit-1, 0):]
	return len(p), nil
}

func (e *tailBuffer) String() string {
	return strings.TrimSpace(clip.TailWords(string(e.kept), e.limit))
}

// A boundedWriter passes on what it is given, and fails once that is more than it has room for.
type boundedWriter struct {
	to   io.Writer
	room int
}

var errTooLarge = errors.New("it is too large")

func (w *boundedWriter) Write(p []byte) (int, error) {
	if len(p) > w.room {
		return 0, errTooLarge
	}
	w.room -= len(p)
	return w.to.Write(p)
}
