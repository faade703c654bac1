package ask

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"feature-factory/prime/factory"
)

// A kind is a set of parts that a term can play. A term of no kind is subject matter.
type kind uint64

const (
	// What comes before the point.
	greeting   kind = 1 << iota // hello
	thanks                      // thank you, got it
	politeness                  // please
	entreaty                    // can you
	filler                      // ok, also
	heading                     // Goal:
	criteria                    // Acceptance criteria:
	notice                      // FYI
	assignment                  // Next one: makes a title an order
	suggestion                  // how about
	sequel                      // also, instead: adds to something said before

	// Work, and what is not.
	making          // add, fix
	everyday        // use, send: also said of the work itself
	agenda          // Remaining: opens a list of the sender's own work
	permitting      // let: forbidding it is a feature too
	product         // page, button: a part of a piece of software
	trade           // loyalty: enough to make two words a title
	foreignEntreaty // makes a question an order, wherever it stands
	foreignOrder    // a verb of making in a language that may put it anywhere
	taking          // implement, pick up: what is done to a ticket
	wish            // we need
	duty            // should
	fault           // crashes
	errand          // explain: never opens a feature
	chore           // review: may also open a title
	restraint       // do not write code
	state           // merged
	doing           // investigating
	process         // CI, branch: the work itself, not the product
	praise          // great
	smallTalk       // any other word that names nothing to build
	foreignQuestion // marks a question wherever it stands

	// Grammar.
	article   // the
	grammar   // for, with
	pronoun   // it
	person    // me, you
	speaker   // I, we: persons that no title has
	copula    // is
	auxiliary // did
	asking    // why
	relative  // that
	negation  // not
	condition // if
	contrast  // but
	reason    // because
	joiner    // and
	delay     // tomorrow

	// Commands and answers.
	pointer    // between a verb and its run: "of the run"
	tracker    // issue
	gateName   // brief
	assent     // go ahead
	ruling     // approve: assent that can mean nothing else
	approving  // what else an approval may hold
	retraction // never mind
	revision   // changes
	excuse     // wrong, duplicate: opens the reason for a cancel
	standard   // the UTF of UTF-8, which is no ticket

	// Known by their shape.
	meshID     // ff-3f9a2c1d
	garbledID  // ff-3f9a
	ticket     // any reference but a bare number
	locator    // a path or a URL
	unspaced   // a phrase in a script that has no spaces
	unfinished // opens a phrase of the lexicon

	courtesy = greeting | thanks | politeness | entreaty | filler
	topical  = making | everyday | agenda | permitting | foreignOrder | taking | chore | heading | gateName | standard | locator | unspaced | fault | revision | trade | excuse
)

var lexicon = sync.OnceValue(func() map[string]kind {
	kinds := make(map[string]kind, 4096)
	for _, entry := range slices.Concat(english, otherLanguages) {
		for phrase := range strings.FieldsSeq(entry.phrases) {
			kinds[phrase] |= entry.kind
			for i, r := range phrase {
				if r == '_' {
					kinds[phrase[:i]] |= unfinished
				}
			}
		}
	}
	return kinds
})

// An entry gives phrases a kind. White space parts them, and "_" joins their words.
type entry struct {
	kind    kind
	phrases string
}

func kindOf(key string) kind {
	if k, ok := lexicon()[key]; ok {
		return k
	}
	if singular, ok := strings.CutSuffix(key, "s"); ok && lexicon()[singular]&product != 0 {
		return product
	}
	if strings.ContainsFunc(key, isUnspaced) {
		return kindByParts(key)
	}
	if key[0] == '@' && strings.Contains(key, "factory") {
		return filler
	}
	if isMeshID(strings.TrimPrefix(key, "#")) { // which may have no digit
		return meshID
	}
	if !strings.ContainsAny(key, "0123456789/") {
		return 0
	}
	prefix, suffix, _ := strings.Cut(key, "-")
	_, isReference := factory.ParseReference(key)
	switch {
	case prefix == "ff" && suffix != "", len(key) == 8 && !isNumber(key) && strings.Trim(key, "0123456789abcdef") == "":
		return garbledID
	case isReference && !isNumber(key) && lexicon()[prefix]&standard == 0:
		return ticket
	case strings.Contains(key, "/"):
		return locator
	}
	return 0
}

// isUnspaced includes Korean, which has spaces but joins endings to its words.
func isUnspaced(r rune) bool {
	return r >= 0x0e00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Hangul)
}

// partsByLetter holds each of [unspacedParts] under its first letter.
var partsByLetter = sync.OnceValue(func() map[rune][]entry {
	parts := make(map[rune][]entry)
	for _, e := range unspacedParts {
		for part := range strings.FieldsSeq(e.phrases) {
			first, _ := utf8.DecodeRuneInString(part)
			parts[first] = append(parts[first], entry{e.kind, part})
		}
	}
	return parts
})

// kindByParts gives a phrase the kinds of the parts that it holds. It is a
// courtesy only if it holds next to nothing else.
func kindByParts(key string) kind {
	k, rest := unspaced, key
	parts := partsByLetter()
	for i, r := range key {
		for _, part := range parts[r] {
			text, final := strings.CutSuffix(part.phrases, "$")
			if key[i:] == text || !final && strings.HasPrefix(key[i:], text) {
				if shorter := strings.Replace(rest, text, "", 1); shorter != rest { // else an earlier part took it
					k, rest = k|part.kind, shorter
				}
			}
		}
	}
	if k&courtesy != 0 && (k&foreignOrder != 0 || utf8.RuneCountInString(rest) > 3) {
		if k&(greeting|thanks) != 0 {
			k |= speaker
		}
		return k &^ courtesy
	}
	return k
}
