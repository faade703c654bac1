// Package clip shortens text to a number of bytes. No function here cuts through a character.
package clip

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const mark = "…"

// Prefix returns as much of the start of text as fits, with nothing to show the cut.
func Prefix(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for end := limit; end > max(limit-utf8.UTFMax, -1); end-- {
		if utf8.RuneStart(text[end]) {
			return text[:end]
		}
	}
	return text[:limit] // The text is not UTF-8 here, so there is no character to keep whole.
}

// Head returns the start of text, and marks the cut.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return Prefix(text, max(limit-len(mark), 0)) + mark
}

// Tail returns the end of text, and marks the cut.
func Tail(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return mark + strings.ToValidUTF8(text[len(text)-limit+len(mark):], "")
}

// HeadWords is Head for text that has yet to be redacted. It cuts between words,
// since half a secret would no longer be recognised.
func HeadWords(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	text = text[:limit-len(mark)]
	return text[:max(strings.LastIndexFunc(text, isBreak), 0)] + mark
}

// TailWords is Tail for text that has yet to be redacted.
func TailWords(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	text = text[len(text)-limit+len(mark):]
	if i := strings.IndexFunc(text, isBreak); i >= 0 {
		return mark + text[i:]
	}
	return mark
}

// isBreak counts the full-width stops too, for scripts that are written without spaces.
func isBreak(r rune) bool { return unicode.IsSpace(r) || r == '。' || r == '、' || r == '，' }
