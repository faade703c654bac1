package redact

import (
	"strings"

	"feature-factory/prime/util/lazy"
)

// shapes are the well-known forms of tokens. Looking for the prefix first spares
// nearly all text the slower match.
var shapes = []struct {
	prefix string
	whole  lazy.Regexp
}{
	{"gh", `gh[pousr]_[A-Za-z0-9]{20,}`},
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

// Code that reads keys has their heading too, and whoever approves that code must see what
// follows it. So only what could be the body of a key is hidden.
const (
	keyMark   = "PRIVATE KEY-----"                 // ends both the first and the last line, of which an excerpt may have either
	lineBreak = ` *(?:\r?\n|(?:\\r)?\\n|\z)[ \t]*` // also as a string spells it

	// keyLine is one line of a key that is quoted, numbered, encrypted or cut.
	keyLine lazy.Regexp = `[A-Za-z0-9+/=]{48,}`
	// keyBody is a key as it stands in its file, or else such a line.
	keyBody = `-----BEGIN [A-Z ]*` + keyMark + lineBreak + `(?:[A-Za-z0-9+/=]+` + lineBreak + `)+|` + keyLine
)

func hideShapes(text string) string {
	for _, shape := range shapes {
		if strings.Contains(text, shape.prefix) {
			text = shape.whole.Compiled().ReplaceAllString(text, hidden)
		}
	}
	if strings.Contains(text, keyMark) {
		return keyBody.Compiled().ReplaceAllString(text, hidden)
	}
	return text
}
