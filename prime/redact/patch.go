package redact

import "strings"

// HidePatch is Hide for a patch. It also finds a secret of several lines, each of which the
// patch has begun with its mark, and it takes no code for a part of a URL's credentials.
func (s Secrets) HidePatch(patch string) string {
	var out strings.Builder
	for file := range strings.SplitAfterSeq(patch, "\ndiff --git ") {
		out.WriteString(s.hideInFile(file))
	}
	return out.String()
}

// hideInFile takes each stretch of lines with the same mark as one text.
func (s Secrets) hideInFile(patch string) string {
	hasKey := strings.Contains(patch, keyMark) // when a key is replaced, its heading is in neither stretch
	var parts []string
	for lines := strings.Split(patch, "\n"); len(lines) > 0; {
		mark, n := "", 1
		if strings.IndexAny(lines[0], "+- ") == 0 {
			mark = lines[0][:1]
		}
		for mark != "" && n < len(lines) && strings.HasPrefix(lines[n], mark) {
			n++
		}
		text := s.hideAll(strings.ReplaceAll(strings.Join(lines[:n], "\n")[len(mark):], "\n"+mark, "\n"), urlEndsInCode)
		if hasKey { // also in the heading of a hunk, where git repeats an earlier line
			text = hideKeyLines(text)
		}
		parts, lines = append(parts, mark+strings.ReplaceAll(text, "\n", "\n"+mark)), lines[n:]
	}
	return strings.Join(parts, "\n")
}
