// Package address finds the command in a comment on GitHub. It is pure.
package address

import (
	"strings"
	"unicode"

	"feature-factory/prime/visible"
)

// prefix is how a comment speaks to this program.
const prefix = "/factory"

// A Command is what a comment says to this program.
type Command struct {
	Words   string // all that follows the address, to the end of the comment
	Before  string // what the comment shows before the address's line
	Mention bool   // the address was @account, and not /factory
}

// Find returns the command in a comment: the first of its author's own lines that begins with /factory or with
// @account. A quotation, a list or code holds none. An empty account means that no mention is for us.
func Find(body, account string) (Command, bool) {
	for _, line := range visible.OwnLines(body) {
		text := strings.TrimLeft(body[line.Start:line.End], " \t\u00a0\ufeff")
		start := line.End - len(text)
		word, _, _ := strings.Cut(strings.Map(spaceForBlank, text), " ")
		name := strings.TrimRight(word, ",:")
		mention := account != "" && strings.EqualFold(name, "@"+account)
		if mention || strings.EqualFold(name, prefix) {
			words := strings.ReplaceAll(body[start+len(word):], "\r\n", "\n")
			return Command{Words: strings.TrimSpace(words), Before: visible.Text(body[:line.Start]), Mention: mention}, true
		}
	}
	return Command{}, false
}

func spaceForBlank(r rune) rune {
	if unicode.IsSpace(r) {
		return ' '
	}
	return r
}
