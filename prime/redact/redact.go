// Package redact keeps a run's secrets out of whatever is quoted from it.
//
// It hides the secret values of an environment exactly as they are written, and
// the well-known shapes of tokens wherever they came from. It cannot recognise
// a secret that a model has encoded or split.
package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	hidden = "[redacted]"
	mark   = "…"
	// Hiding shorter values, such as AUTH=none, would only garble ordinary words.
	shortestSecret = 6
)

var (
	secretName = pattern(`(?i)TOKEN(S?$|_)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|WEBHOOK|KEY$|(^|_)(KEY|PASS|PAT|AUTH|DSN)(_|$)`)
	password   = pattern(`://[^/\s:@]*:([^/\s@]+)@`)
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

// Secrets are the values to hide. The zero value hides token shapes only.
type Secrets []string

// From picks the secrets out of KEY=value entries.
func From(env []string) Secrets {
	var s Secrets
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		value = strings.TrimSpace(value)
		if m := password().FindStringSubmatch(value); m != nil && len(m[1]) >= shortestSecret {
			s = append(s, m[1])
		}
		if len(value) >= shortestSecret && (looksRandom(value) || secretName().MatchString(name)) {
			s = append(s, value)
		}
	}
	return s.With(nil)
}

// With returns the secrets of both.
func (s Secrets) With(more Secrets) Secrets {
	all := slices.Concat(s, more)
	// Longest first, so that a secret inside another does not break it up.
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(all)
}

// looksRandom catches a key kept under a name that does not give it away.
func looksRandom(value string) bool {
	return len(value) >= 20 && !strings.ContainsAny(value, "/ ") &&
		strings.ContainsAny(value, "0123456789") && strings.ToUpper(value) != strings.ToLower(value)
}

// Hide returns text without the secrets.
func (s Secrets) Hide(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, hidden)
	}
	return hideShapes(replaceCredentials(text, hidden))
}

func hideShapes(text string) string {
	for _, shape := range shapes {
		if strings.Contains(text, shape.prefix) {
			text = shape.whole().ReplaceAllString(text, hidden)
		}
	}
	return text
}

// Excerpt returns at most limit bytes of text without the secrets. It hides
// before it cuts, since half a secret would no longer be recognised.
func (s Secrets) Excerpt(text string, limit int) string {
	return strings.Clone(Clip(strings.TrimSpace(s.Hide(text)), limit))
}

// Clip cuts text to at most limit bytes, between characters, and marks the cut.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := max(limit-len(mark), 0)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + mark
}

// Tail is Clip for text whose end matters most.
func Tail(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return mark + strings.ToValidUTF8(text[len(text)-limit+len(mark):], "")
}
