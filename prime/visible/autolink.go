package visible

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
)

// An autolinker finds written-out addresses exactly where GitHub does, which goldmark's own extension does not.
// An address swallows the markup in it, so a backtick or a bracket there decides what is hidden after it.
type autolinker struct{}

// Trigger returns the characters that end "http:" and "www.".
func (autolinker) Trigger() []byte { return []byte(":.") }

// Parse takes an address whose first letters are already at the end of the parent's text.
func (autolinker) Parse(parent ast.Node, reader text.Reader, context parser.Context) ast.Node {
	previous, ok := parent.LastChild().(*ast.Text)
	line, position := reader.PeekLine()
	if !ok || context.IsInLinkLabel() || previous.Value.Index().Stop != position.Start {
		return nil
	}
	source := reader.Source()
	letters := previous.Value.Bytes(source)
	letters = letters[len(bytes.TrimRightFunc(letters, isASCIILetter)):]
	start := position.Start - len(letters)
	scheme, ok := addressStart(source[:start], string(letters), line)
	if !ok {
		return nil
	}
	if end := bytes.IndexAny(line, " \t\r\n<"); end >= 0 {
		line = line[:end]
	}
	address := trimAddress(string(letters) + string(line))
	if len(address) <= len(letters) {
		return nil
	}
	previous.Value = previous.Value.WithStop(start)
	reader.Advance(len(address) - len(letters))
	return ast.NewAutoLink(
		text.NewSingleLineValueFromString(scheme+address, text.IdentityDecoder),
		text.NewSingleLineValueFromString(address, text.IdentityDecoder))
}

// addressStart reports whether some letters start an address, and returns the scheme that it lacks.
func addressStart(before []byte, letters string, after []byte) (scheme string, ok bool) {
	if host, ok := bytes.CutPrefix(after, []byte("://")); ok {
		first, _ := utf8.DecodeRune(host)
		isScheme := slices.Contains([]string{"http", "https", "ftp"}, strings.ToLower(letters))
		return "", isScheme && len(host) > 0 && isHostLetter(first) && hasHost(host)
	}
	if letters != "www" || after[0] != '.' {
		return "", false
	}
	// A quote's mark is no part of the text, so an address right after one starts its line.
	lineStart := bytes.TrimRight(before, "> ")
	startsLine := len(lineStart) == 0 || lineStart[len(lineStart)-1] == '\n'
	return "http://", (startsLine || strings.IndexByte(" \t*_~(", before[len(before)-1]) >= 0) && hasHost(after)
}

func isHostLetter(r rune) bool {
	return !unicode.IsSpace(r) && !unicode.IsPunct(r) && !strings.ContainsRune("$+<=>^`|~", r)
}

// hasHost reports whether a text starts with a host's name, in whose last two parts there may be no underscore.
func hasHost(rest []byte) bool {
	const maxHostName = 255
	rest = rest[:min(len(rest), maxHostName)]
	end := bytes.IndexFunc(rest, func(r rune) bool { return !isHostLetter(r) && !strings.ContainsRune(".-_", r) })
	if end >= 0 {
		rest = rest[:end]
	}
	parts := strings.Split(string(rest), ".")
	return !strings.Contains(strings.Join(parts[max(0, len(parts)-2):], ""), "_")
}

// trimAddress gives the punctuation after an address back to its sentence.
func trimAddress(address string) string {
	unopened := strings.Count(address, ")") - strings.Count(address, "(")
	for {
		address = strings.TrimRight(address, `?!.,:*_~'"`)
		switch {
		case strings.HasSuffix(address, ")") && unopened > 0:
			address = address[:len(address)-1]
			unopened--
		case strings.HasSuffix(address, ";"):
			address = address[:len(address)-1]
			if beforeEntity, ok := strings.CutSuffix(strings.TrimRightFunc(address, isASCIILetter), "&"); ok {
				address = beforeEntity
			}
		default:
			return address
		}
	}
}
