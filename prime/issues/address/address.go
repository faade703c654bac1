// Package address finds the command in a comment on GitHub. It is pure.
package address

import (
	"strings"
	"unicode"

	"feature-factory/prime/util/lazy"
	"feature-factory/prime/visible"
)

// prefix is how a comment speaks to this program.
const prefix = "/factory"

// quotedMail matches the message that a mail program repeats below a reply. GitHub keeps that in the comment.
const quotedMail lazy.Regexp = `(?s)\nOn [^\n]*\n?[^\n]*wrote:\s*\n>.*`

// A Command is what a comment says to this program.
type Command struct {
	Words   string // all that follows the address, to the end of the comment
	Before  string // what the comment shows before the address's line
	Mention bool   // the address was @account, and not /factory
}

// Find returns the command in a comment: the first of its author's own lines that begins with /factory or with
// @account. A quotation, a list, a heading or code holds none. An empty account means that no mention is for us.
func Find(body, account string) (Command, bool) {
	body = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(body) // To Markdown, each of these ends a line.
	for _, line := range visible.OwnLines(body) {
		start := strings.LastIndex(body[:line.Start], "\n") + 1
		address, words := cutWord(body[start:])
		address = strings.TrimRight(address, ",:")
		mention := account != "" && strings.EqualFold(address, "@"+account)
		if mention || strings.EqualFold(address, prefix) {
			words = quotedMail.Compiled().ReplaceAllString(words, "")
			return Command{Words: strings.TrimSpace(words), Before: visible.Text(body[:start]), Mention: mention}, true
		}
	}
	return Command{}, false
}

// cutWord returns the first word of a text, and all that follows it.
func cutWord(text string) (word, rest string) {
	text = strings.TrimLeftFunc(text, func(r rune) bool { return r != '\n' && unicode.IsSpace(r) })
	end := strings.IndexFunc(text+" ", unicode.IsSpace)
	return text[:end], text[end:]
}
