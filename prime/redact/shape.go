package redact

import (
	"regexp"
	"strings"
	"sync"
)

// shapes are the well-known forms of tokens. Looking for the prefix first spares
// nearly all text the slower match.
var shapes = []struct {
	prefix string
	whole  func() *regexp.Regexp
}{
	{"gh", pattern(`gh[pousr]_[A-Za-z0-9]{20,}`)},
	{"github_pat_", pattern(`\bgithub_pat_\w{20,}`)},
	{"glpat-", pattern(`\bglpat-[\w-]{20,}`)},
	{"sk-", pattern(`\bsk-[\w-]{20,}`)},
	{"xox", pattern(`\bxox[a-z]-[\w-]{10,}`)},
	{"AKIA", pattern(`\bAKIA[A-Z0-9]{16}`)},
	{"AIza", pattern(`\bAIza[\w-]{30,}`)},
	{"npm_", pattern(`\bnpm_[A-Za-z0-9]{30,}`)},
	{"eyJ", pattern(`\beyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]+`)},
	{"Bearer ", pattern(`\bBearer [\w.~+/=-]{20,}`)},
	{"-----BEGIN ", pattern(`-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*`)},
}

func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

func hideShapes(text string) string {
	for _, shape := range shapes {
		if strings.Contains(text, shape.prefix) {
			text = shape.whole().ReplaceAllString(text, hidden)
		}
	}
	return text
}
