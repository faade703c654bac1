package ask

import (
	"iter"
	"strings"
	"unicode"

	"feature-factory/prime/util/clip"
)

// How much of a message is looked at, in bytes.
const (
	maxTerm  = 512
	headSize = 2048
	tailSize = 512
)

// A term is a word, or a phrase that the lexicon knows. The zero term marks the
// end of the text.
type term struct {
	text string // as written, without the punctuation around it
	key  string // in lower case, as the lexicon spells it
	kind kind
	lead string // the punctuation and space before it
	mark string // the punctuation after it, and a dash or a line end that follows
}

func (t term) is(k kind) bool { return t.kind&k != 0 }

// pauses reports whether a clause ends with t.
func (t term) pauses() bool { return t.ends() || strings.ContainsAny(t.mark, ",:—–-(，、：،") }

// ends reports whether a sentence ends with t.
func (t term) ends() bool { return t.asks() || strings.ContainsAny(t.mark, "\n.!;…。！；।") }

func (t term) asks() bool { return strings.ContainsAny(t.mark, "?？؟") }

// labels reports whether t introduces what follows, as in "changes: ...".
func (t term) labels() bool { return strings.ContainsAny(t.mark, ":：—–-\n") }

// nextTerm splits s after its first term, taking the longest phrase it can.
func nextTerm(s string) (term, string) {
	t, rest := nextWord(s)
	phrase, after := t, rest
	for phrase.is(unfinished) && !phrase.pauses() {
		var w term
		w, after = nextWord(after)
		phrase.key += "_" + w.key
		phrase.kind, phrase.mark = lexicon()[phrase.key], w.mark
		if phrase.is(^unfinished) {
			t, rest = phrase, after
		}
	}
	t.kind &^= unfinished
	return t, rest
}

func nextWord(s string) (t term, rest string) {
	start := strings.IndexFunc(s, inWord)
	if start < 0 {
		return term{}, ""
	}
	t.lead, s = s[:start], s[start:]
	field, _ := nextField(s)
	stops := ",;:!?—–…()[]<>，。、！？：；؟،।"
	if _, url := cutFold(field, "http://", "https://"); url {
		stops = ",|>)"
	}
	if i := strings.IndexAny(field, stops); i >= 0 {
		field = field[:i]
	}
	t.text = strings.TrimRightFunc(field, func(r rune) bool { return !inWord(r) })
	t.key = strings.ReplaceAll(strings.ToLower(t.text), "’", "'")
	t.kind = kindOf(t.key)

	s = s[len(t.text):]
	rest = strings.TrimLeftFunc(s, func(r rune) bool { return !inWord(r) && !isBlank(r) })
	t.mark = s[:len(s)-len(rest)]
	spaced := strings.TrimLeft(rest, " \t\r")
	switch next, after := nextField(spaced); {
	case next == "" || spaced[0] == '\n':
		t.mark += "\n"
	case strings.Trim(next, "-—–:?!,.") == "" && next != "--":
		t.mark, rest = t.mark+next, after
	case next[0] == '(':
		t.mark += "("
	}
	if !strings.ContainsFunc(clip.Prefix(rest, maxTerm), inWord) {
		t.mark += clip.Prefix(rest, maxTerm) + "\n"
	}
	return t, rest
}

func inWord(r rune) bool {
	const emojiStyle = '\ufe0f'
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '#' || r == '@' || r != emojiStyle && unicode.IsMark(r)
}

// termsOf yields the terms in the head of s.
func termsOf(s string) iter.Seq[term] {
	return func(yield func(term) bool) {
		t, rest := nextTerm(clip.Prefix(s, headSize))
		for t.key != "" && yield(t) {
			t, rest = nextTerm(rest)
		}
	}
}

// skipTerms removes the terms of kind k that s starts with, and returns every
// kind that they have.
func skipTerms(s string, k kind) (rest string, seen kind) {
	for {
		t, rest := nextTerm(s)
		if !t.is(k) {
			return s, seen
		}
		s, seen = rest, seen|t.kind
	}
}

// onlyTerms reports whether s has no term but those of kind k.
func onlyTerms(s string, k kind) bool {
	rest, _ := skipTerms(s, k)
	return !strings.ContainsFunc(rest, inWord)
}

// firstOfKind returns the first term of kind k in the head of s.
func firstOfKind(s string, k kind) term {
	for t := range termsOf(s) {
		if t.is(k) {
			return t
		}
	}
	return term{}
}

func hasTerm(s string, k kind) bool { return firstOfKind(s, k).is(k) }

func hasQuestion(s string) bool { return strings.ContainsAny(clip.Prefix(s, headSize), "?？؟") }

func tailOf(s string) string { return s[max(0, len(s)-tailSize):] }

func openingLine(s string) string {
	first, _, _ := strings.Cut(clip.Prefix(s, headSize), "\n")
	return first
}

// oneSlip reports whether typed is want with at most one letter added, dropped,
// replaced, or swapped with the next.
func oneSlip(typed, want string) bool {
	for typed != "" && want != "" && typed[0] == want[0] {
		typed, want = typed[1:], want[1:]
	}
	if typed == "" || want == "" {
		return len(typed)+len(want) <= 1
	}
	swapped := len(typed) > 1 && len(want) > 1 && typed[0] == want[1] && typed[1] == want[0] && typed[2:] == want[2:]
	return swapped || typed[1:] == want || typed == want[1:] || typed[1:] == want[1:]
}
