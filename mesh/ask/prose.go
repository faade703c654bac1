package ask

import (
	"slices"
	"strings"

	"feature-factory/prime/util/clip"
)

// A sense is what one sentence does.
type sense int

const (
	senseNone     sense = iota // courtesies, or a heading such as "Goal"
	senseSmall                 // small talk, with no subject matter
	senseTalk                  // a statement, or news
	senseQuestion              // a question
	senseErrand                // asks for something that is not a feature
	senseNotice                // declares the whole message to be news
	senseTitle                 // names a thing or a fault: work, if the rest agrees
	senseOrder                 // asks for something to be built
)

// whyNoWork says why the prose s asks for no feature, or "" if it asks for one.
//
// An order anywhere starts work, unless the message opens as an errand or a
// notice, or holds the work back. Without an order it must open with a title.
func whyNoWork(s string) string {
	if hasTerm(openingLine(s), meshID|garbledID) {
		return "this talks about an existing run"
	}
	if len(s) > headSize+tailSize {
		_, tail, _ := strings.Cut(tailOf(s), "\n")
		s = clip.Prefix(s, headSize) + "\n" + tail
	}
	sentences := sentencesOf(s)
	opening, ordered, disputed, sameLine, greeted := senseNone, isPlea(slices.Concat(sentences...)), false, true, false
	for _, sentence := range sentences {
		if slices.ContainsFunc(sentence, func(t term) bool { return t.is(restraint) && t.pauses() }) {
			return "this says that no work is wanted yet"
		}
		got := senseOf(sentence, greeted)
		greeted = got == senseNone && sentence[0].is(greeting)
		switch {
		case opening == senseNone, opening == senseSmall && got > senseSmall && got != senseTitle:
			opening, sameLine = got, true
		case got == senseOrder && opening != senseTitle && isListItem(sentence[0]):
			continue // an item of somebody's plan or report
		case got == senseTalk || got == senseQuestion || got == senseErrand || got == senseSmall && hasKind(sentence, state):
			disputed = disputed || sameLine || hasKind(sentence, state) && hasKind(sentence, process|person)
		}
		ordered = ordered || got == senseOrder
		sameLine = sameLine && !strings.Contains(sentence[len(sentence)-1].mark, "\n")
	}
	switch {
	case opening == senseErrand:
		return "this asks for an answer or a chore, and the factory only builds features"
	case ordered && opening != senseNotice, opening == senseTitle && !disputed:
		return ""
	case opening == senseQuestion:
		return "this reads as a question"
	}
	return "this does not read as a request for a feature"
}

// sentencesOf splits s into sentences, without code blocks and attachment lines.
func sentencesOf(s string) (sentences [][]term) {
	fenced := false
	for text := range strings.Lines(s) {
		text = trimBlank(text)
		if strings.HasPrefix(text, "```") && strings.Count(text, "```") == 1 {
			fenced = !fenced
			continue
		}
		if fenced || strings.HasPrefix(text, "[Attachment:") || strings.HasPrefix(text, ">") {
			continue
		}
		if marker, rest := nextField(text); isNumber(strings.TrimRight(marker, ".)")) && !isNumber(marker) {
			text = "-" + rest
		}
		terms := slices.Collect(termsOf(text))
		for start, i := 0, 0; i < len(terms); i++ {
			if terms[i].ends() {
				sentences, start = append(sentences, terms[start:i+1]), i+1
			}
		}
	}
	return sentences
}

func isListItem(first term) bool {
	return strings.ContainsAny(first.lead, "-•") || first.lead == "* "
}

// senseOf judges one sentence, which may follow a greeting.
func senseOf(sentence []term, greeted bool) sense {
	asks := sentence[len(sentence)-1].asks()
	var intro kind
	s := sentence
	for len(s) > 0 && (s[0].is(courtesy) || s[0].is(heading|notice) && s[0].pauses() || strings.Trim(s[0].key, "#") == "") {
		intro, s = intro|s[0].kind, s[1:]
	}
	asks = asks && intro&entreaty == 0 && !hasKind(s, foreignEntreaty)
	if intro&entreaty != 0 && len(s) > 0 { // "would you mind adding"
		if stem, ok := strings.CutSuffix(s[0].key, "ing"); ok {
			s[0].kind |= (lexicon()[stem] | lexicon()[stem+"e"]) & making
		}
	}
	switch {
	case slices.ContainsFunc(s, func(t term) bool { return t.is(agenda) && t.labels() }):
		return senseTalk
	case intro&criteria != 0, !asks && len(s) > 0 && (isOrder(s) || intro&assignment != 0 && !isErrand(s) && isTitle(s)):
		return senseOrder
	case intro&notice == 0 && isSuggestion(s):
		return senseOrder
	case intro&notice != 0, len(s) > 0 && s[0].is(notice) && !s[0].is(making|heading):
		return senseNotice
	case len(s) == 0:
		return senseNone
	case isErrand(s):
		return senseErrand
	case asks || isQuestion(s):
		return senseQuestion
	case subjectMatter(s) == 0:
		return senseSmall
	case intro&thanks != 0 || !isTitle(s):
		return senseTalk
	case (greeted || intro&(greeting|filler) != 0) && subjectMatter(s) < 3:
		return senseSmall // "Hi, Sam Smith"
	}
	return senseTitle
}
