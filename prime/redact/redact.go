// Package redact keeps a run's secrets out of whatever is quoted from it.
//
// It hides the secret values of an environment exactly as they are written, the
// credentials in URLs, and the well-known shapes of tokens wherever they came
// from. It cannot recognise a secret that a model has encoded or split.
//
// A weak secret, such as the password "example", also turns up by chance. It is
// never hidden inside a longer word, a link, a path or a name, and in code only
// where it could be a password. Any other secret is a token, and is hidden everywhere.
//
// Nothing is hidden on a guess at a value that is gone. A [Memory] has what could be shown while it was known.
package redact

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"feature-factory/prime/util/clip"
)

const (
	// Hidden replaces a secret.
	Hidden = "[redacted]"
	// Withheld replaces a whole text that cannot be shown safely.
	Withheld = "[not shown: it may hold a secret whose value is no longer known]"
)

// Secrets are what to hide. The zero value hides token shapes and the credentials in URLs.
type Secrets []secret

// A secret has either a value or a memory.
type secret struct {
	value  string
	public bool // it is part of a name that everyone is shown, so it counts as weak
	memory Memory
}

// A Memory returns what may be shown of a text, as far as secrets whose values are
// gone are concerned. It reports false if it cannot vouch for the text.
type Memory func(text string) (shown string, ok bool)

// A span is a range of bytes in a text.
type span struct{ start, end int }

// Of returns the secrets that have these values.
func Of(values ...string) Secrets {
	var s Secrets
	for _, value := range values {
		s = append(s, secret{value: value})
	}
	return s.distinct()
}

// With returns the secrets of both.
func (s Secrets) With(more Secrets) Secrets { return slices.Concat(s, more).distinct() }

// distinct returns the secrets with each value once, and with every memory.
func (s Secrets) distinct() Secrets {
	var kept Secrets
	for _, next := range s {
		same := func(earlier secret) bool { return earlier.value == next.value }
		if next.memory != nil || !slices.ContainsFunc(kept, same) {
			kept = append(kept, next)
		}
	}
	return kept
}

// WithMemory returns secrets that first ask m about each text. Prose and code
// that it cannot vouch for become [Withheld]. A name never does.
func (s Secrets) WithMemory(m Memory) Secrets { return s.With(Secrets{{memory: m}}) }

// Public returns the secrets for a run that goes by these names. A secret that
// is part of one cannot be kept from anyone, so it is treated as weak.
func (s Secrets) Public(names ...string) Secrets {
	all := slices.Clone(s)
	text := strings.Join(names, "\n")
	for i, sec := range all {
		all[i].public = sec.public || strings.Contains(text, sec.value)
	}
	return all
}

// Hide returns prose without the secrets.
func (s Secrets) Hide(text string) string {
	text, ok := s.recall(text)
	if !ok {
		return Withheld
	}
	return s.hide(text, asProse)
}

// HideTokens is Hide for a link, an id, a path, a branch or a command. It leaves
// weak secrets alone.
func (s Secrets) HideTokens(name string) string {
	if shown, ok := s.recall(name); ok {
		name = shown
	}
	return s.hide(name, asName)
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

// recall passes a text through the memories. One that is too short to hold a secret needs none.
func (s Secrets) recall(text string) (shown string, ok bool) {
	for _, sec := range s {
		if sec.memory == nil || len(text) < shortestSecret {
			continue
		}
		text, ok = sec.memory(text)
		if !ok {
			return "", false
		}
	}
	return text, true
}

// hide finds all the secrets before it replaces any, so that secrets which overlap are hidden whole.
func (s Secrets) hide(text string, as style) string {
	var spans []span
	for _, sec := range s {
		spans = slices.AppendSeq(spans, sec.places(text, as))
	}
	if len(spans) > 0 {
		slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
		var b strings.Builder
		done := 0
		for _, at := range spans {
			if at.start >= done {
				b.WriteString(text[done:at.start])
				b.WriteString(as.mask(text[at.start:at.end]))
			}
			done = max(done, at.end)
		}
		text = b.String() + text[done:]
	}
	return hideShapes(replaceCredentials(text, Hidden, as), as)
}

// places yields where the secret has to be hidden in text.
func (s secret) places(text string, as style) iter.Seq[span] {
	return func(yield func(span) bool) {
		if s.value == "" {
			return
		}
		from := 0
		for {
			i := strings.Index(text[from:], s.value)
			if i < 0 {
				return
			}
			at := span{from + i, from + i + len(s.value)}
			if s.isSecretAt(text, at, as) && !yield(at) {
				return
			}
			from = at.end
		}
	}
}
