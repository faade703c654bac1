package clone

import (
	"strings"
	"unicode/utf8"

	"feature-factory/prime/util/clip"
)

// A beginning is a writer that keeps the start of what it is given.
type beginning struct {
	limit int
	kept  []byte // one byte over the limit shows that there was more
}

func (b *beginning) Write(p []byte) (int, error) {
	b.kept = append(b.kept, p[:min(len(p), b.limit+1-len(b.kept))]...)
	return len(p), nil
}

func (b *beginning) String() string {
	if b.limit < utf8.UTFMax {
		return "" // there is no room even to mark the cut
	}
	return clip.HeadWords(string(b.kept), b.limit)
}

// An ending is a writer that keeps the end of what it is given.
type ending struct {
	limit int
	kept  []byte // one byte over the limit shows that there was more
}

func (e *ending) Write(p []byte) (int, error) {
	e.kept = append(e.kept, p...)
	e.kept = e.kept[max(len(e.kept)-e.limit-1, 0):]
	return len(p), nil
}

func (e *ending) String() string { return strings.TrimSpace(clip.TailWords(string(e.kept), e.limit)) }
