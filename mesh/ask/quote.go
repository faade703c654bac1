package ask

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"feature-factory/prime/redact"
)

// maxMessage keeps a message, with what the mesh puts around it, under 4,000 bytes.
const maxMessage = 3850

// frameMarks are how the mesh, and the agents that read it, recognise its own words.
var frameMarks = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)[\[<](/?(?:ack|ask|declined|delegated|reassigned|nudge|message|notify|broadcast|repowire|attachment|peer-message)\b)`)
})

// Plain makes other people's text safe to show: it has no control characters
// but line feeds and tabs, and nothing that could pass for a frame of the mesh.
func Plain(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '↳':
			return '→'
		case r == '\u2028' || r == '\u2029':
			return '\n'
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, text)
	if !strings.ContainsAny(text, "[<") {
		return text
	}
	return frameMarks().ReplaceAllString(text, "($1")
}

// inline quotes text within a line.
func inline(text string, limit int) string {
	return redact.Clip(strings.Join(strings.Fields(Plain(text)), " "), limit)
}

// block quotes text as lines of its own, none of which can start like a message of ours.
func block(text string, limit int) string {
	return redact.Clip("> "+strings.ReplaceAll(strings.TrimSpace(Plain(text)), "\n", "\n> "), limit)
}

// lines joins the lines that are not empty into one message.
func lines(all ...string) string {
	var b strings.Builder
	for _, line := range all {
		if line != "" {
			b.WriteString(line + "\n")
		}
	}
	return redact.Clip(strings.TrimSuffix(b.String(), "\n"), maxMessage)
}
