// Package redact keeps a run's secrets out of whatever is quoted from it.
//
// It hides the secret values of an environment exactly as they are written, the
// credentials in URLs, and the well-known shapes of tokens wherever they came
// from. It cannot recognise a secret that a model has encoded or split.
//
// A weak secret, such as the password "example", also turns up by chance. It is
// hidden in prose, and never in a link, a path or a name, which it would break.
// Any other secret is a token, and is hidden everywhere.
//
// A secret whose value is gone is still hidden by its [Fingerprint].
package redact

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"feature-factory/prime/util/clip"
	"feature-factory/prime/util/lazy"
)

const hidden = "[redacted]"

// location matches what a reader must be able to follow. Two words around one
// slash do not count, since people write user/password that way.
var location = lazy.Regexp(strings.Join([]string{
	`://[^\s?#"'<>|,;\\]+`,         // a link, up to its query
	`\B(~|\.\.?)?/[\w./+-]+`,       // a path from the root, the home or here
	`\b(feature|origin)/[\w./+-]+`, // a branch
	`[\w.+-]+/[\w.+-]+/[\w./+-]*`,  // a relative path
	`[\w./+-]*\w\.[a-z]{1,5}\b`,    // a file with an extension
	`\B\.\w+\.\w+`,                 // a file such as .env.example
}, "|"))

// Secrets are what to hide. The zero value hides token shapes and the credentials in URLs.
type Secrets []secret

type secret struct {
	value       string // "" when only the fingerprint is left
	fingerprint Fingerprint
	public      bool // it is part of a name that everyone is shown, so it counts as weak
}

// A span is a range of bytes in a text.
type span struct{ start, end int }

// occurrences yields where the secret is in text.
func (s secret) occurrences(text string) iter.Seq[span] {
	if s.value == "" {
		return s.fingerprint.matches(text)
	}
	return func(yield func(span) bool) {
		for from := 0; ; {
			i := strings.Index(text[from:], s.value)
			if i < 0 || !yield(span{from + i, from + i + len(s.value)}) {
				return
			}
			from += i + len(s.value)
		}
	}
}

// With returns the secrets of both.
func (s Secrets) With(more Secrets) Secrets {
	all := slices.Concat(s, more)
	slices.SortStableFunc(all, func(a, b secret) int { return len(b.value) - len(a.value) })
	var distinct Secrets
	for _, next := range all {
		// Values come first, and make their fingerprints needless.
		if !slices.ContainsFunc(distinct, func(seen secret) bool {
			return seen.fingerprint == next.fingerprint && (next.value == "" || next.value == seen.value)
		}) {
			distinct = append(distinct, next)
		}
	}
	return distinct
}

// Public returns the secrets for a run that goes by these names. A secret that
// is part of one cannot be kept from anyone, so it is treated as weak.
func (s Secrets) Public(names ...string) Secrets {
	all, text := slices.Clone(s), strings.Join(names, "\n")
	for i := range all {
		for range all[i].occurrences(text) {
			all[i].public = true
		}
	}
	return all
}

// Hide returns prose without the secrets.
func (s Secrets) Hide(text string) string { return s.hideAll(text, urlEnds) }

// hideAll is Hide for a text in which a URL ends at any of those characters.
func (s Secrets) hideAll(text, ends string) string {
	return s.hide(text, ends, func(sec secret, at span) bool {
		return !sec.public && isToken(text[at.start:at.end]) || !inLocation(text, at)
	})
}

// HideTokens is Hide for a link, an id, a path, a branch or a command. It leaves
// weak secrets alone.
func (s Secrets) HideTokens(name string) string {
	return s.hide(name, urlEnds, func(sec secret, at span) bool {
		return !sec.public && isToken(name[at.start:at.end]) && (sec.value != "" || sec.fingerprint.Length >= shortestSure)
	})
}

// hide finds all before it replaces any, so that secrets which overlap are hidden whole.
func (s Secrets) hide(text, ends string, wanted func(secret, span) bool) string {
	var spans []span
	for _, sec := range s {
		for at := range sec.occurrences(text) {
			if wanted(sec, at) {
				spans = append(spans, at)
			}
		}
	}
	if len(spans) > 0 {
		slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
		var b strings.Builder
		done := 0
		for _, at := range spans {
			if at.start >= done {
				b.WriteString(text[done:at.start] + hidden)
			}
			done = max(done, at.end)
		}
		text = b.String() + text[done:]
	}
	return hideShapes(replaceCredentials(text, hidden, ends))
}

// inLocation reports whether a span is a path, or lies within a longer location.
func inLocation(text string, at span) bool {
	if isPath(text[at.start:at.end]) {
		return true
	}
	const reach = 300 // bounds the work on a text without spaces
	before, after := text[max(at.start-reach, 0):at.start], text[at.end:min(at.end+reach, len(text))]
	before = before[strings.LastIndexAny(before, " \t\n")+1:]
	if i := strings.IndexAny(after, " \t\n"); i >= 0 {
		after = after[:i]
	}
	if !strings.ContainsAny(before+after, "/.") {
		return false
	}
	word := before + text[at.start:at.end] + strings.TrimRight(after, ".")
	start, end := len(before), len(before)+at.end-at.start
	return slices.ContainsFunc(location.Compiled().FindAllStringIndex(word, -1), func(m []int) bool {
		return m[0] <= start && end <= m[1] && m[1]-m[0] > end-start
	})
}

// Excerpt returns at most limit bytes of prose without the secrets. It hides
// before it cuts, since half a secret would no longer be recognised.
func (s Secrets) Excerpt(text string, limit int) string {
	return strings.Clone(clip.Head(strings.TrimSpace(s.Hide(text)), limit))
}

// Name is Excerpt for what [Secrets.HideTokens] takes.
func (s Secrets) Name(name string, limit int) string {
	return strings.Clone(clip.Head(strings.TrimSpace(s.HideTokens(name)), limit))
}
