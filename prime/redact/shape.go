package redact

import (
	"strings"
	"unicode"

	"feature-factory/prime/util/lazy"
)

// shapes are the well-known forms of tokens. Looking for the prefix first spares
// nearly all text the slower match.
var shapes = []struct {
	prefix string
	whole  lazy.Regexp
}{
	{"gh", `\bgh[pousr]_[A-Za-z0-9]{20,}|gh[pousr]_[A-Za-z0-9]{36,}`}, // "highs_" ends like one
	{"github_pat_", `\bgithub_pat_\w{20,}`},
	{"glpat-", `\bglpat-[\w-]{20,}`},
	{"sk-", `\bsk-[\w-]{20,}`},
	{"xox", `\bxox[a-z]-[\w-]{10,}`},
	{"AKIA", `\bAKIA[A-Z0-9]{16}`},
	{"AIza", `\bAIza[\w-]{30,}`},
	{"npm_", `\bnpm_[A-Za-z0-9]{30,}`},
	{"eyJ", `\beyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]+`},
	{"Bearer ", `\bBearer [\w.~+/=-]{20,}`},
}

// Names and placeholders can begin as a token does: sk-fading-circle-wrapper, Bearer YOUR_ACCESS_TOKEN_HERE.
// A token is never made of short words alone.
const (
	shortWord              = `(?:[A-Z]?[a-z]{1,15}|[A-Z]{1,15}|\d{1,4})`
	shortWords lazy.Regexp = `^` + shortWord + `(?:[ ._/-]+` + shortWord + `)+[._/-]*$`
	// camelCase is a name such as TestReadsAKeyFromTheFile, whose words are longer than those that base64 has by chance.
	camelCase lazy.Regexp = `^[a-z]*(?:(?:[A-Z]{1,4}\d{0,3})?` +
		`(?:[A-Z][a-z]{2,}|A[nst]|By|I[dfnst]|No|O[fnr]|To|Up)\d{0,3})+[A-Z]{0,4}$`
)

// Code that reads keys has their heading too, and whoever approves that code must see what
// follows it. So only what could be the body of a key is hidden.
const (
	keyMark   = "PRIVATE KEY-----"                 // It ends a key's first and last lines. An excerpt may have either.
	lineBreak = ` *(?:\r?\n|(?:\\r)?\\n|\z)[ \t]*` // It may be escaped, as in a string.

	keyDigit = `(?:[A-Za-z0-9+/=]|\\/)` // some JSON escapes a slash

	// keyLine is one line of a key that is quoted, numbered, encrypted or cut.
	keyLine lazy.Regexp = keyDigit + `{48,}`
	// wholeKey is a key as it appears in its file.
	wholeKey lazy.Regexp = `-----BEGIN [A-Z ]*` + keyMark + lineBreak + `(?:` + keyDigit + `+` + lineBreak + `)+`
)

// hideKeyLines is for a text that is known to be of or about a key.
func hideKeyLines(text string) string {
	return keyLine.Compiled().ReplaceAllStringFunc(text, func(line string) string {
		capitals := 0
		for _, c := range line {
			if unicode.IsUpper(c) {
				capitals++
			}
		}
		// Base64 has two capitals in five, and a path or a link next to none.
		isPathLike := capitals < len(line)/7
		isName := capitals < len(line)/3 && camelCase.Matches(line)
		if isPathLike || isName {
			return line
		}
		return Hidden
	})
}

func hideShapes(text string, as style) string {
	for _, shape := range shapes {
		if strings.Contains(text, shape.prefix) {
			text = shape.whole.Compiled().ReplaceAllStringFunc(text, hideUnlessWords)
		}
	}
	if strings.Contains(text, keyMark) {
		return hideKeyLines(wholeKey.Compiled().ReplaceAllStringFunc(text, as.mask))
	}
	return text
}

func hideUnlessWords(match string) string {
	if shortWords.Matches(match) {
		return match
	}
	return Hidden
}
