package github

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzExcerpt(f *testing.F) {
	f.Add("\ufeff2026-01-02T03:04:05.0000000Z \x1b[31mred\x1b[0m\r\n##[error]no\nafter", uint16(20))
	f.Add(strings.Repeat("é ", 3*maxLogLine), uint16(1))
	f.Fuzz(func(t *testing.T, log string, limit uint16) {
		got, err := excerpt(strings.NewReader(log), int(limit))
		if err != nil || len(got) > int(limit) || !utf8.ValidString(got) {
			t.Errorf("got %q, %v within %d bytes", got, err, limit)
		}
	})
}
