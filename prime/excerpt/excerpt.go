// Package excerpt chooses the part of a log that says why a build or its tests failed.
//
// It reads a log of any length in bounded memory, and does no I/O of its own. Of the result:
//
//   - It fits the limit, and is valid UTF-8 with no colours and none of Actions' timestamps.
//   - A log that fits is given whole, but for its blank lines and the bodies of private keys.
//   - Otherwise it has the failures with the lines around them, the first failures most fully, and
//     the log's end. Lines keep their order, and each gap between them is marked.
//   - A line is cut only between words, so that a secret in it can still be redacted.
//
// Failures are told by their wording. If none is recognised, the result is the log's end.
package excerpt

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/util/clip"
)

const (
	maxLine = 2000 // maxLine is the most bytes that are kept of one line.
	// When a Writer holds maxHeld lines, it keeps the latest of them, whose meaning
	// may depend on what comes next, and the best of the rest.
	maxHeld    = 12_000
	latestKept = 3000
	bestKept   = 1000
)

// A Writer takes a log, and gives its excerpt. The zero value is ready for use.
type Writer struct {
	partial []byte // the start of the line that is being written
	reader  reader
	lines   []line
}

// Write takes in more of the log. It never fails.
func (w *Writer) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		w.partial = append(w.partial, piece[:min(len(piece), 2*maxLine-len(w.partial))]...)
		if piece[len(piece)-1] == '\n' {
			w.endLine()
		}
	}
	return len(p), nil
}

func (w *Writer) endLine() {
	raw := string(w.partial)
	w.partial = w.partial[:0]
	if l, ok := w.reader.read(raw); ok {
		w.lines = append(w.lines, l)
	}
	if len(w.lines) >= maxHeld {
		w.thin()
	}
}

// thin drops the older lines that are least likely to be shown.
func (w *Writer) thin() {
	first := w.lines[len(w.lines)-latestKept].number
	w.lines = slices.DeleteFunc(w.lines, func(l line) bool { return l.kind == routine && l.number < first })
	if len(w.lines) < maxHeld-latestKept {
		return
	}
	older := len(w.lines) - latestKept
	best := slices.DeleteFunc(rank(w.lines), func(i int) bool { return i >= older })
	best = best[:min(len(best), bestKept)]
	slices.Sort(best)
	kept := make([]line, 0, maxHeld)
	for _, i := range best {
		kept = append(kept, w.lines[i])
	}
	w.lines = append(kept, w.lines[older:]...)
}

// Text returns the excerpt in at most limit bytes. Call it once the whole log is written.
func (w *Writer) Text(limit int) string {
	w.endLine()
	if len(w.lines) == w.reader.count {
		if whole := join(w.lines); len(whole) <= limit {
			return whole
		}
	}
	// One long line must not crowd out the rest.
	longest := max(limit/8, min(limit, 120), len("…"))
	var chosen []line
	for _, i := range rank(w.lines[:endOf(w.lines)]) {
		l := w.lines[i]
		l.text = clip.HeadWords(l.text, longest)
		at, _ := slices.BinarySearchFunc(chosen, l, func(a, b line) int { return cmp.Compare(a.number, b.number) })
		more := slices.Insert(slices.Clone(chosen), at, l)
		if len(join(more)) > limit {
			break
		}
		chosen = more
	}
	return join(chosen)
}

// Of returns the excerpt of a log that is at hand.
func Of(log string, limit int) string {
	var w Writer
	_, _ = w.Write([]byte(log)) // It never fails.
	return w.Text(limit)
}

// join puts lines together, and marks the gaps between them.
func join(lines []line) string {
	var texts []string
	for i, l := range lines {
		if i > 0 {
			if gap := l.number - lines[i-1].number - 1; gap == 1 {
				texts = append(texts, "[1 line left out]")
			} else if gap > 1 {
				texts = append(texts, fmt.Sprintf("[%d lines left out]", gap))
			}
		}
		texts = append(texts, l.text)
	}
	return strings.Join(texts, "\n")
}
