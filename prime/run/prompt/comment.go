package prompt

import (
	"fmt"
	"strings"

	"feature-factory/prime/util/clip"
)

// maxEarlierText is how many bytes of the text above an ask are passed on.
const maxEarlierText = 4000

// CommentContext follows the task of a revision that was asked for in a comment. above is what the comment and its
// thread say before the ask. The others say where in the code it was written, and are zero if it was not.
func CommentContext(above, path string, line int, hunk string) (text string) {
	if above = strings.TrimSpace(above); above != "" {
		text += "\n\nThat was written in a comment, below this text, which it may refer to:\n\n"
		text += Quote(clip.TailWords(above, maxEarlierText))
	}
	if path != "" {
		text += fmt.Sprintf("\n\nIt was written on the file %q", path)
	}
	if line > 0 {
		text += fmt.Sprintf(", at line %d, which is the last of these:\n\n%s", line, Quote(hunk))
	}
	return text
}
