package prompt

import (
	"fmt"
	"strings"

	"feature-factory/prime/util/clip"
)

// maxEarlierText is how many bytes of a comment's earlier part are passed on.
const maxEarlierText = 4000

// CommentContext follows the task of a revision that was asked for in a comment. before is what the comment
// says above the ask. The others say where in the code it was written, and are zero if it was not.
func CommentContext(before, path string, line int, hunk string) (text string) {
	if before = strings.TrimSpace(before); before != "" {
		text += "\n\nThat was written in a comment, below this text, which it may refer to:\n\n" + Quote(clip.TailWords(before, maxEarlierText))
	}
	if path != "" {
		text += fmt.Sprintf("\n\nIt was written on the file %q", path)
		if line > 0 {
			text += fmt.Sprintf(", at line %d, which is the last of these:\n\n%s", line, Quote(hunk))
		}
	}
	return text
}
