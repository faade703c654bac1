package redact

import (
	"strings"
	"unicode/utf8"
)

const mark = "…"

// Clip cuts text to at most limit bytes, between characters, and marks the cut.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := max(limit-len(mark), 0)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + mark
}

// Tail is Clip for text whose end matters most.
func Tail(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return mark + strings.ToValidUTF8(text[len(text)-limit+len(mark):], "")
}
