package redact

import "strings"

// HidePatch is Hide for a patch. It also finds a secret of several lines, each of
// which the patch has begun with its mark.
func (s Secrets) HidePatch(patch string) string {
	var parts []string
	for lines := strings.Split(patch, "\n"); len(lines) > 0; {
		mark, n := "", 1
		if strings.IndexAny(lines[0], "+- ") == 0 {
			mark = lines[0][:1]
		}
		for mark != "" && n < len(lines) && strings.HasPrefix(lines[n], mark) {
			n++
		}
		text := strings.ReplaceAll(strings.Join(lines[:n], "\n")[len(mark):], "\n"+mark, "\n")
		parts, lines = append(parts, mark+strings.ReplaceAll(s.Hide(text), "\n", "\n"+mark)), lines[n:]
	}
	return strings.Join(parts, "\n")
}
