package wording

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"feature-factory/prime/redact"
	"feature-factory/prime/util/clip"
	"feature-factory/prime/util/lazy"
)

// maxMessage keeps a message, with what the mesh puts around it, under 4,000 bytes.
const maxMessage = 3750

// minLine is the length below which no line is cut to make a message fit.
const minLine = 200

// frameMarks are how the mesh, and the agents that read it, recognise its own words.
const frameMarks lazy.Regexp = `(?i)[\[<][\s\p{Cf}]*` +
	`(/?(?:ack|ask|declined|delegated|reassigned|nudge|message|notify|broadcast|repowire|attachment|peer-message)\b)`

// Plain makes other people's text safe to show: it has no control characters
// but line feeds and tabs, no credentials in its URLs, and nothing that could pass
// for a frame of the mesh.
func Plain(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case r >= ' ' && r <= '~' || r == '\n' || r == '\t':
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
	text = redact.URLs(text)
	if !strings.ContainsAny(text, "[<") {
		return text
	}
	return frameMarks.Compiled().ReplaceAllString(text, "($1")
}

// Code is [Plain] for code that someone may approve. It drops and replaces nothing, but
// spells out each character that could hide or reorder what they read, and for an agent
// what could pass for a frame of the mesh. The code must have been redacted.
func (d Door) Code(text string) string {
	hidden := func(r rune) bool {
		if r <= unicode.MaxLatin1 {
			return unicode.IsControl(r) && r != '\n' && r != '\t'
		}
		return unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) || r == '↳' && d != Shell
	}
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if strings.ContainsFunc(text, hidden) {
		var out strings.Builder
		for _, r := range text {
			if hidden(r) {
				out.WriteString(spelled(r))
			} else {
				out.WriteRune(r)
			}
		}
		text = out.String()
	}
	if d == Shell {
		return text
	}
	return frameMarks.Compiled().ReplaceAllStringFunc(text, func(mark string) string { return spelled(rune(mark[0])) + mark[1:] })
}

func spelled(r rune) string { return fmt.Sprintf("‹%U›", r) }

// inline quotes text within a line.
func inline(text string, limit int) string {
	return clip.Head(strings.Join(strings.Fields(Plain(text)), " "), limit)
}

func inlineAll(texts []string, limit int) []string {
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = inline(text, limit)
	}
	return texts
}

// verbatim quotes a path or a command, whose spaces matter, within a line.
func verbatim(text string) string {
	return clip.Head(strings.ReplaceAll(Plain(text), "\n", " "), 2500)
}

// block quotes text as lines of its own, none of which can start like a message of ours.
func block(text string, limit int) string {
	return clip.Head(quote(strings.TrimSpace(Plain(text))), limit)
}

// quote is block for text that is plain and bounded already.
func quote(text string) string {
	return "> " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n> ")
}

// lines joins the parts that are not empty into one message. If that is too
// long, the longest lines give way, but never the last two: they say what to do.
func lines(parts ...string) string {
	parts = slices.DeleteFunc(parts, func(s string) bool { return s == "" })
	all := strings.Split(strings.Join(parts, "\n"), "\n")
	for {
		text := strings.Join(all, "\n")
		over := len(text) - maxMessage
		if over <= 0 {
			return text
		}
		body := all[:max(len(all)-2, 1)]
		i := slices.Index(body, slices.MaxFunc(body, func(a, b string) int { return len(a) - len(b) }))
		switch {
		case len(body[i]) > minLine:
			body[i] = clip.Head(body[i], max(len(body[i])-over, minLine))
		case len(body) > 1:
			all = slices.Delete(all, len(body)/2, len(body)/2+1)
		default:
			return clip.Head(text, maxMessage)
		}
	}
}

// unlessEmpty formats text, or returns "" if there is none.
func unlessEmpty(format, text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf(format, text)
}
