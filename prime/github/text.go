package github

import (
	"context"
	"strings"
	"unicode"

	"feature-factory/prime/util/clip"
)

const (
	markerStart = "<!-- feature-factory:"
	maxText     = 60_000 // GitHub refuses more than 65,536 characters.
)

type textBody struct {
	Body string `json:"body"`
}

// write sends the whole text of a comment or a pull request.
func (c Client) write(ctx context.Context, method, route, text string) error {
	_, err := c.fetch(ctx, request{method: method, route: route, body: textBody{text}})
	return err
}

// publishable returns text as it may be posted. It replaces the bytes that GitHub would not give back as they were
// sent, since the text would otherwise always seem to need an edit.
func publishable(text string) string {
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\ufffd")
	return clip.Head(defuse(text), maxText)
}

// defuse keeps text from summoning a person or a bot, and from hiding anything.
// A zero-width space follows every @, since bots search the raw text for their names.
func defuse(text string) string {
	return strings.NewReplacer("@", "@\u200b", "&#", "&amp;#", "&commat;", "&amp;commat;", "<!--", "&lt;!--").Replace(text)
}

// normalize drops the differences that GitHub and its editor make to a text: the ends of lines, and space at its end.
func normalize(text string) string {
	return strings.TrimRightFunc(strings.ReplaceAll(text, "\r\n", "\n"), unicode.IsSpace)
}
