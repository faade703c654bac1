package ask

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"feature-factory/prime/util/clip"
)

// These limits say how many bytes of a message are examined.
const (
	maxField = 512
	headSize = 2048
	tailSize = 512
)

// neutral is the punctuation that changes no meaning, together with the emoji that agree.
// Any other mark, such as a question mark, a quote or a thumb down, may change it.
const neutral = ",.!;:👍✅🚀🙏🎉\ufe0f🏻🏼🏽🏾🏿"

// phrases match whole words in any letter case. The longest comes first.
type phrases []string

// list makes phrases of comma-separated text, and adds those of other lists.
func list(text string, others ...phrases) phrases {
	all := slices.Concat(others...)
	for phrase := range strings.SplitSeq(text, ",") {
		phrase = strings.TrimSpace(phrase)
		all = append(all, phrase)
		if strings.Contains(phrase, "'") {
			all = append(all, strings.ReplaceAll(phrase, "'", "’")) // Phones type a curly apostrophe.
		}
	}
	slices.SortStableFunc(all, func(a, b string) int { return len(b) - len(a) })
	return all
}

// cut removes the phrase that s opens with.
func (p phrases) cut(s string) (rest string, ok bool) {
	start := trimStart(s)
	for _, phrase := range p {
		if rest, ok := cutFold(start, phrase); ok && !inWord(firstRune(strings.TrimPrefix(rest, "-"))) {
			return rest, true
		}
	}
	return s, false
}

func (p phrases) opens(s string) bool {
	_, ok := p.cut(s)
	return ok
}

// skip removes all the phrases that s opens with, and the neutral marks after each.
func (p phrases) skip(s string) string {
	for {
		rest, ok := p.cut(s)
		if !ok {
			return trimStart(s)
		}
		s = trimNeutral(rest)
	}
}

// fill reports whether s has nothing but phrases and neutral marks.
func (p phrases) fill(s string) bool { return p.skip(trimNeutral(s)) == "" }

// occur reports whether a phrase is anywhere in s, which should be short.
func (p phrases) occur(s string) bool { return p.find(s) != "" }

// find returns the first phrase in s as it is written there, or "".
func (p phrases) find(s string) string {
	previous := ' '
	for i, r := range s {
		if inWord(r) && !inWord(previous) && previous != '-' {
			if rest, ok := p.cut(s[i:]); ok {
				return s[i : len(s)-len(rest)]
			}
		}
		previous = r
	}
	return ""
}

// cutFold removes the first of prefixes that s has, in any letter case.
func cutFold(s string, prefixes ...string) (string, bool) {
	for _, p := range prefixes {
		if len(s) >= len(p) && strings.EqualFold(s[:len(p)], p) {
			return s[len(p):], true
		}
	}
	return s, false
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }

func outsideWords(r rune) bool { return !inWord(r) }

func firstRune(s string) rune {
	r, _ := utf8.DecodeRuneInString(s)
	return r
}

// isBlank includes the byte-order mark, and the invisible marks that phones put
// around right-to-left text.
func isBlank(r rune) bool {
	return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' || r == '\u200e' || r == '\u200f'
}

func trimBlank(s string) string { return strings.TrimFunc(s, isBlank) }

func trimStart(s string) string { return strings.TrimLeftFunc(s, isBlank) }

// trimNeutral removes the neutral marks that s opens with, and a dash that stands alone
// among them. It stops at an ellipsis, which shows hesitation.
func trimNeutral(s string) string {
	for {
		s = trimStart(s)
		r, size := utf8.DecodeRuneInString(s)
		dash := strings.ContainsRune("-–—", r) && isBlank(firstRune(s[size:]))
		if !dash && !strings.ContainsRune(neutral, r) || strings.HasPrefix(s, "..") {
			return s
		}
		s = s[size:]
	}
}

// cutSeparator removes the colon, dash or line end that introduces a text.
func cutSeparator(s string) (text string, ok bool) {
	text, ok = cutFold(strings.TrimLeft(s, " \t\r"), ":", "：", "- ", "–", "—", "\n")
	return trimBlank(text), ok
}

// nextField splits s after its first run of non-blank characters.
func nextField(s string) (field, rest string) {
	s = trimStart(s)
	head := clip.Prefix(s, maxField)
	if i := strings.IndexFunc(head, isBlank); i >= 0 {
		head = head[:i]
	}
	return head, s[len(head):]
}

// nextWord splits s after the letters and digits that it opens with.
func nextWord(s string) (word, rest string) {
	s = trimStart(s)
	rest = strings.TrimLeftFunc(s, func(r rune) bool { return inWord(r) || r == '-' })
	return s[:len(s)-len(rest)], rest
}

// asks reports whether the opening line of s has a question mark outside its links.
func asks(s string) bool {
	return slices.ContainsFunc(strings.Fields(openingLine(s)), func(field string) bool {
		return strings.ContainsAny(field, "?？؟¿") && !strings.Contains(field, "://")
	})
}

func headOf(s string) string { return clip.Prefix(s, headSize) }

func tailOf(s string) string { return s[max(0, len(s)-tailSize):] }

func openingLine(s string) string {
	first, _, _ := strings.Cut(headOf(s), "\n")
	return first
}

func openingSentence(s string) string {
	s = openingLine(s)
	for _, end := range []string{". ", "! ", "? "} {
		s, _, _ = strings.Cut(s, end)
	}
	return s
}

// withinOneTypo reports whether typed is want with at most one letter added, dropped,
// replaced, or swapped with the next.
func withinOneTypo(typed, want string) bool {
	for typed != "" && want != "" && typed[0] == want[0] {
		typed = typed[1:]
		want = want[1:]
	}
	if typed == "" || want == "" {
		return len(typed)+len(want) <= 1
	}
	swapped := len(typed) > 1 && len(want) > 1 && typed[0] == want[1] && typed[1] == want[0] && typed[2:] == want[2:]
	return swapped || typed[1:] == want || typed == want[1:] || typed[1:] == want[1:]
}
