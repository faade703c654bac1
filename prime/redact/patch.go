package redact

import (
	"iter"
	"strings"

	"feature-factory/prime/util/lazy"
)

const (
	fileStart = "diff --git "
	hunkStart = "@@ "

	// programFile matches the header of a file in a language for [asProgram].
	programFile lazy.Regexp = `^diff --git .*\.` +
		`(go|pyi?|[cm]?[jt]sx?|rs|java|kts?|scala|cs|fs|rb|php|swift|dart|exs?|lua|[ch](c|h|pp|xx)?)"?\n`
)

// HidePatch is Hide for a patch, in which every line stays one line. It also finds a secret of several lines,
// though each begins with a diff's +, - or space. It hides no name of a file, and as little code as is safe.
func (s Secrets) HidePatch(patch string) string {
	var out strings.Builder
	for header, hunks := range SplitPatch(patch) {
		out.WriteString(s.HideTokens(header))
		out.WriteString(s.HideHunks(header, hunks))
	}
	return out.String()
}

// SplitPatch yields each file's header and its hunks. A list of files before the first counts as a header.
func SplitPatch(patch string) iter.Seq2[string, string] {
	return func(yield func(header, hunks string) bool) {
		for patch != "" {
			end := lineStartingWith(patch, fileStart)
			headerEnd := 0
			if strings.IndexAny(patch, "+- @") != 0 {
				headerEnd = lineStartingWith(patch[:end], hunkStart)
			}
			if !yield(patch[:headerEnd], patch[headerEnd:end]) {
				return
			}
			patch = patch[end:]
		}
	}
}

// lineStartingWith returns where the next line with that prefix begins, or else the end of text.
func lineStartingWith(text, prefix string) int {
	if i := strings.Index(text, "\n"+prefix); i >= 0 {
		return i + 1
	}
	return len(text)
}

// HideHunks is [Secrets.HidePatch] for the hunks of the file that has that header.
func (s Secrets) HideHunks(header, hunks string) string {
	hunks, ok := s.recall(hunks)
	if !ok {
		return Withheld + "\n"
	}
	as := asCode
	if programFile.Matches(header) {
		as = asProgram
	}
	// When a key is replaced, its heading is context, and so is in neither the removed nor the added block.
	hasKey := strings.Contains(hunks, keyMark)
	var out []string
	for mark, text := range blocks(hunks) {
		text = s.hide(text, as)
		if hasKey { // This covers the heading of a hunk too, where git repeats an earlier line.
			text = hideKeyLines(text)
		}
		out = append(out, mark+strings.ReplaceAll(text, "\n", "\n"+mark))
	}
	return strings.Join(out, "\n")
}

// blocks yields each sequence of lines that have the same mark (+, - or a space), as one text without the marks.
func blocks(hunks string) iter.Seq2[string, string] {
	return func(yield func(mark, text string) bool) {
		for lines := strings.Split(hunks, "\n"); len(lines) > 0; {
			mark := ""
			if strings.IndexAny(lines[0], "+- ") == 0 {
				mark = lines[0][:1]
			}
			n := 1
			for mark != "" && n < len(lines) && strings.HasPrefix(lines[n], mark) {
				n++
			}
			marked := strings.Join(lines[:n], "\n")
			if !yield(mark, strings.ReplaceAll(marked[len(mark):], "\n"+mark, "\n")) {
				return
			}
			lines = lines[n:]
		}
	}
}
